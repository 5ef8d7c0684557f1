"""The output of `up --demo`: one order's path through checkout, and how to place another."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import click

from app.cli.demo_data.client import BuyerClient, RequestRefusedError
from app.cli.demo_data.fixtures import BUYER_EMAIL, PICKER_EMAIL, STAFF_EMAIL
from app.cli.demo_data.loader import read_credentials
from app.core.db.connection import open_connection
from app.core.fields import JsonObject
from app.core.settings import get_settings

_SAMPLE_EXTERNAL_ID = "demo-sample"
_SAMPLE_LINES: list[JsonObject] = [
    {"sku": "FLOUR", "quantity": 2},
    {"sku": "CHICKEN", "quantity": "2.5"},
]


class _EventRow(NamedTuple):
    type: str
    at: datetime


def run_walkthrough() -> None:
    """Place a sample order on the first start, then print the credentials and an example."""
    credentials = read_credentials()
    try:
        if not _has_sample_order():
            _place_sample_order(BuyerClient(credentials.buyer_key))
    except RequestRefusedError as error:  # the user may have changed the demo data
        click.echo(f"The sample order was refused: {error}")
    click.echo(f"\nStaff key  {credentials.staff_key}")
    click.echo(f"Buyer key  {credentials.buyer_key}")
    click.echo(f"Sign in as staff     {STAFF_EMAIL}  {credentials.staff_password}")
    click.echo(f"Sign in as a buyer   {BUYER_EMAIL}  {credentials.buyer_password}")
    if credentials.picker_password:
        click.echo(f"Sign in as a picker  {PICKER_EMAIL}  {credentials.picker_password}")
    click.echo(
        f"\nTry:\n  curl {get_settings().local_url}/api/v1/orders"
        f" -H 'Authorization: Bearer {credentials.buyer_key}' -H 'Idempotency-Key: first'"
        """ -d '{"lines": [{"sku": "CHICKEN", "quantity": 30}]}'\n"""
    )


def _has_sample_order() -> bool:
    statement = t"""
        SELECT EXISTS (
            SELECT FROM orders
            WHERE external_id = {_SAMPLE_EXTERNAL_ID} AND confirmed_at IS NOT NULL
        )
    """
    with open_connection() as connection:
        return connection.fetch_scalar(bool, statement)


def _place_sample_order(client: BuyerClient) -> None:
    cart = client.create_cart(_SAMPLE_LINES)
    click.echo("\nCorner Bistro fills a cart:")
    for line in cart.lines:
        click.echo(f"  {line.held} {line.unit} held  {line.name}")
    order = client.check_out_cart(cart.id, _SAMPLE_EXTERNAL_ID)
    click.echo(f"and checks out. Order {order.id}, {order.total} {order.currency}:")
    _print_order_events(order.id)


def _print_order_events(order_id: UUID) -> None:
    """Print each event of `order_id` with the time since its first event."""
    statement = t"SELECT type, at FROM events WHERE order_id = {order_id} ORDER BY id"
    with open_connection() as connection:
        events = connection.fetch_all(_EventRow, statement)
    for event in events:
        elapsed_ms = (event.at - events[0].at).total_seconds() * 1000
        click.echo(f"  {elapsed_ms:4.0f} ms  {event.type.removeprefix('order.')}")
