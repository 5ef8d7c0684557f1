"""The console's start page: open alerts, stuck orders, and the first rows of each report."""

from app.accounts.principals import STAFF_ROLES
from app.core.fields import Id
from app.core.pagination import PageQuery
from app.events.alerts import list_alert_groups
from app.orders.queries import list_stuck_orders
from app.reports import deliveries, receivables, sales, shortages
from app.reports.schemas import (
    DeliveryQuery,
    ReceivableQuery,
    SalesQuery,
    ShortageQuery,
    WarehouseFilter,
)
from app.web.console.alerts import fetch_order_numbers
from app.web.console.live_regions import calculate_region_version
from app.web.console.reports import render_report
from app.web.context import RequestContext
from app.web.pages.forms import parse_query
from app.web.pages.handlers import PageBlueprint

ROW_COUNT = 5
# At about 150 ms for each refresh, one visible page uses 0.5% of a core.
REFRESH_SECONDS = 30

blueprint = PageBlueprint("console_overview", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("")
def show_overview(context: RequestContext) -> str:
    """Render the overview. Its `after` parameter pages through the alerts, and no report."""
    warehouse = parse_query(WarehouseFilter).warehouse
    shortage_query = ShortageQuery(warehouse=warehouse, limit=ROW_COUNT)
    sales_query = SalesQuery(warehouse=warehouse, limit=ROW_COUNT)
    alert_groups = list_alert_groups(parse_query(PageQuery[Id], limit=ROW_COUNT))
    return render_report(
        "overview",
        refresh_seconds=REFRESH_SECONDS,
        calculate_region_version=calculate_region_version,
        alert_groups=alert_groups,
        order_numbers=fetch_order_numbers(context, alert_groups.items),
        stuck_orders=list_stuck_orders(),
        deliveries=deliveries.read_deliveries(DeliveryQuery(warehouse=warehouse, limit=ROW_COUNT)),
        shortage_totals=shortages.read_shortage_totals(shortage_query),
        product_shortages=shortages.list_product_shortages(shortage_query),
        customer_shortages=shortages.list_customer_shortages(shortage_query),
        daily_sales=sales.read_daily_sales(sales_query),
        product_sales=sales.list_product_sales(sales_query),
        receivables=receivables.list_receivables(ReceivableQuery(limit=ROW_COUNT)),
    )
