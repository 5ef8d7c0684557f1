"""Keeping a charge's refunds and disputes equal to Stripe's, and sending the unsent refunds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

import structlog

from app.core.db.connection import open_connection, open_transaction
from app.core.messages import _, pgettext
from app.core.money import ZERO, format_money
from app.events.alerts import clear_alert, raise_alert
from app.events.types import AlertType
from app.orders.accounting import update_balance
from app.orders.locking import OrderUnitOfWork
from app.payments import stripe_gateway
from app.payments.charges import StoredCharge, find_order_charge
from app.payments.disputes import store_disputes
from app.payments.key_alert import STRIPE_CAUSE, clear_key_alert, raise_key_alert
from app.payments.refunds import (
    Refund,
    cancel_unsent_refunds,
    fail_unsent_refunds,
    find_pending_refund_charge_id,
    list_unsent_refunds,
    store_provider_refunds,
)
from app.payments.stripe_gateway import (
    ProviderKeyRejectedError,
    ProviderOutcomeUnknownError,
    ProviderRejectedError,
)
from app.payments.stripe_objects import ProviderDispute, ProviderRefund

logger = structlog.get_logger()

UNKNOWN_REFUND_ALERT_DELAY = timedelta(minutes=15)


def reconcile_refund(refund_id: UUID) -> None:
    """Reconcile the charge of the refund `refund_id`, if that refund is still pending."""
    with open_connection() as connection:
        charge_id = find_pending_refund_charge_id(connection, refund_id)
    if charge_id:
        reconcile_charge(charge_id)


def reconcile_charge(charge_id: str, *, read_disputes: bool = False) -> bool:
    """Store the charge's state at Stripe, then send its unsent refunds. Return whether it was read.

    Reading comes first for two reasons. Stripe keeps an idempotency key for only a day, and a
    refund made in the dashboard reduces what is left to send.
    """
    with open_connection() as connection:
        if not (charge := find_order_charge(connection, charge_id)):
            return False
    try:
        _read_and_send(charge, read_disputes=read_disputes)
    except ProviderKeyRejectedError:
        with open_transaction() as connection:
            raise_key_alert(connection)
        return False
    except ProviderOutcomeUnknownError as error:
        logger.warning("refund.unknown", order_id=charge.order_id, error=str(error))
        _report_unsent_refunds(charge)
        return False
    return True


def _read_and_send(charge: StoredCharge, *, read_disputes: bool) -> None:
    try:
        refunds = stripe_gateway.list_refunds(charge.id)
        disputes = stripe_gateway.list_disputes(charge.id) if read_disputes else []
    except ProviderRejectedError as error:  # for example, the charge was made in test mode
        _fail_refunds(charge, _list_unsent_refunds(charge), error)
        return
    _store_provider_state(charge, refunds, disputes)
    for refund in _list_unsent_refunds(charge):
        try:
            created = stripe_gateway.create_refund(refund.id, charge, refund.amount)
        except ProviderRejectedError as error:
            # The cause may be a dispute or a dashboard refund whose webhook has not arrived.
            disputes = stripe_gateway.list_disputes(charge.id)
            _store_provider_state(charge, stripe_gateway.list_refunds(charge.id), disputes)
            _fail_refunds(charge, [refund], error)
            return
        _store_provider_state(charge, [created])


def _store_provider_state(
    charge: StoredCharge,
    refunds: Sequence[ProviderRefund],
    disputes: Sequence[ProviderDispute] = (),
) -> None:
    """Store `refunds` and `disputes`. Replace unsent refunds if the refundable sum changes."""
    with _lock_charge_order(charge) as unit_of_work:
        connection, (order,) = unit_of_work.connection, unit_of_work.orders
        has_new_refund = store_provider_refunds(connection, charge, refunds)
        has_changed_dispute = store_disputes(connection, charge, disputes)
        refund_limit = ZERO
        if charge.is_kept and (has_new_refund or has_changed_dispute):
            refund_limit = cancel_unsent_refunds(connection, charge)
        if has_changed_dispute:  # an open dispute holds back every refund of its charge
            refund_limit += max(ZERO, -order.balance)
        update_balance(
            unit_of_work,
            order,
            refund_limit=refund_limit,
            reason=pgettext("reason", "it is still owed"),
        )
        clear_key_alert(connection)


def _fail_refunds(charge: StoredCharge, refunds: Sequence[Refund], error: Exception) -> None:
    with _lock_charge_order(charge) as unit_of_work:
        refund_ids = [refund.id for refund in refunds]
        fail_unsent_refunds(unit_of_work.connection, charge, refund_ids, str(error))
        update_balance(unit_of_work, unit_of_work.orders[0])


@contextmanager
def _lock_charge_order(charge: StoredCharge) -> Iterator[OrderUnitOfWork]:
    """Lock the order of `charge`. Afterwards, clear its alert if no refund is left to send."""
    with open_transaction() as connection:
        yield OrderUnitOfWork(connection, [charge.order_id])
        if not list_unsent_refunds(connection, charge):
            clear_alert(
                connection, AlertType.REFUND_UNKNOWN, charge.order_id, _("Stripe responded.")
            )


def _report_unsent_refunds(charge: StoredCharge) -> None:
    with _lock_charge_order(charge) as unit_of_work:
        refunds = list_unsent_refunds(unit_of_work.connection, charge)
        if any(refund.age > UNKNOWN_REFUND_ALERT_DELAY for refund in refunds):
            raise_alert(
                unit_of_work.connection,
                AlertType.REFUND_UNKNOWN,
                charge.order_id,
                cause=STRIPE_CAUSE,
                amount=format_money(sum((refund.amount for refund in refunds), ZERO)),
                currency=charge.currency,
                charge=charge.id,
            )


def _list_unsent_refunds(charge: StoredCharge) -> list[Refund]:
    with open_connection() as connection:
        return list_unsent_refunds(connection, charge)
