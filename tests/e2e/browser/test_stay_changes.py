"""Cancelling, moving and ending stays in the shop and the console."""

import pytest

from tests.support.browser import assert_page_contains, click_button
from tests.support.builders import CONTACT, build_stay, get_date
from tests.support.forms import FormClient
from tests.support.stays import advance_stays


@pytest.fixture
def order(environment):
    """Return an order for two stays at 200.00 each. The first is free to cancel until midnight."""
    rules = [{"days_before": 7, "refund": 1}, {"days_before": 1, "refund": "0.2"}]
    environment.create_unit(cancellation=rules, min_nights=2)
    buyer = environment.create_buyer()
    return environment.complete_order(buyer.book_lines(build_stay(7, 9), build_stay(20, 22)))


def open_form(page, summary):
    """Expand the first section titled `summary`, and return it."""
    section = page.locator("details", has_text=summary).first
    section.locator("summary").click()
    return section


@pytest.mark.parametrize(
    ("link", "expected_nights"), [("Cancel this stay…", [19, 20]), ("Cancel…", [])]
)
def test_buyer_is_asked_again_if_fee_rises(environment, order, open_page, link, expected_nights):
    page = open_page(environment.invite_user("bistro"))
    page.goto(f"{environment.url}/orders/{order['id']}")
    page.get_by_role("link", name=link).first.click()
    assert_page_contains(page, "Cancellation fee0.00")
    advance_stays(environment, days=1)
    click_button(page, "Yes, cancel it")
    assert_page_contains(page, "Please confirm again")
    assert_page_contains(page, "Cancellation fee160.00")
    assert len(environment.get_nights()) == 4
    click_button(page, "Yes, cancel it")
    assert page.url.endswith(order["id"])
    assert list(environment.get_nights()) == expected_nights


@pytest.mark.parametrize("summary", ["Cancel only this stay", "Cancel what is not delivered"])
def test_staff_are_asked_again_if_fee_rises(environment, order, open_page, summary):
    page = open_page(environment.invite_user())
    page.goto(f"{environment.url}/ops/orders/{order['id']}")
    open_form(page, summary)
    click_button(page, "See the refund")
    # `advance_stays` would change the stay's dates, which makes the preview stale for that reason.
    environment.execute_sql(
        "UPDATE stay_order_lines SET terms = jsonb_set(terms, '{cancellation,0,days_before}', '8')"
    )
    click_button(page, "Cancel it")
    assert_page_contains(page, "Please confirm again")
    assert len(environment.get_nights()) == 4
    click_button(page, "Cancel it")
    assert 7 not in environment.get_nights()


def test_staff_override_rules_and_end_stays(environment, order, open_page):
    page = open_page(environment.invite_user())
    page.goto(f"{environment.url}/ops/orders/{order['id']}")
    form = open_form(page, "Change the dates")
    form.locator("[name=check_out]").fill(str(get_date(8)))
    form.get_by_label("Override rules").check()
    click_button(page, "See the difference")
    click_button(page, "Move it")

    advance_stays(environment, days=21)
    page.reload()
    open_form(page, "The guest did not arrive")
    click_button(page, "See the charge")
    assert_page_contains(page, "Fee100.00")
    click_button(page, "Free the unused nights")

    open_form(page, "The guest left early").get_by_label("Waive fees").check()
    click_button(page, "See the charge")
    click_button(page, "Free the unused nights")
    assert environment.staff.refresh_resource(order)["total"] == "200.00"
    assert environment.get_nights() == {-1: "stay"}
    assert_page_contains(page, "Reason: the guest did not arrive")
    assert_page_contains(page, "Reason: the guest left early")


def test_guest_cancels_one_stay_through_private_link(environment, open_page):
    environment.create_unit(pay_on_arrival=True)
    cart = environment.anonymous.hold_lines(build_stay(7, 9), build_stay(20, 22))
    guest = environment.anonymous.create_guest_client(cart)
    environment.complete_order(guest.check_out_cart(cart, "on_arrival", contact=CONTACT))
    page = open_page()
    page.goto(f"/bookings/{cart['token']}")
    page.get_by_role("link", name="Cancel this stay…").first.click()
    preview_url = page.url
    click_button(page, "Yes, cancel it")
    assert page.url.endswith(cart["token"])
    assert list(environment.get_nights()) == [20, 21]
    page.goto(preview_url)
    assert_page_contains(page, "This stay is already cancelled.")


def test_unavailable_stay_is_held_on_request(environment, open_page):
    environment.create_unit()
    other_cart = environment.staff.hold_lines(build_stay(7, 9))
    session = FormClient(environment.url)
    session.submit_form("/cart/lines", **build_stay(7, 9))
    environment.staff.delete(f"/carts/{other_cart['id']}")
    page = open_page()
    cookies = [
        {"name": cookie.name, "value": cookie.value, "url": environment.url}
        for cookie in session.cookies
    ]
    page.context.add_cookies(cookies)
    page.goto("/cart")
    click_button(page, "Try again")
    assert list(environment.get_nights()) == [7, 8]
