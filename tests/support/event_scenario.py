"""A scenario that emits every event type, in each shape that its `data` can have.

Add a step when you add an event type, or a call that records an existing type with other keys.
"""

import re

from werkzeug import Response

from harness.fake_stripe import DECLINED_CARD, VALID_CARD
from harness.polling import wait_until
from tests.support.builders import CONTACT, build_calendar, build_dates, build_stay, get_date
from tests.support.deposits import DEPOSIT, move_stay
from tests.support.forms import FormClient
from tests.support.fulfillment import VOID_REQUEST, return_goods, ship_order, void_last_document
from tests.support.lots import create_lots, get_lot_path, set_lot_status
from tests.support.purchasing import (
    create_purchase_order,
    get_purchase_order_path,
    place_dated_order,
)
from tests.support.restores import undo_restore_afterwards
from tests.support.standing_orders import (
    DUE,
    build_path,
    create_standing_order,
    run_standing_orders,
    set_cut_off,
)
from tests.support.stays import advance_stays

TUNING_SAMPLE_SIZE = 20


def emit_all_events(environment, stripe, http_server):
    environment.create_product("COD", 100)
    environment.create_unit()
    buyer = environment.create_buyer(card=VALID_CARD)
    emit_account_events(environment, stripe)
    emit_edit_events(environment)
    emit_hold_events(environment, buyer)
    emit_checkout_events(environment, stripe, buyer)
    emit_fulfillment_events(environment, buyer)
    emit_document_events(environment, buyer)
    emit_top_up_events(environment, stripe)
    emit_deposit_events(environment, buyer)
    emit_dispute_events(environment, stripe, buyer)
    emit_shortfall_events(environment, buyer)
    emit_purchasing_events(environment)
    emit_lot_events(environment)
    emit_calendar_events(environment, http_server)
    emit_tuning_events(environment)
    emit_webhook_alert_events(environment, http_server)
    emit_standing_order_events(environment)
    emit_restore_events(environment)


def emit_account_events(environment, stripe):
    key = environment.staff.post("/keys", {"role": "integration", "name": "erp"})
    environment.staff.delete(f"/keys/{key['id']}")

    environment.create_buyer("canteen").post("/customers/canteen/card-setup")
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    environment.drain_queues()

    environment.invite_user("canteen")
    with FormClient(environment.url, environment.invite_user()) as console:
        # Users are listed by e-mail address, so the first is the buyer.
        remove_path = re.search(r"/ops/users/\d+/remove", console.get_page("/ops/users").text)[0]
        role_path = remove_path.replace("/remove", "/role")
        assert console.open_form(role_path, role_path)(role="staff", customer="").ok
        assert console.open_form(role_path, role_path)(role="buyer", customer="canteen").ok
        assert console.submit_form(remove_path).ok


def emit_edit_events(environment):
    staff = environment.staff
    for ttl_seconds, name in [(60, "North"), (90, "Far North")]:
        staff.put("/categories/Frozen", {"ttl_seconds": ttl_seconds})
        staff.put("/warehouses/north", {"name": name})
    for price in (8, 9, None):
        staff.put("/prices", {"items": [{"customer": "bistro", "sku": "COD", "price": price}]})
    staff.put("/products", {"items": [{"sku": "COD", "name": "Atlantic cod"}]})
    staff.put("/customers/bistro", {"phone": "555 0100"})
    staff.put("/units/lake", {"description": "By the lake."})


def emit_lot_events(environment):
    environment.create_product("HAKE", 1)
    create_lots(environment, "HAKE", A=(5, 3))
    order = environment.create_buyer("cafe", email="cafe@example.com").place_order(HAKE=1)
    ship_order(environment, environment.complete_order(order), 1, sku="HAKE")
    set_lot_status(environment, "A", "recalled", sku="HAKE", notify_customers=True)
    correction = {"expires_on": None, "reason": "Frozen."}
    environment.staff.patch(get_lot_path(environment, "A", "HAKE"), correction)


def emit_hold_events(environment, buyer):
    """End a stock hold and a stay hold in each way that does not involve an order."""

    def create_mixed_cart():
        return buyer.hold_lines({"sku": "COD", "quantity": 1}, build_stay(10, 12))

    removals = [{"sku": "COD", "quantity": 0}, build_stay(10, 12, guests=0)]
    buyer.post(f"/carts/{create_mixed_cart()['id']}/changes", {"lines": removals})
    buyer.delete(f"/carts/{create_mixed_cart()['id']}")
    release = {"cart_id": buyer.create_cart(COD=1)["id"], "sku": "COD", "reason": "Unused."}
    environment.staff.post("/holds/release", release)

    create_mixed_cart()
    environment.advance_time(minutes=14)
    environment.run_job("warn")
    environment.advance_time(minutes=30)
    environment.run_job("sweep")

    # Two VIPs request the whole protected pool, and both refuse a part of it: `hold.unmet`.
    environment.create_product("CAVIAR", 2, vip_minimum=2, vip_window_seconds=5)
    for ref in ("grill", "hotel"):
        environment.create_buyer(ref, vip=True).create_cart("refuse", CAVIAR=2)
    environment.advance_time(seconds=6)
    environment.run_job("sweep")


def emit_checkout_events(environment, stripe, buyer):
    """Pay with and without a charge or a customer, fail, release, cancel and refund."""
    staff = environment.staff
    invoiced_order = environment.complete_order(buyer.place_order(COD=1))
    staff.post(f"/orders/{invoiced_order['id']}/settle")
    environment.complete_order(buyer.place_order(COD=1000))

    guest_cart = environment.anonymous.hold_lines(build_stay(20, 22))
    guest = environment.anonymous.create_guest_client(guest_cart)
    environment.complete_order(guest.check_out_cart(guest_cart, contact=CONTACT))
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    environment.drain_queues()

    lines = [{"sku": "COD", "quantity": 1}, build_stay(30, 32)]
    unpaid = environment.complete_order(buyer.book_lines(*lines, payment={"method": "hosted"}))
    staff.post(f"/orders/{unpaid['id']}/retry")
    staff.post(f"/orders/{unpaid['id']}/release", {"reason": "The buyer did not pay."})
    buyer.cancel_order(buyer.place_order(COD=1))

    buyer.cancel_order(environment.complete_order(buyer.place_order(COD=1, method="card")))
    environment.drain_queues()
    stripe.fail_refund(stripe.list_objects("refund")[0])
    stripe.deliver_all_events()
    environment.drain_queues()
    (alert,) = staff.get("/alerts")["items"]
    staff.post(f"/alerts/{alert['id']}/resolve", {"reason": "Refunded by bank transfer."})


def emit_fulfillment_events(environment, buyer):
    environment.create_product("RICE", 2)
    order = environment.complete_order(buyer.place_order("backorder", RICE=6))
    path = f"/orders/{order['id']}"
    environment.record_movement("RICE", "receipt", 1)
    buyer.post(f"{path}/amendments", {"lines": [{"sku": "RICE", "quantity": 5}]})
    buyer.post(f"{path}/backorders", {"lines": [{"sku": "RICE", "quantity": 1}]})
    environment.staff.post(f"{path}/shipments", {"lines": [{"sku": "RICE", "quantity": 1}]})
    environment.staff.cancel_order(order)

    order = environment.complete_order(buyer.book_lines(build_stay(40, 42)))
    path = f"/orders/{order['id']}/stays/{order['lines'][0]['id']}/move"
    environment.staff.post(path, build_dates(41, 44))
    buyer.post(path.replace("/move", "/cancel"))

    order = environment.complete_order(buyer.book_lines(build_stay(0, 3)))
    advance_stays(environment, days=1)
    path = f"/orders/{order['id']}/stays/{order['lines'][0]['id']}/end"
    environment.staff.post(path)
    environment.staff.post(path, {"no_show": True})


def emit_document_events(environment, buyer):
    """Record and void a shipment, a return and a manual payment, and record a manual refund."""
    staff, order = environment.staff, environment.complete_order(buyer.place_order(COD=4))
    path = f"/orders/{order['id']}"
    ship_order(environment, order, 2)
    ship_order(environment, order, 0, close=True)
    void_last_document(environment, order, "shipments")
    payment = staff.post(f"{path}/payments", {"amount": 5})
    staff.post(f"/payments/{payment['id']}/void", VOID_REQUEST)
    staff.post(f"{path}/payments", {"amount": 40})
    return_goods(environment, order, 1)
    staff.post(f"{path}/refunds", {"amount": 10})
    void_last_document(environment, order, "returns")


def emit_top_up_events(environment, stripe):
    """Ship more than was paid for. The saved card is declined, and the payment link is paid."""
    environment.create_product("TUNA", 11, weight_tolerance="0.1")
    buyer = environment.create_buyer("deli", card=VALID_CARD)
    order = environment.complete_order(buyer.place_order(TUNA=10, method="card"))
    environment.create_buyer("deli", card=DECLINED_CARD)
    environment.complete_order(ship_order(environment, order, 11, sku="TUNA"))
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    environment.drain_queues()


def emit_deposit_events(environment, buyer):
    """Move a stay so that its balance is due in two days, which sends a reminder."""
    environment.create_unit("chalet", deposit=DEPOSIT)
    order = buyer.book_lines(build_stay(30, 32, "chalet"), payment={"method": "card"})
    move_stay(environment, environment.complete_order(order), 9, 11)


def emit_dispute_events(environment, stripe, buyer):
    """Open a dispute that cancels an unsent refund, then win it."""
    order = environment.complete_order(buyer.place_order(COD=1, method="card"))
    dispute = stripe.open_dispute(stripe.charges[-1])
    environment.complete_order(buyer.cancel_order(order))
    stripe.close_dispute(dispute, "won")
    stripe.deliver_all_events()
    environment.drain_queues()


def emit_shortfall_events(environment, buyer):
    environment.create_product("OIL", 5)
    environment.complete_order(buyer.place_order(OIL=3))
    buyer.create_cart(OIL=2)
    environment.record_movement("OIL", "write_off", 4, reason="Damaged.")
    environment.record_movement("OIL", "receipt", 1)


def emit_purchasing_events(environment):
    staff = environment.staff
    environment.create_product("RICE")
    draft = create_purchase_order(environment, 3, {"RICE": 10}, status="draft")
    staff.put("/suppliers/fishery", {"lead_days": 2})
    staff.put("/purchasing-settings", {"items": [{"sku": "RICE", "supplier": "fishery"}]})
    path = get_purchase_order_path(draft)
    staff.post(f"{path}/place")
    place_dated_order(environment, environment.create_buyer("diner"), 4, RICE=5)
    for day_offset in (5, 4):
        staff.patch(path, {"expected_on": str(get_date(day_offset))})
    staff.post(f"{path}/receipts", {"lines": [{"sku": "RICE", "quantity": 5}]})
    staff.post(f"{path}/cancel")


def emit_calendar_events(environment, http_server):
    staff = environment.staff
    date_range = {"from": str(get_date(50)), "to": str(get_date(52))}
    staff.post("/units/lake/blocks", date_range)
    (block,) = staff.get("/units/lake/bookings", params=date_range)["items"]
    staff.delete(f"/units/lake/blocks/{block['id']}")

    http_server.response = Response(build_calendar((60, 62)))
    staff.put("/units/lake/feeds/portal", {"url": http_server.url})
    staff.post("/units/lake/feeds/portal/sync")
    environment.drain_queues()


def emit_tuning_events(environment):
    """Let enough VIP holds expire that both the TTL and the VIP minimum are tuned."""
    environment.create_product("SALT", 100, vip_minimum=10)
    vip = environment.create_buyer("resort", vip=True)
    for _ in range(TUNING_SAMPLE_SIZE):
        vip.create_cart(SALT=1)
    environment.advance_time(minutes=20)
    environment.run_job("sweep")
    environment.run_job("tune")
    for change in environment.staff.get("/tuning/changes")["items"]:
        environment.staff.post(f"/tuning/changes/{change['id']}/revert")


def emit_webhook_alert_events(environment, http_server):
    """Raise and clear `outlet_failing`, the only alert whose `subject` is an integer."""
    http_server.response = Response(status=503)
    environment.staff.post("/webhooks", {"url": http_server.url, "types": ["stock.moved"]})
    environment.record_movement("COD", "receipt", 1)

    def retry_and_check_alert():
        environment.advance_time(minutes=60)
        environment.run_job("outbound.dispatch")
        environment.drain_queues()
        return "outlet_failing" in environment.get_alert_types()

    wait_until(retry_and_check_alert)
    http_server.response = Response()
    wait_until(lambda: not retry_and_check_alert())


def emit_standing_order_events(environment):
    """Miss one date and order for the next, then make each kind of edit."""
    environment.create_product("TEA", 5)
    buyer, tomorrow = environment.create_buyer("cafe"), set_cut_off(environment, DUE)
    view = create_standing_order(buyer, tomorrow, {"TEA": 1})
    environment.execute_sql("UPDATE standing_orders SET next_date = next_date - 7")
    run_standing_orders(environment)
    buyer.patch(build_path(view), {"name": "Weekly"})
    buyer.post(build_path(view, "/pause"))
    buyer.post(build_path(view, "/resume"))
    buyer.delete(build_path(view))


def emit_restore_events(environment):
    with undo_restore_afterwards(environment):
        environment.execute_sql("UPDATE installation SET database_identity = NULL")
        environment.run_job("redrive")
