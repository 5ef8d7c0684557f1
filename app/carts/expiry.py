"""Periodic jobs on carts: expiry warnings, reclaiming lapsed holds, and deleting old carts."""

from app.carts.line_types import LINE_TYPES
from app.carts.models import CartRecord, CartStatus
from app.core.db.reports import delete_in_batches, open_report_transaction
from app.core.db.sql import join_sql
from app.core.settings import get_settings
from app.events.log import build_event_insert_sql
from app.events.types import EventType


def record_expiry_warnings() -> None:
    """Record one `HoldExpiring` event per cart and expiry time.

    A heartbeat moves the expiry past `warned_until`, which allows the next warning.
    """
    settings = get_settings()
    soft_holds = join_sql(" UNION ALL ", (entry.soft_holds_sql for entry in LINE_TYPES.values()))
    statement = t"""
        WITH expiring AS (
            SELECT cart_id, min(expires_at) AS first_expiry, max(expires_at) AS last_expiry,
                   bool_and(
                       is_extendable
                       AND expires_at < first_held_at + {settings.hold_cap_seconds} * interval '1s'
                   ) AS can_extend
            FROM ({soft_holds:q}) AS hold (cart_id, expires_at, is_extendable)
            JOIN carts ON carts.id = cart_id
            WHERE status = {CartStatus.OPEN:l} AND expires_at > greatest(now(), warned_until)
              AND expires_at <= now() + {settings.warning_seconds} * interval '1s'
            GROUP BY cart_id
        ), unwarned AS (
            SELECT expiring.* FROM carts JOIN expiring ON id = cart_id
            WHERE warned_until IS NULL OR warned_until < first_expiry
            FOR NO KEY UPDATE OF carts SKIP LOCKED
        ), warned AS (
            UPDATE carts SET warned_until = last_expiry FROM unwarned WHERE id = cart_id
            RETURNING {EventType.HOLD_EXPIRING:l} AS type, jsonb_build_object(
                'cart_id', id, 'expires_at', first_expiry, 'can_extend', can_extend
            ) AS data
        )
        {build_event_insert_sql(t"warned"):q}
    """
    with open_report_transaction() as connection:
        connection.execute(statement)


def reclaim_lapsed_holds() -> None:
    for line_type in LINE_TYPES.values():
        line_type.reclaim_lapsed_holds()


def delete_expired_carts() -> None:
    """Delete the carts that were never checked out, 30 days after their creation and first hold."""
    condition = t"""
        created_at < now() - interval '30 days' AND order_id IS NULL
        AND coalesce(first_held_at, created_at) < now() - interval '30 days'
    """
    delete_in_batches(CartRecord, condition)
