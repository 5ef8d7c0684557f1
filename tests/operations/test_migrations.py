"""Database migrations and the data that they must preserve."""

from decimal import Decimal
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import CheckConstraint

from app.core.db.base import db
from app.core.db.connection import Connection
from app.core.settings import SetupError
from app.operations.audit.runner import run_checks
from app.operations.migrations import (
    MODEL_MODULES,
    build_alembic_config,
    get_metadata,
    migrate_database,
)

ROOT = Path(__file__).parents[2]
# One dump per released schema, named after its revision, with at least one row in every table.
DUMP_PATHS = sorted((Path(__file__).parent / "dumps").glob("*.sql"))
# Orders in the dump of schema 0005. The first is for 142.15, with 9.7 of COD shipped and 3 of HAM
# allocated. The second was paid with 19.00 by card, cancelled and refunded.
INVOICE_ORDER_ID = "01a2e7d6-c17e-733c-a888-78e69cdb939b"
CARD_ORDER_ID = "01a2e7d6-c329-7544-b723-299ed6a87e9d"
SELECT_OPEN_ORDER_ALERTS = """
    SELECT type, coalesce(parameters ->> 'amount', parameters ->> 'short') FROM alerts
    WHERE resolved_at IS NULL AND type <> 'calendar_clash' ORDER BY id
"""


@pytest.fixture
def transaction(environment):
    """Yield a SQLAlchemy connection in a transaction that is rolled back afterwards."""
    with db.engine.connect() as connection:
        connection.begin()
        with Connection(connection.connection).open_dry_run_transaction():
            yield connection


def fetch_values(transaction, query):
    return transaction.exec_driver_sql(query).scalars().all()


def use_new_schema(transaction, name):
    transaction.exec_driver_sql(f"CREATE SCHEMA {name}; SET LOCAL search_path = {name}")


def load_dump(transaction, dump_path):
    """Create the schema of the revision that `dump_path` is named after, and insert its rows."""
    use_new_schema(transaction, "released")
    command.upgrade(build_alembic_config(transaction), dump_path.stem)
    delivery_table = "outlets" if dump_path.stem == "0005" else "delivery_targets"
    transaction.exec_driver_sql(f"TRUNCATE installation, warehouses, {delivery_table} CASCADE")
    Connection(transaction.connection).driver.execute(dump_path.read_text())


def upgrade_modified_dump(transaction, sql):
    """Change the data of schema 0005 with `sql`, upgrade and audit it, and return `fetch_rows`."""
    connection = Connection(transaction.connection)
    load_dump(transaction, DUMP_PATHS[0])
    connection.driver.execute(sql)
    command.upgrade(build_alembic_config(transaction), "head")
    assert run_checks(connection) == []
    return lambda query: connection.driver.execute(query).fetchall()


def build_alert_sql(alert_type, order_id, resolved_at="NULL"):
    return (
        "INSERT INTO alerts (type, subject, message, resolved_at) "
        f"VALUES ('{alert_type}', '{order_id}', 'An outdated message.', {resolved_at});"
    )


def test_every_models_module_is_listed():
    paths = ROOT.glob("app/**/models.py")
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths}
    assert modules == set(MODEL_MODULES)


def test_migrations_produce_declared_schema(transaction):
    metadata = get_metadata()
    context = MigrationContext.configure(transaction, opts={"compare_server_default": True})
    assert compare_metadata(context, metadata) == []
    # Alembic does not compare check constraints or complete index definitions.
    check_names = fetch_values(
        transaction, "SELECT conname FROM pg_constraint WHERE contype = 'c' AND conrelid > 0"
    )
    assert set(check_names) == {
        constraint.name
        for table in metadata.sorted_tables
        for constraint in table.constraints
        if isinstance(constraint, CheckConstraint)
    }
    use_new_schema(transaction, "declared")
    transaction.exec_driver_sql("SET LOCAL search_path = declared, public")  # for `fold_identifier`
    metadata.create_all(transaction, checkfirst=False)
    query = "SELECT replace(indexdef, schemaname, '') FROM pg_indexes WHERE schemaname = '{}'"
    assert set(fetch_values(transaction, query.format("declared"))) < set(
        fetch_values(transaction, query.format("public"))
    )


@pytest.mark.parametrize("dump_path", DUMP_PATHS, ids=lambda path: path.stem)
def test_released_schema_upgrades_without_data_loss(transaction, dump_path):
    def count_rows():
        """Return the row count of each table by its OID, which a rename preserves."""
        tables = transaction.exec_driver_sql(
            "SELECT oid, relname FROM pg_class "
            "WHERE relnamespace = 'released'::regnamespace AND relkind = 'r'"
        )
        return {
            oid: fetch_values(transaction, f"SELECT count(*) FROM {name}")[0]
            for oid, name in tables.all()
        }

    connection = Connection(transaction.connection)
    load_dump(transaction, dump_path)
    initial_row_counts = count_rows()
    assert all(initial_row_counts.values()), initial_row_counts
    command.upgrade(build_alembic_config(transaction), "head")
    row_counts = count_rows()
    # A migration may add an alert for a condition that had none.
    alerts_oid = fetch_values(transaction, "SELECT 'alerts'::regclass::oid")[0]
    assert row_counts.pop(alerts_oid) >= initial_row_counts.pop(alerts_oid)
    assert initial_row_counts.items() <= row_counts.items()
    assert run_checks(connection) == []


def test_failed_refund_with_open_alert_becomes_money_owed(transaction):
    sql = "UPDATE refunds SET status = 'failed';" + build_alert_sql("refund_failed", CARD_ORDER_ID)
    fetch_rows = upgrade_modified_dump(transaction, sql)
    assert fetch_rows("SELECT paid, refunded FROM orders WHERE method = 'card'") == [(19, 0)]
    assert fetch_rows(SELECT_OPEN_ORDER_ALERTS) == [("refund_failed", "19.00")]


def test_failed_refund_with_resolved_alert_becomes_manual_refund(transaction):
    alert_sql = build_alert_sql("refund_failed", CARD_ORDER_ID, resolved_at="now()")
    fetch_rows = upgrade_modified_dump(
        transaction, f"UPDATE refunds SET status = 'failed'; {alert_sql}"
    )
    assert fetch_rows("SELECT paid, refunded FROM orders WHERE method = 'card'") == [(0, 19)]
    assert fetch_rows("SELECT kind, amount FROM manual_payments") == [("refund", 19)]
    assert fetch_rows(SELECT_OPEN_ORDER_ALERTS) == []


def test_failed_refund_of_second_charge_keeps_its_alert(transaction):
    sql = f"""
        INSERT INTO charges (id, order_id, amount, currency)
        VALUES ('pi_2', '{CARD_ORDER_ID}', 7, 'EUR');
        INSERT INTO refunds (id, charge_id, amount, reason, status, due_at)
        VALUES (gen_random_uuid(), 'pi_2', 7, 'it was a second charge', 'failed', NULL);
        {build_alert_sql("refund_failed", CARD_ORDER_ID)}
    """
    fetch_rows = upgrade_modified_dump(transaction, sql)
    assert fetch_rows("SELECT paid, refunded FROM orders WHERE method = 'card'") == [(0, 19)]
    assert fetch_rows(SELECT_OPEN_ORDER_ALERTS) == [("refund_failed", "7.00")]


def test_overpaid_invoice_gets_payment_entry_and_current_alert(transaction):
    sql = f"""
        UPDATE orders SET paid = 150, exposure = 0 WHERE id = '{INVOICE_ORDER_ID}';
        UPDATE customers SET exposure = 200;
        {build_alert_sql("refund_due", INVOICE_ORDER_ID)}
    """
    fetch_rows = upgrade_modified_dump(transaction, sql)
    assert fetch_rows("SELECT kind, amount FROM manual_payments") == [("payment", 150)]
    assert fetch_rows(SELECT_OPEN_ORDER_ALERTS) == [("refund_due", "7.85")]


def test_goods_paid_on_arrival_count_towards_exposure(transaction):
    sql = """
        UPDATE orders SET method = 'on_arrival', exposure = 0 WHERE method = 'invoice';
        UPDATE customers SET exposure = 0
    """
    fetch_rows = upgrade_modified_dump(transaction, sql)
    assert fetch_rows("SELECT exposure FROM customers") == [(Decimal("142.15"),)]


@pytest.mark.parametrize(("on_hand", "expected_alerts"), [(1, [("short_order", "2")]), (3, [])])
def test_short_order_alert_states_current_shortfall(transaction, on_hand, expected_alerts):
    sql = f"""
        UPDATE stock SET on_hand = {on_hand} WHERE id = 2;
        UPDATE stock_movements SET change = {on_hand}, uncovered = 3 - {on_hand} WHERE id = 2;
        {build_alert_sql("short_order", INVOICE_ORDER_ID)}
    """
    assert upgrade_modified_dump(transaction, sql)(SELECT_OPEN_ORDER_ALERTS) == expected_alerts


def test_shipment_without_event_is_rebuilt_from_order_line(transaction):
    fetch_rows = upgrade_modified_dump(transaction, "DELETE FROM events WHERE id = 57")
    quantity = Decimal("9.7")
    assert fetch_rows("SELECT quantity, fulfilled_quantity FROM shipment_lines") == [
        (quantity, quantity)
    ]


def test_currency_change_is_rejected_when_orders_exist(environment, override_settings):
    environment.create_product("COD", 1)
    environment.create_buyer().place_order(COD=1)
    override_settings(currency="PLN")
    with pytest.raises(SetupError, match="has orders in EUR"):
        migrate_database()
