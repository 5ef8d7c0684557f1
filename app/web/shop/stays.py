"""The search for a stay, and each rental unit's page."""

from flask import request

from app.accounts.principals import ALL_ROLES
from app.core.errors import InvalidRequestError
from app.core.fields import Code
from app.core.pagination import PageQuery
from app.core.weekdays import format_weekdays
from app.stays.availability import list_taken_nights
from app.stays.dates import ONE_DAY
from app.stays.offers import build_offer, explain_stay, search_units
from app.stays.schemas import QuoteQuery, SearchQuery
from app.stays.units import get_unit, list_units
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.forms import parse_query
from app.web.pages.handlers import PageBlueprint
from app.web.shop.date_picker import DatePicker, DateSelection
from app.web.shop.shoppers import get_shopper, render_shop_page

UNITS_PER_PAGE = 48

blueprint = PageBlueprint("shop_stays", __name__, ALL_ROLES)


@blueprint.register_page("/stays")
def show_stays(context: RequestContext) -> str:
    offers = units = error_message = None
    if request.args.get("check_in") or request.args.get("check_out"):
        try:
            query = parse_query(SearchQuery, limit=UNITS_PER_PAGE)
            offers = search_units(context.connection, get_shopper(context), query)
        except InvalidRequestError as error:
            error_message = format_form_error(error)
    if offers is None:
        units = list_units(parse_query(PageQuery[Code], limit=UNITS_PER_PAGE), only_active=True)
    return render_shop_page(
        context,
        "shop/stays.html",
        units=units,
        offers=offers,
        now=context.connection.fetch_current_time(),
        error_message=error_message,
        QuoteQuery=QuoteQuery,
    )


@blueprint.register_page("/stays/<code:code>")
def show_unit(context: RequestContext, code: str) -> str:
    unit = get_unit(context.connection, code)
    today = unit.get_local_date(context.connection.fetch_current_time())
    selection = DateSelection()
    offer = explanation = error_message = None
    try:
        selection = parse_query(DateSelection)
        if selection.check_in and selection.check_out:
            query = parse_query(QuoteQuery)
            explanation = explain_stay(context.connection, get_shopper(context), unit, query)
            offer = None if explanation.reasons else build_offer(unit, query, is_free=True)
    except InvalidRequestError as error:
        error_message = format_form_error(error)

    first_month, *_, end_month = selection.list_months(today)
    first_night = max(today, min(first_month, selection.check_in or first_month))
    end = end_month + ONE_DAY * unit.prep_nights
    nights = list_taken_nights(context.connection, [unit], first_night, end)[unit.id]
    picker = DatePicker(
        unit=unit, selection=selection, today=today, taken_nights={night.night for night in nights}
    )
    return render_shop_page(
        context,
        "shop/unit.html",
        unit=unit,
        today=today,
        picker=picker,
        offer=offer,
        explanation=explanation,
        format_weekdays=format_weekdays,
        error_message=error_message,
        QuoteQuery=QuoteQuery,
    )
