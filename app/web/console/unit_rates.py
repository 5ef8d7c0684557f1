"""A rental unit's seasons, cancellation terms and deposit."""

from flask import request

from app.accounts.principals import STAFF_ROLES
from app.core.fields import parse_model
from app.core.messages import _
from app.stays import units
from app.stays.rules import CancellationRule, Deposit, RentalUnitRequest, Season
from app.web.context import RequestContext
from app.web.pages.form_versions import check_form_version, compute_version
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_unit_rates", __name__, STAFF_ROLES, "/ops/units/<code:code>")


@blueprint.register_form("/seasons")
def add_season(context: RequestContext, code: str) -> FormResult:
    """Add a season, which replaces any that has the same nights."""
    seasons = units.lock_unit(context.connection, code).seasons
    check_form_version(compute_version(seasons))
    new_season = parse_form(Season)
    nights = (new_season.first_night, new_season.last_night)
    kept = [season for season in seasons if (season.first_night, season.last_night) != nights]
    _save_rate_plan(context, code, seasons=[*kept, new_season])
    return FormResult(_("The season is saved."))


@blueprint.register_form("/seasons/remove")
def remove_season(context: RequestContext, code: str) -> FormResult:
    seasons = units.lock_unit(context.connection, code).seasons
    if (kept := _omit_posted_item(seasons)) == seasons:
        return FormResult(_("That season has already been changed or removed."), is_error=True)
    _save_rate_plan(context, code, seasons=kept)
    return FormResult(_("The season is removed."))


@blueprint.register_form("/cancellation")
def add_cancellation_rule(context: RequestContext, code: str) -> FormResult:
    """Add a rule, which replaces any that would make it redundant, or that it makes redundant."""
    rules = units.lock_unit(context.connection, code).cancellation
    check_form_version(compute_version(rules))
    new_rule = parse_form(CancellationRule)
    kept = [
        rule
        for rule in rules
        if not (rule.supersedes_rule(new_rule) or new_rule.supersedes_rule(rule))
    ]
    _save_rate_plan(context, code, cancellation=[*kept, new_rule])
    return FormResult(_("The cancellation terms are saved."))


@blueprint.register_form("/cancellation/remove")
def remove_cancellation_rule(context: RequestContext, code: str) -> FormResult:
    rules = units.lock_unit(context.connection, code).cancellation
    if (kept := _omit_posted_item(rules)) == rules:
        return FormResult(_("That step has already been changed or removed."), is_error=True)
    _save_rate_plan(context, code, cancellation=kept)
    return FormResult(_("The cancellation terms are saved."))


@blueprint.register_form("/deposit")
def save_deposit(context: RequestContext, code: str) -> FormResult:
    check_form_version(compute_version(units.lock_unit(context.connection, code).deposit))
    _save_rate_plan(context, code, deposit=parse_form(Deposit))
    return FormResult(_("The deposit is saved."))


@blueprint.register_form("/deposit/remove")
def remove_deposit(context: RequestContext, code: str) -> FormResult:
    check_form_version(compute_version(units.lock_unit(context.connection, code).deposit))
    _save_rate_plan(context, code, deposit=None)
    return FormResult(_("The deposit is removed."))


def _omit_posted_item[T](items: list[T]) -> list[T]:
    """Return `items` without the one whose digest the form posted as `key`. They have no ids."""
    return [item for item in items if compute_version(item) != request.form.get("key")]


def _save_rate_plan(context: RequestContext, code: str, **values: object) -> None:
    units.save_unit(context.connection, code, parse_model(RentalUnitRequest, values))
