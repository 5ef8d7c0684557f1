"""Saving and reading units, and the staff's blocks and confirmations of closures."""

from typing import Literal
from uuid import UUID

from sqlalchemy import select

from app.catalog.image_files import ImageFiles
from app.catalog.image_schemas import PhotoView
from app.catalog.images import ImageOwner, replace_image
from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.db.versioned_rows import lock_versioned_row, save_versioned_row
from app.core.errors import FieldError, InvalidRequestError, NotFoundError, require_found
from app.core.fields import Code
from app.core.messages import _
from app.core.pagination import Page, PageQuery
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.edits import record_edit
from app.events.log import record_event
from app.events.payloads.administration import UnitBlockChanged
from app.events.types import EventType
from app.stays.bookings import Booking
from app.stays.locking import LockedUnits
from app.stays.models import BookingKind, RentalUnitRecord
from app.stays.rules import RentalUnit, RentalUnitRequest
from app.stays.schemas import BlockRequest


def save_unit(
    connection: Connection,
    code: str,
    request: RentalUnitRequest,
    precondition: Precondition = UNCONDITIONAL,
) -> RentalUnit:
    """Insert or update the unit `code`. A field that `request` omits keeps its value."""
    edit = save_versioned_row(connection, RentalUnitRecord, "code", code, request, precondition)
    record_edit(connection, "unit", edit, code=code)
    unit = get_unit(connection, code)
    if unit.min_nights > unit.max_nights:
        error = FieldError(
            ("min_nights",),
            "above_max_nights",
            _(
                "{min_nights} is above max_nights, which is {max_nights}",
                min_nights=unit.min_nights,
                max_nights=unit.max_nights,
            ),
        )
        raise InvalidRequestError(error)
    return unit


def replace_unit_photo(
    connection: Connection, code: str, files: ImageFiles | None, precondition: Precondition
) -> PhotoView:
    owner = ImageOwner(RentalUnitRecord, t"code = {code}", "unit")
    photo_id, edit = replace_image(connection, owner, files, precondition)
    record_edit(connection, "unit", edit, code=code)
    return PhotoView(version=edit.version, photo_id=photo_id)


def get_unit(connection: Connection, code: str) -> RentalUnit:
    """Return the unit `code`, or raise a NotFoundError."""
    unit = connection.fetch_optional(RentalUnit, t"SELECT * FROM units WHERE code = {code}")
    return require_found(unit, "unit")


def lock_unit(connection: Connection, code: str) -> RentalUnit:
    """Return the unit `code`, whose settings then cannot change until the transaction ends."""
    lock_versioned_row(connection, "units", t"code = {code}", UNCONDITIONAL)
    return get_unit(connection, code)


def get_unit_by_id(connection: Connection, unit_id: int) -> RentalUnit:
    return connection.fetch_one(RentalUnit, t"SELECT * FROM units WHERE id = {unit_id}")


def is_unit_code_in_use(connection: Connection, code: str) -> bool:
    """Return whether a unit has `code`, ignoring case."""
    statement = t"SELECT EXISTS (SELECT FROM units WHERE lower(code) = lower({code}))"
    return connection.fetch_scalar(bool, statement)


def list_units(query: PageQuery[Code], *, only_active: bool) -> Page[RentalUnit]:
    statement = select(RentalUnitRecord)
    if only_active:
        statement = statement.where(RentalUnitRecord.active)
    return fetch_page(RentalUnit, statement, RentalUnitRecord.code.asc(), query)


def block_nights(connection: Connection, unit: RentalUnit, request: BlockRequest) -> None:
    """Take the nights of `request` off sale.

    Existing bookings are unchanged. The block gets each of their nights when it becomes free.
    """
    units = LockedUnits.from_ids(connection, [unit.id])
    block = Booking(
        unit_id=unit.id,
        kind=BookingKind.BLOCK,
        check_in=request.first_night,
        check_out=request.end,
        reason=request.reason,
        created_at=units.now,
    )
    units.insert_bookings([block])
    _record_block_event(connection, EventType.UNIT_BLOCKED, unit, block)


def unblock_nights(connection: Connection, unit: RentalUnit, block_id: UUID) -> Booking:
    """Delete the block `block_id` and return it, or raise a NotFoundError."""
    units = LockedUnits.from_ids(connection, [unit.id])
    blocks = units.find_bookings(t"id = {block_id} AND kind = {BookingKind.BLOCK:l}")
    if not blocks:
        raise NotFoundError("block")
    units.delete_bookings(blocks)
    _record_block_event(connection, EventType.UNIT_UNBLOCKED, unit, blocks[0])
    return blocks[0]


def confirm_closure(connection: Connection, unit: RentalUnit, booking_id: UUID) -> Booking:
    """Mark the closure `booking_id` as its channel's own booking, not an echo, and return it.

    From then on, its nights are exported to the other channels.
    """
    units = LockedUnits.from_ids(connection, [unit.id])
    if not units.find_bookings(t"id = {booking_id} AND kind = {BookingKind.EXTERNAL:l}"):
        raise NotFoundError("closure")
    statement = t"UPDATE bookings SET is_echo = false WHERE id = {booking_id} RETURNING *"
    return connection.fetch_one(Booking, statement)


def _record_block_event(
    connection: Connection,
    event_type: Literal[EventType.UNIT_BLOCKED, EventType.UNIT_UNBLOCKED],
    unit: RentalUnit,
    block: Booking,
) -> None:
    event = UnitBlockChanged(
        type=event_type, unit=unit.code, check_in=block.check_in, check_out=block.check_out
    )
    record_event(connection, event)
