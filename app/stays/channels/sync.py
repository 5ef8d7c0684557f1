"""Downloading one channel calendar, and recording the result."""

from asyncio import Semaphore
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from app.core import limits
from app.core.background import is_shutting_down, run_blocking
from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.http_client import HttpRequestError, download_body
from app.core.messages import _
from app.events.alerts import clear_alert, raise_alert
from app.events.types import AlertType
from app.stays.channels.closures import apply_calendar
from app.stays.channels.ical_parser import CalendarParseError, ParsedCalendar, parse_calendar
from app.stays.channels.rules import ChannelCalendar, format_alert_subject
from app.stays.dates import ONE_DAY
from app.stays.locking import LockedUnits
from app.stays.rules import RentalUnit
from app.stays.units import get_unit_by_id

STALE_AFTER = timedelta(hours=1)
# This bounds the load on a channel, and the memory of downloads that wait to be parsed.
MAX_SYNCS_PER_HOST = 32

type _Download = ParsedCalendar | HttpRequestError | CalendarParseError

_executor = ThreadPoolExecutor(4, "calendar")
_semaphores_by_host = defaultdict[str, Semaphore](lambda: Semaphore(MAX_SYNCS_PER_HOST))


class _SyncResult(NamedTuple):
    error: str | None
    # The file was valid and had no events.
    is_empty: bool = False


async def sync_calendar(calendar_id: int) -> None:
    """Download the calendar `calendar_id` if it is due, and update its closures.

    The download holds no thread, no database connection and no lock.
    """
    due_calendar = await run_blocking(_executor, _load_due_calendar, calendar_id)
    if due_calendar is None:
        return
    calendar, unit = due_calendar
    async with _semaphores_by_host[urlsplit(calendar.url or "").netloc]:
        if is_shutting_down():
            return
        download: _Download
        try:
            download = await _download_calendar(calendar, unit)
        except (HttpRequestError, CalendarParseError) as error:
            download = error
        await run_blocking(_executor, _store_download, calendar, unit, download)


def _load_due_calendar(calendar_id: int) -> tuple[ChannelCalendar, RentalUnit] | None:
    with open_connection() as connection:
        calendar = _find_due_calendar(connection, calendar_id)
        return (calendar, get_unit_by_id(connection, calendar.unit_id)) if calendar else None


def _store_download(
    initial_calendar: ChannelCalendar, unit: RentalUnit, download: _Download
) -> None:
    with open_transaction() as connection:
        units = LockedUnits.from_ids(connection, [unit.id])
        calendar = _find_due_calendar(connection, initial_calendar.id)
        if calendar is None or _is_download_outdated(initial_calendar, calendar):
            return
        if isinstance(download, ParsedCalendar):
            downloaded = calendar.model_copy(update={"read_at": initial_calendar.read_at})
            error_message = apply_calendar(connection, units, downloaded, download)
            result = _SyncResult(error_message, is_empty=download.event_count == 0)
        else:
            result = _SyncResult(_("Nothing was changed: {reason}.", reason=str(download)))
        _record_result(connection, calendar, result, started_at=initial_calendar.read_at)
        _update_stale_alert(connection, unit, calendar, result)


def _find_due_calendar(connection: Connection, calendar_id: int) -> ChannelCalendar | None:
    statement = t"""
        SELECT *, clock_timestamp() AS read_at FROM channel_calendars
        WHERE id = {calendar_id} AND due_at IS NOT NULL
    """
    return connection.fetch_optional(ChannelCalendar, statement)


async def _download_calendar(calendar: ChannelCalendar, unit: RentalUnit) -> ParsedCalendar:
    if calendar.url is None:  # it was removed concurrently with the request for this sync
        raise HttpRequestError(_("the calendar has no URL"))
    body = await download_body(calendar.url, limits.MAX_CALENDAR_BYTES)
    today = unit.get_local_date(calendar.read_at)
    window = (today, today + ONE_DAY * limits.MAX_RANGE_NIGHTS)
    return await run_blocking(_executor, parse_calendar, body, ZoneInfo(unit.timezone), window)


def _is_download_outdated(before: ChannelCalendar, after: ChannelCalendar) -> bool:
    """Return whether the URL changed, or a concurrent sync finished, during the download."""
    return after.url != before.url or after.last_attempt_at != before.last_attempt_at


def _record_result(
    connection: Connection, calendar: ChannelCalendar, result: _SyncResult, started_at: datetime
) -> None:
    """Store `result`. The calendar stays due if another sync was requested after `started_at`."""
    now = calendar.read_at
    # The message may quote the downloaded file, and PostgreSQL rejects NUL in text.
    last_error = result.error.replace("\0", "") if result.error else None
    last_success_at = calendar.last_success_at if result.error else now
    connection.execute(t"""
        UPDATE channel_calendars
        SET last_attempt_at = {now}, last_success_at = {last_success_at},
            last_error = {last_error}, was_empty = {result.is_empty},
            due_at = CASE WHEN requested_at > {started_at} THEN {now} END
        WHERE id = {calendar.id}
    """)


def _update_stale_alert(
    connection: Connection, unit: RentalUnit, calendar: ChannelCalendar, result: _SyncResult
) -> None:
    """Clear the alert after a success, or raise it if none has occurred within STALE_AFTER."""
    subject = format_alert_subject(unit.code, calendar.name)
    if not result.error:
        clear_alert(connection, AlertType.FEED_STALE, subject, _("The calendar was synced again."))
    elif calendar.read_at - (calendar.last_success_at or calendar.created_at) > STALE_AFTER:
        raise_alert(
            connection, AlertType.FEED_STALE, subject, channel=calendar.name, unit=unit.name
        )
