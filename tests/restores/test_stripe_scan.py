"""Money that moved at Stripe between a backup and its restore."""

from itertools import count

import pytest

from harness.fake_stripe import raise_connection_error
from tests.payments.helpers import (
    assert_payment,
    get_charge_amounts,
    return_quantity,
    ship_quantity,
)
from tests.support.builders import build_stay
from tests.support.deposits import DEPOSIT, advance_due_dates, collect_balances_after


@pytest.fixture
def restore_next_day(environment, stripe, backup):
    """Return a function that restores the backup after Stripe's idempotency keys have expired."""

    def restore_database():
        stripe.expire_idempotency_keys()
        environment.purge_queues()
        backup.restore_database()
        environment.run_job("redrive")

    return restore_database


def place_card_order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10, method="card"))


def get_restore_message(environment):
    (alert,) = environment.staff.get("/alerts?type=installation_restored")["items"]
    return alert["message"]


def test_scan_survives_outage_and_alerts_each_lost_charge_once(
    environment, stripe, buyer, backup, restore_next_day
):
    place_card_order(environment, buyer)
    backup.dump_database()
    for _ in range(3):
        place_card_order(environment, buyer)
    lost_ids = {charge["id"] for charge in stripe.charges[1:]}
    stripe.create_charge(500, {})  # Another program shares the Stripe account.
    stripe.events.clear()  # Stripe keeps events for only 30 days.
    request_indexes = count()
    stripe.max_page_size = 2
    stripe.before_read = lambda: next(request_indexes) and raise_connection_error()
    restore_next_day()
    environment.drain_queues()
    environment.retry_overdue_tasks()
    assert "has not been searched" in get_restore_message(environment)
    assert place_card_order(environment, buyer)["status"] == "confirmed"

    stripe.before_read = lambda: None
    environment.retry_overdue_tasks()
    stripe.deliver_all_events()
    environment.drain_queues()
    alerts = environment.staff.get("/alerts?type=stray_charge")["items"]
    assert sorted(alert["subject"] for alert in alerts) == sorted(lost_ids)
    assert get_restore_message(environment).endswith("that the backup lacks: 3.")
    assert (len(stripe.charges), stripe.refund_amounts) == (6, [])


def test_lost_charges_are_one_alert_group(environment, buyer, backup, restore_next_day):
    backup.dump_database()
    for _ in range(2):
        place_card_order(environment, buyer)
    restore_next_day()
    environment.drain_queues()
    groups = environment.staff.get("/alerts/groups")["items"]
    assert [group["group_size"] for group in groups if group["type"] == "stray_charge"] == [2]


def test_scan_waits_for_a_working_key(environment, stripe, buyer, backup, restore_next_day):
    backup.dump_database()
    place_card_order(environment, buyer)
    stripe.accepted_key = "sk_test_other"
    restore_next_day()
    environment.drain_queues()
    assert environment.get_alert_types() == ["installation_restored", "stripe_key_rejected"]
    stripe.accepted_key = None
    environment.retry_overdue_tasks()
    assert environment.get_alert_types() == ["installation_restored", "stray_charge"]


@pytest.mark.parametrize("is_stripe_down", [False, True])
@pytest.mark.parametrize("was_charged", [True, False])
def test_order_that_was_in_checkout_is_charged_once(
    environment, stripe, buyer, backup, restore_next_day, was_charged, is_stripe_down
):
    order = buyer.place_order(COD=10, method="card")
    backup.dump_database()
    if was_charged:
        assert environment.complete_order(order)["status"] == "confirmed"
    if is_stripe_down:
        stripe.before_read = raise_connection_error
    restore_next_day()
    environment.drain_queues()
    environment.retry_overdue_tasks()
    stripe.before_read = lambda: None
    for _ in range(2):
        environment.retry_overdue_tasks()
    assert environment.staff.refresh_resource(order)["status"] == "confirmed"
    assert (get_charge_amounts(stripe), stripe.refund_amounts) == ([10000], [])


def test_restored_order_does_not_time_out_before_its_charge_is_found(
    environment, stripe, buyer, backup, restore_next_day
):
    order = buyer.place_order(COD=10, method="card")
    backup.dump_database()
    environment.complete_order(order)
    stripe.charges[0]["created"] -= 12 * 3600  # It is older than the payment that is stored again.
    stripe.before_read = raise_connection_error
    restore_next_day()
    environment.retry_overdue_tasks()
    environment.retry_overdue_tasks(seconds=3600)
    assert "payment_unknown" in environment.get_alert_types()
    stripe.before_read = lambda: None
    environment.retry_overdue_tasks(seconds=3600)
    assert environment.staff.refresh_resource(order)["status"] == "confirmed"
    assert environment.get_events("order.failed") == []
    assert environment.get_alert_types() == ["installation_restored"]


def test_charge_of_order_that_now_fails_is_alerted_and_not_refunded(
    environment, stripe, buyer, backup, restore_next_day
):
    order = buyer.place_order(COD=10, method="card")
    backup.dump_database()
    environment.complete_order(order)
    restore_next_day()
    environment.create_product("COD", active=False)
    for _ in range(2):
        environment.retry_overdue_tasks()
    assert environment.staff.refresh_resource(order)["status"] == "failed"
    assert environment.get_alert_types() == ["installation_restored", "refund_due"]
    assert (get_charge_amounts(stripe), stripe.refund_amounts) == ([10000], [])


@pytest.mark.parametrize("is_repeated_before_scan", [False, True])
def test_repeated_heavy_shipment_is_covered_by_the_lost_top_up(
    environment, stripe, buyer, backup, restore_next_day, is_repeated_before_scan
):
    order = place_card_order(environment, buyer)
    backup.dump_database()
    ship_quantity(environment, order, "10.5")
    if is_repeated_before_scan:
        stripe.before_read = raise_connection_error
    restore_next_day()
    environment.drain_queues()
    assert ("refund_due" in environment.get_alert_types()) != is_repeated_before_scan
    ship_quantity(environment, order, "10.5")
    stripe.before_read = lambda: None
    for _ in range(2):
        environment.retry_overdue_tasks()
    assert (get_charge_amounts(stripe), stripe.refund_amounts) == ([10000, 500], [])
    assert_payment(environment, order, status="paid", paid="105.00")
    assert environment.get_alert_types() == ["installation_restored"]


@pytest.mark.parametrize("has_events", [True, False])
def test_repeated_return_is_refunded_once(
    environment, stripe, buyer, backup, restore_next_day, has_events
):
    order = place_card_order(environment, buyer)
    ship_quantity(environment, order, 10)
    backup.dump_database()
    return_quantity(environment, order, 2)
    if not has_events:
        stripe.events.clear()
    restore_next_day()
    environment.drain_queues()
    assert_payment(environment, order, refunded="20.00" if has_events else "0.00")
    return_quantity(environment, order, 2)
    environment.retry_overdue_tasks()
    assert (get_charge_amounts(stripe), stripe.refund_amounts) == ([10000], [2000])
    assert_payment(environment, order, paid="80.00", refunded="20.00")


def test_lost_dispute_is_alerted(environment, stripe, buyer, backup, restore_next_day):
    place_card_order(environment, buyer)
    backup.dump_database()
    stripe.open_dispute(stripe.charges[0])
    restore_next_day()
    environment.drain_queues()
    assert environment.get_alert_types() == ["dispute", "installation_restored"]


def test_balance_charged_since_backup_is_not_charged_again(
    environment, stripe, buyer, backup, restore_next_day
):
    environment.create_unit(deposit=DEPOSIT)
    stays = build_stay(30, 34), build_stay(60, 64)
    order = environment.complete_order(buyer.book_lines(*stays, payment={"method": "card"}))
    advance_due_dates(environment, 24)
    backup.dump_database()
    collect_balances_after(environment, days=0)
    restore_next_day()
    for _ in range(2):  # before and after the scan
        environment.run_job("collect_balances")
        environment.drain_queues()
    assert get_charge_amounts(stripe) == [20000, 30000]
    assert_payment(environment, order, paid="500.00", due_now="0.00")
    assert environment.get_alert_types() == ["installation_restored"]
