"""Amending a confirmed order."""

from decimal import Decimal

import pytest

from app.notifications.emails import render_event_emails
from app.notifications.outbox import list_order_events
from harness.fake_stripe import VALID_CARD
from tests.support.builders import build_lines, build_stay
from tests.support.dated_stock import (
    create_lots_by_day,
    expect_delivery,
    format_date,
    get_line_values,
    order_for_date,
)
from tests.support.fulfillment import ship_order, void_last_document
from tests.support.row_locks import post_overlapping_requests


@pytest.fixture
def buyer(environment):
    for sku in ("SALMON", "BUTTER", "COD"):
        environment.create_product(sku, 10)
    return environment.create_buyer(card=VALID_CARD, email="chef@example.com")


@pytest.fixture
def order(environment, buyer):
    return environment.complete_order(buyer.place_order(SALMON=10, COD=4))


def amend_order(client, order, expected_status=200, on_shortage=None, fields=(), **quantities):
    body = {"lines": build_lines(on_shortage, **quantities), **dict(fields)}
    return client.post(f"/orders/{order['id']}/amendments", body, expected_status=expected_status)


def move_order(client, order, day, expected_status=200):
    return amend_order(client, order, expected_status, fields={"delivery_date": format_date(day)})


def get_quantities(order, field_name="allocated"):
    return {line["sku"]: Decimal(line[field_name]) for line in order["lines"]}


def test_added_line_leaves_other_lines_their_stock_and_price(environment, buyer, order):
    environment.create_product("SALMON", price=99)
    waiting_order = environment.complete_order(buyer.place_order("backorder", SALMON=5))
    amended = amend_order(buyer, order, BUTTER=2)
    assert get_quantities(amended) == {"BUTTER": 2, "COD": 4, "SALMON": 10}
    assert (amended["total"], amended["lines"][2]["id"]) == ("160.00", order["lines"][1]["id"])
    assert get_quantities(buyer.refresh_resource(waiting_order)) == {"SALMON": 0}
    assert environment.staff.get("/customers/bistro")["exposure"] == "655.00"


def test_only_raising_a_quantity_reprices_its_line(environment, buyer, order):
    environment.create_product("COD", price=20)
    assert get_quantities(amend_order(buyer, order, COD=3), "price")["COD"] == 10
    assert get_quantities(amend_order(buyer, order, COD=5), "price")["COD"] == 20


def test_removed_line_frees_its_stock_for_backorders(environment, buyer, order):
    waiting_order = environment.complete_order(buyer.place_order("backorder", SALMON=5))
    assert get_quantities(amend_order(buyer, order, SALMON=0)) == {"COD": 4}
    assert get_quantities(buyer.refresh_resource(waiting_order)) == {"SALMON": 5}


def test_substitute_for_short_line_clears_its_alert_and_tells_buyer(environment, buyer, order):
    environment.record_movement("SALMON", "write_off", 10)
    short_order = buyer.refresh_resource(order)
    fields = {"reason": "The salmon did not arrive."}
    amended = amend_order(environment.staff, order, fields=fields, SALMON=0, COD=9)
    assert amended["version"] > short_order["version"]
    assert environment.get_alert_types() == []
    events = [event for event in list_order_events(order["id"]) if event.type == "order.amended"]
    (email,) = render_event_emails(environment.connection, events)
    assert "The salmon did not arrive." in email["body"]
    assert "Removed: 10 kg  Salmon" in email["body"]
    assert "Changed: 9 kg  Cod" in email["body"]


@pytest.mark.parametrize(
    ("quantities", "fields", "expected_code"),
    [
        ({"SALMON": 0, "BUTTER": 11}, {}, "insufficient_stock"),
        ({"SALMON": 9, "BUTTER": 10}, {}, "credit_limit"),
        ({"SALMON": 0}, {"expected_version": 1}, "changed_since"),
        ({"SALMON": 0}, {"expected_total": 41}, "price_changed"),
        ({"SALMON": 0, "COD": 0}, {}, "invalid_request"),
        ({"SALMON": 0, "EEL": 1}, {}, "invalid_request"),
        ({"SALMON": 0}, {"delivery_date": format_date(-1)}, "past_cut_off"),
    ],
)
def test_refused_amendment_changes_nothing(
    environment, buyer, order, quantities, fields, expected_code
):
    environment.staff.put("/customers/bistro", {"credit_limit": 200})
    environment.complete_order(buyer.place_order("backorder", SALMON=1))
    status = 422 if expected_code in ("invalid_request", "past_cut_off") else 409
    assert amend_order(buyer, order, status, None, fields, **quantities)["code"] == expected_code
    assert buyer.refresh_resource(order) == order
    assert environment.get_stock("SALMON")["backordered"] == 1
    assert environment.get_available_quantity("BUTTER") == 10


def test_repeated_amendment_changes_nothing(environment, buyer, order):
    assert amend_order(buyer, order, COD=5, BUTTER=0) == amend_order(buyer, order, COD=5, BUTTER=0)
    assert len(environment.get_events("order.amended")) == 1


@pytest.mark.parametrize(("on_shortage", "expected"), [("backorder", (12, 2)), ("trim", (10, 0))])
def test_shortage_is_backordered_or_trimmed_on_request(buyer, order, on_shortage, expected):
    amended = amend_order(buyer, order, on_shortage=on_shortage, COD=12)
    quantities = (get_quantities(amended, name)["COD"] for name in ("quantity", "backordered"))
    assert tuple(quantities) == expected


def test_trimmed_increase_below_the_minimum_keeps_the_line(environment, buyer, order):
    environment.create_product("COD", min_quantity=11)
    assert amend_order(buyer, order, on_shortage="trim", COD=12, BUTTER=0) == order


def test_same_quantity_in_a_pack_changes_nothing(environment, buyer, order):
    environment.create_product("COD", packs=[{"code": "case", "quantity": 2}])
    fields = {"lines": [{"sku": "COD", "quantity": 2, "pack": "case"}]}
    assert amend_order(buyer, order, fields=fields) == order


def test_lower_quantity_comes_out_of_backorder_first(environment, buyer):
    order = environment.complete_order(buyer.place_order("backorder", COD=15))
    amend_order(buyer, order, COD=12)
    assert get_line_values(buyer, order, "allocated backordered") == (10, 2)


def test_vip_minimum_limits_an_increase(environment, buyer, order):
    environment.create_product("COD", vip_minimum=5)
    problem = amend_order(buyer, order, 409, COD=6)
    assert [(line["sku"], line["available"]) for line in problem["lines"]] == [("COD", "5")]


def test_withdrawn_product_can_only_be_lowered(environment, buyer, order):
    environment.create_product("COD", active=False)
    amend_order(buyer, order, 422, COD=5)
    assert get_quantities(amend_order(buyer, order, COD=3))["COD"] == 3


def test_closed_account_can_only_lower_its_order(environment, order):
    environment.staff.put("/customers/bistro", {"active": False})
    assert amend_order(environment.staff, order, 409, COD=5)["code"] == "customer_inactive"
    amend_order(environment.staff, order, COD=3)


def test_only_own_confirmed_unshipped_order_is_amended(environment, buyer, order):
    amend_order(environment.create_buyer("hotel"), order, 404, COD=1)
    queued_order = buyer.place_order(BUTTER=1)
    assert amend_order(buyer, queued_order, 409, BUTTER=2)["code"] == "order_not_confirmed"
    ship_order(environment, order, 1)
    assert amend_order(environment.staff, order, 409, BUTTER=1)["code"] == "already_shipped"
    void_last_document(environment, order, "shipments")
    assert get_quantities(amend_order(buyer, order, COD=0)) == {"COD": 0, "SALMON": 10}


def test_card_order_is_topped_up_and_refunded(environment, stripe, buyer):
    order = environment.complete_order(buyer.place_order(method="card", COD=4))
    environment.complete_order(amend_order(buyer, order, BUTTER=3))
    assert [charge["amount"] for charge in stripe.charges] == [4000, 3000]
    payment = environment.complete_order(amend_order(buyer, order, COD=1))["payment"]
    assert (payment["paid"], payment["refunded"], payment["balance"]) == ("40.00", "30.00", "0.00")


def test_goods_are_added_to_an_order_for_a_stay(environment, buyer):
    environment.create_unit()
    order = environment.complete_order(buyer.book_lines(build_stay(5, 7)))
    assert amend_order(buyer, order, COD=2)["total"] == "220.00"
    buyer.cancel_order(order)
    assert environment.get_available_quantity("COD") == 10


def test_first_goods_of_an_order_need_a_valid_date(environment, buyer):
    environment.create_unit()
    order = buyer.book_lines(build_stay(5, 7), delivery_date=format_date(1))
    order = environment.complete_order(order)
    environment.staff.put("/warehouses/main", {"cut_off": "00:00"})
    assert amend_order(buyer, order, 422, COD=2)["code"] == "past_cut_off"
    amend_order(environment.staff, order, fields={"override_rules": True}, COD=2)


def test_date_moves_only_if_the_lots_last(environment):
    create_lots_by_day(environment, {3: 10, 9: 5})
    buyer = environment.create_buyer()
    order = order_for_date(environment, buyer, 2, 8)
    assert "expires before your delivery date" in move_order(buyer, order, 5, 409)["detail"]
    moved = amend_order(buyer, order, fields={"delivery_date": format_date(5)}, COD=5)
    assert moved["delivery_date"] == format_date(5)
    assert order_for_date(environment, buyer, 6, 1)["status"] == "failed"


def test_date_moves_between_stock_on_hand_and_a_delivery(environment, buyer):
    expect_delivery(environment, 3, 50)
    order = order_for_date(environment, buyer, 2, 8)
    move_order(buyer, order, 4)
    assert get_line_values(buyer, order, "allocated incoming") == (0, 8)
    order_for_date(environment, buyer, 2, 5)
    assert move_order(buyer, order, 2, 409)["code"] == "insufficient_stock"


@pytest.mark.parametrize(
    ("path", "lines", "is_amendment_first", "expected_statuses", "expected_total"),
    [
        ("shipments", {"COD": 4}, True, [200, 200], "160.00"),
        ("shipments", {"COD": 4}, False, [200, 409], "140.00"),
        ("cancel", {}, True, [200, 200], "0.00"),
        ("cancel", {}, False, [200, 409], "0.00"),
        ("amendments", {"BUTTER": 1}, True, [200, 200], "170.00"),
        ("amendments", {"BUTTER": 1}, False, [200, 409], "150.00"),
    ],
)
def test_race_with_an_amendment_has_the_result_of_its_order(
    environment,
    monkeypatch,
    order,
    path,
    lines,
    is_amendment_first,
    expected_statuses,
    expected_total,
):
    order_path = f"/orders/{order['id']}"
    amendment = {"lines": build_lines(COD=6), "expected_version": order["version"]}
    requests = [
        (f"{order_path}/amendments", amendment),
        (f"{order_path}/{path}", {"lines": build_lines(**lines)} if lines else {}),
    ][:: 1 if is_amendment_first else -1]
    responses = post_overlapping_requests(environment, monkeypatch, *requests)
    assert [response.status_code for response in responses] == expected_statuses
    assert environment.staff.refresh_resource(order)["total"] == expected_total
    assert environment.staff.get("/customers/bistro")["exposure"] == expected_total


def test_two_amendments_competing_for_the_last_stock_give_it_to_one(
    environment, monkeypatch, order
):
    other_order = environment.complete_order(environment.create_buyer("hotel").place_order(COD=1))
    body = {"lines": build_lines(BUTTER=10, COD=0)}
    requests = [(f"/orders/{item['id']}/amendments", body) for item in (order, other_order)]
    responses = post_overlapping_requests(environment, monkeypatch, *requests)
    assert [response.status_code for response in responses] == [200, 409]
    assert environment.staff.refresh_resource(other_order) == other_order
