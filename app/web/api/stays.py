"""Endpoints for rental units, their availability and their bookings."""

from datetime import date
from http import HTTPStatus
from uuid import UUID

from app.accounts.principals import ALL_ROLES, BACK_OFFICE_ROLES
from app.core.fields import Code
from app.core.pagination import Page, PageQuery
from app.core.versions import Precondition
from app.stays import availability, offers, units
from app.stays.rules import RentalUnit, RentalUnitRequest
from app.stays.schemas import (
    BlockRequest,
    BookingList,
    NightList,
    NightsQuery,
    OfferPage,
    QuoteQuery,
    QuoteView,
    SearchQuery,
)
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter

router = ApiRouter("Stays")


@router.add_endpoint("PUT /units/<code:code>", BACK_OFFICE_ROLES)
def put_unit(
    context: RequestContext, code: str, body: RentalUnitRequest, precondition: Precondition
) -> RentalUnit:
    """Create or update a unit.

    An omitted field keeps its value. Stays that are held or booked keep their terms. A new unit
    requires `name`, `timezone`, `nightly_rate` and `max_guests`.
    """
    return units.save_unit(context.connection, code, body, precondition)


@router.add_endpoint("GET /units/<code:code>", ALL_ROLES)
def get_unit(context: RequestContext, code: str) -> RentalUnit:
    """Read a unit, with its rate plan."""
    return units.get_unit(context.connection, code)


@router.add_endpoint("GET /units", ALL_ROLES)
def list_units(context: RequestContext, query: PageQuery[Code]) -> Page[RentalUnit]:
    """List units by code."""
    return units.list_units(query, only_active=context.principal.role not in BACK_OFFICE_ROLES)


@router.add_endpoint("GET /availability", ALL_ROLES)
def search_units(context: RequestContext, query: SearchQuery) -> OfferPage:
    """Find the units that are available on given dates, with their prices."""
    return offers.search_units(context.connection, context.principal, query)


@router.add_endpoint("GET /units/<code:code>/quote", ALL_ROLES)
def quote_stay(context: RequestContext, code: str, query: QuoteQuery) -> QuoteView:
    """Price a stay, night by night, without holding it.

    A stay that violates a rule of the unit is a 422, which also has `reasons` and `alternatives`.
    """
    unit = units.get_unit(context.connection, code)
    return offers.quote_stay(context.connection, context.principal, unit, query)


@router.add_endpoint("GET /units/<code:code>/nights", ALL_ROLES)
def list_nights(context: RequestContext, code: str, query: NightsQuery) -> NightList:
    """List the nights that are not available."""
    unit = units.get_unit(context.connection, code)
    nights_by_unit_id = availability.list_taken_nights(
        context.connection, [unit], query.first_night, query.end
    )
    return NightList(items=nights_by_unit_id[unit.id])


@router.add_endpoint("GET /units/<code:code>/bookings", BACK_OFFICE_ROLES)
def list_bookings(context: RequestContext, code: str, query: NightsQuery) -> BookingList:
    """List the stays, blocks and channels' closures that overlap a range of nights."""
    unit = units.get_unit(context.connection, code)
    return _read_booking_list(context, unit, query.first_night, query.end)


@router.add_endpoint("POST /units/<code:code>/blocks", BACK_OFFICE_ROLES, status=HTTPStatus.CREATED)
def block_nights(context: RequestContext, code: str, body: BlockRequest) -> BookingList:
    """Take nights off sale.

    The response lists the block, and any stays that are already in its range.
    """
    unit = units.get_unit(context.connection, code)
    units.block_nights(context.connection, unit, body)
    return _read_booking_list(context, unit, body.first_night, body.end)


@router.add_endpoint("DELETE /units/<code:code>/blocks/<uuid:block_id>", BACK_OFFICE_ROLES)
def unblock_nights(context: RequestContext, code: str, block_id: UUID) -> BookingList:
    """Remove a block. The response lists the bookings that remain in its range."""
    unit = units.get_unit(context.connection, code)
    block = units.unblock_nights(context.connection, unit, block_id)
    return _read_booking_list(context, unit, block.check_in, block.check_out)


@router.add_endpoint(
    "POST /units/<code:code>/closures/<uuid:booking_id>/confirm", BACK_OFFICE_ROLES
)
def confirm_closure(context: RequestContext, code: str, booking_id: UUID) -> BookingList:
    """Confirm that a channel's closure is not an echo, so that other channels receive it."""
    unit = units.get_unit(context.connection, code)
    closure = units.confirm_closure(context.connection, unit, booking_id)
    return _read_booking_list(context, unit, closure.check_in, closure.check_out)


def _read_booking_list(
    context: RequestContext, unit: RentalUnit, first_night: date, end: date
) -> BookingList:
    return BookingList(
        items=availability.list_bookings(context.connection, [unit], first_night, end)
    )
