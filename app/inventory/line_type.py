"""Stock as a line type."""

from app.holds.protocol import LineType
from app.inventory.line_queries import create_order_lines, read_cart_lines, read_order_lines
from app.inventory.schemas import StockCartLineView, StockOrderLineView
from app.inventory.sweep import reclaim_lapsed_holds
from app.inventory.validation import validate_lines

STOCK_LINE_TYPE = LineType[StockCartLineView, StockOrderLineView](
    validate_lines=validate_lines,
    create_order_lines=create_order_lines,
    read_cart_lines=read_cart_lines,
    read_order_lines=read_order_lines,
    reclaim_lapsed_holds=reclaim_lapsed_holds,
    soft_holds_sql=t"SELECT cart_id, expires_at, true FROM stock_holds WHERE NOT is_hard",
)
