"""The list of all payments and refunds, through Stripe or outside it."""

from uuid import UUID

from sqlalchemy import column, select, text

from app.accounts.models import CustomerRecord
from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.db.sql import render_sql
from app.core.messages import pgettext
from app.core.pagination import Page
from app.orders.models import OrderRecord
from app.payments.models import EntryKind
from app.payments.schemas import PaymentEntry, PaymentQuery

_ENTRY_COLUMNS = (
    *("entry_number", "id", "order_id", "kind", "method", "status", "amount", "currency"),
    *("reference", "reason", "received_on", "made_by", "created_at", "voided_id"),
)
_UNREQUESTED_REASON = pgettext("reason", "it was not requested").template
# One row per entry, with the columns above. Every branch has an index on `entry_number`.
ENTRIES_SQL = render_sql(t"""
    SELECT payments.entry_number, payments.id::text AS id, payments.order_id,
           {EntryKind.PAYMENT}::text AS kind, method,
           CASE WHEN charges.id IS NOT NULL THEN 'succeeded'
                WHEN due_at IS NOT NULL THEN 'pending' ELSE 'failed' END AS status,
           payments.amount, (SELECT currency FROM installation) AS currency,
           coalesce(charges.id, provider_id) AS reference, NULL::text AS reason,
           charges.at::date AS received_on, 'earmark'::text AS made_by, created_at,
           NULL::uuid AS voided_id
    FROM payments LEFT JOIN charges ON payment_id = payments.id
    UNION ALL
    SELECT entry_number, id, order_id, {EntryKind.PAYMENT}, 'card', 'succeeded', amount, currency,
           id, {_UNREQUESTED_REASON}::text, at::date, 'stripe', at, NULL
    FROM charges WHERE payment_id IS NULL AND order_id IS NOT NULL
    UNION ALL
    SELECT refunds.entry_number, refunds.id::text, order_id, {EntryKind.REFUND}, 'card', status,
           refunds.amount, currency, provider_id, coalesce(failure_reason, reason),
           created_at::date, CASE WHEN is_external THEN 'stripe' ELSE 'earmark' END, created_at,
           NULL
    FROM refunds JOIN charges ON charges.id = charge_id
    UNION ALL
    SELECT entry_number, id::text, order_id,
           CASE WHEN voided_id IS NULL THEN kind ELSE {EntryKind.VOID} END, 'manual',
           CASE WHEN EXISTS (SELECT FROM manual_payments AS void WHERE void.voided_id = entry.id)
                THEN 'voided' ELSE 'succeeded' END,
           abs(amount), (SELECT currency FROM installation), reference, reason, received_on,
           made_by, created_at, voided_id
    FROM manual_payments AS entry
""")


def list_payment_entries(query: PaymentQuery) -> Page[PaymentEntry]:
    entries = text(ENTRIES_SQL.as_string()).columns(*map(column, _ENTRY_COLUMNS)).subquery()
    statement = (
        select(entries, OrderRecord.number.label("order_number"))
        .add_columns(CustomerRecord.ref.label("customer"))
        .join_from(entries, OrderRecord, OrderRecord.id == entries.c.order_id)
        .outerjoin(CustomerRecord)
    )
    filters = query.model_dump(include={"order_id", "kind", "status"}, exclude_none=True)
    statement = statement.where(*(entries.c[name] == value for name, value in filters.items()))
    if query.customer:
        statement = statement.where(CustomerRecord.ref == query.customer)
    return fetch_page(PaymentEntry, statement, entries.c.entry_number.desc(), query)


def read_payment_entry(connection: Connection, order_id: UUID, entry_id: UUID) -> PaymentEntry:
    statement = t"""
        SELECT entry.*, number AS order_number, ref AS customer FROM ({ENTRIES_SQL:q}) AS entry
        JOIN orders ON orders.id = order_id LEFT JOIN customers ON customers.id = customer_id
        WHERE order_id = {order_id} AND entry.id = {str(entry_id)}
    """
    return connection.fetch_one(PaymentEntry, statement)


def find_entry_order_id(connection: Connection, entry_id: UUID) -> UUID | None:
    """Return the order of the payment, refund or void `entry_id`."""
    statement = t"""
        SELECT order_id FROM manual_payments WHERE id = {entry_id}
        UNION ALL SELECT order_id FROM payments WHERE id = {entry_id}
        UNION ALL SELECT order_id FROM refunds JOIN charges ON charges.id = charge_id
        WHERE refunds.id = {entry_id}
    """
    return connection.fetch_optional_scalar(UUID, statement)
