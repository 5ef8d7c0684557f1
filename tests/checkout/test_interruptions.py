"""Recovery from a worker crash before and after each commit and each Stripe call."""

from contextlib import contextmanager, suppress
from itertools import count
from threading import get_ident

import pytest

from app.core.db.connection import Connection
from app.payments import stripe_gateway
from harness.fake_stripe import VALID_CARD
from tests.support.client import get_order_outcome


class SimulatedCrash(BaseException):
    """Simulates SIGKILL: `except Exception` does not catch it."""


@contextmanager
def crash_at_checkpoint(crash_position):
    """Raise `SimulatedCrash` at checkpoint number `crash_position`, counting from 1.

    Yield the list of checkpoints reached. Only the calling thread, which runs the tasks, crashes.
    """
    checkpoints, worker_thread_id = [], get_ident()
    original_transaction = Connection.open_transaction
    original_stripe_call = stripe_gateway._translate_stripe_errors

    def record_checkpoint(name):
        if get_ident() == worker_thread_id:
            checkpoints.append(name)
            if len(checkpoints) == crash_position:
                raise SimulatedCrash

    @contextmanager
    def instrument_transaction(connection, *args):
        with original_transaction(connection, *args):
            yield
            record_checkpoint("before commit")
        record_checkpoint("after commit")

    @contextmanager
    def instrument_stripe_call():
        record_checkpoint("before call")
        with original_stripe_call():
            yield
        record_checkpoint("after call")

    with pytest.MonkeyPatch.context() as patch, suppress(SimulatedCrash):
        patch.setattr(Connection, "open_transaction", instrument_transaction)
        patch.setattr(stripe_gateway, "_translate_stripe_errors", instrument_stripe_call)
        yield checkpoints


@pytest.mark.parametrize("method", ["card", "hosted"])
def test_crash_at_any_point_resumes_to_one_charge_and_one_allocation(environment, stripe, method):
    environment.create_product("COD", 99)
    buyer = environment.create_buyer(card=VALID_CARD)

    def drain_queues_and_pay():
        environment.drain_queues()
        for session in stripe.list_objects("checkout.session"):
            if session["status"] == "open":
                stripe.pay_session(session)
                stripe.deliver_event(stripe.events[-1])
                environment.drain_queues()

    for crash_position in count(1):
        order = buyer.place_order(COD=1, method=method)
        with crash_at_checkpoint(crash_position) as checkpoints:
            drain_queues_and_pay()
        environment.purge_queues()
        for _ in range(2):
            environment.retry_overdue_tasks()
            drain_queues_and_pay()
        assert get_order_outcome(buyer.refresh_resource(order)) == "confirmed", checkpoints
        assert len(stripe.charges) == crash_position, checkpoints
        assert environment.get_stock("COD")["allocated"] == crash_position, checkpoints
        if len(checkpoints) < crash_position:
            break
    assert checkpoints.count("after commit") >= 5
    assert "after call" in checkpoints
    assert stripe.refund_amounts == []
