"""Managing the channel calendars of a unit, and requesting their syncs."""

import secrets
from dataclasses import dataclass
from datetime import date
from string.templatelib import Template

from celery.canvas import Signature

from app.core.broker import build_task, publish_after_commit, publish_task
from app.core.db.connection import Connection, open_transaction
from app.core.db.retry_queue import RESET_RETRY, claim_overdue_rows
from app.core.db.versioned_rows import lock_versioned_row, update_versioned_row
from app.core.errors import ConflictError, ErrorCode, raise_if_errors, require_found
from app.core.fields import find_omitted_fields
from app.core.messages import _
from app.core.settings import get_settings
from app.core.versions import MISSING_VERSION, UNCONDITIONAL, Precondition
from app.events.alerts import clear_alert
from app.events.types import AlertType
from app.stays.bookings import Booking
from app.stays.channels.rules import ChannelCalendar, format_alert_subject
from app.stays.channels.schemas import ChannelCalendarRequest, ChannelCalendarView
from app.stays.locking import LockedUnits
from app.stays.models import ChannelCalendarRecord
from app.stays.rules import RentalUnit

SYNC_INTERVAL_MINUTES = 15
MAX_SYNC_RETRY_DELAY_SECONDS = 600

# An UPDATE's assignments that request a sync.
_REQUEST_SYNC = t"requested_at = clock_timestamp(), {RESET_RETRY:q}"


@dataclass
class _OverdueCalendar:
    id: int


class _CalendarRow(ChannelCalendar):
    version: int
    export_url: str
    is_syncing: bool
    last_error: str | None


def save_calendar(
    connection: Connection,
    unit: RentalUnit,
    name: str,
    request: ChannelCalendarRequest,
    precondition: Precondition = UNCONDITIONAL,
) -> None:
    """Insert or update the calendar `name` of `unit`. A name matches in any letter case.

    With a URL, the row is due, so the requeue job starts a sync within seconds. Without one, the
    calendar is only exported, and its closures are deleted if `request` confirms that.
    """
    units = LockedUnits.from_ids(connection, [unit.id])
    if calendar := _find_row(connection, unit, name):
        values = request.model_dump(mode="json", exclude_unset=True, exclude={"release_nights"})
        condition = t"id = {calendar.id}"
        update_versioned_row(connection, ChannelCalendarRecord, condition, values, precondition)
        connection.execute(t"UPDATE channel_calendars SET {_REQUEST_SYNC:q} WHERE {condition:q}")
    else:
        precondition.check_version(MISSING_VERSION)
        _insert_calendar(connection, unit, name, request)
    calendar = _get_row(connection, unit, name)
    if calendar.url:
        return
    closures = units.find_bookings(t"calendar_id = {calendar.id}")
    if not request.release_nights:
        _reject_unconfirmed_release(calendar.name, closures, units.get_local_date(unit.id))
    units.delete_bookings(closures)
    connection.execute(t"""
        UPDATE channel_calendars SET due_at = NULL, last_error = NULL, edge_observations = DEFAULT
        WHERE id = {calendar.id}
    """)
    subject = format_alert_subject(unit.code, calendar.name)
    clear_alert(connection, AlertType.FEED_STALE, subject, _("The calendar is no longer imported."))


def stop_importing(
    connection: Connection, unit: RentalUnit, name: str, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Remove the URL and the closures of the calendar `name`, or raise a NotFoundError."""
    request = ChannelCalendarRequest(url=None, release_nights=True)
    save_calendar(connection, unit, _get_row(connection, unit, name).name, request, precondition)


def remove_calendar(
    connection: Connection, unit: RentalUnit, name: str, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Delete the calendar `name` and its closures, or raise a NotFoundError."""
    stop_importing(connection, unit, name, precondition)
    calendar = _get_row(connection, unit, name)
    connection.execute(t"DELETE FROM channel_calendars WHERE id = {calendar.id}")
    connection.execute(t"""
        UPDATE units
        SET removed_calendar_version = greatest(removed_calendar_version, {calendar.version})
        WHERE id = {unit.id}
    """)


def replace_export_url(
    connection: Connection, unit: RentalUnit, name: str, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Give the calendar `name` a new export token, which invalidates its old export URL."""
    condition = t"id = {_get_row(connection, unit, name).id}"
    values = {"export_token": _generate_export_token()}
    update_versioned_row(connection, ChannelCalendarRecord, condition, values, precondition)


def list_calendars(connection: Connection, unit: RentalUnit) -> list[ChannelCalendarView]:
    return list(map(_build_view, _read_rows(connection, unit)))


def read_calendar(connection: Connection, unit: RentalUnit, name: str) -> ChannelCalendarView:
    """Return the calendar `name` of `unit`, or raise a NotFoundError."""
    return _build_view(_get_row(connection, unit, name))


def request_sync(
    connection: Connection, unit: RentalUnit, name: str, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Start a sync of the calendar `name` after the transaction commits."""
    calendar = _get_row(connection, unit, name)
    lock_versioned_row(connection, "channel_calendars", t"id = {calendar.id}", precondition)
    if not calendar.url:
        detail = _("The feed {name!r} has no URL to import.", name=name)
        raise ConflictError(ErrorCode.FEED_HAS_NO_URL, detail)
    _request_syncs(connection, t"id = {calendar.id}")


def request_routine_syncs() -> None:
    """Start a sync of each idle calendar whose last attempt is SYNC_INTERVAL_MINUTES old."""
    condition = t"""
        url IS NOT NULL AND due_at IS NULL
        AND last_attempt_at <= now() - {SYNC_INTERVAL_MINUTES:l} * interval '1 minute'
    """
    with open_transaction() as connection:
        _request_syncs(connection, condition)


def requeue_overdue_syncs() -> None:
    """Publish a task for each calendar whose `due_at` has passed."""
    calendars = claim_overdue_rows(
        ChannelCalendarRecord, _OverdueCalendar, MAX_SYNC_RETRY_DELAY_SECONDS
    )
    for calendar in calendars:
        publish_task(_build_sync_task(calendar.id))


def _insert_calendar(
    connection: Connection, unit: RentalUnit, name: str, request: ChannelCalendarRequest
) -> None:
    raise_if_errors(find_omitted_fields(request, f"feed {name!r}"))
    url = str(request.url) if request.url else None
    connection.execute(t"""
        INSERT INTO channel_calendars (unit_id, name, url, export_token, repeats_exports, version)
        SELECT id, {name}, {url}, {_generate_export_token()}, {request.repeats_exports},
               removed_calendar_version + 1
        FROM units WHERE id = {unit.id}
    """)


def _read_rows(connection: Connection, unit: RentalUnit) -> list[_CalendarRow]:
    export_url_prefix = f"{get_settings().base_url}/calendars/"
    statement = t"""
        SELECT *, {export_url_prefix}::text || export_token || '.ics' AS export_url,
               due_at IS NOT NULL AS is_syncing, now() AS read_at
        FROM channel_calendars WHERE unit_id = {unit.id} ORDER BY name
    """
    return connection.fetch_all(_CalendarRow, statement)


def _find_row(connection: Connection, unit: RentalUnit, name: str) -> _CalendarRow | None:
    """Find `name` in any letter case. Stored names may differ only in case, so exact ones win."""
    rows = [row for row in _read_rows(connection, unit) if row.name.casefold() == name.casefold()]
    return min(rows, key=lambda row: row.name != name, default=None)


def _get_row(connection: Connection, unit: RentalUnit, name: str) -> _CalendarRow:
    return require_found(_find_row(connection, unit, name), "feed")


def _build_view(row: _CalendarRow) -> ChannelCalendarView:
    return ChannelCalendarView.model_validate(row, from_attributes=True)


def _reject_unconfirmed_release(name: str, closures: list[Booking], today: date) -> None:
    nights = {*closure.iterate_nights() for closure in closures}
    if night_count := sum(night >= today for night in nights):
        detail = _(
            "Without its calendar address, the nights that {name} has closed go on sale "
            "({night_count:,} in all). Confirm that with `release_nights`.",
            name=name,
            night_count=night_count,
        )
        raise ConflictError(ErrorCode.CONFIRMATION_REQUIRED, detail, night_count=night_count)


def _request_syncs(connection: Connection, condition: Template) -> None:
    statement = t"UPDATE channel_calendars SET {_REQUEST_SYNC:q} WHERE {condition:q} RETURNING id"
    for calendar_id in connection.fetch_scalars(int, statement):
        publish_after_commit(connection, _build_sync_task(calendar_id))


def _build_sync_task(calendar_id: int) -> Signature[None]:
    return build_task("outbound.sync_feed", str(calendar_id))


def _generate_export_token() -> str:
    return secrets.token_urlsafe(24)
