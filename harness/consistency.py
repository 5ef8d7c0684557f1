"""Comparing the responses that clients received, Stripe's ledger and the database."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from app.payments.stripe_objects import ORDER_METADATA_KEY, get_payment_reference
from harness.api_client import TERMINAL_ORDER_STATUSES
from harness.fake_stripe import FakeStripe
from harness.instance import Instance

_ORDERS_SQL = """
    SELECT id::text, status, method <> 'invoice', (coalesce(net + tax, 0) * 100)::int,
           (paid * 100)::int,
           (SELECT count(*) FROM shipments WHERE order_id = orders.id),
           (SELECT count(*) FROM returns WHERE order_id = orders.id)
    FROM orders
"""
_LEDGER_SQL = """
    SELECT order_id::text, (sum(amount) * 100)::int, (coalesce(sum(refunded), 0) * 100)::int
    FROM charges, LATERAL (
        SELECT sum(amount) AS refunded FROM refunds
        WHERE charge_id = charges.id AND status = 'succeeded'
    ) AS refunds
    GROUP BY order_id
"""
# The chaos run restocks every return.
_SOLD_QUANTITIES_SQL = """
    SELECT sum(allocated + shipped - returned) FROM stock_order_lines GROUP BY stock_id
"""
_HARD_LOCKS_SQL = "SELECT FROM stock_holds WHERE is_hard"


class LedgerTotals(NamedTuple):
    charged_cents: int = 0
    refunded_cents: int = 0

    @property
    def net_cents(self) -> int:
        return self.charged_cents - self.refunded_cents


class _StoredOrder(NamedTuple):
    status: str
    uses_stripe: bool
    total_cents: int
    paid_cents: int
    shipment_count: int
    return_count: int

    @property
    def expected_net_cents(self) -> int:
        """The charges minus the refunds that are expected once nothing is pending."""
        is_billed = self.status in ("confirmed", "fulfilled")
        return self.total_cents if self.uses_stripe and is_billed else 0


@dataclass(frozen=True)
class ClientRecords:
    """The IDs of the orders whose submission, cancellation, shipment or return was acknowledged."""

    accepted_ids: set[str] = field(default_factory=set)
    cancelled_ids: set[str] = field(default_factory=set)
    shipped_ids: set[str] = field(default_factory=set)
    returned_ids: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class ConsistencyReport:
    """What was stored, and the violations by description, which should all be 0."""

    status_counts: Counter[str]
    violation_counts: dict[str, int]
    shipment_count: int
    return_count: int
    top_up_count: int
    stripe_totals: LedgerTotals
    stored_totals: LedgerTotals


def check_consistency(
    instance: Instance, stripe: FakeStripe, records: ClientRecords, on_hand_per_sku: int
) -> ConsistencyReport:
    """Compare the database of `instance` with `stripe` and with the clients' `records`.

    `on_hand_per_sku` is the initial stock of every SKU.
    """
    with instance.connect_to_database() as connection:
        orders = {row[0]: _StoredOrder(*row[1:]) for row in connection.execute(_ORDERS_SQL)}
        stored_ledger = {row[0]: LedgerTotals(*row[1:]) for row in connection.execute(_LEDGER_SQL)}
        sold_rows = connection.execute(_SOLD_QUANTITIES_SQL).fetchall()
        hard_lock_count = connection.execute(_HARD_LOCKS_SQL).rowcount
    charge_counts = Counter(get_payment_reference(charge) for charge in stripe.charges)
    stripe_ledger = _build_stripe_ledger(stripe)
    stripe_totals = _sum_totals(stripe_ledger.values())
    stored_totals = _sum_totals(stored_ledger.values())
    net_cents = Counter({order_id: totals.net_cents for order_id, totals in stripe_ledger.items()})
    violation_counts = {
        **_compare_client_records(records, orders),
        "SKUs oversold": sum(quantity > on_hand_per_sku for (quantity,) in sold_rows),
        "Payments charged twice": sum(count > 1 for count in charge_counts.values()),
        "Orders whose charges or refunds differ from Stripe's": sum(
            stripe_ledger.get(order_id) != stored_ledger.get(order_id)
            for order_id in stripe_ledger.keys() | stored_ledger.keys()
        ),
        "Orders whose paid amount differs from Stripe's": sum(
            net_cents[order_id] != order.paid_cents for order_id, order in orders.items()
        ),
        "Orders overcharged or undercharged": sum(
            net_cents[order_id] != order.expected_net_cents for order_id, order in orders.items()
        ),
        "Cents by which the ledger totals differ": (
            abs(stripe_totals.charged_cents - stored_totals.charged_cents)
            + abs(stripe_totals.refunded_cents - stored_totals.refunded_cents)
        ),
        "Hard locks remaining": hard_lock_count,
        "Audit failures": int(instance.run_audit() != "clean"),
    }
    return ConsistencyReport(
        status_counts=Counter(order.status for order in orders.values()),
        violation_counts=violation_counts,
        shipment_count=sum(order.shipment_count for order in orders.values()),
        return_count=sum(order.return_count for order in orders.values()),
        # The payment at checkout has its order's ID; any other payment is a top-up.
        top_up_count=len(charge_counts.keys() - orders.keys()),
        stripe_totals=stripe_totals,
        stored_totals=stored_totals,
    )


def _compare_client_records(
    records: ClientRecords, orders: dict[str, _StoredOrder]
) -> dict[str, int]:
    """Return the number of `orders` that contradict `records`, by description."""
    terminal_order_ids = {
        order_id for order_id, order in orders.items() if order.status in TERMINAL_ORDER_STATUSES
    }
    return {
        "Orders accepted and lost": len(records.accepted_ids - terminal_order_ids),
        "Orders stored and never acknowledged": len(orders.keys() - records.accepted_ids),
        "Orders cancelled and still confirmed": sum(
            orders[order_id].status == "confirmed" for order_id in records.cancelled_ids
        ),
        "Orders with a lost or repeated shipment or return": sum(
            order.shipment_count != int(order_id in records.shipped_ids)
            or order.return_count != int(order_id in records.returned_ids)
            for order_id, order in orders.items()
        ),
    }


def _build_stripe_ledger(stripe: FakeStripe) -> dict[str, LedgerTotals]:
    """Return the succeeded charges and refunds in `stripe`, by order ID."""
    charged_cents, refunded_cents = Counter[str](), Counter[str]()
    for charge in stripe.charges:
        charged_cents[charge["metadata"][ORDER_METADATA_KEY]] += charge["amount"]
    for refund in stripe.list_objects("refund"):
        if refund["status"] == "succeeded":
            intent = stripe.objects[refund["payment_intent"]]
            refunded_cents[intent["metadata"][ORDER_METADATA_KEY]] += refund["amount"]
    return {
        order_id: LedgerTotals(cents, refunded_cents[order_id])
        for order_id, cents in charged_cents.items()
    }


def _sum_totals(totals: Collection[LedgerTotals]) -> LedgerTotals:
    return LedgerTotals(
        sum(item.charged_cents for item in totals), sum(item.refunded_cents for item in totals)
    )
