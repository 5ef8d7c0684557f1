"""Delivery dates and cut-offs in the API. Dates are offsets in days from today."""

from datetime import UTC, datetime, time
from uuid import UUID

import pytest
from psycopg.errors import LockNotAvailable

from app.accounts.principals import Principal, Role
from app.carts.locking import lock_cart
from app.checkout.submission import check_out_cart
from app.core.db.connection import open_transaction
from app.core.weekdays import get_weekday
from app.orders.schemas import CheckoutRequest
from tests.support.builders import CONTACT, build_lines, build_stay, get_date
from tests.support.client import ApiClient
from tests.support.lots import create_lots
from tests.support.row_locks import post_overlapping_requests


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 100, public=True)
    return environment.create_buyer()


def format_day(day_offset):
    return str(get_date(day_offset))


def list_weekdays(*day_offsets):
    return [get_weekday(get_date(offset)) for offset in day_offsets]


def update_warehouse(environment, expected_status=None, **fields):
    return environment.staff.put("/warehouses/main", fields, expected_status=expected_status)


def list_dates(client, query=""):
    return [item["date"] for item in client.get(f"/delivery-dates?{query}")["items"]]


def place_dated_order(environment, client, day_offset, *lines, **fields):
    day = None if day_offset is None else format_day(day_offset)
    order = client.book_lines(*build_lines(COD=1), *lines, delivery_date=day, **fields)
    return environment.complete_order(order)


def test_dates_follow_warehouse_and_customer(environment, buyer):
    update_warehouse(
        environment,
        cut_off="00:00",
        delivery_weekdays=list_weekdays(2, 3, 4),
        closed_dates=[format_day(9)],
        booking_horizon_days=11,
    )
    environment.staff.put("/customers/bistro", {"delivery_weekdays": list_weekdays(2, 4, 5)})
    expected_dates = list(map(format_day, (2, 4, 11)))
    assert list_dates(buyer) == list_dates(environment.staff, "customer=bistro") == expected_dates
    assert list_dates(ApiClient(environment.url)) == list(map(format_day, (2, 3, 4, 10, 11)))

    page = buyer.get("/delivery-dates?limit=2")
    assert page["items"][0]["cut_off_at"] == f"{format_day(1)}T00:00:00Z"
    assert list_dates(buyer, f"after={page['next']}") == [format_day(11)]
    assert buyer.get("/delivery-dates?limit=3")["next"] is None


def test_buyer_and_guest_cannot_read_other_customers_dates(environment, buyer):
    environment.create_buyer("hotel")
    for client in (buyer, ApiClient(environment.url)):
        for ref in ("hotel", "missing"):
            problem = client.get(f"/delivery-dates?customer={ref}", expected_status=422)
            assert problem["detail"] == f"customer: unknown customer '{ref}'"


def test_every_request_refuses_closed_date_and_buyers_override(environment, buyer):
    update_warehouse(environment, closed_dates=[format_day(3)])
    cart, body = buyer.create_cart(COD=1), {"delivery_date": format_day(3)}
    for path, fields in {
        "/carts": {},
        f"/carts/{cart['id']}/changes": {},
        f"/carts/{cart['id']}/checkout": {},
        "/orders": {"lines": build_lines(COD=1)},
    }.items():
        problem = buyer.post(path, body | fields, expected_status=422)
        assert problem["code"] == "delivery_date_unavailable"
        assert problem["next_delivery_date"] == format_day(4)
        buyer.post(path, body | fields | {"override_rules": True}, expected_status=403)
    assert environment.fetch_values("SELECT delivery_date FROM carts") == [None]


def test_default_horizon_is_one_year(environment, buyer):
    buyer.post("/carts", {"delivery_date": format_day(365)})
    problem = buyer.post("/carts", {"delivery_date": format_day(366)}, expected_status=422)
    assert problem["next_delivery_date"] is None


def test_override_of_cart_covers_only_its_date(environment, buyer):
    update_warehouse(environment, closed_dates=[format_day(3), format_day(4)])
    body = {"customer": "bistro", "lines": build_lines(COD=1), "override_rules": True}
    cart = environment.staff.post("/carts", body | {"delivery_date": format_day(3)})
    buyer.check_out_cart(cart, delivery_date=format_day(4), expected_status=422)
    assert buyer.check_out_cart(cart)["delivery_date"] == format_day(3)

    integration = environment.create_client("integration")
    integration.post("/orders", body | {"delivery_date": format_day(4)}, expected_status=202)
    integration.post("/orders", body | {"delivery_date": format_day(-1)}, expected_status=422)


def test_checkout_refuses_date_that_closed_after_it_was_chosen(environment, buyer):
    cart = buyer.post("/carts", {"lines": build_lines(COD=1), "delivery_date": format_day(3)})
    update_warehouse(environment, closed_dates=[format_day(3)])
    assert "closed" in buyer.check_out_cart(cart, expected_status=422)["detail"]


@pytest.mark.parametrize("is_amendment", [False, True])
def test_order_that_commits_while_its_date_closes_gets_an_alert(
    environment, monkeypatch, buyer, is_amendment
):
    path, body = "/orders", {"customer": "bistro", "lines": build_lines(COD=1)}
    if is_amendment:
        path, body = f"/orders/{place_dated_order(environment, buyer, 2)['id']}/amendments", {}
    post_overlapping_requests(
        environment,
        monkeypatch,
        (path, body | {"delivery_date": format_day(3)}),
        ("PUT", "/warehouses/main", {"closed_dates": [format_day(3)]}),
    )
    assert environment.get_alert_types() == ["order_on_closed_date"]


def test_checkout_that_read_an_outdated_calendar_is_retried(environment, buyer):
    view = buyer.post("/carts", {"lines": build_lines(COD=1), "delivery_date": format_day(3)})
    principal = Principal(Role.STAFF, "staff")
    with open_transaction() as connection:
        cart = lock_cart(connection, principal, UUID(view["id"]))
        update_warehouse(environment, closed_dates=[format_day(3)])
        with pytest.raises(LockNotAvailable):
            check_out_cart(connection, principal, cart, CheckoutRequest())


def test_undated_order_assumes_first_valid_date(environment, buyer):
    create_lots(environment, "HAM", A=(40, 2), B=(10, 9))
    environment.staff.put("/customers/bistro", {"delivery_weekdays": list_weekdays(4)})
    assert buyer.create_cart("trim", HAM=50)["lines"][0]["held"] == "10"
    order = place_dated_order(environment, buyer, None)
    assert (order["delivery_date"], order["cut_off_at"]) == (None, None)
    assert order["earliest_delivery_date"] == format_day(4)


def test_customer_with_no_common_weekday_can_order_only_stays(environment, buyer):
    environment.create_unit()
    update_warehouse(environment, delivery_weekdays=["mon"])
    environment.staff.put("/customers/bistro", {"delivery_weekdays": ["tue"]})
    assert list_dates(buyer) == []
    body = {"customer": "bistro", "lines": build_lines(COD=1)}
    for day in (None, format_day(5)):
        problem = buyer.post("/orders", body | {"delivery_date": day}, expected_status=422)
        assert "only on Tuesday, and the warehouse delivers only on Monday" in problem["detail"]
    environment.staff.post("/orders", body | {"override_rules": True}, expected_status=202)
    assert environment.complete_order(buyer.book_lines(build_stay(5, 7)))["status"] == "confirmed"


def test_cut_off_ends_buyers_right_to_cancel_goods_only(environment, buyer):
    environment.create_unit()
    update_warehouse(environment, cut_off="12:00")
    order = place_dated_order(environment, buyer, 3, build_stay(30, 32))
    assert order["cut_off_at"] == f"{format_day(2)}T12:00:00Z"
    buyer.get(f"/orders/{order['id']}/cancellation")

    environment.advance_time(days=3)
    problem = buyer.post(f"/orders/{order['id']}/cancel", {}, expected_status=409)
    assert problem["code"] == "past_cut_off"
    buyer.get(f"/orders/{order['id']}/cancellation", expected_status=409)
    order = buyer.post(f"/orders/{order['id']}/stays/{order['lines'][1]['id']}/cancel", {})
    assert (order["status"], order["lines"][0]["allocated"]) == ("confirmed", "1")
    assert environment.staff.cancel_order(order)["status"] == "cancelled"
    assert buyer.cancel_order(order)["status"] == "cancelled"


def test_cut_off_binds_guest_until_goods_have_shipped(environment, buyer):
    environment.create_unit(pay_on_arrival=True)
    update_warehouse(environment, cut_off="12:00")
    anonymous = ApiClient(environment.url)
    cart = anonymous.hold_lines(*build_lines(COD=1), build_stay(30, 32))
    guest = anonymous.create_guest_client(cart)
    order = guest.check_out_cart(cart, "on_arrival", contact=CONTACT, delivery_date=format_day(3))
    assert environment.complete_order(order)["status"] == "confirmed"
    environment.advance_time(days=3)
    guest.post(f"/orders/{order['id']}/cancel", {}, expected_status=409)
    environment.staff.post(f"/orders/{order['id']}/shipments", {"lines": build_lines(COD=1)})
    assert guest.cancel_order(order)["lines"][1]["state"] == "cancelled"


def test_changed_cut_off_applies_to_open_orders(environment, buyer):
    order = place_dated_order(environment, buyer, 1)
    assert order["cut_off_at"] is None
    update_warehouse(environment, cut_off="00:00")
    changed_order = buyer.refresh_resource(order)
    expected_time = datetime.combine(get_date(0), time.min, UTC)
    assert datetime.fromisoformat(changed_order["cut_off_at"]) == expected_time
    assert changed_order["version"] == order["version"] + 1
    assert len(environment.get_events("order.updated")) == 1
    buyer.post(f"/orders/{order['id']}/cancel", {}, expected_status=409)
    update_warehouse(environment, cut_off=None)
    assert buyer.cancel_order(order)["status"] == "cancelled"


def test_closing_date_reports_its_open_orders(environment, buyer):
    cancelled, shipped, remaining, _ = (
        place_dated_order(environment, buyer, offset) for offset in (3, 3, 3, 4)
    )
    environment.staff.put("/warehouses/north", {"name": "North"})
    other_buyer = environment.create_buyer("hotel", warehouse="north")
    other_buyer.book_lines(*build_lines("backorder", COD=1), delivery_date=format_day(3))
    queued = buyer.book_lines(*build_lines(COD=1), delivery_date=format_day(3))

    warehouse = update_warehouse(environment, closed_dates=[format_day(3)])
    expected_ids = [order["id"] for order in (cancelled, shipped, remaining, queued)]
    assert [item["order_id"] for item in warehouse["affected_orders"]] == expected_ids
    assert environment.get_alert_types() == ["order_on_closed_date"] * 4

    buyer.cancel_order(cancelled)
    environment.staff.post(f"/orders/{shipped['id']}/shipments", {"lines": build_lines(COD=1)})
    assert len(environment.get_alert_types()) == 2
    assert update_warehouse(environment, closed_dates=[])["affected_orders"] == []
    assert environment.get_alert_types() == []

    update_warehouse(environment, delivery_weekdays=list_weekdays(3))
    assert environment.get_alert_types() == ["order_on_closed_date"]


@pytest.mark.parametrize(
    "fields",
    [
        {"delivery_weekdays": ["someday"]},
        {"closed_dates": ["2027-02-30"]},
        {"closed_dates": [format_day(offset) for offset in range(367)]},
        {"booking_horizon_days": 0},
    ],
)
def test_invalid_calendar_is_refused(environment, fields):
    (error,) = update_warehouse(environment, 422, **fields)["errors"]
    assert error["field"].startswith(*fields)


@pytest.mark.parametrize(
    ("cell", "expected_weekdays"),
    [
        ("Friday; tue", ["tue", "fri"]),
        ("Mon - Wed, Thurs", ["mon", "tue", "wed", "thu"]),
        ("Sat-Mon", ["mon", "sat", "sun"]),
        ("All", []),
        ("", ["wed"]),
    ],
)
def test_import_parses_weekdays(environment, cell, expected_weekdays):
    environment.create_buyer(delivery_weekdays=["wed"])
    text = f'ref,name,Delivery days\nbistro,Bistro,"{cell}"\n'
    environment.staff.post("/imports/customers", data=text)
    assert environment.staff.get("/customers/bistro")["delivery_weekdays"] == expected_weekdays


def test_import_names_invalid_weekday(environment):
    text = "ref,name,delivery_weekdays\nbistro,Bistro,Mon T\n"
    problem = environment.staff.post("/imports/customers", data=text, expected_status=422)
    assert "'T' is not a weekday" in problem["detail"]


def move_order(client, order, day_offset, expected_status=200, **fields):
    body = {"delivery_date": format_day(day_offset), **fields}
    return client.post(f"/orders/{order['id']}/amendments", body, expected_status=expected_status)


def test_moving_order_respects_cut_off_of_both_dates(environment, buyer):
    late_order, order = (place_dated_order(environment, buyer, offset) for offset in (1, 3))
    update_warehouse(environment, cut_off="00:00")
    assert move_order(buyer, late_order, 5, 409)["code"] == "past_cut_off"
    path = f"/orders/{late_order['id']}/amendments"
    buyer.post(path, {"lines": build_lines(COD=2)}, expected_status=409)
    assert move_order(buyer, order, 1, 422)["next_delivery_date"] == format_day(2)
    move_order(buyer, order, 1, 403, override_rules=True)
    assert move_order(buyer, order, 5)["cut_off_at"] == f"{format_day(4)}T00:00:00Z"

    staff = environment.staff
    move_order(staff, order, 1, 422)
    move_order(staff, order, -1, 422, override_rules=True)
    move_order(staff, order, 1, override_rules=True)
    move_order(staff, late_order, 5)
    assert buyer.post(path, {"lines": build_lines(COD=2)})["lines"][0]["allocated"] == "2"


def test_moving_order_off_closed_date_clears_its_alert(environment, buyer):
    order = place_dated_order(environment, buyer, 3)
    update_warehouse(environment, closed_dates=[format_day(3), format_day(4)])
    assert move_order(buyer, order, 4, 422)["code"] == "delivery_date_unavailable"
    assert environment.get_alert_types() == ["order_on_closed_date"]
    move_order(buyer, order, 5)
    assert environment.get_alert_types() == []
