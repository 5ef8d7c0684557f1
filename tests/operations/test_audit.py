"""Detection of each type of data corruption by the audit."""

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.operations.audit.runner import CHECKS, run_audit, run_checks
from harness.fake_stripe import VALID_CARD
from tests.support.audit import build_violation_query
from tests.support.builders import build_stay
from tests.support.fulfillment import ship_order
from tests.support.lots import create_lots
from tests.support.purchasing import create_purchase_order, place_dated_order

pytestmark = pytest.mark.corrupts_data

# A statement that violates each invariant, keyed by a prefix of the invariant's description.
CORRUPTING_SQL = {
    "on hand is": "UPDATE stock SET on_hand = on_hand + 1",
    "held is": "UPDATE stock SET held = held + 1 WHERE held > 0",
    "locked is": "UPDATE stock SET locked = 0",
    "allocated is": "UPDATE stock SET allocated = 0",
    "backordered is": "UPDATE stock SET backordered = 1",
    "no more is promised": "UPDATE stock SET allocated = 999",
    "a hold belongs": "DELETE FROM stock_cart_lines",
    "a hold is hard": "UPDATE stock_holds SET is_hard = NOT is_hard",
    "a locked order": "DELETE FROM stock_holds WHERE is_hard",
    "only a confirmed order has allocations": "UPDATE stock_order_lines SET allocated = 1",
    "what is shipped": "UPDATE stock_order_lines SET shipped = shipped + 1",
    "what is returned": "UPDATE stock_order_lines SET shipped = 1, returned = 1",
    "sales entries": "INSERT INTO sales_entries SELECT id, id, 1, 1, 1, now(), 1, 1, 0 FROM orders",
    "the ledger agrees": "UPDATE stock_movements SET order_id = (SELECT id FROM orders LIMIT 1)",
    "an untracked product": "UPDATE stock SET is_tracked = false",
    "short is": "UPDATE stock SET short = 1",
    "orders are short": "UPDATE stock SET on_hand = 0",
    "each short line": "UPDATE stock_order_lines SET short = 1",
    "what is received": "UPDATE purchase_order_lines SET received = 1",
    "outstanding is": "UPDATE purchase_orders SET status = 'cancelled'",
    "an open purchase order": "UPDATE purchase_order_lines SET outstanding = 0",
    "lots add up": "UPDATE products SET tracks_lots = NOT tracks_lots",
    "each lot's quantity": "UPDATE stock_movements SET lot_id = (SELECT min(id) FROM lots) "
    "WHERE lot_id IS NOT NULL",
    "the lots on shipments": "UPDATE shipment_lines SET lots = '[]'",
    "the lots on returns": "UPDATE return_lines SET lots[0]['quantity'] = '\"2\"'",
    "a lot is stocked": "UPDATE lots SET product_id = (SELECT id FROM products WHERE sku = 'COD')",
    "a schedule is": "UPDATE stock SET schedule['held'] = '{\"2030-01-01\": \"1\"}' "
    "WHERE schedule IS NOT NULL",
    "for every date, sellable lots": "UPDATE lots SET expires_on = current_date + 1",
    "for every date, the deliveries": "UPDATE purchase_orders SET expected_on = expected_on + 1",
    "a night that": "DELETE FROM unit_nights",
    "a blocked night": "UPDATE bookings SET check_out = check_out - 1",
    "an ordered stay": "DELETE FROM bookings WHERE order_id IS NOT NULL",
    "only a confirmed order has a booked": "UPDATE orders SET status = 'cancelled'",
    "a held stay": "DELETE FROM stay_cart_lines",
    "an unfinished order": "UPDATE orders SET due_at = NULL",
    "a cart's status": "UPDATE carts SET status = 'open'",
    "a cart counts": "UPDATE carts SET pending_changes = 1",
    "an order is confirmed once": "INSERT INTO events (position, type, order_id, data) "
    "SELECT position, type, order_id, data FROM events",
    "an order's total": "UPDATE orders SET net = net + 1",
    "a stay's deposit": "UPDATE stay_order_lines SET billed = billed + 1",
    "a balance that is not yet": "UPDATE orders SET next_installment_stage_at = NULL",
    "an order's exposure": "UPDATE orders SET exposure = 0",
    "a customer's exposure": "UPDATE customers SET exposure = 0",
    "an order paid by card": "UPDATE charges SET payment_id = NULL",
    "an order's paid": "UPDATE orders SET refunded = 0",
    "a charge belongs": "INSERT INTO charges (id, amount, currency) VALUES ('pi_x', 1, 'EUR')",
    "no more is refunded": "UPDATE refunds SET amount = 999",
    "a pending refund": "UPDATE refunds SET status = 'pending'",
    "money owed": "UPDATE orders SET paid = 999",
}


@pytest.fixture
def sample_orders(environment):
    """Create a refunded order, a confirmed order, an open cart and a locked order."""
    environment.create_product("COD", 99)
    create_purchase_order(environment, 3, {"COD": 5}, is_sellable=False)
    create_lots(environment, "HAKE", A=(5, 3), B=(5, 9))
    create_purchase_order(environment, 4, {"HAKE": 2})
    environment.create_unit(deposit={"share": "0.25", "balance_days_before": 0})
    buyer = environment.create_buyer(card=VALID_CARD)
    environment.complete_order(
        buyer.cancel_order(environment.complete_order(buyer.place_order(COD=1, method="card")))
    )
    buyer.book_lines(build_stay(1, 3), {"sku": "COD", "quantity": 2}, payment={"method": "card"})
    environment.drain_queues()
    place_dated_order(environment, buyer, 4, HAKE=5)
    order = place_dated_order(environment, buyer, 1, HAKE=2)
    ship_order(environment, order, 2, sku="HAKE")
    body = {"lines": [{"sku": "HAKE", "quantity": 1, "disposition": "restock"}], "reason": "Soft."}
    environment.staff.post(f"/orders/{order['id']}/returns", body)
    buyer.hold_lines(build_stay(5, 7), {"sku": "COD", "quantity": 3})
    buyer.place_order(COD=4)
    environment.run_next_task(2)


def test_each_audit_check_detects_its_corruption(environment, sample_orders):
    assert run_audit() == []
    for invariant in CHECKS:
        (corrupting_sql,) = [
            sql for prefix, sql in CORRUPTING_SQL.items() if invariant.startswith(prefix)
        ]
        with environment.connection.open_dry_run_transaction():
            environment.execute_sql(corrupting_sql)
            assert invariant in {
                finding.invariant for finding in run_checks(environment.connection)
            }
            assert environment.fetch_value(build_violation_query("USD"))


def test_audit_after_each_test_reports_violations(environment, sample_orders, get_audit_findings):
    assert get_audit_findings() == []
    environment.execute_sql(CORRUPTING_SQL["held is"])
    assert get_audit_findings() == run_audit() != []


def test_audit_command_lists_violations_and_exits_with_1(environment, sample_orders):
    assert CliRunner().invoke(main, ["audit"]).exit_code == 0
    environment.execute_sql(CORRUPTING_SQL["held is"])
    result = CliRunner().invoke(main, ["audit"])
    assert result.exit_code == 1
    assert result.output == "Broken: held is the sum of soft holds: COD in main\n"
