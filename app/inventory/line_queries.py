"""Reading the stock lines of carts and orders, and copying a cart's lines to its order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.catalog.prices import build_price_sql
from app.core.db.connection import Connection
from app.core.db.sql import render_sql
from app.core.fields import JsonObject
from app.core.messages import Message, _
from app.core.money import ZERO, calculate_line_amount
from app.holds.expiry import IS_LAPSED_SQL, build_expiring_hold_sql
from app.holds.protocol import CartContext, CheckoutEvaluation
from app.holds.schemas import HoldState, describe_price_change
from app.inventory.formulas import IS_OVERCOMMITTED_SQL
from app.inventory.order_lines import STOCK_ORDER_LINES, StockOrderLine
from app.inventory.preview import StockPreview, open_stock_preview, read_stock_levels
from app.inventory.rules import StockLevel, build_requirement
from app.inventory.schedule import Requirement
from app.inventory.schemas import ShortagePolicy, StockCartLineView, StockOrderLineView
from app.orders.models import FailureCode

_CURRENT_PRICE_SQL = render_sql(build_price_sql(t"carts.customer_id"))


class _CartLineRow(NamedTuple):
    cart_id: UUID
    stock_id: int
    sku: str
    name: str
    unit: str
    photo_id: UUID | None
    step: Decimal
    weight_tolerance: Decimal
    active: bool
    is_tracked: bool
    requested: Decimal
    pack: JsonObject | None
    on_shortage: ShortagePolicy
    last_held_quantity: Decimal
    shortage: JsonObject | None
    last_price: Decimal
    previous_price: Decimal | None
    lost_quantity: Decimal
    delayed_quantity: Decimal
    release_reason: str | None
    last_tax_rate: Decimal
    current_price: Decimal
    current_tax_rate: Decimal
    held: Decimal
    incoming: Decimal
    waiting: Decimal | None
    expires_at: datetime | None
    is_expiring: bool
    # The stock row may be overcommitted or outdated, so only its level can decide.
    is_at_risk: bool
    due_on: date | None
    shelf_life_days: int | None

    @property
    def is_held_in_full(self) -> bool:
        """Whether the line keeps its stored price and tax rate."""
        return self.waiting is not None and self.held + self.waiting >= self.requested

    @property
    def price(self) -> Decimal:
        return self.last_price if self.is_held_in_full else self.current_price

    @property
    def tax_rate(self) -> Decimal:
        return self.last_tax_rate if self.is_held_in_full else self.current_tax_rate


def read_cart_lines(connection: Connection, cart_id: UUID) -> list[StockCartLineView]:
    rows = _fetch_cart_lines(connection, [cart_id])
    stock_ids = [row.stock_id for row in rows if row.waiting or row.is_at_risk or row.incoming]
    with open_stock_preview(connection, stock_ids) as preview:
        if preview:
            rows = [
                _apply_preview(row, preview) for row in _fetch_cart_lines(connection, [cart_id])
            ]
    if doubtful_ids := [row.stock_id for row in rows if row.is_at_risk]:
        levels = read_stock_levels(connection, doubtful_ids)
        rows = [_confirm_risk(row, levels[row.stock_id]) if row.is_at_risk else row for row in rows]
    return [_build_cart_line_view(row) for row in rows]


def read_order_lines(
    connection: Connection, order_ids: list[UUID]
) -> dict[UUID, list[StockOrderLineView]]:
    """Return the stock lines of `order_ids`, by order id and sorted by SKU."""
    select = t"SELECT * FROM stock_order_lines WHERE order_id = ANY({order_ids}) ORDER BY sku"
    rows = connection.fetch_all(StockOrderLine, select)
    stock_ids = [row.stock_id for row in rows if row.backordered or row.incoming]
    with open_stock_preview(connection, stock_ids) as preview:
        if preview:
            rows = list(map(preview.get_order_line, connection.fetch_all(StockOrderLine, select)))
    lines_by_order = defaultdict(list)
    for row in rows:
        lines_by_order[row.order_id].append(_build_order_line_view(row))
    return lines_by_order


def create_order_lines(
    connection: Connection,
    carts: Sequence[CartContext],
    evaluations: Mapping[UUID, CheckoutEvaluation],
) -> None:
    """Copy the stock lines of `carts` to their orders, and add them to `evaluations`.

    No stock row is locked: the carts cannot change, and their orders pin their holds.
    """
    order_ids = {cart.id: cart.order_id for cart in carts if cart.order_id}
    requirements = {
        cart.id: build_requirement(cart, evaluation.delivery_date, evaluation.placed_at)
        for cart in carts
        if (evaluation := evaluations[cart.id]).placed_at
    }
    order_lines = connection.get_tracked_rows(STOCK_ORDER_LINES)
    for row in _fetch_cart_lines(connection, list(order_ids)):
        evaluation = evaluations[row.cart_id]
        if not row.requested or (evaluation.drops_inactive_lines and not row.active):
            evaluation.dropped_lines.append({"sku": row.sku, **(row.shortage or {})})
            continue
        if not row.active:
            evaluation.add_failed_line(FailureCode.PRODUCT_UNAVAILABLE, {"sku": row.sku})
        line = StockOrderLine(
            **requirements[row.cart_id]._asdict(),
            order_id=order_ids[row.cart_id],
            stock_id=row.stock_id,
            sku=row.sku,
            name=row.name,
            unit=row.unit,
            step=row.step,
            weight_tolerance=row.weight_tolerance,
            is_tracked=row.is_tracked,
            pack=row.pack,
            quantity=row.requested,
            on_shortage=row.on_shortage,
            price=row.price,
            tax_rate=row.tax_rate,
        )
        evaluation.add_line(order_lines.add_new_row(line).amount, is_goods=True)
        evaluation.untracked_line_count += not line.is_tracked


def _fetch_cart_lines(connection: Connection, cart_ids: list[UUID]) -> list[_CartLineRow]:
    return connection.fetch_all(
        _CartLineRow,
        t"""
        SELECT line.cart_id, line.stock_id, sku, name, unit, step, weight_tolerance, active,
               is_tracked, CASE WHEN packs @> jsonb_build_array(pack) THEN pack END AS pack,
               requested, on_shortage, last_held_quantity, shortage, line.price AS last_price,
               previous_price, lost_quantity, delayed_quantity, line.tax_rate AS last_tax_rate,
               release_reason, photo_id,
               {_CURRENT_PRICE_SQL:q} AS current_price, products.tax_rate AS current_tax_rate,
               coalesce(hold.quantity, 0) AS held, coalesce(hold.incoming, 0) AS incoming,
               hold.waiting, hold.expires_at, due_on, shelf_life_days,
               {build_expiring_hold_sql():q} IS TRUE AS is_expiring,
               (NOT is_hard AND (
                   {IS_OVERCOMMITTED_SQL:q} OR schedule_expires_at <= statement_timestamp()
               )) IS TRUE AS is_at_risk
        FROM carts
        JOIN stock_cart_lines AS line ON line.cart_id = carts.id
        JOIN stock ON stock.id = line.stock_id
        JOIN products ON products.id = product_id
        LEFT JOIN stock_holds AS hold
            ON (hold.cart_id, hold.stock_id) = (line.cart_id, line.stock_id)
            AND NOT {IS_LAPSED_SQL:q}
        WHERE carts.id = ANY({cart_ids})
        ORDER BY sku
        """,
    )


def _apply_preview(row: _CartLineRow, preview: StockPreview) -> _CartLineRow:
    """Return `row` as it is once a due VIP window is closed and overdue deliveries are dropped."""
    line = preview.find_cart_line(row.cart_id, row.stock_id)
    if not (line and (row.waiting or row.incoming)):
        return row
    row = row._replace(
        requested=line.requested,
        last_held_quantity=line.last_held_quantity,
        shortage=line.shortage,
        delayed_quantity=line.delayed_quantity,
    )
    if hold := preview.find_hold(line):
        return row._replace(held=hold.quantity, incoming=hold.incoming, waiting=hold.waiting)
    return row._replace(
        held=ZERO, incoming=ZERO, waiting=None, expires_at=None, is_expiring=False, is_at_risk=False
    )


def _confirm_risk(row: _CartLineRow, level: StockLevel) -> _CartLineRow:
    """Return `row`, which is at risk only if stock on hand for its own dates is overcommitted."""
    assert row.due_on
    requirement = Requirement.from_promise(row.due_on, row.shelf_life_days or 0, row.incoming)
    needs_stock = row.held > row.incoming or bool(row.waiting)
    return row._replace(is_at_risk=needs_stock and level.get_free_quantity(requirement) < 0)


def _get_hold_state(row: _CartLineRow) -> HoldState:
    if row.waiting:
        return HoldState.WAITING
    if row.held:
        return HoldState.HELD if row.held >= row.requested else HoldState.PARTIAL
    return HoldState.LAPSED if row.last_held_quantity else HoldState.UNAVAILABLE


def _build_cart_line_view(row: _CartLineRow) -> StockCartLineView:
    state = _get_hold_state(row)
    is_short = state in (HoldState.PARTIAL, HoldState.UNAVAILABLE)
    net, tax = calculate_line_amount(row.requested, row.price, row.tax_rate)
    return StockCartLineView(
        label=row.sku,
        sku=row.sku,
        name=row.name,
        unit=row.unit,
        stock_id=row.stock_id,
        photo_id=row.photo_id,
        state=state,
        requested=row.requested,
        pack=row.pack,
        held=row.held,
        incoming=row.incoming,
        backordered=row.requested - row.held
        if is_short and row.on_shortage == "backorder"
        else ZERO,
        on_shortage=row.on_shortage,
        shortage=None if state == HoldState.LAPSED else row.shortage,
        expires_at=row.expires_at,
        price=row.price,
        last_price=row.last_price,
        tax_rate=row.tax_rate,
        net=net,
        tax=tax,
        is_on_sale=row.active,
        is_expiring=row.is_expiring,
        is_at_risk=row.is_at_risk,
        price_change=_describe_price_change(row),
        release_reason=row.release_reason if state == HoldState.LAPSED else None,
        relocation_loss=_describe_loss(
            row.lost_quantity,
            row.unit,
            _("{quantity} {unit} less is held, because your warehouse has changed"),
        ),
        delivery_loss=_describe_loss(
            row.delayed_quantity,
            row.unit,
            _(
                "{quantity} {unit} less is held, because a delivery to the warehouse is late, "
                "short or cancelled"
            ),
        ),
    )


def _describe_price_change(row: _CartLineRow) -> str | None:
    held_price = row.last_price if row.previous_price is None else row.previous_price
    if row.expires_at is None or row.price == held_price:
        return None
    return describe_price_change(row.price, held_price)


def _describe_loss(quantity: Decimal, unit: str, message: Message) -> Message | None:
    return message.with_parameters(quantity=quantity, unit=unit) if quantity else None


def _build_order_line_view(row: StockOrderLine) -> StockOrderLineView:
    net, tax = row.amount
    return StockOrderLineView(
        id=row.id,
        version=row.version,
        updated_at=row.updated_at,
        label=row.sku,
        sku=row.sku,
        name=row.name,
        unit=row.unit,
        quantity=row.quantity,
        pack=row.ordered_pack,
        tracks_stock=row.is_tracked,
        allocated=row.allocated,
        incoming=row.incoming,
        backordered=row.backordered,
        shipped=row.shipped,
        returned=row.returned,
        short=row.short,
        billed=row.billed_quantity,
        price=row.price,
        tax_rate=row.tax_rate,
        net=net,
        tax=tax,
    )
