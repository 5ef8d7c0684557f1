"""Add order numbers and versions, line snapshots, shortfalls, shipments and returns."""

import sqlalchemy as sa
from alembic import op
from babel.numbers import get_currency_precision

revision = "0008"
down_revision = "0007"

_DOCUMENT_COLUMNS = """
    id uuid PRIMARY KEY,
    order_id uuid NOT NULL REFERENCES orders,
    made_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    voided_at timestamptz,
    voided_by text,
    void_reason text
"""
_DOCUMENT_LINE_COLUMNS = """
    line_number bigint,
    stock_id bigint NOT NULL REFERENCES stock,
    quantity numeric NOT NULL,
    PRIMARY KEY (document_id, line_number)
"""


def upgrade() -> None:
    _add_order_columns()
    _add_line_columns()
    _calculate_goods_totals()
    _calculate_shortfalls()
    _create_document_tables()
    _rebuild_shipments()


def _add_order_columns() -> None:
    op.execute("""
        CREATE SEQUENCE order_numbers;
        ALTER TABLE orders
            ADD number bigint,
            ADD version bigint NOT NULL DEFAULT 1,
            ADD updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            ADD line_types text[],
            ADD delivery_address jsonb,
            ADD goods_total numeric NOT NULL DEFAULT 0,
            ADD payment_terms_days bigint NOT NULL DEFAULT 0;
        UPDATE orders SET number = numbered.number, updated_at = status_changed_at,
            line_types = coalesce(
                (SELECT line_types FROM carts WHERE carts.id = cart_id), ARRAY['stock', 'stay']
            )
        FROM (SELECT id, row_number() OVER (ORDER BY created_at, id) AS number FROM orders) numbered
        WHERE numbered.id = orders.id;
        SELECT setval('order_numbers', max(number)) FROM orders;
        ALTER TABLE orders
            ALTER number SET NOT NULL,
            ALTER number SET DEFAULT nextval('order_numbers'),
            ALTER line_types SET NOT NULL,
            ADD UNIQUE (number);
    """)


def _add_line_columns() -> None:
    op.execute("""
        ALTER TABLE stock_cart_lines
            ADD previous_price numeric,
            ADD lost_quantity numeric NOT NULL DEFAULT 0;

        ALTER TABLE stock_order_lines
            ADD id uuid, ADD sku text, ADD name text, ADD unit text,
            ADD step numeric, ADD weight_tolerance numeric,
            ADD returned numeric NOT NULL DEFAULT 0,
            ADD short numeric NOT NULL DEFAULT 0,
            ADD version bigint NOT NULL DEFAULT 0,
            ADD updated_at timestamptz,
            ADD CONSTRAINT stock_order_lines_returns_only_shipped
                CHECK (returned BETWEEN 0 AND shipped);
        UPDATE stock_order_lines
        SET id = gen_random_uuid(), sku = products.sku, name = products.name, unit = products.unit,
            step = products.step, weight_tolerance = products.weight_tolerance
        FROM stock JOIN products ON products.id = product_id WHERE stock.id = stock_id;
        ALTER TABLE stock_order_lines
            ALTER id SET NOT NULL, ALTER sku SET NOT NULL, ALTER name SET NOT NULL,
            ALTER unit SET NOT NULL, ALTER step SET NOT NULL, ALTER weight_tolerance SET NOT NULL;

        ALTER TABLE stay_order_lines ADD unit_name text;
        UPDATE stay_order_lines SET unit_name = units.name FROM units WHERE units.id = unit_id;
        ALTER TABLE stay_order_lines ALTER unit_name SET NOT NULL;
    """)


def _calculate_goods_totals() -> None:
    """Fill `goods_total`, and count goods that are paid on arrival in their customer's exposure."""
    currency = op.get_bind().scalar(sa.text("SELECT currency FROM installation"))
    digits = get_currency_precision(currency or "")
    op.execute(f"""
        UPDATE orders SET goods_total = totals.gross FROM (
            SELECT order_id, sum(net + round(net * tax_rate, {digits})) AS gross
            FROM stock_order_lines, round(price * CASE
                WHEN confirmed_at IS NULL THEN quantity ELSE shipped + allocated + backordered
            END, {digits}) AS net
            GROUP BY order_id
        ) AS totals WHERE order_id = id;

        WITH changed AS (
            UPDATE orders SET exposure = greatest(0, least(net + tax - paid, goods_total))
            WHERE method = 'on_arrival' AND customer_id IS NOT NULL
              AND status NOT IN ('queued', 'validated', 'failed')
            RETURNING customer_id, exposure
        )
        UPDATE customers SET exposure = exposure + increase
        FROM (SELECT customer_id, sum(exposure) AS increase FROM changed GROUP BY 1) AS sums
        WHERE customer_id = id;
    """)


def _calculate_shortfalls() -> None:
    op.execute("""
        ALTER TABLE stock ADD short numeric NOT NULL DEFAULT 0;
        UPDATE stock SET short = locked + allocated - on_hand WHERE locked + allocated > on_hand;
        WITH claims AS (
            SELECT order_id, stock_id, allocated AS quantity FROM stock_order_lines
            WHERE allocated > 0
            UNION ALL
            SELECT order_id, stock_id, quantity FROM stock_holds JOIN carts ON carts.id = cart_id
            WHERE is_hard
        ), ranked_claims AS (
            SELECT claims.*, sum(quantity) OVER (
                PARTITION BY stock_id ORDER BY vip IS TRUE DESC, orders.created_at, orders.id
            ) - on_hand AS excess
            FROM claims JOIN stock ON stock.id = stock_id AND short > 0
            JOIN orders ON orders.id = order_id LEFT JOIN customers ON customers.id = customer_id
        )
        UPDATE stock_order_lines AS line SET short = least(claim.quantity, excess)
        FROM ranked_claims AS claim
        WHERE excess > 0 AND (claim.order_id, claim.stock_id) = (line.order_id, line.stock_id);
        CREATE INDEX stock_short_idx ON stock (id) WHERE short > 0;
        CREATE INDEX stock_order_lines_short_idx ON stock_order_lines (stock_id) WHERE short > 0;
    """)


def _create_document_tables() -> None:
    op.execute(f"""
        CREATE TABLE shipments ({_DOCUMENT_COLUMNS}, reference text);
        CREATE INDEX ON shipments (order_id);
        CREATE TABLE shipment_lines (
            document_id uuid REFERENCES shipments, {_DOCUMENT_LINE_COLUMNS},
            close boolean NOT NULL, fulfilled_quantity numeric NOT NULL
        );
        CREATE TABLE returns ({_DOCUMENT_COLUMNS}, reason text NOT NULL);
        CREATE INDEX ON returns (order_id);
        CREATE TABLE return_lines (
            document_id uuid REFERENCES returns, {_DOCUMENT_LINE_COLUMNS}, disposition text NOT NULL
        );
    """)


def _rebuild_shipments() -> None:
    """Create a shipment per `order.shipped` event, and one per order for its purged events."""
    op.execute("""
        WITH logged AS MATERIALIZED (
            SELECT gen_random_uuid() AS id, order_id, at, data FROM events
            WHERE type = 'order.shipped' AND jsonb_path_exists(
                data, '$.lines[*] ? (@.quantity.double() > 0)'
            )
        ), logged_picks AS (
            SELECT logged.id, order_id, at, data ->> 'by' AS made_by, stock_id, pick.quantity,
                   close IS TRUE AS close
            FROM logged JOIN stock_order_lines AS line USING (order_id),
                 jsonb_to_recordset(data -> 'lines') AS pick(sku text, quantity numeric, close bool)
            WHERE lower(pick.sku) = lower(line.sku) AND (pick.quantity > 0 OR close)
        ), purged_picks AS (
            SELECT md5(order_id::text)::uuid, order_id, orders.confirmed_at, 'earmark', stock_id,
                   shipped - coalesce(logged_quantity, 0), false
            FROM stock_order_lines JOIN orders ON orders.id = order_id LEFT JOIN (
                SELECT order_id, stock_id, sum(quantity) AS logged_quantity FROM logged_picks
                GROUP BY 1, 2
            ) AS sums USING (order_id, stock_id)
            WHERE shipped > coalesce(logged_quantity, 0)
        ), picks AS (
            SELECT * FROM logged_picks UNION ALL SELECT * FROM purged_picks
        ), headers AS (
            INSERT INTO shipments (id, order_id, created_at, made_by)
            SELECT DISTINCT id, order_id, at, made_by FROM picks
        )
        INSERT INTO shipment_lines
            (document_id, line_number, stock_id, quantity, close, fulfilled_quantity)
        SELECT picks.id, row_number() OVER (PARTITION BY picks.id ORDER BY sku), stock_id,
               picks.quantity, close,
               greatest(0, least(
                   CASE WHEN NOT close THEN picks.quantity END,
                   line.quantity - allocated - backordered + picks.quantity
                       - sum(picks.quantity) OVER (PARTITION BY order_id, stock_id ORDER BY at)
               ))
        FROM picks JOIN stock_order_lines AS line USING (order_id, stock_id)
    """)
