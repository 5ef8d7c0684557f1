"""The export of the customers and guests who received a lot."""

from string.templatelib import Template

from app.inventory.lot_trace import build_recipient_query
from app.spreadsheets.exports import escape_formula


def build_recipient_export_query(lot_id: int) -> Template:
    """Build a query with one row for each `LotRecipient` of `lot_id`."""
    return t"""
        SELECT {escape_formula(t"customer"):q} AS customer, {escape_formula(t"name"):q} AS name,
               {escape_formula(t"email"):q} AS email, {escape_formula(t"phone"):q} AS phone,
               trim_scale(quantity) AS quantity, trim_scale(returned) AS returned,
               array_to_string(order_numbers, ' ') AS order_numbers, notice
        FROM ({build_recipient_query(lot_id):q}) AS recipient
    """
