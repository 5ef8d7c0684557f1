"""Reminding of the balance of a stay, and collecting it exactly once."""

import pytest

from harness.fake_stripe import DECLINED_CARD, raise_connection_error
from tests.payments.helpers import (
    assert_payment,
    get_alert_amounts,
    get_charge_amounts,
    list_open_sessions,
    process_webhooks,
    ship_quantity,
)
from tests.support.builders import build_stay, get_date
from tests.support.concurrency import run_concurrently
from tests.support.deposits import (
    advance_due_dates,
    build_scheduled_payment,
    collect_balances_after,
    move_stay,
)
from tests.support.notifications import dispatch_notifications


def list_emails(environment, order):
    dispatch_notifications(environment)
    messages = environment.staff.get(f"/orders/{order['id']}/history")["mail"]
    return [message["content"] for message in sorted(messages, key=lambda message: message["id"])]


def request_link(environment, buyer, order):
    environment.complete_order(buyer.post(f"/orders/{order['id']}/payment-link"))


def test_unpaid_balance_sends_reminders_then_alerts_and_never_cancels(
    environment, stripe, buyer, book_with_deposit
):
    environment.create_buyer(email="chef@example.com")
    order = book_with_deposit(method="hosted")
    (confirmation,) = list_emails(environment, order)
    summary = (
        f"Total: 400.00 EUR\nPaid: 100.00 EUR\nDue on {get_date(23):%a %-d %b %Y}: 300.00 EUR\n"
    )
    assert summary in confirmation["body"]

    number, subjects = order["number"], [confirmation["subject"]]
    for days, expected_subject, expected_alerts in [
        (19, None, []),
        (1, f"300.00 EUR for order {number} is due on {get_date(3):%-d %B %Y}", []),
        (2, None, []),
        (1, f"Please pay 300.00 EUR for order {number}", []),
        (1, f"300.00 EUR for order {number} was due on {get_date(-1):%-d %B %Y}", ["300.00"]),
        (5, None, ["300.00"]),
    ]:
        collect_balances_after(environment, days)
        subjects += filter(None, [expected_subject])
        emails = list_emails(environment, order)
        assert [email["subject"] for email in emails] == subjects
        assert get_alert_amounts(environment) == [
            ("balance_due", amount) for amount in expected_alerts
        ]
    assert all(f"{environment.url}/orders/{order['id']}" in email["body"] for email in emails)

    environment.retry_overdue_tasks()
    assert (buyer.refresh_resource(order)["status"], list_open_sessions(stripe)) == (
        "confirmed",
        [],
    )
    request_link(environment, buyer, order)
    stripe.pay_open_sessions()
    process_webhooks(environment, stripe)
    assert (get_charge_amounts(stripe), get_alert_amounts(environment)) == ([10000, 30000], [])
    assert "Paid: 400.00 EUR\nDue: 0.00 EUR\n" in list_emails(environment, order)[-1]["body"]


def test_reminder_is_not_sent_if_balance_was_paid_meanwhile(environment, book_with_deposit):
    environment.create_buyer(email="chef@example.com")
    order = book_with_deposit()
    collect_balances_after(environment, days=20)
    environment.staff.post(f"/orders/{order['id']}/settle")
    assert len(environment.get_events("order.balance_reminder")) == 1
    assert len(list_emails(environment, order)) == 1


@pytest.mark.parametrize("days", [23, 28])
def test_concurrent_jobs_remind_once_and_charge_once(environment, stripe, book_with_deposit, days):
    order = book_with_deposit()
    for step in (20, days - 20):
        assert get_charge_amounts(stripe) == [10000]
        advance_due_dates(environment, step)
        run_concurrently(*[lambda: environment.run_job("collect_balances")] * 3)
        environment.drain_queues()
    collect_balances_after(environment, days=1)
    assert get_charge_amounts(stripe) == [10000, 30000]
    assert len(environment.get_events("order.balance_reminder")) == 1
    assert environment.get_events("alert.raised") == []
    assert_payment(environment, order, status="paid", schedule=[])


@pytest.mark.corrupts_data
def test_error_in_one_order_does_not_delay_others(environment, stripe, book_with_deposit):
    corrupt_order = book_with_deposit()
    book_with_deposit(build_stay(40, 42))
    statement = "UPDATE orders SET installments = installments #- '{0,deposit}' WHERE id = %(id)s"
    environment.execute_sql(statement, id=corrupt_order["id"])
    collect_balances_after(environment, days=33)
    assert get_charge_amounts(stripe) == [10000, 5000, 15000]


def test_concurrent_clicks_and_job_start_one_payment(environment, stripe, buyer, book_with_deposit):
    order = book_with_deposit()
    advance_due_dates(environment, 23)
    path = f"/orders/{order['id']}/payment-link"
    run_concurrently(
        *[lambda: buyer.post(path)] * 3, lambda: environment.run_job("collect_balances")
    )
    environment.drain_queues()
    stripe.pay_open_sessions()
    process_webhooks(environment, stripe)
    collect_balances_after(environment, days=1)
    assert get_charge_amounts(stripe) == [10000, 30000]


def test_balance_paid_early_is_not_charged_again(environment, stripe, buyer, book_with_deposit):
    order = book_with_deposit()
    request_link(environment, buyer, order)
    assert get_alert_amounts(environment) == []
    stripe.pay_open_sessions()
    collect_balances_after(environment, days=23)  # The webhook has not arrived yet.
    process_webhooks(environment, stripe)
    collect_balances_after(environment, days=1)
    assert get_charge_amounts(stripe) == [10000, 30000]
    assert buyer.post(f"/orders/{order['id']}/payment-link", expected_status=409)


def test_abandoned_link_delays_card_charge_by_one_day(
    environment, stripe, buyer, book_with_deposit
):
    order = book_with_deposit()
    collect_balances_after(environment, days=22)
    request_link(environment, buyer, order)
    collect_balances_after(environment, days=1)
    environment.retry_overdue_tasks()
    assert get_charge_amounts(stripe) == [10000]
    collect_balances_after(environment, days=1)
    assert get_charge_amounts(stripe) == [10000, 30000]


def test_link_is_for_next_balance_and_includes_amount_below_minimum(
    environment, stripe, buyer, book_with_deposit
):
    lines = build_stay(30, 34), build_stay(40, 42), {"sku": "COD", "quantity": 10}
    order = book_with_deposit(*lines)
    ship_quantity(environment, order, "10.02")
    for _ in range(2):
        request_link(environment, buyer, order)
        stripe.pay_open_sessions()
        process_webhooks(environment, stripe)
    assert get_charge_amounts(stripe) == [25000, 30020, 15000]


def test_declined_card_is_followed_by_link_then_alert(environment, stripe, book_with_deposit):
    order = book_with_deposit()
    environment.create_buyer(card=DECLINED_CARD)
    collect_balances_after(environment, days=23)
    (session,) = list_open_sessions(stripe)
    assert_payment(environment, order, due_now="300.00", action_url=session["url"])
    collect_balances_after(environment, days=1)
    schedule = [build_scheduled_payment(-1, "300.00", is_overdue=True)]
    assert_payment(environment, order, schedule=schedule)
    assert get_alert_amounts(environment) == [("balance_due", "300.00")]


def test_lost_response_charges_once(environment, stripe, book_with_deposit):
    order = book_with_deposit()
    stripe.after_write = raise_connection_error
    collect_balances_after(environment, days=23)
    collect_balances_after(environment, days=1)
    environment.retry_overdue_tasks()
    assert get_charge_amounts(stripe) == [10000, 30000]
    assert_payment(environment, order, status="paid")


@pytest.mark.parametrize(("amount", "expected_charges"), [(300, []), (120, [18000])])
def test_manual_payment_replaces_queued_charge(
    environment, stripe, book_with_deposit, amount, expected_charges
):
    """The second stay keeps the order's balance above the queued charge, but is not yet due."""
    order = book_with_deposit(build_stay(30, 34), build_stay(60, 68))
    advance_due_dates(environment, 23)
    environment.run_job("collect_balances")
    environment.staff.post(f"/orders/{order['id']}/payments", {"amount": amount})
    environment.drain_queues()
    assert get_charge_amounts(stripe) == [30000, *expected_charges]
    assert_payment(environment, order, due_now="0.00", balance="600.00")


def test_move_withdraws_queued_charge(environment, stripe, book_with_deposit):
    order = book_with_deposit()
    advance_due_dates(environment, 23)
    environment.run_job("collect_balances")
    move_stay(environment, order, 60, 64)
    assert get_charge_amounts(stripe) == [10000]


def test_link_paid_during_manual_payment_is_refunded(environment, stripe, buyer, book_with_deposit):
    order = book_with_deposit(method="hosted")
    request_link(environment, buyer, order)
    stripe.pay_open_sessions()
    environment.staff.post(f"/orders/{order['id']}/settle")
    process_webhooks(environment, stripe)
    assert stripe.refund_amounts == [30000]
    assert_payment(environment, order, paid="400.00", balance="0.00")


def test_refunded_deposit_is_not_charged_with_balance(environment, stripe, book_with_deposit):
    book_with_deposit()
    stripe.create_dashboard_refund(stripe.charges[0], 4000)
    process_webhooks(environment, stripe)
    for days in (23, 1):
        collect_balances_after(environment, days)
    assert get_charge_amounts(stripe) == [10000, 30000]
    assert environment.get_events("order.balance_reminder") == []
