"""The charts of the reports, and of a product's page."""

from collections.abc import Sequence
from decimal import Decimal
from math import ceil

from app.core.local_formats import format_local_date
from app.core.messages import _
from app.inventory.projection import ProjectionView
from app.reports.schemas import (
    CustomerShortageRow,
    DailySalesRow,
    DeliveryCounts,
    DeliveryState,
    ProductSalesRow,
    ProductShortageRow,
    ReceivableRow,
)
from app.web.console.bar_charts import BarChart, BarData, build_bar_chart
from app.web.pages.filters import format_label

# More labels under the bars would overlap on a phone.
_MAX_AXIS_LABELS = 14


def build_delivery_chart(counts: DeliveryCounts) -> BarChart:
    bars = [
        BarData(format_label(state), (), (Decimal(getattr(counts, state)),))
        for state in DeliveryState
    ]
    return build_bar_chart([_("Orders")], bars)


def build_shortage_chart(rows: Sequence[ProductShortageRow | CustomerShortageRow]) -> BarChart:
    bars = [
        BarData(
            row.name if isinstance(row, ProductShortageRow) else row.customer_name or _("Guests"),
            (),
            (row.short_net, row.net - row.short_net),
        )
        for row in rows
    ]
    return build_bar_chart([_("Short"), _("Backordered or delayed")], bars)


def build_daily_sales_chart(rows: Sequence[DailySalesRow]) -> BarChart:
    """Build a bar for each day. Stays are a series only if the period has any."""
    series_count = 2 if any(row.stays for row in rows) else 1
    label_interval = ceil(len(rows) / _MAX_AXIS_LABELS)
    bars, labeled_month = [], None
    for index, row in enumerate(rows):
        labels = []
        if index % label_interval == 0:
            labels.append(str(row.day.day))
            if row.day.month != labeled_month:
                labels.append(format_local_date(row.day, "MMM"))
                labeled_month = row.day.month
        values = (row.shipped - row.returned, row.stays)[:series_count]
        bars.append(BarData(format_local_date(row.day), tuple(labels), values))
    return build_bar_chart([_("Goods"), _("Stays")][:series_count], bars)


def build_product_sales_chart(rows: Sequence[ProductSalesRow]) -> BarChart:
    return build_bar_chart([_("Sales")], [BarData(row.name, (), (row.net,)) for row in rows])


def build_receivable_chart(rows: Sequence[ReceivableRow]) -> BarChart:
    bars = [
        BarData(
            row.customer_name,
            (),
            (row.delivered - row.overdue, row.balance - row.delivered, row.overdue),
        )
        for row in rows
    ]
    series_names = [_("Delivered, not yet due"), _("Promised, stays and fees"), _("Overdue")]
    return build_bar_chart(series_names, bars)


def build_projection_chart(projection: ProjectionView) -> BarChart:
    bars = [
        BarData(
            format_local_date(item.delivery_date),
            (format_local_date(item.delivery_date, "EEEEEE"), str(item.delivery_date.day)),
            (item.available, item.incoming_available),
        )
        for item in projection.items
    ]
    return build_bar_chart([_("From stock on hand"), _("From purchase orders")], bars)
