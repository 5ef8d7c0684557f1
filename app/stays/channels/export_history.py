"""The nights that each channel has fetched, by which a sync recognizes their echoes."""

from collections.abc import Collection
from datetime import date

from app.core.db.connection import Connection
from app.stays.channels.echoes import ExportedNight
from app.stays.channels.rules import ChannelCalendar


def record_export(connection: Connection, calendar_id: int, nights: Collection[date]) -> None:
    """Store that the channel has fetched exactly `nights`, which releases all others."""
    night_array = t"{sorted(nights)}::date[]"
    connection.execute(t"""
        WITH released AS (
            UPDATE exported_nights SET released_at = clock_timestamp()
            WHERE calendar_id = {calendar_id} AND released_at IS NULL
              AND night <> ALL({night_array:q})
        )
        INSERT INTO exported_nights (calendar_id, night)
        SELECT {calendar_id}, night FROM (
            SELECT unnest({night_array:q}) EXCEPT SELECT night FROM exported_nights
            WHERE calendar_id = {calendar_id} AND released_at IS NULL
        ) AS new (night) ORDER BY night
        ON CONFLICT (calendar_id, night) DO UPDATE SET exported_at = DEFAULT, released_at = NULL
    """)


def read_exported_nights(connection: Connection, calendar_id: int) -> list[ExportedNight]:
    statement = t"""
        SELECT night, exported_at, released_at FROM exported_nights
        WHERE calendar_id = {calendar_id}
    """
    return connection.fetch_all(ExportedNight, statement)


def delete_reopened_nights(
    connection: Connection, calendar: ChannelCalendar, closed_nights: Collection[date], today: date
) -> None:
    """Forget the released nights that are past, or that were open at `calendar.read_at`."""
    connection.execute(t"""
        DELETE FROM exported_nights WHERE (calendar_id, night) IN (
            SELECT calendar_id, night FROM exported_nights
            WHERE calendar_id = {calendar.id} AND released_at < {calendar.read_at}
              AND (night < {today} OR night <> ALL({sorted(closed_nights)}::date[]))
            FOR UPDATE SKIP LOCKED
        )
    """)
