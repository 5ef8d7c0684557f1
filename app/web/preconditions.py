"""Entity tags and `If-Match`, as RFC 9110 defines them.

The tag of master data is its version, which the use case checks. The tag of a cart or an order is
the digest of its view, which is checked here, before the handler runs.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from flask import request
from pydantic import BaseModel, RootModel
from werkzeug.http import generate_etag, quote_etag

from app.carts.locking import lock_cart
from app.carts.queries import read_cart
from app.carts.schemas import CartView
from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_matching_rows, repeat_lock_order
from app.core.errors import ApiError, ErrorCode, require_found
from app.core.messages import build_api_message
from app.core.resource_names import ResourceName
from app.core.versions import UNCONDITIONAL, Precondition, VersionedBatchResult, VersionedView
from app.inventory.product_schemas import ProductView
from app.orders.documents import RETURN, SHIPMENT, get_document_order_id
from app.orders.picker_views import ShippedOrderView, read_order_for_role
from app.orders.schemas import OrderView
from app.payments.queries import find_entry_order_id
from app.web.context import RequestContext

# The response models that can have an entity tag.
TAGGED_MODELS = (
    VersionedView,
    VersionedBatchResult,
    ProductView,
    CartView,
    OrderView,
    ShippedOrderView,
)

_ORDER_ID_GETTERS: dict[str, tuple[ResourceName, Callable[[Connection, UUID], UUID | None]]] = {
    "order_id": ("order", lambda connection, order_id: order_id),
    "shipment_id": (
        "shipment",
        lambda connection, key: get_document_order_id(connection, SHIPMENT, key),
    ),
    "return_id": ("return", lambda connection, key: get_document_order_id(connection, RETURN, key)),
    "payment_id": ("payment", find_entry_order_id),
}
# A write with one of these path parameters changes a cart or an order.
GUARDED_PARAMETERS = ("cart_id", *_ORDER_ID_GETTERS)


def parse_precondition() -> Precondition:
    """Return the condition of the request's `If-Match`. A weak tag matches nothing."""
    if "If-Match" not in request.headers:
        return UNCONDITIONAL
    if request.if_match.star_tag:
        return Precondition(is_wildcard=True)
    return Precondition(tags=request.if_match.as_set(include_weak=False))


def build_etag(view: BaseModel, body: str | None = None) -> str | None:
    """Return the quoted entity tag of `view`, if it has one. `body` is its JSON, if known."""
    match view:
        case RootModel():
            return build_etag(view.root)
        case VersionedView(version=version) | VersionedBatchResult(versions=[version]):
            return quote_etag(str(version))
        case CartView() | OrderView():
            return quote_etag(generate_etag((body or view.model_dump_json()).encode()))
    return None


def check_view(precondition: Precondition, view: BaseModel) -> None:
    """Raise an ApiError unless `precondition` holds for `view`. An order's version matches too."""
    if precondition.tags is None:
        return
    if (etag := build_etag(view)) is None:
        raise build_unsupported_error()
    versions = [str(view.version)] if isinstance(view, OrderView) else []
    if not precondition.matches_tags(etag.strip('"'), *versions):
        detail = build_api_message(
            "If-Match does not match: the resource's ETag is {etag}.", etag=etag
        )
        raise ApiError(ErrorCode.PRECONDITION_FAILED, detail)


def check_cart_or_order(
    context: RequestContext, precondition: Precondition, path_arguments: Mapping[str, object]
) -> None:
    """Lock the cart or the order that `path_arguments` identify, and check `precondition`."""
    name = next(name for name in GUARDED_PARAMETERS if name in path_arguments)
    key = path_arguments[name]
    assert isinstance(key, UUID)
    connection, principal = context.connection, context.principal
    if name == "cart_id":
        with repeat_lock_order(connection):
            cart = lock_cart(connection, principal, key)
        check_view(precondition, read_cart(connection, cart))
        return
    resource_name, get_order_id = _ORDER_ID_GETTERS[name]
    order_id = require_found(get_order_id(connection, key), resource_name)
    lock_order_rows(connection, order_id)
    check_view(precondition, read_order_for_role(connection, principal, order_id))


def require_single_item(precondition: Precondition, item_count: int) -> None:
    """Refuse `precondition` for a batch of several items, since one tag cannot describe them."""
    if precondition.is_set and item_count > 1:
        detail = build_api_message(
            "If-Match applies to a batch of one item, but this has {item_count:,}. Give each "
            "item an `expected_version` instead.",
            item_count=item_count,
        )
        raise ApiError(ErrorCode.PRECONDITION_UNSUPPORTED, detail)


def build_unsupported_error() -> ApiError:
    detail = build_api_message(
        "{method} {path} has no ETag to compare. Send it without If-Match.",
        method=request.method,
        path=request.path,
    )
    return ApiError(ErrorCode.PRECONDITION_UNSUPPORTED, detail)


@contextmanager
def report_as_single_item() -> Iterator[None]:
    """Remove `items.0` from the field errors of a bulk use case that is given one resource."""
    try:
        yield
    except ApiError as error:
        error.remove_location_prefix(("items", 0))
        raise


def lock_order_rows(connection: Connection, order_id: UUID) -> None:
    """Lock every row that guards the order's view. A backorder is filled under its stock row."""
    order = t"FROM orders WHERE id = {order_id}"
    stock_ids = t"ARRAY(SELECT stock_id FROM stock_order_lines WHERE order_id = {order_id})"
    with repeat_lock_order(connection):
        lock_matching_rows(connection, LockRank.CARTS, t"id = (SELECT cart_id {order:q})")
        lock_matching_rows(connection, LockRank.ORDERS, t"id = {order_id}")
        lock_matching_rows(connection, LockRank.CUSTOMERS, t"id = (SELECT customer_id {order:q})")
        lock_matching_rows(connection, LockRank.STOCK, t"id = ANY({stock_ids:q})")
