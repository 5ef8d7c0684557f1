from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from uuid import UUID

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import (
    BooleanDefaultFalse,
    CreatedAtColumn,
    IdentityColumn,
    IntegerDefaultZero,
    Record,
    VersionColumn,
)
from app.core.db.retry_queue import RetryableMixin, build_due_index
from app.core.db.sql import build_in_condition
from app.core.fields import JsonObject


class StayState(StrEnum):
    PENDING = auto()
    BOOKED = auto()
    COMPLETED = auto()
    CANCELLED = auto()


class BookingKind(StrEnum):
    # Held by a cart, or booked by an order.
    STAY = auto()
    # A closure: consecutive nights that a channel's calendar marks as unavailable.
    EXTERNAL = auto()
    # Taken off sale by staff.
    BLOCK = auto()


class NightKind(StrEnum):
    STAY = auto()
    # Kept free after a stay, to prepare the unit.
    PREP = auto()
    EXTERNAL = auto()
    BLOCK = auto()


class RentalUnitRecord(Record):
    """A cabin or a room. Its nights are held and booked only under this row's lock."""

    __tablename__ = "units"

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    description: Mapped[str]
    photo_id: Mapped[UUID | None]
    active: Mapped[bool]
    timezone: Mapped[str]
    max_guests: Mapped[int]
    prep_nights: Mapped[int]
    pay_on_arrival: Mapped[bool]

    nightly_rate: Mapped[Decimal]
    # The rates by core.weekdays.Weekday.
    weekday_rates: Mapped[JsonObject] = mapped_column(server_default="{}")
    # A list of rules.Season.
    seasons: Mapped[list[JsonObject]]
    min_nights: Mapped[int]
    max_nights: Mapped[int]
    check_in_weekdays: Mapped[list[str]] = mapped_column(server_default="{}")
    cleaning_fee: Mapped[Decimal]
    tax_rate: Mapped[Decimal]
    # A list of rules.CancellationRule.
    cancellation: Mapped[list[JsonObject]]
    # A rules.Deposit.
    deposit: Mapped[JsonObject | None]

    # A list of channels.conflict_rules.Conflict: those for which an alert has been raised.
    conflicts: Mapped[list[JsonObject]] = mapped_column(server_default="[]")
    # The highest version of a removed calendar. A new one starts above it, so no ETag recurs.
    removed_calendar_version: Mapped[IntegerDefaultZero]


class BookingRecord(Record):
    """A claim on a range of nights: a stay, a block or a closure. It is deleted when it ends."""

    __tablename__ = "bookings"
    __table_args__ = (
        CheckConstraint(build_in_condition("kind", BookingKind), name="kind_is_known"),
        CheckConstraint("check_in < check_out", name="has_a_night"),
        Index(None, "unit_id", "check_out"),
        Index(None, "cart_id", postgresql_where=text("cart_id IS NOT NULL")),
        Index(None, "order_id", postgresql_where=text("order_id IS NOT NULL")),
        Index(None, "guest_address", postgresql_where=text("guest_address IS NOT NULL")),
        Index(None, "lapses_at", postgresql_where=text("NOT is_hard")),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    unit_id: Mapped[int] = mapped_column(ForeignKey("units.id"))
    kind: Mapped[str]
    check_in: Mapped[date]
    check_out: Mapped[date]
    prep_nights: Mapped[int]
    created_at: Mapped[datetime]
    # False only for a soft hold.
    is_hard: Mapped[bool]

    # These are set only while the booking is a hold.
    cart_id: Mapped[UUID | None]
    guest_address: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    lapses_at: Mapped[datetime | None]

    order_id: Mapped[UUID | None] = mapped_column(ForeignKey("orders.id"))
    # A block's reason, or the name of a closure's channel.
    reason: Mapped[str | None]
    calendar_id: Mapped[int | None] = mapped_column(ForeignKey("channel_calendars.id"))
    # The closure may only repeat nights that were exported to its channel.
    is_echo: Mapped[bool]
    # The channel labels the closure as a guest's reservation.
    is_reservation: Mapped[BooleanDefaultFalse]


class UnitNightRecord(Record):
    """A night that is not free. The row exists if and only if a booking covers the night."""

    __tablename__ = "unit_nights"
    __table_args__ = (
        CheckConstraint(build_in_condition("kind", NightKind), name="kind_is_known"),
        Index(None, "booking_id"),
    )

    # Guarantee: because of this primary key, no night is sold twice.
    unit_id: Mapped[int] = mapped_column(primary_key=True)
    night: Mapped[date] = mapped_column(primary_key=True)
    kind: Mapped[str]
    booking_id: Mapped[UUID] = mapped_column(ForeignKey("bookings.id", ondelete="CASCADE"))


class StayCartLineRecord(Record):
    """A stay that a cart requested. The line remains after its hold has ended."""

    __tablename__ = "stay_cart_lines"

    cart_id: Mapped[UUID] = mapped_column(
        ForeignKey("carts.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED"),
        primary_key=True,
    )
    unit_id: Mapped[int] = mapped_column(ForeignKey("units.id"), primary_key=True)
    check_in: Mapped[date] = mapped_column(primary_key=True)
    check_out: Mapped[date] = mapped_column(primary_key=True)
    guests: Mapped[int]
    was_held: Mapped[bool]
    override_rules: Mapped[BooleanDefaultFalse]
    # A rules.StayTerms.
    terms: Mapped[JsonObject]


class StayOrderLineRecord(Record):
    __tablename__ = "stay_order_lines"
    __table_args__ = (
        CheckConstraint(build_in_condition("state", StayState), name="state_is_known"),
        Index(None, "order_id"),
        Index(None, "check_out", postgresql_where=text("state = 'booked'")),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"))
    unit_id: Mapped[int] = mapped_column(ForeignKey("units.id"))
    check_in: Mapped[date]
    check_out: Mapped[date]
    guests: Mapped[int]
    # The unit's name when the stay was ordered or moved.
    unit_name: Mapped[str]
    state: Mapped[str]
    # A rules.StayTerms.
    terms: Mapped[JsonObject]
    # The net price or, after a cancellation, the net fee.
    billed: Mapped[Decimal]


class ChannelCalendarRecord(RetryableMixin, Record):
    """The import from and export to one channel, for one unit. It is due while a sync is pending.

    The API calls it a feed.
    """

    __tablename__ = "channel_calendars"
    __table_args__ = (UniqueConstraint("unit_id", "name"), build_due_index())

    id: Mapped[IdentityColumn]
    unit_id: Mapped[int] = mapped_column(ForeignKey("units.id"))
    version: Mapped[VersionColumn]
    name: Mapped[str]
    created_at: Mapped[CreatedAtColumn]

    # The URL to import. It is null for a calendar that is only exported.
    url: Mapped[str | None]
    requested_at: Mapped[CreatedAtColumn]
    last_attempt_at: Mapped[datetime | None]
    last_success_at: Mapped[datetime | None]
    last_error: Mapped[str | None]
    # The last sync read a calendar with no events.
    was_empty: Mapped[BooleanDefaultFalse]

    export_token: Mapped[str] = mapped_column(unique=True)

    # channels.rules.ChannelBehavior describes these three.
    labels_reservations: Mapped[BooleanDefaultFalse]
    repeats_exports: Mapped[bool | None]
    repeat_score: Mapped[IntegerDefaultZero]
    # A list of channels.rules.EdgeObservation.
    edge_observations: Mapped[list[JsonObject]] = mapped_column(server_default="[]")


class ExportedNightRecord(Record):
    """A night that a channel has fetched. It is deleted once it is released and seen open there."""

    __tablename__ = "exported_nights"

    calendar_id: Mapped[int] = mapped_column(
        ForeignKey("channel_calendars.id", ondelete="CASCADE"), primary_key=True
    )
    night: Mapped[date] = mapped_column(primary_key=True)
    exported_at: Mapped[CreatedAtColumn]
    # The time of the first fetch that no longer had the night.
    released_at: Mapped[datetime | None]
