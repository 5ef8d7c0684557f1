"""A guest's booking with a deposit, in Chromium."""

import pytest
from playwright.sync_api import expect

from app.core.local_formats import format_local_date
from tests.payments.helpers import get_charge_amounts, process_webhooks
from tests.support.browser import assert_page_contains, click_button
from tests.support.builders import CONTACT, get_date
from tests.support.deposits import DEPOSIT


@pytest.mark.parametrize("width", [375, 1280])
def test_guest_pays_deposit_and_balance_then_cancels(environment, stripe, open_page, width):
    environment.create_unit(deposit=DEPOSIT, cancellation=[{"days_before": 1, "refund": "0.6"}])
    page = open_page(viewport={"width": width, "height": 800})
    summary, due_date = page.locator("#payment-summary"), format_local_date(get_date(13))

    def pay_on_hosted_page(link_name):
        environment.drain_queues()
        page.get_by_role("link", name=link_name).click()
        click_button(page, "Pay")
        process_webhooks(environment, stripe)

    page.goto(f"/stays/lake?check_in={get_date(20)}&check_out={get_date(24)}")
    click_button(page, "Hold these nights")
    expect(page.locator("#payment-schedule")).to_have_text(
        f"Due now, by card100.00 EUR Due on {due_date}300.00 EUR"
    )
    page.get_by_label("Name").fill(CONTACT["name"])
    page.get_by_label("E-mail").fill(CONTACT["email"])
    click_button(page, "Place order")
    pay_on_hosted_page("Pay the deposit of 100.00")
    page.reload()
    assert_page_contains(page, "Confirmed")
    expect(summary).to_have_text(f"Paid100.00 EURDue on {due_date}300.00 EUR")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    click_button(page, "Pay the balance")
    pay_on_hosted_page("Pay by card")
    expect(summary).to_have_text("Paid400.00 EURDue0.00 EUR")

    page.get_by_role("link", name="Cancel").click()
    assert_page_contains(page, "You get back240.00")
    click_button(page, "Yes, cancel it")
    environment.drain_queues()
    page.reload()
    expect(summary).to_have_text("Paid400.00 EURRefunded240.00 EURDue0.00 EUR")
    assert (get_charge_amounts(stripe), stripe.refund_amounts) == ([10000, 30000], [24000])
    assert (environment.get_nights(), environment.get_alert_types()) == ({}, [])
