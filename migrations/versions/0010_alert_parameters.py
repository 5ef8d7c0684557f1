"""Store an alert's parameters and cause, and make the alerts about orders state the present."""

import sqlalchemy as sa
from alembic import op
from babel.numbers import get_currency_precision

revision = "0010"
down_revision = "0009"

_UPSERT_CLAUSE = """
    ON CONFLICT (type, subject, cause) WHERE is_active
    DO UPDATE SET parameters = excluded.parameters
"""
_LINES_SQL = """
    SELECT order_id::text, sku, sku || ' in ' || code AS label, line.short, line.backordered
    FROM stock_order_lines AS line JOIN stock ON stock.id = stock_id
    JOIN warehouses ON warehouses.id = warehouse_id
"""


def upgrade() -> None:
    _replace_messages()
    _update_line_alerts()
    _update_balance_alerts()
    _resolve_outdated_alerts()


def _replace_messages() -> None:
    op.execute("""
        ALTER TABLE alerts
            ADD cause text, ADD parameters jsonb,
            ADD is_active boolean NOT NULL DEFAULT true,
            ADD updated_at timestamptz NOT NULL DEFAULT clock_timestamp();
        UPDATE alerts
        SET parameters = jsonb_build_object('text', message), is_active = resolved_at IS NULL,
            updated_at = raised_at, cause = CASE
                WHEN type IN ('payment_unknown', 'refund_unknown') THEN 'Stripe' ELSE subject
            END;
        ALTER TABLE alerts DROP message, ALTER cause SET NOT NULL, ALTER parameters SET NOT NULL;
        DROP INDEX alerts_type_subject_idx;
        CREATE UNIQUE INDEX ON alerts (type, subject, cause) WHERE is_active;
        CREATE INDEX ON alerts (type, cause) WHERE resolved_at IS NULL;
    """)


def _update_line_alerts() -> None:
    """Attach each open alert to one line of its order, and add alerts for other short lines."""
    op.execute(f"""
        UPDATE alerts SET cause = label FROM ({_LINES_SQL}) AS line
        WHERE is_active AND subject = order_id AND (
            type = 'short_order' AND short > 0 OR type = 'old_backorder' AND backordered > 0
        );
        INSERT INTO alerts (type, subject, cause, parameters)
        SELECT 'short_order', order_id, label,
               jsonb_build_object('sku', sku, 'short', trim_scale(short)::text)
        FROM ({_LINES_SQL}) AS line WHERE short > 0 {_UPSERT_CLAUSE};
    """)


def _update_balance_alerts() -> None:
    currency = op.get_bind().scalar(sa.text("SELECT currency FROM installation"))
    digits = get_currency_precision(currency or "")
    op.execute(f"""
        INSERT INTO alerts (type, subject, cause, parameters)
        SELECT CASE WHEN balance > 0 THEN 'balance_due'
                    WHEN EXISTS (
                        SELECT FROM refunds JOIN charges ON charges.id = charge_id
                        WHERE payment_id = orders.id AND refunds.status = 'failed'
                    ) THEN 'refund_failed' ELSE 'refund_due' END,
               id, id, jsonb_build_object(
                   'amount', round(abs(balance), {digits})::text,
                   'currency', (SELECT currency FROM installation),
                   CASE WHEN balance > 0 THEN 'has_payment_link' ELSE 'is_disputed' END, false
               )
        FROM orders, LATERAL (SELECT CASE
            WHEN status IN ('queued', 'validated', 'failed') THEN 0 ELSE net + tax
        END - paid AS balance) AS sums
        WHERE balance < 0
           OR balance > 0 AND confirmed_at IS NOT NULL AND method IN ('card', 'hosted')
        {_UPSERT_CLAUSE};

        -- A charge that was not requested is not in the balance, and has its own alert.
        INSERT INTO alerts (type, subject, cause, parameters, resolved_at, resolved_by, resolution)
        SELECT DISTINCT ON (charges.id) type, subject, charges.id, jsonb_build_object(
                   'amount', round(charges.amount, {digits})::text, 'currency', currency,
                   'is_disputed', false
               ), resolved_at, resolved_by, resolution
        FROM charges JOIN refunds ON charge_id = charges.id AND status = 'failed'
        JOIN alerts ON type = 'refund_failed' AND subject = order_id::text
        WHERE payment_id IS NULL ORDER BY charges.id, alerts.id DESC;
    """)


def _resolve_outdated_alerts() -> None:
    op.execute("""
        UPDATE alerts
        SET is_active = false, resolved_at = clock_timestamp(), resolved_by = 'earmark',
            resolution = 'The condition has ended, or another alert now describes it.'
        WHERE is_active AND (
            type IN ('short_order', 'refund_due', 'refund_failed') AND parameters ? 'text'
            OR type = 'old_backorder' AND cause = subject
        )
    """)
