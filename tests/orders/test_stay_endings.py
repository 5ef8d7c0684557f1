"""No-shows and early departures."""

import pytest
from werkzeug import Response

from harness.fake_stripe import VALID_CARD
from tests.support.builders import build_stay, get_date
from tests.support.channels import RESERVED, build_labelled_calendar, fetch_exported_events
from tests.support.notifications import read_email_bodies
from tests.support.stays import advance_stays, build_stay_path


@pytest.fixture
def order(environment):
    """Return a card order of 583.00 for five nights from tomorrow, whose rate has since risen."""
    environment.create_unit(
        cleaning_fee=30,
        tax_rate="0.1",
        prep_nights=1,
        cancellation=[{"days_before": 0, "refund": 1}],
    )
    buyer = environment.create_buyer(card=VALID_CARD, email="chef@example.com")
    order = environment.complete_order(
        buyer.book_lines(build_stay(1, 6), payment={"method": "card"})
    )
    environment.create_unit(nightly_rate=150, prep_nights=0)
    return order


def end_stay(environment, order, expected_status=None, **body):
    path = f"{build_stay_path(order)}/end"
    return environment.staff.post(path, body, expected_status=expected_status)


@pytest.mark.parametrize("elapsed_days", [1, 3, 6])
@pytest.mark.parametrize(
    ("waive_fees", "expected_total", "expected_refunds"),
    [(False, "583.00", []), (True, "0.00", [58300])],
)
def test_no_show_frees_all_nights(
    environment, order, stripe, elapsed_days, waive_fees, expected_total, expected_refunds
):
    advance_stays(environment, elapsed_days)
    environment.run_job("complete_stays")
    order = end_stay(environment, order, no_show=True, waive_fees=waive_fees)
    assert (order["status"], order["total"]) == ("cancelled", expected_total)
    assert "You did not arrive at Lake" in read_email_bodies(environment, order)
    assert (environment.get_nights(), stripe.refund_amounts) == ({}, expected_refunds)
    assert end_stay(environment, order, 409, no_show=True)["code"] == "stay_not_booked"
    assert [event["fee"] for event in environment.get_events("order.stay_no_show")] == [
        expected_total
    ]


@pytest.mark.parametrize(
    ("waive_fees", "expected_total", "expected_fee", "expected_refunds"),
    [(False, "583.00", "330.00", []), (True, "253.00", "0.00", [33000])],
)
def test_early_departure_frees_remaining_nights_and_moves_prep_night(
    environment, order, stripe, waive_fees, expected_total, expected_fee, expected_refunds
):
    advance_stays(environment, days=3)
    path = f"{build_stay_path(order)}/end"
    preview = environment.staff.get(path, params={"waive_fees": waive_fees})
    assert (preview["total"], preview["fee"]) == (expected_total, expected_fee)
    assert end_stay(environment, order, 409, expected_total=1)["code"] == "price_changed"
    assert len(environment.get_nights()) == 6

    order = end_stay(environment, order, waive_fees=waive_fees, expected_total=expected_total)
    (line,) = order["lines"]
    assert (order["status"], order["total"]) == ("fulfilled", expected_total)
    assert (line["state"], line["check_out"]) == ("completed", str(get_date(0)))
    assert environment.get_nights() == {-2: "stay", -1: "stay", 0: "prep"}
    assert f"the unused nights is {expected_fee}" in read_email_bodies(environment, order)
    assert stripe.refund_amounts == expected_refunds
    end_stay(environment, order, 422, waive_fees=True)
    assert len(environment.get_events("order.stay_ended_early")) == 1


def test_early_departure_shortens_export_and_ends_clash(environment, order, http_server):
    advance_stays(environment, days=3)
    http_server.response = Response(build_labelled_calendar((1, 3, RESERVED)))
    feed = environment.staff.put("/units/lake/feeds/airbnb", {"url": http_server.url})
    environment.staff.post("/units/lake/feeds/airbnb/sync")
    environment.drain_queues()
    assert environment.get_alert_types() == ["calendar_clash"]
    (uid,) = fetch_exported_events(feed)

    end_stay(environment, order)
    assert environment.get_alert_types() == []
    assert {span[1] for span in fetch_exported_events(feed).values()} == {1}
    assert list(fetch_exported_events(feed)) == [uid]
    assert environment.get_nights() == {
        -2: "stay",
        -1: "stay",
        0: "prep",
        1: "external",
        2: "external",
    }


def test_invalid_ending_names_cause(environment, order):
    assert end_stay(environment, order, 409, no_show=True)["code"] == "stay_not_begun"
    advance_stays(environment, days=3)
    for day_offset, expected_text in [
        (-2, "must be after the check-in"),
        (1, "must be today"),
        (3, "must be before the check-out"),
    ]:
        error = end_stay(environment, order, 422, check_out=str(get_date(day_offset)))
        assert expected_text in error["detail"]
    error = end_stay(environment, order, 422, no_show=True, check_out=str(get_date(0)))
    assert "a no-show has no check-out date" in error["detail"]
    end_stay(environment, order, check_out=str(get_date(-1)))
    assert environment.get_nights() == {-2: "stay", -1: "prep"}
