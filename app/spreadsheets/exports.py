"""The queries of the exports. Text is escaped against formula injection."""

from datetime import UTC, datetime
from string.templatelib import Template

from app.inventory.formulas import BILLED_QUANTITY_SQL, SOLD_QUANTITY_SQL
from app.inventory.lot_queries import UNSELLABLE_QUANTITY_SQL
from app.payments.queries import ENTRIES_SQL
from app.purchasing.models import PurchaseOrderStatus
from app.spreadsheets.pack_lists import NO_PACKS_TEXT
from app.spreadsheets.schemas import ExportKind
from app.stays.models import StayState

_EPOCH = datetime.fromtimestamp(0, UTC)
_JOIN_PRODUCT_AND_WAREHOUSE = t"""
    JOIN products ON products.id = product_id JOIN warehouses ON warehouses.id = warehouse_id
"""
_EXPECTED_QUANTITY_SQL = t"""
    SELECT sum(outstanding) FROM purchase_order_lines
    JOIN purchase_orders ON purchase_orders.id = purchase_order_id
    WHERE stock_id = stock.id AND outstanding > 0 AND status = {PurchaseOrderStatus.OPEN:l}
"""


def build_export_query(kind: ExportKind, since: datetime | None) -> Template:
    """Build the query of the export `kind`. `since` limits the exports of past records."""
    # PostgreSQL rejects UTC offsets that Python accepts.
    since = max(since or _EPOCH, _EPOCH).astimezone(UTC)
    match kind:
        case "products":
            return _build_products_query()
        case "stock":
            return _build_stock_query()
        case "lots":
            return _build_lots_query()
        case "stocktake":
            return _build_stocktake_query()
        case "ledger":
            return _build_ledger_query(since)
        case "orders":
            return _build_orders_query(since)
        case "payments":
            return _build_payments_query(since)
        case "shipments":
            columns = t"close, {escape_formula(t'reference'):q} AS reference"
            return _build_documents_query("shipments", "shipment_lines", columns, since)
        case "returns":
            columns = t"disposition, {escape_formula(t'reason'):q} AS reason"
            return _build_documents_query("returns", "return_lines", columns, since)


def _build_products_query() -> Template:
    """Build a query with one row per product, which the products import reads back unchanged."""
    return t"""
        SELECT {escape_formula(t"sku"):q} AS sku, {escape_formula(t"name"):q} AS name,
               {escape_formula(t"description"):q} AS description,
               {escape_formula(t"category"):q} AS category, gtin, trim_scale(price) AS price,
               trim_scale(tax_rate) AS tax_rate, {escape_formula(t"unit"):q} AS unit,
               trim_scale(step) AS step, {escape_formula(t"pack_list"):q} AS packs,
               trim_scale(min_quantity) AS min_quantity,
               trim_scale(weight_tolerance) AS weight_tolerance,
               active::text, public::text, tracks_stock::text, tracks_lots::text
        FROM products, LATERAL (
            SELECT coalesce(string_agg(code || ': ' || quantity, '; '), {NO_PACKS_TEXT:l})
            FROM jsonb_to_recordset(packs) AS pack (code text, quantity text)
        ) AS formatted (pack_list)
        ORDER BY sku_key
    """


def _build_stock_query() -> Template:
    return t"""
        SELECT {escape_formula(t"sku"):q} AS sku,
               {escape_formula(t"products.name"):q} AS name,
               {escape_formula(t"unit"):q} AS unit,
               {escape_formula(t"code"):q} AS warehouse,
               trim_scale(on_hand) AS on_hand,
               trim_scale({SOLD_QUANTITY_SQL:q}) AS promised,
               trim_scale(backordered) AS backordered, tracks_lots::text,
               trim_scale(coalesce(({UNSELLABLE_QUANTITY_SQL:q}), 0)) AS unsellable,
               trim_scale(coalesce(({_EXPECTED_QUANTITY_SQL:q}), 0)) AS on_order
        FROM stock {_JOIN_PRODUCT_AND_WAREHOUSE:q} WHERE is_tracked ORDER BY sku_key, code
    """


def _build_lot_columns() -> Template:
    return t"""
        {escape_formula(t"sku"):q} AS sku, {escape_formula(t"products.name"):q} AS name,
        {escape_formula(t"unit"):q} AS unit, {escape_formula(t"warehouses.code"):q} AS warehouse,
        {escape_formula(t"lots.code"):q} AS lot, expires_on
    """


def _build_lots_query() -> Template:
    """Build a query with one row for each lot and warehouse that has stock."""
    return t"""
        SELECT {_build_lot_columns():q}, status, trim_scale(stock_lots.on_hand) AS on_hand
        FROM stock {_JOIN_PRODUCT_AND_WAREHOUSE:q}
        JOIN stock_lots ON stock_id = stock.id JOIN lots ON lots.id = lot_id
        WHERE stock_lots.on_hand > 0 ORDER BY sku_key, warehouses.code, expires_on, lots.id
    """


def _build_stocktake_query() -> Template:
    """Build a query with a row for each lot that has stock, and for each stock row without one."""
    return t"""
        SELECT {_build_lot_columns():q},
               trim_scale(coalesce(stock_lots.on_hand, stock.on_hand)) AS on_hand,
               NULL::numeric AS counted
        FROM stock {_JOIN_PRODUCT_AND_WAREHOUSE:q}
        LEFT JOIN stock_lots ON stock_id = stock.id AND stock_lots.on_hand > 0
        LEFT JOIN lots ON lots.id = lot_id
        WHERE is_tracked ORDER BY warehouses.code, sku_key, expires_on, lots.id
    """


def _build_ledger_query(since: datetime) -> Template:
    return t"""
        SELECT {_truncate_timestamp(t"at"):q} AS at_utc,
               {escape_formula(t"sku"):q} AS sku,
               {escape_formula(t"warehouses.code"):q} AS warehouse,
               kind, trim_scale(change) AS change, trim_scale(movement.on_hand) AS on_hand,
               {escape_formula(t"made_by"):q} AS made_by,
               {escape_formula(t"reason"):q} AS reason,
               order_id, {escape_formula(t"lots.code"):q} AS lot, expires_on, purchase_order_id
        FROM stock_movements AS movement
        JOIN stock ON stock.id = stock_id {_JOIN_PRODUCT_AND_WAREHOUSE:q}
        LEFT JOIN lots ON lots.id = lot_id
        WHERE at >= {since:l} ORDER BY movement.id
    """


def _build_orders_query(since: datetime) -> Template:
    """Build a query with one row per order line, and one for each order that has no lines."""
    return t"""
        SELECT orders.id AS order_id, {_truncate_timestamp(t"created_at"):q} AS placed_utc, status,
               {escape_formula(t"coalesce(ref, contact ->> 'name')"):q} AS customer,
               method, delivery_date,
               {escape_formula(t"po_number"):q} AS po_number,
               {escape_formula(t"note"):q} AS note,
               net AS order_net, tax AS order_tax, paid AS order_paid,
               {escape_formula(t"item"):q} AS item,
               check_in, check_out, trim_scale(quantity) AS quantity,
               trim_scale(shipped) AS shipped, trim_scale(billed) AS billed, price, tax_rate,
               number AS order_number, trim_scale(returned) AS returned,
               trim_scale(incoming) AS incoming
        FROM orders LEFT JOIN customers ON customers.id = customer_id LEFT JOIN (
            SELECT order_id, sku, NULL::date, NULL::date, quantity, shipped,
                   {BILLED_QUANTITY_SQL:q}, price, tax_rate, returned, incoming
            FROM stock_order_lines
            UNION ALL
            SELECT order_id, code, check_in, check_out, 1, NULL,
                   (state <> {StayState.PENDING:l})::int, billed, (terms ->> 'tax_rate')::numeric,
                   NULL, NULL
            FROM stay_order_lines JOIN units ON units.id = unit_id
        ) AS line (order_id, item, check_in, check_out, quantity, shipped, billed, price, tax_rate,
                   returned, incoming)
        ON line.order_id = orders.id
        WHERE created_at >= {since:l} ORDER BY orders.id, item
    """


def _build_payments_query(since: datetime) -> Template:
    return t"""
        SELECT entry.id, {_truncate_timestamp(t"entry.created_at"):q} AS at_utc, order_id,
               number AS order_number,
               {escape_formula(t"coalesce(ref, contact ->> 'name')"):q} AS customer,
               kind, entry.method, entry.status, amount, currency, received_on,
               {escape_formula(t"reference"):q} AS reference,
               {escape_formula(t"reason"):q} AS reason,
               {escape_formula(t"made_by"):q} AS made_by,
               voided_id
        FROM ({ENTRIES_SQL:q}) AS entry
        JOIN orders ON orders.id = order_id LEFT JOIN customers ON customers.id = customer_id
        WHERE entry.created_at >= {since:l} ORDER BY entry_number
    """


def _build_documents_query(
    table: str, line_table: str, extra_columns: Template, since: datetime
) -> Template:
    """Build a query with one row per line of the documents made or voided from `since` on."""
    lots = t"""(
        SELECT string_agg(code || ': ' || part.quantity, '; ' ORDER BY expires_on, lot_id)
        FROM jsonb_to_recordset(line.lots) AS part (lot_id bigint, quantity text)
        JOIN lots ON lots.id = lot_id
    )"""
    return t"""
        SELECT document.id, {_truncate_timestamp(t"document.created_at"):q} AS at_utc,
               document.order_id, number AS order_number,
               {escape_formula(t"sku"):q} AS sku,
               trim_scale(line.quantity) AS quantity, {extra_columns:q},
               {escape_formula(t"made_by"):q} AS made_by,
               {_truncate_timestamp(t"voided_at"):q} AS voided_utc,
               {escape_formula(t"void_reason"):q} AS void_reason,
               {escape_formula(lots):q} AS lots
        FROM {table:i} AS document JOIN {line_table:i} AS line ON document_id = document.id
        JOIN stock_order_lines USING (order_id, stock_id) JOIN orders ON orders.id = order_id
        WHERE greatest(document.created_at, voided_at) >= {since:l}
        ORDER BY document.created_at, document.id, line_number
    """


def escape_formula(text: Template) -> Template:
    """Prefix the SQL `text` with an apostrophe if a spreadsheet could evaluate it as a formula."""
    return rt"regexp_replace({text:q}, '^(\s*[-=+@'']|[\t\r])', '''\1')"


def _truncate_timestamp(timestamp: Template) -> Template:
    return t"date_trunc('second', {timestamp:q})::timestamp"
