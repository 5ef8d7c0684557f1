"""The delivery weekdays, the cut-off and the closed dates of each warehouse."""

from datetime import date, timedelta
from typing import Self

from flask import render_template
from pydantic import Field, model_validator

from app.accounts.customers import list_customers_without_delivery_weekday
from app.accounts.principals import STAFF_ROLES
from app.catalog.delivery_calendar import get_local_date
from app.catalog.schemas import WarehouseRequest
from app.catalog.warehouses import list_warehouse_names, read_warehouse
from app.core import limits
from app.core.fields import BoundedDate, Code, RequestModel
from app.core.messages import _, join_messages
from app.core.pagination import PageQuery
from app.inventory.availability import fetch_viewer_terms
from app.inventory.schemas import WarehouseQuery
from app.orders.calendar_changes import (
    SavedWarehouseView,
    change_closed_dates,
    list_orders_on_closed_dates,
    save_warehouse_and_update_orders,
)
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_delivery_calendars", __name__, STAFF_ROLES, "/ops")


class DateRangeForm(RequestModel):
    first_date: BoundedDate
    last_date: BoundedDate | None = Field(None, description=_("Leave it empty for a single day."))

    @property
    def day_count(self) -> int:
        return ((self.last_date or self.first_date) - self.first_date).days + 1

    @model_validator(mode="after")
    def _validate_length(self) -> Self:
        if not 1 <= self.day_count <= limits.MAX_CLOSED_DATES:
            raise ValueError(
                _(
                    "The last date must be from 0 to {days} days after the first date.",
                    days=limits.MAX_CLOSED_DATES - 1,
                )
            )
        return self

    def list_dates(self) -> list[date]:
        return [self.first_date + timedelta(offset) for offset in range(self.day_count)]


@blueprint.register_page("/delivery-dates")
def show_delivery_calendar(context: RequestContext) -> str:
    connection = context.connection
    terms = fetch_viewer_terms(connection, context.principal, parse_query(WarehouseQuery).warehouse)
    warehouse = read_warehouse(connection, terms.warehouse)
    today = get_local_date(terms, terms.now)
    return render_template(
        "console/delivery_calendar.html",
        warehouse=warehouse,
        warehouses=list_warehouse_names(),
        closed_dates=[day for day in warehouse.closed_dates if day >= today],
        affected_orders=list_orders_on_closed_dates(connection, terms),
        customers=list_customers_without_delivery_weekday(
            terms.warehouse_id, parse_query(PageQuery[Code], limit=50)
        ),
        WarehouseRequest=WarehouseRequest,
        DateRangeForm=DateRangeForm,
    )


@blueprint.register_form("/warehouses/<code:code>/calendar")
def save_delivery_calendar(context: RequestContext, code: str) -> FormResult:
    read_warehouse(context.connection, code)  # so that an unknown code creates no warehouse
    form = parse_form(WarehouseRequest)
    warehouse = save_warehouse_and_update_orders(
        context.connection, code, form, get_form_precondition()
    )
    return _build_result(_("The delivery days are saved."), warehouse)


@blueprint.register_form("/warehouses/<code:code>/close")
def close_dates(context: RequestContext, code: str) -> FormResult:
    days = parse_form(DateRangeForm).list_dates()
    warehouse = change_closed_dates(context.connection, code, days, is_closed=True)
    return _build_result(_("The closed dates are saved."), warehouse)


@blueprint.register_form("/warehouses/<code:code>/reopen")
def reopen_dates(context: RequestContext, code: str) -> FormResult:
    days = parse_form(DateRangeForm).list_dates()
    warehouse = change_closed_dates(context.connection, code, days, is_closed=False)
    return _build_result(_("The closed dates are saved."), warehouse)


def _build_result(message: str, warehouse: SavedWarehouseView) -> FormResult:
    if order_count := len(warehouse.affected_orders):
        warning = _(
            "Open orders for days with no delivery: {count}. They are listed below.",
            count=order_count,
        )
        return FormResult(join_messages(" ", [message, warning]))
    return FormResult(message)
