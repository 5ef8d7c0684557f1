"""The job that places standing orders."""

from datetime import date, datetime, time, timedelta
from types import SimpleNamespace

import pytest

from app.core.db.connection import open_transaction
from app.core.weekdays import Weekday, get_weekday
from app.standing_orders.rules import calculate_run_at
from harness.fake_stripe import DECLINED_CARD
from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently
from tests.support.notifications import dispatch_notifications
from tests.support.standing_orders import (
    DUE,
    NOT_DUE,
    PAST_CUT_OFF,
    build_path,
    create_standing_order,
    run_standing_orders,
    set_cut_off,
)


def get_run_statuses(client, view):
    return [run["status"] for run in client.get(build_path(view))["runs"]]


def read_buyer_emails(environment):
    dispatch_notifications(environment)
    return environment.fetch_values(
        "SELECT concat(content ->> 'subject', ' ', content ->> 'body') FROM messages "
        "WHERE content ->> 'to' = 'bistro@example.com' ORDER BY id"
    )


@pytest.mark.parametrize(
    ("cut_off", "day", "expected_time"),
    [
        (time(22), date(2027, 3, 28), "2027-03-27T20:00Z"),
        (time(22), date(2027, 3, 29), "2027-03-28T19:00Z"),
        (time(3), date(2027, 11, 1), "2027-10-31T01:00Z"),
        (None, date(2027, 3, 29), "2027-03-28T21:00Z"),
    ],
)
def test_run_time_is_an_hour_before_the_cut_off(environment, cut_off, day, expected_time):
    terms = SimpleNamespace(timezone="Europe/Warsaw", cut_off=cut_off)
    assert calculate_run_at(terms, day) == datetime.fromisoformat(expected_time)


@pytest.mark.parametrize("method", ["invoice", "card"])
def test_due_run_places_one_ordinary_order(environment, stripe, buyer, method):
    tomorrow = set_cut_off(environment, NOT_DUE)
    lines = [{"sku": "COD", "quantity": 2, "pack": "case"}]
    view = create_standing_order(
        buyer, tomorrow, {}, lines=lines, payment={"method": method}, po_number="W1"
    )
    run_standing_orders(environment)
    assert buyer.get("/orders")["items"] == []
    set_cut_off(environment, DUE)
    run_concurrently(*[lambda: environment.run_job("run_standing_orders")] * 3)
    environment.drain_queues()
    # An edit moves the next date back to the date that is already ordered.
    edited = buyer.patch(build_path(view), {"lines": build_lines(RICE=1)})
    assert edited["next_delivery_date"] == str(tomorrow + timedelta(7))
    run_standing_orders(environment)
    (order,) = buyer.get("/orders")["items"]
    assert (order["status"], order["total"], order["po_number"]) == ("confirmed", "100.00", "W1")
    assert (order["standing_order_id"], order["delivery_date"]) == (view["id"], str(tomorrow))
    assert len(stripe.charges) == (method == "card")
    (run,) = buyer.get(build_path(view, "/runs"))["items"]
    assert (run["status"], run["order_id"], run["changes"]) == ("ordered", order["id"], [])


def test_each_problem_affects_only_its_line_and_one_email_lists_all(environment, buyer, tomorrow):
    for sku, on_hand in {"EGG": 9, "HAM": 9, "OIL": 0, "SALT": 1, "TEA": 9}.items():
        environment.create_product(sku, on_hand)
    lines = [
        {"sku": "COD", "quantity": 1, "pack": "case"},
        *build_lines(RICE=25, EGG=1, HAM=1, OIL=1, TEA=1),
        *build_lines("backorder", SALT=3),
    ]
    view = create_standing_order(buyer, tomorrow, {}, lines=lines)
    environment.create_product("COD", packs=[])
    environment.create_product("EGG", active=False)
    environment.run_job("run_standing_orders")
    environment.create_product("HAM", active=False)  # while the order is queued
    (email,) = read_buyer_emails(environment)
    (order,) = buyer.get("/orders")["items"]
    quantities = {line["sku"]: line["quantity"] for line in order["lines"]}
    assert quantities == {"RICE": "20", "SALT": "3", "TEA": "1"}
    assert environment.get_available_quantity("HAM") == 9
    for text in (
        "is confirmed, with changes",
        "Cod: 5 kg left out",
        "Egg: 1 kg left out, because EGG is no longer sold.",
        "Rice: only 20 of 25 kg available.",
        "Ham: 1 kg left out",
        "Oil: 1 kg left out, because it is not available.",
        "Salt: 2 of 3 kg on backorder.",
    ):
        assert text in email
    assert len(buyer.get(build_path(view))["runs"][0]["changes"]) == 6


@pytest.mark.parametrize("cause", ["closed_date", "weekday"])
def test_date_without_delivery_makes_no_order_and_no_alert(environment, buyer, tomorrow, cause):
    view = create_standing_order(buyer, tomorrow, {"COD": 1})
    if cause == "closed_date":
        set_cut_off(environment, DUE, closed_dates=[str(tomorrow)])
    else:
        set_cut_off(environment, DUE, delivery_weekdays=[get_weekday(tomorrow + timedelta(1))])
    upcoming = buyer.get(build_path(view))["upcoming"][0]
    assert upcoming["status"] == "no_delivery"
    assert str(tomorrow) in upcoming["message"]
    run_standing_orders(environment)
    assert get_run_statuses(buyer, view) == ["no_delivery"]
    assert buyer.get("/orders")["items"] == environment.get_alert_types() == []


def test_skipped_date_can_be_restored_until_its_cut_off(environment, buyer, tomorrow):
    view = create_standing_order(buyer, tomorrow, {"COD": 1})
    body = {"delivery_date": str(tomorrow)}
    other_day = {"delivery_date": str(tomorrow + timedelta(1))}
    buyer.post(build_path(view, "/skip"), other_day, expected_status=422)
    buyer.post(build_path(view, "/skip"), body)
    run_standing_orders(environment)
    assert get_run_statuses(buyer, view) == ["skipped"]
    set_cut_off(environment, PAST_CUT_OFF)
    assert buyer.post(build_path(view, "/unskip"), body, expected_status=422)["code"] == (
        "past_cut_off"
    )
    set_cut_off(environment, DUE)
    buyer.post(build_path(view, "/unskip"), body)
    run_standing_orders(environment)
    assert get_run_statuses(buyer, view) == ["ordered"]


def test_skipping_an_ordered_date_names_the_order(environment, buyer, tomorrow):
    view = create_standing_order(buyer, tomorrow, {"COD": 1})
    run_standing_orders(environment)
    (order,) = buyer.get("/orders")["items"]
    body = {"delivery_date": str(tomorrow)}
    for error in (
        buyer.post(build_path(view, "/skip"), body, expected_status=409),
        buyer.patch(build_path(view), {"skip_dates": [str(tomorrow)]}, expected_status=409),
    ):
        assert (error["code"], error["order_id"]) == ("already_ordered", order["id"])
    buyer.cancel_order(order)
    buyer.post(build_path(view, "/skip"), body)
    buyer.post(build_path(view, "/unskip"), body)
    run_standing_orders(environment)
    assert len(buyer.get("/orders")["items"]) == 1


def test_missed_dates_raise_alerts_and_the_open_one_is_made_up(environment, buyer, tomorrow):
    view = create_standing_order(buyer, tomorrow, {"COD": 1}, weekdays=list(Weekday))
    environment.execute_sql("UPDATE standing_orders SET next_date = next_date - 2")
    run_standing_orders(environment)
    run_standing_orders(environment)
    assert get_run_statuses(buyer, view) == ["ordered", "missed", "missed"]
    assert environment.get_alert_types() == ["standing_order_missed"] * 2
    assert sum("was not placed" in email for email in read_buyer_emails(environment)) == 2
    first_page = buyer.get(build_path(view, "/runs?limit=2"))
    assert len(buyer.get(build_path(view, f"/runs?after={first_page['next']}"))["items"]) == 1
    buyer.delete(build_path(view))
    assert environment.get_alert_types() == []


def test_template_started_or_edited_after_the_cut_off_misses_nothing(environment, buyer, tomorrow):
    resumed = create_standing_order(buyer, tomorrow, {"COD": 1})
    edited = create_standing_order(buyer, tomorrow + timedelta(1), {"COD": 1})
    buyer.post(build_path(resumed, "/pause"))
    run_standing_orders(environment)
    set_cut_off(environment, PAST_CUT_OFF)
    views = [
        create_standing_order(buyer, tomorrow, {"COD": 1}),
        buyer.post(build_path(resumed, "/resume")),
        buyer.patch(build_path(edited), {"weekdays": [get_weekday(tomorrow)]}),
    ]
    run_standing_orders(environment)
    for view in views:
        assert view["next_delivery_date"] == str(tomorrow + timedelta(7))
        assert get_run_statuses(buyer, view) == []


def test_without_cut_off_a_run_is_made_up_during_its_day(environment, buyer):
    today = set_cut_off(environment, None) - timedelta(1)
    view = create_standing_order(buyer, today, {"COD": 1})
    assert view["next_delivery_date"] == str(today + timedelta(7))
    environment.execute_sql("UPDATE standing_orders SET next_date = next_date - 7")
    buyer.patch(build_path(view), {"lines": build_lines(COD=2)})
    run_standing_orders(environment)
    (order,) = buyer.get("/orders")["items"]
    assert (order["delivery_date"], order["total"]) == (str(today), "20.00")


@pytest.mark.parametrize(
    "cause", ["credit_limit", "payment_declined", "customer_inactive", "no_saved_card", "no_lines"]
)
def test_failure_is_reported_once_to_buyer_and_staff(environment, stripe, buyer, tomorrow, cause):
    method = "card" if cause in ("payment_declined", "no_saved_card") else "invoice"
    view = create_standing_order(buyer, tomorrow, {"COD": 1}, payment={"method": method})
    {
        "credit_limit": lambda: environment.create_buyer(credit_limit=1),
        "payment_declined": lambda: environment.create_buyer(card=DECLINED_CARD),
        "customer_inactive": lambda: environment.staff.put("/customers/bistro", {"active": False}),
        "no_saved_card": lambda: buyer.delete("/customers/bistro/card"),
        "no_lines": lambda: environment.create_product("COD", active=False),
    }[cause]()
    run_standing_orders(environment)
    run_standing_orders(environment)
    view = environment.staff.get(build_path(view))
    (run,) = view["runs"]
    assert run["status"] == view["last_run_status"] == "failed"
    assert view["status"] == ("paused" if cause == "customer_inactive" else "active")
    (alert,) = environment.staff.get("/alerts")["items"]
    (email,) = read_buyer_emails(environment)
    assert alert["type"] == "standing_order_failed"
    assert run["message"] in alert["message"]
    assert run["message"] in email.replace(" EUR", "")
    assert environment.get_available_quantity("COD") == 20


def test_locked_or_corrupt_template_delays_no_other(environment, buyer, tomorrow):
    views = [create_standing_order(buyer, tomorrow, {"COD": 1}) for _ in range(3)]
    locked, corrupt, _ = views
    update = "UPDATE standing_orders SET lines = '[{}]' WHERE id = %(id)s"
    environment.execute_sql(update, id=corrupt["id"])
    with open_transaction() as connection:
        connection.execute(t"SELECT FROM standing_orders WHERE id = {locked['id']} FOR UPDATE")
        run_standing_orders(environment)
    assert [order["standing_order_id"] for order in buyer.get("/orders")["items"]] == [
        views[2]["id"]
    ]
    run_standing_orders(environment)
    assert get_run_statuses(buyer, locked) == ["ordered"]
    set_cut_off(environment, PAST_CUT_OFF)
    run_standing_orders(environment)
    assert environment.get_alert_types() == ["standing_order_missed"]


def test_backlog_postpones_runs_and_leaves_capacity_for_buyers(
    environment, buyer, tomorrow, override_settings, monkeypatch
):
    monkeypatch.setattr("app.checkout.load_shedding._SAMPLE_INTERVAL_SECONDS", 0)
    override_settings(max_backlog=2)
    views = [create_standing_order(buyer, tomorrow, {"COD": 1}) for _ in range(2)]
    environment.run_job("run_standing_orders")
    assert [get_run_statuses(buyer, view) for view in views] == [["ordered"], []]
    buyer.place_order(RICE=1)
    environment.drain_queues()
    run_standing_orders(environment)
    assert get_run_statuses(buyer, views[1]) == ["ordered"]
    assert environment.get_alert_types() == []


def test_fee_is_not_ordered_once_all_goods_are_withdrawn(environment, buyer, tomorrow):
    environment.create_product("FEE", tracks_stock=False)
    view = create_standing_order(buyer, tomorrow, {"COD": 2, "FEE": 1})
    environment.create_product("COD", active=False)
    run_standing_orders(environment)
    assert (get_run_statuses(buyer, view), buyer.get("/orders")["items"]) == (["failed"], [])
