"""Import and export of channel calendars."""

from functools import partial

import pytest
import requests
import vobject
from werkzeug import Response

from tests.support.builders import build_calendar, build_stay, get_date
from tests.support.channels import create_block, fetch_exported_nights
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently

THREE_STAYS = build_calendar((1, 2), (4, 5), (7, 8))


@pytest.mark.parametrize(
    ("response", "expected_error"),
    [
        ("", "empty"),
        ("<html><body>Sign in</body></html>", "not a calendar"),
        (THREE_STAYS[:110], "truncated"),
        (Response(THREE_STAYS, 500), "500"),
        (build_calendar(), "no events"),
        (THREE_STAYS + " " * 5 * 2**20, "5 MB"),
        (build_calendar((1, 2), (5, 4)), "ends before it starts"),
    ],
    ids=range(7),
)
def test_invalid_calendar_download_releases_no_nights(
    environment, sync_calendar, response, expected_error
):
    successful_sync = sync_calendar(THREE_STAYS)
    failed_sync = sync_calendar(response)
    assert expected_error in failed_sync["last_error"]
    assert failed_sync["last_attempt_at"] > successful_sync["last_attempt_at"]
    assert environment.get_nights() == dict.fromkeys((1, 4, 7), "external")
    assert sync_calendar(THREE_STAYS)["last_error"] is None


def test_empty_calendar_applies_only_after_two_consecutive_syncs(environment, sync_calendar):
    for response in (THREE_STAYS, build_calendar(), "", build_calendar()):
        sync_calendar(response)
        assert len(environment.get_nights()) == 3
    sync_calendar(build_calendar())
    assert environment.get_nights() == {}


def test_duplicate_sync_task_counts_as_one_sync(environment, sync_calendar, http_server):
    sync_calendar(THREE_STAYS)
    http_server.response = Response(build_calendar())
    environment.staff.post("/units/lake/feeds/airbnb/sync")
    run_task = environment.fetch_task()
    run_concurrently(run_task, run_task)
    assert len(environment.get_nights()) == 3


def test_event_with_same_uid_and_new_dates_moves_closure(environment, sync_calendar):
    sync_calendar(build_calendar((24, 28, "same")))
    sync_calendar(build_calendar((23, 27, "same")))
    assert list(environment.get_nights()) == [23, 24, 25, 26]
    assert environment.staff.hold_lines(build_stay(27, 28))["lines"][0]["state"] == "held"


def test_rolling_closure_creates_no_duplicate_bookings_or_alerts(environment, sync_calendar):
    environment.complete_order(environment.create_buyer().book_lines(build_stay(50, 52)))
    for day_offset in range(3):
        sync_calendar(build_calendar((day_offset, 300 + day_offset)))
        sync_calendar(build_calendar((200 + day_offset, 300 + day_offset)), "booking")
        for alert in environment.staff.get("/alerts")["items"]:
            environment.staff.post(f"/alerts/{alert['id']}/resolve", {"reason": "Seen"})
    assert environment.fetch_value("SELECT count(*) FROM bookings") == 3
    assert len(environment.get_events("alert.raised")) == 2


def test_imported_nights_stay_unavailable_when_overlapping_hold_lapses(environment, sync_calendar):
    environment.staff.hold_lines(build_stay(1, 3))
    sync_calendar(build_calendar((2, 4)))
    assert environment.get_nights() == {1: "stay", 2: "stay", 3: "external"}
    assert environment.get_alert_types() == ["calendar_clash"]
    environment.advance_time(minutes=37)
    *carts, _ = run_concurrently(
        *[partial(environment.staff.hold_lines, build_stay(2, 3))] * 4,
        partial(environment.run_job, "sweep"),
    )
    assert {cart["lines"][0]["state"] for cart in carts} == {"unavailable"}
    sync_calendar(build_calendar((2, 4)))
    assert environment.get_nights() == {2: "external", 3: "external"}
    assert environment.get_alert_types() == []


def test_hold_overlapping_imported_booking_fails_checkout(environment, sync_calendar):
    buyer = environment.create_buyer()
    overlapping_cart, adjacent_cart = (
        buyer.hold_lines(build_stay(1, 3)),
        buyer.hold_lines(build_stay(4, 6)),
    )
    sync_calendar(build_calendar((2, 4)))
    assert "booked elsewhere" in buyer.refresh_resource(overlapping_cart)["notices"][0]["message"]
    assert buyer.refresh_resource(adjacent_cart)["notices"] == []
    order = environment.complete_order(buyer.check_out_cart(overlapping_cart))
    assert get_order_outcome(order) == "dates_unavailable"
    order = environment.complete_order(buyer.check_out_cart(adjacent_cart))
    assert get_order_outcome(order) == "confirmed"


def test_block_conflicts_with_imported_booking_but_not_with_echo(environment, sync_calendar):
    create_block(environment, 1, 3)
    fetch_exported_nights(sync_calendar(build_calendar((9, 10))))
    create_block(environment, 5, 7)
    sync_calendar(build_calendar((1, 3), (6, 7)))
    (alert,) = environment.staff.get("/alerts")["items"]
    assert f"{get_date(6)} to {get_date(7)}: your block and airbnb" in alert["message"]


def test_export_omits_channels_own_nights_and_guest_details(environment, sync_calendar):
    environment.create_unit(prep_nights=1)
    environment.complete_order(environment.create_buyer().book_lines(build_stay(1, 3)))
    environment.staff.hold_lines(build_stay(30, 31))
    airbnb_feed, booking_feed = (
        sync_calendar(build_calendar((10, 11))),
        sync_calendar(build_calendar((20, 21)), "booking"),
    )
    assert fetch_exported_nights(airbnb_feed) == [1, 2, 3, 20]
    assert fetch_exported_nights(booking_feed) == [1, 2, 3, 10]
    assert "istro" not in requests.get(airbnb_feed["export_url"]).text
    rotated_feed = environment.staff.post("/units/lake/feeds/airbnb/export-url")
    assert requests.get(airbnb_feed["export_url"]).status_code == 404
    assert len(fetch_exported_nights(rotated_feed)) == 4
    environment.staff.delete("/units/lake/feeds/booking")
    assert 20 not in environment.get_nights()


def test_periodic_sync_runs_every_15_minutes_and_isolates_failing_feed(
    environment, sync_calendar, http_server
):
    sync_calendar(THREE_STAYS)
    environment.staff.put("/units/lake/feeds/broken", {"url": f"{http_server.url}/broken"})
    http_server.response = lambda request: Response(
        build_calendar((2, 3)), 404 if request.path != "/" else 200
    )
    for minutes, expected_nights, expected_alerts in (
        (14, [1, 4, 7], []),
        (1, [2], []),
        (60, [2], ["feed_stale"]),
    ):
        environment.advance_time(minutes=minutes)
        environment.run_job("request_syncs")
        environment.retry_overdue_tasks(seconds=0)
        assert list(environment.get_nights()) == expected_nights
        assert environment.get_alert_types() == expected_alerts


def test_private_feed_address_is_rejected_by_default(
    environment, sync_calendar, http_server, override_settings
):
    sync_calendar(THREE_STAYS)
    override_settings(allow_private_urls=False)
    environment.staff.put("/units/lake/feeds/other", {"url": http_server.url}, expected_status=422)
    environment.staff.post("/units/lake/feeds/airbnb/sync")
    environment.drain_queues()
    assert "private" in environment.staff.get("/units/lake/feeds/airbnb")["last_error"]
    assert len(http_server.received_requests) == 1


def test_export_without_closed_nights_contains_a_component(sync_calendar):
    feed = sync_calendar(build_calendar((1, 2)))
    assert fetch_exported_nights(feed) == []
    assert list(vobject.readOne(requests.get(feed["export_url"]).text).components())
