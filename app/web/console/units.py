"""A rental unit's page, its settings, and bookings taken by phone."""

from datetime import date
from urllib.parse import quote

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.checkout.submission import book_stay
from app.core.errors import ApiError, ConflictError, InvalidRequestError
from app.core.fields import Code
from app.core.messages import Message, _, join_messages
from app.orders.models import PaymentMethod
from app.orders.schemas import CheckoutRequest, Contact, PaymentRequest
from app.stays import units
from app.stays.availability import list_bookings
from app.stays.channels import calendars
from app.stays.channels.conflicts import get_clashing_nights
from app.stays.offers import explain_stay
from app.stays.rules import CancellationRule, Deposit, RentalUnit, RentalUnitRequest, Season
from app.stays.schemas import QuoteQuery, RuleOverride, StayLineRequest
from app.web.console.channels import BlockForm, ChannelCalendarForm
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.form_versions import check_form_version, compute_version
from app.web.pages.forms import build_duplicate_error, is_create_form, parse_form
from app.web.pages.handlers import FormResult, PageBlueprint

SETTING_NAMES = (
    "name timezone max_guests active pay_on_arrival description nightly_rate cleaning_fee "
    "tax_rate min_nights max_nights prep_nights weekday_rates check_in_weekdays"
)

blueprint = PageBlueprint("console_units", __name__, STAFF_ROLES, "/ops")


class PhoneBookingForm(QuoteQuery):
    override_rules: RuleOverride = False


class UnitForm(RentalUnitRequest):
    code: Code


@blueprint.register_page("/units/<code:code>")
def show_unit(context: RequestContext, code: str) -> str:
    unit = units.get_unit(context.connection, code)
    today = unit.get_local_date(context.connection.fetch_current_time())
    bookings = list_bookings(context.connection, [unit], today, date.max)
    clashing_nights = [night for _id, night in get_clashing_nights(context.connection, [unit])]
    return render_template(
        "console/unit.html",
        unit=unit,
        today=today,
        setting_names=SETTING_NAMES,
        settings_version=_compute_settings_version(unit),
        bookings=bookings,
        clashing_booking_ids={
            booking.id
            for booking in bookings
            if any(booking.check_in <= night < booking.check_out for night in clashing_nights)
        },
        channel_calendars=calendars.list_calendars(context.connection, unit),
        BlockForm=BlockForm,
        CancellationRule=CancellationRule,
        ChannelCalendarForm=ChannelCalendarForm,
        Contact=Contact,
        Deposit=Deposit,
        PhoneBookingForm=PhoneBookingForm,
        Season=Season,
        UnitForm=UnitForm,
    )


@blueprint.register_form("/units")
def save_unit(context: RequestContext) -> FormResult:
    code = parse_form(UnitForm).code
    if not is_create_form():
        check_form_version(_compute_settings_version(units.lock_unit(context.connection, code)))
    elif units.is_unit_code_in_use(context.connection, code):
        raise build_duplicate_error("code", code)
    units.save_unit(context.connection, code, parse_form(RentalUnitRequest))
    return FormResult(_("The unit is saved."), f"/ops/units/{quote(code, safe='')}")


@blueprint.register_form("/units/<code:code>/bookings")
def place_phone_booking(context: RequestContext, code: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    form = parse_form(PhoneBookingForm)
    line = StayLineRequest(unit=code, **dict(form))
    checkout = CheckoutRequest(
        contact=parse_form(Contact), payment=PaymentRequest(method=PaymentMethod.ON_ARRIVAL)
    )
    try:
        order = book_stay(context.connection, context.principal, line, checkout)
    except (ConflictError, InvalidRequestError) as error:
        raise ApiError(error.code, _format_refusal(context, unit, form, error)) from None
    return FormResult(url=f"/ops/orders/{order.id}")


def _compute_settings_version(unit: RentalUnit) -> str:
    """Digest what the settings form shows, so that a new season or photo does not refuse it."""
    return compute_version(unit.model_dump(include=set(SETTING_NAMES.split())))


def _format_refusal(
    context: RequestContext, unit: RentalUnit, form: PhoneBookingForm, error: ApiError
) -> Message:
    """Format the `error` of a phone booking, with the options that staff can offer the caller."""
    explanation = explain_stay(context.connection, context.principal, unit, form)
    today = unit.get_local_date(context.connection.fetch_current_time())
    lines = [format_form_error(error)]
    if error.field_errors:
        # The stay violates a rule, so its nights have not been tried yet.
        rule_codes = {field_error.code for field_error in error.field_errors}
        night_reasons = [reason for reason in explanation.reasons if reason.code not in rule_codes]
        lines += [reason.sentence for reason in night_reasons]
        remaining_violations = unit.find_rule_violations(
            form.check_in, form.check_out, form.guests, today, override_rules=True
        )
        if not night_reasons and not any(remaining_violations):
            lines.append(_("To make an exception, select “Override rules”."))
    lines += [
        _(
            "Free: {check_in:EEE d MMM} to {check_out:EEE d MMM}.",
            check_in=stay.check_in,
            check_out=stay.check_out,
        )
        for stay in explanation.alternatives
    ]
    return join_messages("\n", lines)
