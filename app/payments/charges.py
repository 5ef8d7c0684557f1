"""The stored record of captured charges."""

from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.payments.stripe_objects import CapturedCharge


class StoredCharge(NamedTuple):
    id: str
    order_id: UUID
    currency: str
    # The charge belongs to a payment, and so counts towards its order.
    is_kept: bool


def insert_charge_if_new(
    connection: Connection, charge: CapturedCharge, order_id: UUID | None, payment_id: UUID | None
) -> bool:
    """Store `charge` and return True, or return False if it is already stored."""
    inserted_count = connection.execute(t"""
        INSERT INTO charges (id, order_id, payment_id, amount, currency)
        VALUES ({charge.id}, {order_id}, {payment_id}, {charge.amount}, {charge.currency})
        ON CONFLICT (id) DO NOTHING
    """)
    return inserted_count == 1


def find_order_charge(connection: Connection, charge_id: str) -> StoredCharge | None:
    """Return the charge `charge_id`, if it is stored and belongs to an order."""
    statement = t"""
        SELECT id, order_id, currency, payment_id IS NOT NULL AS is_kept FROM charges
        WHERE id = {charge_id} AND order_id IS NOT NULL
    """
    return connection.fetch_optional(StoredCharge, statement)
