"""Which of a channel's closures are its own bookings, and the alerts about them."""

import pytest
import requests

from tests.support.builders import build_stay, get_date
from tests.support.channels import (
    RESERVED,
    create_block,
    fetch_exported_events,
    fetch_exported_nights,
)
from tests.support.channels import build_labelled_calendar as build_calendar
from tests.support.client import get_order_outcome

# It keeps a calendar from being empty, which would delay the release of its nights.
OTHER_EVENT = (200, 201)


@pytest.fixture
def feeds(sync_calendar):
    """Return the feeds `airbnb` and `booking`. The first has OTHER_EVENT."""
    return sync_calendar(build_calendar(OTHER_EVENT)), sync_calendar(build_calendar(), "booking")


def book_stay(environment, check_in, check_out):
    buyer = environment.create_buyer()
    return environment.complete_order(buyer.book_lines(build_stay(check_in, check_out)))


def set_repeats_exports(environment, feed, value):
    body = {"url": feed["url"], "repeats_exports": value}
    environment.staff.put(f"/units/lake/feeds/{feed['name']}", body)


def get_alert_messages(environment):
    return [alert["message"] for alert in environment.staff.get("/alerts")["items"]]


@pytest.mark.parametrize("summary", [RESERVED, "CLOSED"])
@pytest.mark.parametrize("repeats_exports", [None, True])
def test_sale_around_an_exported_block_clashes_and_is_exported_whole(
    environment, sync_calendar, feeds, summary, repeats_exports
):
    set_repeats_exports(environment, feeds[0], repeats_exports)
    block_path = create_block(environment, 22, 24)
    fetch_exported_nights(feeds[0])
    sync_calendar(build_calendar((21, 26, summary)))
    assert environment.get_alert_types() == ["calendar_clash"]
    environment.staff.delete(block_path)
    assert fetch_exported_nights(feeds[1]) == [21, 22, 23, 24, 25]
    assert environment.get_alert_types() == []


@pytest.mark.parametrize(
    ("repeats_exports", "is_seen_open", "summary"),
    [(None, False, "CLOSED"), (True, True, "CLOSED"), (True, False, RESERVED)],
)
def test_resale_of_a_cancelled_stay_is_exported(
    environment, sync_calendar, feeds, repeats_exports, is_seen_open, summary
):
    set_repeats_exports(environment, feeds[0], repeats_exports)
    order = book_stay(environment, 5, 7)
    fetch_exported_nights(feeds[0])
    if repeats_exports:
        sync_calendar(build_calendar((5, 7), OTHER_EVENT))
    environment.staff.cancel_order(order)
    fetch_exported_nights(feeds[0])
    if is_seen_open:
        sync_calendar(build_calendar(OTHER_EVENT))
    sync_calendar(build_calendar((5, 7, summary)))
    assert (fetch_exported_nights(feeds[1]), environment.get_alert_types()) == ([5, 6], [])


@pytest.mark.parametrize("outcome", ["reopened", "confirmed", "two days"])
def test_echo_that_outlasts_its_stay_is_named_in_an_alert(
    environment, sync_calendar, feeds, outcome
):
    set_repeats_exports(environment, feeds[0], True)
    order = book_stay(environment, 5, 7)
    fetch_exported_nights(feeds[0])
    sync_calendar(build_calendar((5, 7)))
    assert environment.get_alert_types() == []
    environment.staff.cancel_order(order)
    assert fetch_exported_nights(feeds[0]) == fetch_exported_nights(feeds[1]) == []
    (message,) = get_alert_messages(environment)
    assert f"{get_date(5)} to {get_date(7)}: airbnb still closes" in message
    if outcome == "reopened":
        sync_calendar(build_calendar((-2, -1)))
    elif outcome == "confirmed":
        echo_id = environment.fetch_value("SELECT id FROM bookings")
        environment.staff.post(f"/units/lake/closures/{echo_id}/confirm")
    else:
        environment.advance_time(days=2, minutes=1)
        sync_calendar(build_calendar((5, 7)))
    assert fetch_exported_nights(feeds[1]) == ([] if outcome == "reopened" else [5, 6])
    assert environment.get_alert_types() == []


def test_channel_is_learned_to_repeat_after_two_echoes(environment, sync_calendar, feeds):
    book_stay(environment, 5, 7)
    fetch_exported_nights(feeds[0])
    assert sync_calendar(build_calendar((5, 7)))["learned_repeats_exports"] is None
    assert "may be an echo" in get_alert_messages(environment)[0]
    book_stay(environment, 7, 9)
    fetch_exported_nights(feeds[0])
    assert sync_calendar(build_calendar((5, 9)))["learned_repeats_exports"] is True
    assert environment.get_alert_types() == []
    sync_calendar(build_calendar((5, 11)))  # The channel merges its own sale with the echoes.
    assert (fetch_exported_nights(feeds[1]), environment.get_alert_types()) == ([*range(5, 11)], [])


def test_channel_is_learned_not_to_repeat_so_an_exact_overlap_clashes(
    environment, sync_calendar, feeds
):
    book_stay(environment, 20, 25)
    fetch_exported_nights(feeds[0])
    environment.advance_time(minutes=361)
    create_block(environment, 5, 7)
    fetch_exported_nights(feeds[0])
    assert sync_calendar(build_calendar((5, 7)))["learned_repeats_exports"] is False
    assert "your block and airbnb" in get_alert_messages(environment)[0]


def test_booking_window_closes_nothing(environment, sync_calendar, feeds):
    book_stay(environment, 250, 252)
    for shift in (0, 1):
        feed = sync_calendar(build_calendar((5, 7, RESERVED), (178 + shift, 366 + shift)))
        assert feed["windows"] == [
            {"first_night": str(get_date(178 + shift)), "end": str(get_date(366 + shift))}
        ]
        assert list(environment.get_nights()) == fetch_exported_nights(feeds[1]) == [5, 6, 250, 251]
        assert environment.get_alert_types() == []


def test_long_closure_of_a_channel_without_labels_closes_its_nights(environment, sync_calendar):
    sync_calendar(build_calendar((178, 366)))
    assert len(environment.get_nights()) == 188


def test_clash_alert_follows_every_change_at_once(environment, sync_calendar, feeds):
    def resolve_alerts():
        for alert in environment.staff.get("/alerts")["items"]:
            environment.staff.post(f"/alerts/{alert['id']}/resolve", {"reason": "Seen"})

    order = book_stay(environment, 5, 10)
    sync_calendar(build_calendar((3, 6, RESERVED)))
    resolve_alerts()
    sync_calendar(build_calendar((3, 8, RESERVED)))
    (message,) = get_alert_messages(environment)
    assert f"{get_date(5)} to {get_date(8)}" in message
    environment.staff.cancel_order(order)
    assert environment.get_alert_types() == []
    block_path = create_block(environment, 3, 4)
    assert environment.get_alert_types() == ["calendar_clash"]
    environment.staff.delete(block_path)
    assert environment.get_alert_types() == []


def test_clash_that_splits_has_one_alert_for_each_part(environment, sync_calendar):
    book_stay(environment, 5, 10)
    sync_calendar(build_calendar((5, 10)))
    sync_calendar(build_calendar((5, 6), (9, 10)))
    assert environment.get_alert_types() == ["calendar_clash"] * 2


def test_removing_the_url_of_a_channel_with_nights_needs_confirmation(environment, sync_calendar):
    sync_calendar(build_calendar((5, 7)))
    error = environment.staff.put("/units/lake/feeds/Airbnb", {"url": None}, expected_status=409)
    assert (error["code"], error["night_count"]) == ("confirmation_required", 2)
    assert environment.staff.get("/units/lake/feeds/airbnb")["url"]
    environment.staff.put("/units/lake/feeds/airbnb", {"url": None, "release_nights": True})
    assert environment.get_nights() == {}


def test_channel_name_matches_in_any_letter_case(environment, sync_calendar):
    feeds = [sync_calendar(build_calendar((5, 7)), name) for name in ("airbnb", "Airbnb")]
    assert feeds[0]["export_url"] == feeds[1]["export_url"]
    assert len(environment.staff.get("/units/lake/feeds")["items"]) == 1
    assert environment.get_alert_types() == []


def test_stored_channels_that_differ_only_in_case_do_not_clash(environment, sync_calendar, feeds):
    environment.execute_sql("UPDATE channel_calendars SET name = 'Airbnb' WHERE name = 'booking'")
    for name in ("airbnb", "Airbnb"):
        assert sync_calendar(build_calendar((5, 7)), name)["name"] == name
    assert (fetch_exported_nights(feeds[0]), environment.get_alert_types()) == ([], [])


def test_cart_cannot_book_nights_that_were_blocked_while_it_held_them(environment):
    environment.create_unit()
    buyer = environment.create_buyer()
    cart = buyer.hold_lines(build_stay(5, 8))
    create_block(environment, 7, 9)
    assert "taken off sale" in buyer.refresh_resource(cart)["notices"][0]["message"]
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(order) == "dates_unavailable"


def test_prep_nights_follow_a_labelled_reservation(environment, sync_calendar, feeds):
    environment.create_unit(prep_nights=1)
    sync_calendar(build_calendar((5, 6, RESERVED), (6, 7, RESERVED), (20, 21)))
    assert environment.get_nights() == {5: "external", 6: "external", 7: "prep", 20: "external"}
    assert fetch_exported_nights(feeds[0]) == [7]
    assert fetch_exported_nights(feeds[1]) == [5, 6, 7, 20]
    sync_calendar(build_calendar((5, 6, RESERVED), (6, 7, RESERVED), (7, 8), (20, 21)))
    assert environment.get_alert_types() == []


def test_prep_nights_remain_after_the_reservation_leaves_the_calendar(environment, sync_calendar):
    environment.create_unit(prep_nights=2)
    sync_calendar(build_calendar((3, 5, RESERVED)))
    environment.execute_sql(
        "UPDATE bookings SET check_in = check_in - 5, check_out = check_out - 5;"
        "UPDATE unit_nights SET night = night - 5"
    )
    sync_calendar(build_calendar((9, 10)))
    assert {night for night in environment.get_nights() if night >= 0} == {0, 1, 9}


def test_export_has_stable_uids_and_an_etag(environment, sync_calendar, feeds):
    sync_calendar(build_calendar((10, 12)))
    order = book_stay(environment, 5, 7)
    uids = list(fetch_exported_events(feeds[1]))
    headers = {"If-None-Match": requests.get(feeds[1]["export_url"]).headers["ETag"]}
    assert requests.get(feeds[1]["export_url"], headers=headers).status_code == 304
    sync_calendar(build_calendar((9, 12)))
    path = f"/orders/{order['id']}/stays/{order['lines'][0]['id']}/move"
    environment.staff.post(path, {"check_in": str(get_date(4)), "check_out": str(get_date(9))})
    assert fetch_exported_events(feeds[1]) == dict(zip(uids, [(9, 12), (4, 9)], strict=True))
    assert requests.get(feeds[1]["export_url"], headers=headers).status_code == 200


def test_block_next_to_the_booking_window_closes_its_nights(environment, sync_calendar, feeds):
    sync_calendar(build_calendar((5, 7, RESERVED), (178, 366)))
    feed = sync_calendar(build_calendar((5, 7, RESERVED), (174, 366)))
    assert feed["windows"] == [{"first_night": str(get_date(178)), "end": str(get_date(366))}]
    expected_nights = [5, 6, 174, 175, 176, 177]
    assert list(environment.get_nights()) == fetch_exported_nights(feeds[1]) == expected_nights


@pytest.mark.parametrize(
    "spans", [[(0, 3), (0, 4)], [(10, 40), (10, 41)], [(10, 40), (11, 41)], [(10, 366)]], ids=str
)
def test_extended_moved_or_open_ended_block_is_not_a_window(environment, sync_calendar, spans):
    for span in spans:
        sync_calendar(build_calendar((400, 401, RESERVED), span))
        assert set(environment.get_nights()) - {400} == set(range(*span))
