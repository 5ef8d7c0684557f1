"""Allow many payments per order, add disputes and manual payments, and derive the order's sums."""

from alembic import op

revision = "0009"
down_revision = "0008"

_NUMBERED_TABLES = {
    "payments": "created_at",
    "charges": "at",
    "refunds": "created_at",
    "manual_payments": "created_at",
}


def upgrade() -> None:
    _create_tables()
    _link_payments()
    _record_manual_payments()
    _recalculate_order_sums()
    _number_entries()


def _create_tables() -> None:
    op.execute("""
        CREATE TABLE disputes (
            id text PRIMARY KEY,
            charge_id text NOT NULL REFERENCES charges,
            amount numeric NOT NULL,
            reason text NOT NULL,
            status text NOT NULL,
            created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            due_at timestamptz DEFAULT (clock_timestamp() + '00:00:10'::interval),
            retry_delay_seconds bigint NOT NULL DEFAULT 10
        );
        CREATE INDEX ON disputes (charge_id);
        CREATE INDEX ON disputes (due_at) WHERE due_at IS NOT NULL;

        CREATE TABLE manual_payments (
            id uuid PRIMARY KEY,
            order_id uuid NOT NULL REFERENCES orders,
            kind text NOT NULL
                CONSTRAINT manual_payments_kind_is_known CHECK (kind IN ('payment', 'refund')),
            amount numeric NOT NULL,
            voided_id uuid UNIQUE REFERENCES manual_payments,
            reference text,
            reason text,
            received_on date NOT NULL,
            made_by text NOT NULL,
            created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            CONSTRAINT manual_payments_only_void_is_negative
                CHECK ((amount > 0) = (voided_id IS NULL))
        );
        CREATE INDEX ON manual_payments (order_id);

        ALTER TABLE refunds
            ADD provider_id text UNIQUE,
            ADD is_external boolean NOT NULL DEFAULT false,
            ADD failure_reason text;
    """)


def _link_payments() -> None:
    op.execute("""
        ALTER TABLE payments DROP CONSTRAINT payments_id_fkey, ADD order_id uuid;
        UPDATE payments
        SET order_id = orders.id, due_at = CASE WHEN charge_id IS NULL THEN payments.due_at END
        FROM orders WHERE orders.id = payments.id;
        ALTER TABLE payments
            ALTER order_id SET NOT NULL, ADD FOREIGN KEY (order_id) REFERENCES orders;
        CREATE INDEX ON payments (order_id);
        CREATE UNIQUE INDEX payments_one_undecided_idx ON payments (order_id)
            WHERE due_at IS NOT NULL;

        ALTER TABLE charges DROP is_kept, ADD payment_id uuid;
        UPDATE charges SET payment_id = orders.id FROM orders WHERE charge_id = charges.id;
        ALTER TABLE charges
            ADD UNIQUE (payment_id), ADD FOREIGN KEY (payment_id) REFERENCES payments;
    """)


def _record_manual_payments() -> None:
    """Insert the entries that explain the part of each order's `paid` that Stripe does not.

    Schema 0005 counted a failed refund as refunded, and told staff to pay it manually. They are
    taken to have done so, unless that alert is still open.
    """
    op.execute("""
        WITH amounts AS (
            SELECT orders.id, status_changed_at AS at,
                   paid + refunded - coalesce(charges.amount, 0) AS settled,
                   (SELECT sum(amount) FROM refunds
                    WHERE refunds.charge_id = charges.id AND status = 'failed' AND NOT EXISTS (
                        SELECT FROM alerts WHERE type = 'refund_failed' AND resolved_at IS NULL
                                             AND subject = orders.id::text
                    )) AS repaid
            FROM orders LEFT JOIN charges ON charges.id = charge_id
        )
        INSERT INTO manual_payments (id, order_id, kind, amount, reason, received_on, made_by,
                                     created_at)
        SELECT gen_random_uuid(), id, kind, amount, reason, at::date, 'earmark', at
        FROM amounts, LATERAL (VALUES
            ('payment', settled, 'it was settled before payments were itemized'),
            ('refund', -settled, 'it was settled before payments were itemized'),
            ('refund', repaid, 'a refund at Stripe failed, and its alert was resolved')
        ) AS entry(kind, amount, reason)
        WHERE amount > 0
    """)


def _recalculate_order_sums() -> None:
    op.execute("""
        ALTER TABLE orders
            DROP charge_id,
            ADD refund_pending numeric NOT NULL DEFAULT 0,
            ADD disputed numeric NOT NULL DEFAULT 0,
            DROP CONSTRAINT orders_is_not_negative,
            ADD CONSTRAINT orders_is_not_negative
                CHECK (least(net, tax, refunded, refund_pending, exposure) >= 0);
        UPDATE orders
        SET paid = received - sums.refunded - pending, refunded = sums.refunded,
            refund_pending = pending
        FROM (
            SELECT order_id,
                   coalesce(sum(amount) FILTER (WHERE kind = 'payment'), 0) AS received,
                   coalesce(sum(amount) FILTER (WHERE kind IN ('refund', 'succeeded')), 0)
                       AS refunded,
                   coalesce(sum(amount) FILTER (WHERE kind = 'pending'), 0) AS pending
            FROM (
                SELECT order_id, kind, amount FROM manual_payments
                UNION ALL
                SELECT order_id, 'payment', amount FROM charges WHERE payment_id IS NOT NULL
                UNION ALL
                SELECT order_id, status, refunds.amount
                FROM refunds JOIN charges ON charges.id = charge_id WHERE payment_id IS NOT NULL
            ) AS entries GROUP BY order_id
        ) AS sums
        WHERE order_id = id AND (paid, orders.refunded) <> (
            received - sums.refunded - pending, sums.refunded
        );
    """)


def _number_entries() -> None:
    """Give the rows of _NUMBERED_TABLES one series of numbers, in order of time."""
    rows = " UNION ALL ".join(
        f"SELECT '{table}' AS source, id::text, {time_column} AS at FROM {table}"
        for table, time_column in _NUMBERED_TABLES.items()
    )
    op.execute(f"""
        CREATE SEQUENCE payment_entry_numbers;
        CREATE TEMPORARY TABLE numbered_entries AS
        SELECT source, id, row_number() OVER (ORDER BY at, id) AS number FROM ({rows}) AS entries;
        SELECT setval('payment_entry_numbers', max(number)) FROM numbered_entries;
    """)
    for table in _NUMBERED_TABLES:
        op.execute(f"""
            ALTER TABLE {table} ADD entry_number bigint;
            UPDATE {table} SET entry_number = number FROM numbered_entries
            WHERE source = '{table}' AND numbered_entries.id = {table}.id::text;
            ALTER TABLE {table}
                ALTER entry_number SET NOT NULL,
                ALTER entry_number SET DEFAULT nextval('payment_entry_numbers'),
                ADD UNIQUE (entry_number);
        """)
    op.execute("DROP TABLE numbered_entries")
