"""The address and the language of each e-mail's recipient."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.notifications.email_rendering import Recipient


class _RecipientRow(NamedTuple):
    key: str
    address: str
    locales: list[str | None]


def fetch_order_recipients(
    connection: Connection, order_ids: Collection[UUID]
) -> dict[UUID, Recipient]:
    """Return each order's contact, or else its customer. Omit orders with neither address."""
    statement = t"""
        SELECT orders.id::text AS key, coalesce(contact ->> 'email', email) AS address,
               ARRAY[locale, language] AS locales
        FROM orders LEFT JOIN customers ON customers.id = customer_id
        WHERE orders.id = ANY({list(order_ids)})
          AND coalesce(contact ->> 'email', email) IS NOT NULL
    """
    rows = connection.fetch_all(_RecipientRow, statement) if order_ids else []
    return {UUID(key): Recipient(address, locales) for key, address, locales in rows}


def fetch_customer_recipients(connection: Connection, refs: list[str]) -> dict[str, Recipient]:
    """Return the customers `refs` that have an address, by ref."""
    statement = t"""
        SELECT ref AS key, email AS address, ARRAY[locale] AS locales
        FROM customers WHERE ref = ANY({refs}) AND email IS NOT NULL
    """
    rows = connection.fetch_all(_RecipientRow, statement) if refs else []
    return {key: Recipient(address, locales) for key, address, locales in rows}


def fetch_user_recipient(
    connection: Connection, address: str, fallback_locale: str | None = None
) -> Recipient:
    """Return `address` with the choice of the user who has it, if any, and their customer's."""
    statement = t"""
        SELECT users.email AS key, users.email AS address, ARRAY[language, locale] AS locales
        FROM users LEFT JOIN customers ON customers.id = customer_id
        WHERE users.email = lower({address})
    """
    row = connection.fetch_optional(_RecipientRow, statement)
    return Recipient(address, [*(row.locales if row else ()), fallback_locale])
