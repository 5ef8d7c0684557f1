"""Previewing and confirming the amendment of an order."""

from uuid import UUID

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.web.context import RequestContext
from app.web.pages.amendments import build_amendment_page, submit_amendment
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint(
    "console_order_changes", __name__, STAFF_ROLES, "/ops/orders/<uuid:order_id>"
)


@blueprint.register_posted_page("/amend")
def show_amendment_form(context: RequestContext, order_id: UUID) -> str:
    order_path = f"/ops/orders/{order_id}"
    page = build_amendment_page(context, order_id, f"{order_path}/amendments")
    return render_template("console/amendment.html", page=page, order_path=order_path)


@blueprint.register_form("/amendments")
def amend_order(context: RequestContext, order_id: UUID) -> FormResult:
    submit_amendment(context, order_id)
    return FormResult("The order is changed.", f"/ops/orders/{order_id}")
