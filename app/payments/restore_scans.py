"""Searching Stripe for the payments, refunds and disputes that a restored backup lacks.

A scan only reads. It stores what it finds in the inbox, where it is handled like a webhook.
"""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid7

import structlog

from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.db.sql import render_sql
from app.core.settings import get_settings
from app.events.alerts import raise_alert
from app.events.types import AlertType
from app.payments import stripe_gateway
from app.payments.key_alert import clear_key_alert, raise_key_alert
from app.payments.models import ScanStage
from app.payments.stripe_gateway import (
    ProviderKeyRejectedError,
    ProviderOutcomeUnknownError,
    ProviderRejectedError,
    StripePage,
)
from app.payments.stripe_inbox import CHARGE_EVENT_TYPE, HANDLED_EVENT_TYPES, store_stripe_event
from app.payments.stripe_objects import ORDER_METADATA_KEY, StripeObject, get_metadata_value

logger = structlog.get_logger()

# Stripe lists by creation time, and a payment can succeed up to a day after it was created.
_MAX_PAYMENT_DURATION = timedelta(days=1)

# Stripe may have a charge for a restored row of `orders` that is not yet stored, so the order must
# not be charged. An idempotency key lasts only a day, and a repeated top-up has a new one.
MAY_HAVE_LOST_CHARGE_SQL = render_sql(t"""EXISTS (
    SELECT FROM restore_scans AS scan
    WHERE orders.created_at < scan.restored_at AND (scan.due_at IS NOT NULL OR EXISTS (
        SELECT FROM provider_events AS event
        WHERE event.due_at IS NOT NULL AND event.type = {CHARGE_EVENT_TYPE:l}
          AND event.object -> 'metadata' ->> {ORDER_METADATA_KEY:l} = orders.id::text
    ))
)""")


class _Scan(NamedTuple):
    id: UUID
    last_event_at: datetime
    stage: ScanStage
    starting_after: str | None
    charge_count: int
    is_due: bool


def start_restore_scan(connection: Connection, last_event_at: datetime) -> None:
    """Store a scan that is due now, and raise the alert about the restore."""
    scan_id = uuid7()
    connection.execute(t"""
        INSERT INTO restore_scans (id, last_event_at, due_at)
        VALUES ({scan_id}, {last_event_at}, now())
    """)
    _raise_restore_alert(connection, scan_id)


def run_restore_scan(scan_id: UUID) -> None:
    """Read the scan's remaining pages. After an error, the requeue job resumes it at that page."""
    if not get_settings().stripe_key:
        return  # it stays due, in case the key was only left out of this start
    try:
        while _scan_next_page(scan_id):
            pass
    except ProviderKeyRejectedError:
        with open_transaction() as connection:
            raise_key_alert(connection)
    except (ProviderOutcomeUnknownError, ProviderRejectedError) as error:
        logger.warning("restore_scan.interrupted", error=str(error))


def is_restored_order(connection: Connection, order_id: UUID) -> bool:
    """Return whether the order `order_id` was loaded from a backup."""
    statement = t"""
        SELECT EXISTS (
            SELECT FROM restore_scans JOIN orders ON created_at < restored_at
            WHERE orders.id = {order_id}
        )
    """
    return connection.fetch_scalar(bool, statement)


def find_restore_after(connection: Connection, stripe_object: StripeObject) -> UUID | None:
    """Return the scan id of the first restore since `stripe_object` was created, if any."""
    statement = t"""
        SELECT id FROM restore_scans
        WHERE restored_at > to_timestamp({stripe_object.get("created")}::bigint)
        ORDER BY restored_at LIMIT 1
    """
    return connection.fetch_optional_scalar(UUID, statement)


def _scan_next_page(scan_id: UUID) -> bool:
    """Store the next page together with the scan's progress. Return whether to continue."""
    with open_connection() as connection:
        scan = _fetch_scan(connection, scan_id)
    if not scan.is_due:
        return False
    page, is_charge_stage = _fetch_page(scan), scan.stage == ScanStage.CHARGES
    with open_transaction() as connection:
        connection.execute(t"SELECT FROM restore_scans WHERE id = {scan_id} FOR NO KEY UPDATE")
        if _fetch_scan(connection, scan_id) != scan:
            return False  # a duplicate task has stored this page, and continues the scan
        charge_count = 0
        if is_charge_stage:
            charge_count = _store_missing_charges(connection, scan, page.objects)
        else:
            for event in page.objects:
                store_stripe_event(connection, event["id"], event["type"], event["data"]["object"])
        is_complete = not (page.next or is_charge_stage)
        connection.execute(t"""
            UPDATE restore_scans
            SET stage = {scan.stage if page.next else ScanStage.EVENTS},
                starting_after = {page.next}, charge_count = charge_count + {charge_count},
                due_at = CASE WHEN NOT {is_complete} THEN due_at END
            WHERE id = {scan_id}
        """)
        if is_complete:
            _raise_restore_alert(connection, scan_id)
            clear_key_alert(connection)
    return not is_complete


def _fetch_page(scan: _Scan) -> StripePage:
    """Fetch the scan's next page. Charges are listed directly, because events last only 30 days."""
    if scan.stage == ScanStage.CHARGES:
        since = scan.last_event_at - _MAX_PAYMENT_DURATION
        return stripe_gateway.list_payment_intents(since, scan.starting_after)
    return stripe_gateway.list_events(HANDLED_EVENT_TYPES, scan.last_event_at, scan.starting_after)


def _store_missing_charges(connection: Connection, scan: _Scan, intents: list[StripeObject]) -> int:
    """Store an event for each of `intents` that is a charge missing from the backup. Count them."""
    charges = {
        intent["id"]: intent
        for intent in intents
        if intent["status"] == "succeeded" and get_metadata_value(intent, ORDER_METADATA_KEY)
    }
    select = t"""
        SELECT charges.id FROM charges JOIN restore_scans ON restore_scans.id = {scan.id}
        LEFT JOIN orders ON orders.id = order_id
        WHERE charges.id = ANY({list(charges)}) AND (at < restored_at OR created_at > restored_at)
    """
    missing_ids = sorted(charges.keys() - connection.fetch_scalars(str, select))
    for charge_id in missing_ids:
        event_id = f"restore_{scan.id}_{charge_id}"
        store_stripe_event(connection, event_id, CHARGE_EVENT_TYPE, charges[charge_id])
    return len(missing_ids)


def _raise_restore_alert(connection: Connection, scan_id: UUID) -> None:
    scan = _fetch_scan(connection, scan_id)
    raise_alert(
        connection,
        AlertType.INSTALLATION_RESTORED,
        scan_id,
        last_event_at=scan.last_event_at.isoformat(" ", "seconds"),
        is_scan_pending=scan.is_due and bool(get_settings().stripe_key),
        charge_count=None if scan.is_due else scan.charge_count,
    )


def _fetch_scan(connection: Connection, scan_id: UUID) -> _Scan:
    statement = t"""
        SELECT id, last_event_at, stage, starting_after, charge_count, due_at IS NOT NULL AS is_due
        FROM restore_scans WHERE id = {scan_id}
    """
    return connection.fetch_one(_Scan, statement)
