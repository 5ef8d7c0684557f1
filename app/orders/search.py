"""Searching orders by what a person would know about one."""

import re
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, and_, any_, func, literal, or_, select, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import aliased

from app.accounts.models import CustomerRecord
from app.core.db.reports import build_search_filter, fetch_list
from app.orders.models import HAS_SEARCH_TEXT_SQL, OrderRecord

_NUMBER_PATTERN = re.compile(r"#?([0-9]{1,18})")
_ID_PATTERN = re.compile(r"#?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)
# The short form of an id is its last 8 digits.
_SHORT_ID_PATTERN = re.compile(r"#?([0-9a-f]{8})", re.IGNORECASE)


class _CustomerId(NamedTuple):
    id: int


def build_order_search_filter(search_text: str) -> ColumnElement[bool]:
    """Build a filter for the orders whose number, id, references or buyer match `search_text`."""
    references = (OrderRecord.po_number, OrderRecord.external_id)
    conditions = [
        and_(
            text(HAS_SEARCH_TEXT_SQL),
            build_search_filter(search_text, *references, OrderRecord.contact["name"].astext),
        ),
    ]
    # With a subquery, the planner would expect half of all orders to match, and read them in order.
    if customer_ids := _find_customer_ids(search_text):
        conditions.append(OrderRecord.customer_id == any_(literal(customer_ids, ARRAY(BigInteger))))
    if number_match := _NUMBER_PATTERN.fullmatch(search_text):
        conditions.append(OrderRecord.number == int(number_match[1]))
    if id_match := _ID_PATTERN.fullmatch(search_text):
        conditions.append(OrderRecord.id == UUID(id_match[1]))
    if short_id_match := _SHORT_ID_PATTERN.fullmatch(search_text):
        conditions.append(_build_short_id_filter(short_id_match[1]))
    return or_(*conditions)


def _find_customer_ids(search_text: str) -> list[int]:
    statement = select(CustomerRecord.id).where(
        build_search_filter(search_text, CustomerRecord.name, CustomerRecord.ref)
    )
    return [customer.id for customer in fetch_list(_CustomerId, statement)]


def _build_short_id_filter(short_id: str) -> ColumnElement[bool]:
    """Build a filter for the ids that end with `short_id`. It scans only the primary key."""
    order = aliased(OrderRecord)
    last_bytes = func.substr(func.uuid_send(order.id), 13)
    order_ids = select(order.id).where(last_bytes == bytes.fromhex(short_id))
    return OrderRecord.id == any_(func.array(order_ids.scalar_subquery()))
