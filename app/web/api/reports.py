"""Endpoints for the reports, as JSON and as CSV or XLSX."""

from flask import Response

from app.accounts.principals import BACK_OFFICE_ROLES
from app.core.pagination import Page
from app.reports import deliveries, receivables, sales, shortages
from app.reports.schemas import (
    CustomerShortageRow,
    DailySalesReport,
    DeliveryFilter,
    DeliveryQuery,
    DeliveryReport,
    ProductSalesRow,
    ProductShortageRow,
    ReceivableFilter,
    ReceivableQuery,
    ReceivableReport,
    SalesFilter,
    SalesQuery,
    ShortageFilter,
    ShortageQuery,
    ShortageReport,
)
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_report_response
from app.web.endpoints import ApiRouter

router = ApiRouter("Reports")


class DeliveryDownloadQuery(DownloadQuery, DeliveryFilter):
    pass


class ShortageDownloadQuery(DownloadQuery, ShortageFilter):
    pass


class SalesDownloadQuery(DownloadQuery, SalesFilter):
    pass


class ReceivableDownloadQuery(DownloadQuery, ReceivableFilter):
    pass


@router.add_endpoint("GET /reports/deliveries", BACK_OFFICE_ROLES)
def get_delivery_report(context: RequestContext, query: DeliveryQuery) -> DeliveryReport:
    """List a day's deliveries, late ones first, and count them by state."""
    return deliveries.read_deliveries(query)


@router.add_endpoint("GET /reports/deliveries/export", BACK_OFFICE_ROLES)
def export_deliveries(context: RequestContext, query: DeliveryDownloadQuery) -> Response:
    """Download a day's deliveries as CSV or XLSX."""
    return build_report_response(context.principal, "deliveries", query, query.format)


@router.add_endpoint("GET /reports/shortages", BACK_OFFICE_ROLES)
def get_shortage_report(context: RequestContext, query: ShortageQuery) -> ShortageReport:
    """List the order lines that are short, backordered or delayed, earliest due date first."""
    return shortages.read_shortages(query)


@router.add_endpoint("GET /reports/shortages/export", BACK_OFFICE_ROLES)
def export_shortages(context: RequestContext, query: ShortageDownloadQuery) -> Response:
    """Download the order lines that have a shortage, as CSV or XLSX."""
    return build_report_response(context.principal, "shortages", query, query.format)


@router.add_endpoint("GET /reports/shortages-by-product", BACK_OFFICE_ROLES)
def list_product_shortages(
    context: RequestContext, query: ShortageQuery
) -> Page[ProductShortageRow]:
    """Sum the shortages by product, highest value first."""
    return shortages.list_product_shortages(query)


@router.add_endpoint("GET /reports/shortages-by-product/export", BACK_OFFICE_ROLES)
def export_product_shortages(context: RequestContext, query: ShortageDownloadQuery) -> Response:
    """Download the shortages by product, as CSV or XLSX."""
    return build_report_response(context.principal, "shortages-by-product", query, query.format)


@router.add_endpoint("GET /reports/shortages-by-customer", BACK_OFFICE_ROLES)
def list_customer_shortages(
    context: RequestContext, query: ShortageQuery
) -> Page[CustomerShortageRow]:
    """Sum the shortages by customer, highest value first."""
    return shortages.list_customer_shortages(query)


@router.add_endpoint("GET /reports/shortages-by-customer/export", BACK_OFFICE_ROLES)
def export_customer_shortages(context: RequestContext, query: ShortageDownloadQuery) -> Response:
    """Download the shortages by customer, as CSV or XLSX."""
    return build_report_response(context.principal, "shortages-by-customer", query, query.format)


@router.add_endpoint("GET /reports/sales-by-day", BACK_OFFICE_ROLES)
def get_daily_sales(context: RequestContext, query: SalesDownloadQuery) -> DailySalesReport:
    """Sum the sales of each day of a period.

    Goods count on the warehouse's local date of their shipment or return, and stays on their
    check-out date. A report on one warehouse has no stays.
    """
    return sales.read_daily_sales(query)


@router.add_endpoint("GET /reports/sales-by-day/export", BACK_OFFICE_ROLES)
def export_daily_sales(context: RequestContext, query: SalesDownloadQuery) -> Response:
    """Download the sales by day, as CSV or XLSX."""
    return build_report_response(context.principal, "sales-by-day", query, query.format)


@router.add_endpoint("GET /reports/sales-by-product", BACK_OFFICE_ROLES)
def list_product_sales(context: RequestContext, query: SalesQuery) -> Page[ProductSalesRow]:
    """Sum the sales of a period by product and by rental unit, highest first."""
    return sales.list_product_sales(query)


@router.add_endpoint("GET /reports/sales-by-product/export", BACK_OFFICE_ROLES)
def export_product_sales(context: RequestContext, query: SalesDownloadQuery) -> Response:
    """Download the sales by product, as CSV or XLSX."""
    return build_report_response(context.principal, "sales-by-product", query, query.format)


@router.add_endpoint("GET /reports/receivables", BACK_OFFICE_ROLES)
def get_receivable_report(context: RequestContext, query: ReceivableQuery) -> ReceivableReport:
    """List what each customer owes, highest balance first."""
    return receivables.list_receivables(query)


@router.add_endpoint("GET /reports/receivables/export", BACK_OFFICE_ROLES)
def export_receivables(context: RequestContext, query: ReceivableDownloadQuery) -> Response:
    """Download what each customer owes, as CSV or XLSX."""
    return build_report_response(context.principal, "receivables", query, query.format)
