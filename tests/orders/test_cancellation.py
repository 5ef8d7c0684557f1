"""Cancelling an order, or one of its stays."""

import pytest

from harness.fake_stripe import VALID_CARD
from tests.support.builders import CONTACT, build_stay
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently
from tests.support.fulfillment import ship_order
from tests.support.notifications import read_email_bodies
from tests.support.stays import advance_stays, build_stay_path

REFUND_RULES = [{"days_before": 7, "refund": 1}, {"days_before": 1, "refund": "0.2"}]


@pytest.fixture
def buyer(environment):
    environment.create_unit(cancellation=REFUND_RULES)
    environment.create_product("COD", 5)
    return environment.create_buyer(card=VALID_CARD, email="chef@example.com")


@pytest.fixture
def mixed_order(environment, buyer):
    """Return a card order for two stays at 200.00 each, and goods at 10.00."""
    lines = [build_stay(5, 7), build_stay(20, 22), {"sku": "COD", "quantity": 1}]
    return environment.complete_order(buyer.book_lines(*lines, payment={"method": "card"}))


@pytest.mark.parametrize("completed_step_count", range(5))
def test_cancellation_at_any_step_releases_stock(environment, completed_step_count):
    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    order = buyer.check_out_cart(buyer.create_cart(COD=2))
    environment.run_next_task(completed_step_count)
    assert buyer.cancel_order(order)["status"] == "cancelled"
    assert get_order_outcome(environment.complete_order(order)) == "cancelled"
    assert environment.get_available_quantity("COD") == 5


def test_guest_previews_and_receives_cancellation_refund(environment, stripe):
    environment.create_unit(cancellation=[{"days_before": 3, "refund": "0.5"}])
    cart = environment.anonymous.hold_lines(build_stay(5, 7))
    guest = environment.anonymous.create_guest_client(cart)
    assert "contact" in guest.check_out_cart(cart, expected_status=422)["detail"]
    order = environment.complete_order(guest.check_out_cart(cart, contact=CONTACT))
    assert stripe.get_order_object(order)["success_url"].endswith(cart["token"])
    stripe.pay_session(stripe.get_order_object(order))
    environment.retry_overdue_tasks()
    assert guest.get(f"/orders/{order['id']}/cancellation")["refund"] == "100.00"
    assert len(environment.get_nights()) == 2
    guest.post(f"/orders/{order['id']}/cancel", {"waive_fees": True}, expected_status=403)
    assert environment.complete_order(guest.cancel_order(order))["total"] == "100.00"
    assert (stripe.refund_amounts, environment.get_nights()) == ([10000], {})


def test_cancelling_one_stay_leaves_other_lines(environment, buyer, mixed_order, stripe):
    path = build_stay_path(mixed_order)
    assert buyer.get(f"{path}/cancellation") == {
        "status": "confirmed",
        "total": "370.00",
        "fee": "160.00",
        "refund": "40.00",
        "balance_due": "0.00",
    }
    assert len(environment.get_nights()) == 4

    run_concurrently(*[lambda: buyer.post(f"{path}/cancel", {"expected_total": "370.00"})] * 2)
    order = environment.complete_order(mixed_order)
    assert (order["status"], order["total"]) == ("confirmed", "370.00")
    assert (stripe.refund_amounts, list(environment.get_nights())) == ([4000], [20, 21])
    assert environment.get_stock("COD")["allocated"] == 1
    assert [event["fee"] for event in environment.get_events("order.stay_cancelled")] == ["160.00"]
    assert "The cancellation fee is 160.00" in read_email_bodies(environment, order)

    preview = buyer.get(f"/orders/{order['id']}/cancellation")
    assert (preview["fee"], preview["total"]) == ("0.00", "160.00")


def test_cancelling_last_stay_cancels_order(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(5, 7)))
    path = build_stay_path(order)
    assert buyer.get(f"{path}/cancellation")["balance_due"] == "160.00"
    order = buyer.post(f"{path}/cancel")
    assert (order["status"], order["payment"]["balance"]) == ("cancelled", "160.00")


def test_only_staff_waive_fee_of_one_stay(environment, buyer, mixed_order):
    path = build_stay_path(mixed_order)
    buyer.get(f"{path}/cancellation?waive_fees=true", expected_status=403)
    buyer.post(f"{path}/cancel", {"waive_fees": True}, expected_status=403)
    assert environment.staff.get(f"{path}/cancellation?waive_fees=true")["total"] == "210.00"
    assert environment.staff.post(f"{path}/cancel", {"waive_fees": True})["total"] == "210.00"


def test_stay_is_cancelled_only_through_own_order(environment, buyer, mixed_order):
    other_buyer = environment.create_buyer("other")
    other_order = environment.complete_order(other_buyer.book_lines(build_stay(30, 32)))
    path = f"{build_stay_path(mixed_order)}/cancel"
    other_buyer.post(path, expected_status=404)
    other_buyer.post(path.replace(mixed_order["id"], other_order["id"]), expected_status=404)


def test_begun_or_unconfirmed_stay_is_not_cancelled(environment, buyer, mixed_order):
    advance_stays(environment, days=6)
    error = buyer.post(f"{build_stay_path(mixed_order)}/cancel", expected_status=409)
    assert error["code"] == "stay_has_begun"
    unpaid_order = environment.complete_order(
        buyer.book_lines(build_stay(30, 32), payment={"method": "hosted"})
    )
    error = buyer.post(f"{build_stay_path(unpaid_order)}/cancel", expected_status=409)
    assert error["code"] == "stay_not_booked"


@pytest.mark.parametrize("is_whole_order", [True, False])
def test_cancellation_is_refused_if_fee_rose_since_preview(environment, buyer, is_whole_order):
    order = environment.complete_order(buyer.book_lines(build_stay(7, 9)))
    path = f"/orders/{order['id']}" if is_whole_order else build_stay_path(order)
    assert buyer.get(f"{path}/cancellation")["total"] == "0.00"
    advance_stays(environment, days=1)
    error = buyer.post(f"{path}/cancel", {"expected_total": 0}, expected_status=409)
    assert error["code"] == "price_changed"
    assert "160.00, not 0.00" in error["detail"]
    assert buyer.refresh_resource(order)["status"] == "confirmed"
    assert list(environment.get_nights()) == [6, 7]
    assert buyer.post(f"{path}/cancel", {"expected_total": 160})["status"] == "cancelled"


def test_cancelling_remainder_is_reported_if_fee_equals_price(environment, buyer):
    lines = [build_stay(0, 2), {"sku": "COD", "quantity": 1}]
    order = environment.complete_order(buyer.book_lines(*lines))
    ship_order(environment, order, 1)
    assert buyer.cancel_order(order)["total"] == order["total"]
    assert len(environment.get_events("order.rest_cancelled")) == 1
