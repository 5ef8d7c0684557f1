"""Delivery of pending emails and webhooks."""

from tests.support.concurrency import run_concurrently


def dispatch_notifications(environment, seconds=0):
    """Drain the queues, advance time by `seconds`, and deliver the notifications that are due.

    Two dispatch jobs run concurrently, so that every caller also tests for duplicate delivery.
    """
    environment.drain_queues()
    environment.advance_time(seconds=seconds)
    run_concurrently(*[lambda: environment.run_job("outbound.dispatch")] * 2)
    environment.drain_queues()


def read_email_bodies(environment, order):
    """Dispatch the pending notifications, and return the text of all e-mails about `order`."""
    dispatch_notifications(environment)
    emails = environment.staff.get(f"/orders/{order['id']}/history")["mail"]
    return "\n".join(email["content"]["body"] for email in emails)


def start_deliveries(environment):
    """Start the deliveries and calendar syncs that are due, without waiting for them to end."""
    environment.drain_queues("carts", "checkout")
    environment.run_job("outbound.dispatch")
    while run_task := environment.fetch_task(["outbound"]):
        run_task(wait_for_jobs=False)


def create_webhook(environment, url):
    return environment.staff.post("/webhooks", {"url": url, "types": ["order.confirmed"]})


def place_orders(environment, count):
    environment.create_product("COD", 99)
    buyer = environment.create_buyer()
    return {buyer.place_order(COD=1)["id"] for _ in range(count)}
