"""Storing a unit's conflicts, with one alert for each."""

from collections.abc import Sequence
from datetime import date

from pydantic import BaseModel

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.fields import JsonObject
from app.core.messages import _
from app.events.alerts import AlertSubject, clear_alert, raise_alert_group
from app.events.types import AlertType
from app.stays.bookings import read_current_bookings
from app.stays.channels.conflict_rules import Conflict, find_conflicts
from app.stays.channels.rules import ChannelBehavior
from app.stays.channels.windows import MIN_WINDOW_NIGHTS
from app.stays.dates import iterate_nights
from app.stays.rules import RentalUnit

_RESOLUTIONS = {
    AlertType.CALENDAR_CLASH: _("The bookings no longer conflict."),
    AlertType.CLOSURE_UNCONFIRMED: _("The nights are open again, or are exported."),
}


class _UnitConflicts(BaseModel):
    unit_id: int
    conflicts: list[Conflict]


class _Calendar(ChannelBehavior):
    id: int


def update_conflicts(connection: Connection, unit: RentalUnit, today: date) -> None:
    """Store the current conflicts of the locked `unit`, and raise, update or clear their alerts.

    A conflict that matches a stored one keeps its alert, even if its range has changed.
    """
    calendars = connection.fetch_all(
        _Calendar, t"SELECT * FROM channel_calendars WHERE unit_id = {unit.id}"
    )
    unverified_ids = {
        calendar.id
        for calendar in calendars
        if calendar.is_repeating is None and not calendar.labels_reservations
    }
    bookings = read_current_bookings(connection, unit.id, today)
    (stored_row,) = _read_conflicts(connection, [unit])
    ended_conflicts = list(stored_row.conflicts)

    conflicts = []
    for conflict, parameters in find_conflicts(unit, bookings, unverified_ids, today):
        previous = next(filter(conflict.matches_conflict, ended_conflicts), None)
        if previous:
            ended_conflicts.remove(previous)
            conflict.subject = previous.subject
        alerts: dict[AlertSubject, JsonObject] = {conflict.subject: parameters}
        reopen = previous is not None and _should_reopen_alert(conflict, previous)
        raise_alert_group(connection, conflict.alert_type, conflict.subject, alerts, reopen=reopen)
        conflicts.append(conflict)

    current_subjects = {conflict.subject for conflict in conflicts}
    for conflict in ended_conflicts:
        if conflict.subject not in current_subjects:
            resolution = _RESOLUTIONS[conflict.alert_type]
            clear_alert(connection, conflict.alert_type, conflict.subject, resolution)
    if conflicts != stored_row.conflicts:
        connection.execute(
            t"UPDATE units SET conflicts = {build_jsonb(conflicts)} WHERE id = {unit.id}"
        )


def get_clashing_nights(
    connection: Connection, units: Sequence[RentalUnit]
) -> set[tuple[int, date]]:
    """Return the unit id and night of each clash in `units`."""
    return {
        (row.unit_id, night)
        for row in _read_conflicts(connection, units)
        for conflict in row.conflicts
        if conflict.alert_type == AlertType.CALENDAR_CLASH
        for night in iterate_nights(conflict.first, conflict.end)
    }


def _should_reopen_alert(conflict: Conflict, previous: Conflict) -> bool:
    """Return whether `conflict` has gained a night, unless it is long enough to be a window.

    The booking windows of two channels overlap, and grow every day.
    """
    has_grown = conflict.first < previous.first or conflict.end > previous.end
    return has_grown and (previous.end - previous.first).days < MIN_WINDOW_NIGHTS


def _read_conflicts(connection: Connection, units: Sequence[RentalUnit]) -> list[_UnitConflicts]:
    unit_ids = [unit.id for unit in units]
    statement = t"SELECT id AS unit_id, conflicts FROM units WHERE id = ANY({unit_ids})"
    return connection.fetch_all(_UnitConflicts, statement)
