"""Actions and assertions that the payment tests share. Orders have one line, of the SKU COD."""


def ship_quantity(environment, order, quantity):
    """Ship `quantity`, close the line, and drain the queues."""
    lines = [{"sku": "COD", "quantity": quantity, "close": True}]
    environment.staff.post(f"/orders/{order['id']}/shipments", {"lines": lines})
    environment.drain_queues()


def return_quantity(environment, order, quantity):
    """Return `quantity` to stock, and drain the queues."""
    lines = [{"sku": "COD", "quantity": quantity, "disposition": "restock"}]
    environment.staff.post(f"/orders/{order['id']}/returns", {"lines": lines, "reason": "Surplus"})
    environment.drain_queues()


def process_webhooks(environment, stripe):
    """Deliver every Stripe event, including those already delivered, and drain the queues."""
    stripe.deliver_all_events()
    environment.drain_queues()


def get_alert_amounts(environment):
    """Return the `(type, amount)` of each open alert, sorted."""
    alerts = environment.staff.get("/alerts")["items"]
    return sorted((alert["type"], alert["parameters"].get("amount")) for alert in alerts)


def assert_payment(environment, order, **expected_fields):
    """Assert that the current `payment` of `order` contains `expected_fields`."""
    payment = environment.staff.refresh_resource(order)["payment"]
    assert {name: payment[name] for name in expected_fields} == expected_fields


def get_charge_amounts(stripe):
    return [charge["amount"] for charge in stripe.charges]


def list_open_sessions(stripe):
    sessions = stripe.list_objects("checkout.session")
    return [session for session in sessions if session["status"] == "open"]
