"""The page of each report, and its CSV download."""

from urllib.parse import urlencode

from flask import Response, render_template, request

from app.accounts.principals import STAFF_ROLES
from app.catalog.warehouses import list_warehouse_names
from app.reports import deliveries, receivables, sales, shortages
from app.reports.exports import REPORT_EXPORTS
from app.reports.schemas import DeliveryQuery, ReceivableQuery, SalesQuery, ShortageQuery
from app.web.console import report_charts
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_report_response
from app.web.pages.forms import parse_query
from app.web.pages.handlers import PageBlueprint

PAGE_SIZE = 50
_REPORT_NAME_RULE = f"<any({', '.join(map(repr, REPORT_EXPORTS))}):name>"

blueprint = PageBlueprint("console_reports", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/deliveries")
def show_deliveries(context: RequestContext) -> str:
    report = deliveries.read_deliveries(parse_query(DeliveryQuery, limit=PAGE_SIZE))
    return render_report("deliveries", deliveries=report)


@blueprint.register_page("/shortages")
def show_shortages(context: RequestContext) -> str:
    report = shortages.read_shortages(parse_query(ShortageQuery, limit=PAGE_SIZE))
    return render_report("shortages", shortages=report)


@blueprint.register_page("/shortages/by-product")
def show_product_shortages(context: RequestContext) -> str:
    page = shortages.list_product_shortages(parse_query(ShortageQuery, limit=PAGE_SIZE))
    return render_report("shortage_sums", page=page, grouping="product")


@blueprint.register_page("/shortages/by-customer")
def show_customer_shortages(context: RequestContext) -> str:
    page = shortages.list_customer_shortages(parse_query(ShortageQuery, limit=PAGE_SIZE))
    return render_report("shortage_sums", page=page, grouping="customer")


@blueprint.register_page("/sales")
def show_sales(context: RequestContext) -> str:
    query = parse_query(SalesQuery, limit=PAGE_SIZE)
    return render_report(
        "sales",
        daily_sales=sales.read_daily_sales(query),
        product_sales=sales.list_product_sales(query),
    )


@blueprint.register_page("/receivables")
def show_receivables(context: RequestContext) -> str:
    report = receivables.list_receivables(parse_query(ReceivableQuery, limit=20))
    return render_report("receivables", receivables=report)


@blueprint.register_page(f"/reports/{_REPORT_NAME_RULE}/export")
def download_report(context: RequestContext, name: str) -> Response:
    filters = parse_query(REPORT_EXPORTS[name].filter_model)
    return build_report_response(
        context.principal, name, filters, parse_query(DownloadQuery).format
    )


def render_report(template_name: str, **values: object) -> str:
    """Render a template of `console/reports/` with `values`, and the warehouses for its filter."""
    return render_template(
        f"console/reports/{template_name}.html",
        report_charts=report_charts,
        warehouses=list_warehouse_names(),
        **values,
    )


@blueprint.app_template_global()
def build_report_url(path: str, **overrides: object) -> str:
    """Return the URL of the first page of `path`, with the request's filters and `overrides`."""
    parameters = request.args.to_dict() | {"after": None, "limit": None} | overrides
    query_string = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query_string}" if query_string else path
