"""Customers' saved cards. A card number is entered on Stripe's page, and never reaches Earmark."""

from collections.abc import Mapping
from typing import NamedTuple

from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.db.retry_queue import RESET_RETRY
from app.core.db.versioned_rows import update_versioned_row
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError
from app.core.messages import _
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.log import record_event
from app.events.payloads.administration import CardSaved
from app.payments.key_alert import clear_key_alert, raise_key_alert
from app.payments.models import CardRecord
from app.payments.schemas import CardView
from app.payments.stripe_gateway import (
    ProviderKeyRejectedError,
    ProviderOutcomeUnknownError,
    ProviderRejectedError,
    SetupSession,
    create_setup_session,
    require_stripe_configured,
    retrieve_setup_session,
)
from app.payments.stripe_objects import SavedCard

# The view of a customer who has no row in `cards`.
_NO_CARD = CardView(has_card=False, version=1)


class _Customer(NamedTuple):
    name: str
    stripe_customer: str | None


def find_saved_card(connection: Connection, customer_id: int | None) -> SavedCard | None:
    statement = t"""
        SELECT stripe_customer, payment_method FROM cards
        WHERE id = {customer_id} AND payment_method IS NOT NULL
    """
    return connection.fetch_optional(SavedCard, statement)


def require_saved_card(connection: Connection, customer_id: int | None) -> None:
    """Raise an ApiError for the field `payment.method`, unless a saved card can be charged."""
    require_stripe_configured()
    if not find_saved_card(connection, customer_id):
        code = ErrorCode.NO_SAVED_CARD
        error = FieldError(("payment", "method"), code, _("the customer has no saved card"))
        raise InvalidRequestError(error, code=code)


def read_card(connection: Connection, customer_id: int) -> CardView:
    select = t"""
        SELECT payment_method IS NOT NULL AS has_card, version FROM cards WHERE id = {customer_id}
    """
    return connection.fetch_optional(CardView, select) or _NO_CARD


def save_card(
    connection: Connection,
    customer_id: int,
    stripe_customer: str,
    payment_method: str,
    precondition: Precondition = UNCONDITIONAL,
) -> None:
    connection.execute(t"""
        INSERT INTO cards (id, stripe_customer, due_at)
        VALUES ({customer_id}, {stripe_customer}, NULL) ON CONFLICT (id) DO NOTHING
    """)
    values = {"stripe_customer": stripe_customer, "payment_method": payment_method}
    _update_card(connection, customer_id, values, precondition)
    record_event(connection, CardSaved(customer_id=customer_id))


def delete_card(
    connection: Connection, customer_id: int, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Remove the customer's payment method, and keep their Stripe customer id."""
    _update_card(connection, customer_id, {"payment_method": None}, precondition)


def create_card_setup(connection: Connection, customer_id: int) -> str:
    """Create a Stripe page on which the customer enters a card, and return its URL."""
    require_stripe_configured()
    select = t"""
        SELECT name, stripe_customer FROM customers LEFT JOIN cards USING (id)
        WHERE id = {customer_id}
    """
    customer = connection.fetch_one(_Customer, select)
    try:
        session = _create_session_for_known_or_new_customer(customer_id, customer)
    except (ProviderRejectedError, ProviderOutcomeUnknownError, ProviderKeyRejectedError) as error:
        if isinstance(error, ProviderKeyRejectedError):
            with connection.open_transaction():
                raise_key_alert(connection)
        detail = _("Stripe did not create the card setup page.")
        raise ApiError(ErrorCode.PROVIDER_UNAVAILABLE, detail) from error
    with connection.open_transaction():
        connection.execute(t"""
            INSERT INTO cards (id, stripe_customer, setup_session)
            VALUES ({customer_id}, {session.stripe_customer}, {session.id})
            ON CONFLICT (id) DO UPDATE SET setup_session = excluded.setup_session, {RESET_RETRY:q},
                stripe_customer = excluded.stripe_customer, payment_method = CASE
                    WHEN cards.stripe_customer = excluded.stripe_customer THEN cards.payment_method
                END,
                version = cards.version + (
                    cards.stripe_customer <> excluded.stripe_customer
                    AND cards.payment_method IS NOT NULL
                )::int
        """)
        clear_key_alert(connection)
    return session.url


def find_setup_customer_id(connection: Connection, session_id: str) -> int | None:
    """Return the customer whose open setup session is `session_id`, if any."""
    statement = t"SELECT id FROM cards WHERE setup_session = {session_id} AND due_at IS NOT NULL"
    return connection.fetch_optional_scalar(int, statement)


def reconcile_card_setup(customer_id: int, session_id: str) -> None:
    """Save the card if the setup session has succeeded, or stop polling if it has expired."""
    try:
        session = retrieve_setup_session(session_id)
    except ProviderRejectedError:  # for example, the session was created in test mode
        _stop_polling_setup(session_id)
        return
    intent = session.get("setup_intent") or {}
    if intent.get("status") == "succeeded":
        with open_transaction() as connection:
            save_card(connection, customer_id, session["customer"], intent["payment_method"])
    elif session["status"] == "expired":
        _stop_polling_setup(session_id)


def _update_card(
    connection: Connection,
    customer_id: int,
    values: Mapping[str, object],
    precondition: Precondition,
) -> None:
    """Set `values`, and stop polling any open setup session, whose card would replace them."""
    if update_versioned_row(connection, CardRecord, t"id = {customer_id}", values, precondition):
        connection.execute(t"UPDATE cards SET due_at = NULL WHERE id = {customer_id}")
    else:
        precondition.check_version(_NO_CARD.version)


def _stop_polling_setup(session_id: str) -> None:
    with open_connection() as connection:
        connection.execute(t"UPDATE cards SET due_at = NULL WHERE setup_session = {session_id}")


def _create_session_for_known_or_new_customer(
    customer_id: int, customer: _Customer
) -> SetupSession:
    """Create a setup session. If Stripe does not know the stored customer, create another one."""
    try:
        return create_setup_session(customer_id, customer.name, customer.stripe_customer)
    except ProviderRejectedError as error:
        if not (error.is_resource_missing and customer.stripe_customer):
            raise
    return create_setup_session(customer_id, customer.name, stripe_customer=None)
