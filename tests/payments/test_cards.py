"""Saving a customer's card."""

import pytest

from tests.support.client import get_order_outcome


@pytest.fixture(autouse=True)
def _stocked_product(environment):
    environment.create_product("COD", 5)


@pytest.mark.parametrize("is_webhook_lost", [False, True])
def test_card_setup_saves_card_with_or_without_webhook(environment, stripe, is_webhook_lost):
    buyer = environment.create_buyer()
    error = buyer.check_out_cart(buyer.create_cart(COD=1), "card", expected_status=422)
    assert error["code"] == "no_saved_card"
    assert "/pay/" in buyer.post("/customers/bistro/card-setup")["url"]
    stripe.pay_session(stripe.list_objects("checkout.session")[0])
    if is_webhook_lost:
        environment.retry_overdue_tasks()
    else:
        stripe.deliver_all_events()
        environment.drain_queues()
    order = environment.complete_order(buyer.place_order(COD=1, method="card"))
    assert get_order_outcome(order) == "confirmed"
