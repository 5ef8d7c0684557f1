"""The job that acts on the due dates of installments."""

from uuid import UUID

import structlog

from app.core.db.connection import open_connection
from app.orders.accounting import update_due_amounts
from app.orders.locking import OrderUnitOfWork
from app.payments.restore_scans import MAY_HAVE_LOST_CHARGE_SQL

logger = structlog.get_logger()


def collect_due_balances() -> None:
    """Advance each order with an installment that has reached its next stage.

    A restored order waits for the search of Stripe, because its balance may have been paid.
    """
    statement = t"""
        SELECT id FROM orders
        WHERE next_installment_stage_at <= now() AND confirmed_at IS NOT NULL
          AND NOT {MAY_HAVE_LOST_CHARGE_SQL:q}
        ORDER BY next_installment_stage_at
    """
    with open_connection() as connection:
        for order_id in connection.fetch_scalars(UUID, statement):
            try:
                with connection.open_transaction():
                    unit_of_work = OrderUnitOfWork(connection, [order_id])
                    update_due_amounts(unit_of_work, unit_of_work.orders[0])
            except Exception:  # it is retried in the next run, and must not delay other orders
                logger.exception("balance_collection.failed", order_ids=[str(order_id)])
