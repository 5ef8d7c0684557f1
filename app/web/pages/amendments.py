"""The amendment form, which the shop and the console share.

The form is posted to its own page to search and to review. Only the review's button amends.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from flask import request

from app.accounts.customers import get_customer_id
from app.accounts.principals import BACK_OFFICE_ROLES, Principal, Role
from app.core.errors import ApiError, FieldError, InvalidRequestError
from app.core.fields import JsonObject, RequestModel, Total, parse_model
from app.core.messages import _
from app.core.money import ZERO
from app.inventory.product_list_query import ProductQuery
from app.inventory.product_queries import list_products, read_shop_products
from app.inventory.product_schemas import BackOfficeProductView, ShopProductView
from app.inventory.schemas import AvailabilityQuery, StockOrderLineView
from app.orders.amendment_schemas import AmendmentRequest
from app.orders.amendments import amend_order, preview_amendment
from app.orders.models import OrderStatus
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.form_versions import check_form_version
from app.web.pages.forms import get_last_values, parse_form, parse_line_quantity
from app.web.pages.rejected_forms import get_rejected_form_values

MAX_SEARCH_RESULTS = 10
_QUANTITY_PREFIX = "quantity:"
# An input named with this prefix holds the value that the page showed for the rest of its name.
_SHOWN_PREFIX = "shown:"
_OPTION_NAMES = ("reason", "on_shortage", "override_rules")


class _ReviewedTotal(RequestModel):
    expected_total: Total | None = None


class AmendmentPage(NamedTuple):
    order: OrderView
    # The inputs that differ from the order, and the options. The review's form submits them.
    changes: dict[str, str]
    # The products that are being added, and that `products` does not show.
    added_products: list[ShopProductView]
    search_text: str
    products: list[BackOfficeProductView | ShopProductView]
    has_more_products: bool
    preview: OrderView | None
    error_message: str | None
    # Why the order cannot be amended at all.
    refusal: str | None
    # Whether the user may reduce a line that tracks no stock.
    can_change_fees: bool

    def list_changed_lines(self) -> list[tuple[StockOrderLineView, Decimal, Decimal]]:
        """Return each line that the preview changes, with its old and its new quantity."""
        old_lines, new_lines = (
            {line.sku: line for line in view.lines if isinstance(line, StockOrderLineView)}
            for view in (self.order, self.preview or self.order)
        )
        return [
            (line, old_quantity, new_quantity)
            for sku, line in (old_lines | new_lines).items()
            if (old_quantity := old_lines[sku].billed if sku in old_lines else ZERO)
            != (new_quantity := line.billed if sku in new_lines else ZERO)
        ]


def build_amendment_page(context: RequestContext, order_id: UUID, action: str) -> AmendmentPage:
    """Build the page from its own posted form, or else from a rejected submission to `action`."""
    connection, principal = context.connection, context.principal
    order = read_order(connection, principal, order_id)
    inputs = get_last_values(request.form) or get_rejected_form_values(action)
    changes, search_text = _select_changes(inputs), inputs.get("q", "").strip()
    buyer = _get_buyer_principal(context, order)
    products: list[BackOfficeProductView | ShopProductView] = []
    has_more_products, preview, error_message = False, None, None
    try:
        if search_text:
            query = parse_model(
                ProductQuery,
                {
                    "q": search_text,
                    "limit": MAX_SEARCH_RESULTS,
                    "delivery_date": order.delivery_date,
                },
            )
            page = list_products(connection, buyer, query)
            products, has_more_products = page.items, bool(page.next)
        if _is_review_requested(inputs):
            preview = preview_amendment(connection, principal, order_id, _parse_request(changes))
    except ApiError as error:
        error_message = format_form_error(error)
    ordered_skus = {line.label for line in order.lines}
    products = [product for product in products if product.sku not in ordered_skus]
    shown_skus = ordered_skus | {product.sku for product in products}
    added_skus = [sku for sku in _get_quantity_texts(changes) if sku not in shown_skus]
    availability = AvailabilityQuery(delivery_date=order.delivery_date)
    added_products = (
        read_shop_products(connection, buyer, added_skus, availability) if added_skus else {}
    )
    return AmendmentPage(
        order=order,
        changes=changes,
        added_products=list(added_products.values()),
        search_text=search_text,
        products=products,
        has_more_products=has_more_products,
        preview=preview,
        error_message=error_message,
        refusal=_find_refusal(order),
        can_change_fees=principal.role in BACK_OFFICE_ROLES,
    )


def submit_amendment(context: RequestContext, order_id: UUID) -> None:
    """Amend the order as reviewed, unless its version or the new total has changed since."""
    inputs = get_last_values(request.form)
    version = read_order(context.connection, context.principal, order_id).version
    check_form_version(version)
    # The use case checks the version again, under the order's lock.
    amendment = _parse_request(
        _select_changes(inputs),
        expected_version=version,
        expected_total=parse_form(_ReviewedTotal).expected_total,
    )
    amend_order(context.connection, context.principal, order_id, amendment)


def _is_review_requested(inputs: Mapping[str, str]) -> bool:
    """Return whether the user pressed the review button, or Enter with no new search text."""
    if inputs.get("review") == "unless_searching":
        return inputs.get("q", "").strip() in ("", inputs.get(f"{_SHOWN_PREFIX}q"))
    return "review" in inputs


def _find_refusal(order: OrderView) -> str | None:
    if any(isinstance(line, StockOrderLineView) and line.shipped for line in order.lines):
        return _("Goods of this order have been shipped, so it can no longer be amended.")
    if order.status != OrderStatus.CONFIRMED:
        return _("Only a confirmed order can be changed.")
    return None


def _select_changes(inputs: Mapping[str, str]) -> dict[str, str]:
    """Return the inputs that the user changed, so that an old page undoes nobody's amendment."""
    return {
        name: text.strip()
        for name, text in inputs.items()
        if name.startswith(_QUANTITY_PREFIX) or name in ("delivery_date", *_OPTION_NAMES)
        if text.strip() != inputs.get(_SHOWN_PREFIX + name)
    }


def _get_quantity_texts(changes: Mapping[str, str]) -> dict[str, str]:
    return {
        name.removeprefix(_QUANTITY_PREFIX): text
        for name, text in changes.items()
        if name.startswith(_QUANTITY_PREFIX)
    }


def _parse_request(changes: Mapping[str, str], **fields: object) -> AmendmentRequest:
    values: JsonObject = {name: changes[name] for name in _OPTION_NAMES if changes.get(name)}
    on_shortage = values.pop("on_shortage", None)
    values["lines"] = [
        {
            "sku": sku,
            "quantity": parse_line_quantity("quantity", sku, text or "0"),
            "on_shortage": on_shortage,
        }
        for sku, text in _get_quantity_texts(changes).items()
    ]
    if "delivery_date" in changes:
        values["delivery_date"] = changes["delivery_date"] or None
    elif not values["lines"]:
        raise InvalidRequestError(
            FieldError((), "missing", _("change a quantity or the date first"))
        )
    return parse_model(AmendmentRequest, values | fields)


def _get_buyer_principal(context: RequestContext, order: OrderView) -> Principal:
    """Return a principal that sees the prices and the stock that apply to `order`."""
    if not order.customer:
        return context.principal
    customer_id = get_customer_id(context.connection, context.principal, order.customer)
    return Principal(Role.BUYER, context.principal.name, customer_id=customer_id)
