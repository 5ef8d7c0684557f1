"""Choosing a delivery date in the shop. Dates are offsets in days from today."""

import re

from app.core.local_formats import format_local_date
from tests.support.builders import build_lines, get_date
from tests.support.forms import FormClient
from tests.support.lots import create_lots
from tests.support.purchasing import create_purchase_order
from tests.web.pages.support import find_form_action, read_page_text


def choose_date(session, day_offset):
    delivery_date = "" if day_offset is None else str(get_date(day_offset))
    return session.submit_and_read_flash("/cart/delivery-date", delivery_date=delivery_date)


def check_out_cart(session, **fields):
    action = find_form_action(session, "/cart", '[^"]+/checkout')
    return session.submit_and_read_flash(action, method="invoice", **fields)


def test_chosen_date_applies_to_catalog_cart_and_order(environment, buyer, buyer_session):
    create_purchase_order(environment, 3, {"COD": 100})
    assert "expected by then" not in read_page_text(buyer_session, "/")
    assert (
        choose_date(buyer_session, 4)
        == f"success: Delivery is on {format_local_date(get_date(4))}."
    )
    assert "20 kg available + 100 kg expected by then" in read_page_text(buyer_session, "/")
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="110")
    assert "100 kg is expected by your delivery date" in read_page_text(buyer_session, "/cart")

    assert check_out_cart(buyer_session) == "success"
    order = environment.complete_order(buyer.get("/orders")["items"][0])
    assert order["delivery_date"] == str(get_date(4))
    text = read_page_text(buyer_session, f"/orders/{order['id']}")
    assert "10 set aside. 100 expected by your delivery date." in text


def test_date_change_reports_gain_and_loss_of_each_line(environment, buyer_session):
    create_lots(environment, "HAM", A=(40, 2), B=(10, 9))
    create_purchase_order(environment, 3, {"COD": 100})
    for sku in ("COD", "HAM"):
        buyer_session.submit_form("/cart/lines", sku=sku, quantity="50")
    text = read_page_text(buyer_session, "/cart")
    assert f"More is expected on {get_date(3):%A}" in text
    assert f"Deliver on {format_local_date(get_date(3), 'EEE d MMM')} Backorder the rest" in text

    assert choose_date(buyer_session, 3).splitlines()[1:] == [
        "Ham: 40 kg less is held, now 10 of 50.",
        "Cod: 30 kg more is held, now 50 of 50.",
    ]
    assert "40 kg expires before your delivery date. " in read_page_text(buyer_session, "/cart")
    assert len(choose_date(buyer_session, 3).splitlines()) == 1
    assert "as soon as possible.\nCod: 30 kg less" in choose_date(buyer_session, None)


def test_date_change_counts_lines_that_it_does_not_list(environment, buyer_session):
    skus = environment.create_products(10, on_hand=1)
    create_purchase_order(environment, 1, dict.fromkeys(skus, 1))
    for sku in skus:
        buyer_session.submit_form("/cart/lines", sku=sku, quantity="2", allow_redirects=False)
    assert choose_date(buyer_session, 1).endswith("Other lines that changed: 2. See the cart.")


def test_invalid_date_changes_nothing(environment, buyer_session):
    choose_date(buyer_session, 2)
    expected_error = (
        f"error: Delivery date: it is too late to order for {get_date(-1):%-d %B %Y}; "
        f"the earliest delivery date is {get_date(0):%-d %B %Y}"
    )
    assert choose_date(buyer_session, -1) == expected_error
    for text in ("soon", "9999-12-31"):
        flash = buyer_session.submit_and_read_flash("/cart/delivery-date", delivery_date=text)
        assert flash.startswith("error: Delivery date: ")
    assert environment.fetch_values("SELECT delivery_date FROM carts") == [get_date(2)]


def test_cart_left_past_cut_off_and_cap_is_held_again_for_new_date(environment, buyer_session):
    choose_date(buyer_session, 1)
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    environment.advance_days(2)
    for path in ("/", "/cart"):
        text = read_page_text(buyer_session, path)
        assert f"It is too late to order for {format_local_date(get_date(-1))}." in text
    assert "<button disabled>Place order" in buyer_session.get_page("/cart").text
    assert "the earliest delivery date is" in check_out_cart(buyer_session)

    assert "Cod: 5 kg more is held, now 5 of 5." in choose_date(buyer_session, 0)
    assert check_out_cart(buyer_session) == "success"


def test_guest_chooses_date_before_first_line(environment):
    environment.create_product("LOGS", 0, public=True, guest_max_quantity=None)
    create_purchase_order(environment, 2, {"LOGS": 30})
    guest_session, other_session = FormClient(environment.url), FormClient(environment.url)
    choose_date(guest_session, 1)
    assert "None for this date" in read_page_text(guest_session, "/")
    choose_date(guest_session, 2)
    guest_session.submit_form("/cart/lines", sku="LOGS", quantity="5")
    assert "25 kg expected by then" in read_page_text(guest_session, "/")
    assert "None now" in read_page_text(other_session, "/")


def list_offered_dates(session, path="/cart"):
    return re.findall(r'<option value="(\d{4}-[\d-]+)"', session.get_page(path).text)


def test_shop_offers_only_valid_dates(environment, buyer_session):
    calendar = {"cut_off": "00:00", "closed_dates": [str(get_date(3))], "booking_horizon_days": 40}
    environment.staff.put("/warehouses/main", calendar)
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    expected_dates = [str(get_date(offset)) for offset in (2, *range(4, 41))]
    assert list_offered_dates(buyer_session) == expected_dates[:30]
    assert list_offered_dates(buyer_session, "/cart?all_dates=true") == expected_dates
    text = read_page_text(buyer_session, "/cart")
    assert re.search(rf"{get_date(2):%a %-d %b}( \d+)?, by {get_date(1):%a} 00:00", text)
    assert "Show later dates" in text


def test_shop_replaces_date_that_has_closed(environment, buyer_session):
    choose_date(buyer_session, 3)
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    environment.staff.put("/warehouses/main", {"closed_dates": [str(get_date(3))]})
    assert (
        f"We cannot deliver on {format_local_date(get_date(3))}. "
        f"Deliver on {format_local_date(get_date(4), 'EEE d MMM')}"
    ) in read_page_text(buyer_session, "/cart")
    assert "<button disabled>Place order" in buyer_session.get_page("/cart").text


def test_order_page_replaces_cancel_link_after_cut_off(environment, buyer, buyer_session):
    environment.staff.put("/warehouses/main", {"cut_off": "12:00"})
    order = buyer.book_lines(*build_lines(COD=1), delivery_date=str(get_date(3)))
    path = f"/orders/{environment.complete_order(order)['id']}"
    assert "Cancel…" in read_page_text(buyer_session, path)
    environment.advance_time(days=3)
    text = read_page_text(buyer_session, path)
    assert "could be changed or cancelled until" in text
    assert "Cancel…" not in text
    assert "Please contact us." in buyer_session.submit_and_read_flash(f"{path}/cancel")


def test_console_closes_and_reopens_dates(environment, buyer, staff_session):
    def submit_dates(action, first_offset, last_offset=None):
        return staff_session.submit_and_read_flash(
            f"/ops/warehouses/main/{action}",
            first_date=str(get_date(first_offset)),
            last_date="" if last_offset is None else str(get_date(last_offset)),
        )

    order = buyer.book_lines(*build_lines(COD=1), delivery_date=str(get_date(3)))
    assert "days with no delivery: 1." in submit_dates("close", 2, 4)
    assert f"/ops/orders/{order['id']}" in staff_session.get_page("/ops/delivery-dates").text
    assert submit_dates("reopen", 3) == "success: The closed dates are saved."
    for offsets in ((-1,), (5, 4), (1, 400), (5, 370)):
        assert submit_dates("close", *offsets).startswith("error: ")
    closed_dates = environment.staff.get("/warehouses/main")["closed_dates"]
    assert closed_dates == [str(get_date(2)), str(get_date(4))]


def test_pages_warn_of_customer_with_no_common_weekday(environment, staff_session, buyer_session):
    staff_session.open_form("/ops/delivery-dates", "/ops/warehouses/main/calendar")(
        booking_horizon_days="20",
        **{"delivery_weekdays.mon": "true"},
    )
    weekday_inputs = {"delivery_weekdays.mon": "false", "delivery_weekdays.tue": "true"}
    staff_session.open_form("/ops/customers/bistro", "/ops/customers")(**weekday_inputs)
    assert "Customers who cannot order" in read_page_text(staff_session, "/ops/delivery-dates")
    assert "has no delivery date" in read_page_text(staff_session, "/ops/customers/bistro")
    assert "on any of your delivery days" in read_page_text(buyer_session, "/")


def test_amendment_form_offers_valid_dates_and_current_date(environment, buyer, buyer_session):
    order = buyer.book_lines(*build_lines(COD=1), delivery_date=str(get_date(1)))
    calendar = {"closed_dates": [str(get_date(1)), str(get_date(2))], "booking_horizon_days": 3}
    environment.staff.put("/warehouses/main", calendar)
    path = f"/orders/{environment.complete_order(order)['id']}/amend"
    assert list_offered_dates(buyer_session, path) == [str(get_date(day)) for day in (0, 1, 3)]
