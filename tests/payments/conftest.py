"""Fixtures for confirmed orders of 10 kg at 10.00 per kg, and for stays with a deposit."""

import pytest

from harness.fake_stripe import VALID_CARD
from tests.payments.helpers import process_webhooks
from tests.support.builders import build_stay
from tests.support.deposits import DEPOSIT


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 50, weight_tolerance="0.1")
    return environment.create_buyer(card=VALID_CARD)


@pytest.fixture
def card_order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10, method="card"))


@pytest.fixture
def invoice_order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10))


@pytest.fixture
def book_with_deposit(environment, stripe, buyer):
    """Return a function that books `lines` and pays what checkout requests.

    The default is 4 nights for 400.00, of which 300.00 is due in 23 days.
    """

    def book_lines(*lines, method="card", **unit_fields):
        environment.create_unit(**{"deposit": DEPOSIT, **unit_fields})
        order = buyer.book_lines(*lines or [build_stay(30, 34)], payment={"method": method})
        environment.drain_queues()
        stripe.pay_open_sessions()
        process_webhooks(environment, stripe)
        return environment.complete_order(order)

    return book_lines
