"""An order's history as its buyer sees it."""

import json


def test_buyer_reads_own_history_without_staff_details(environment):
    environment.create_product("COD", 10)
    buyer = environment.create_buyer(email="owner@example.com")
    order = environment.complete_order(buyer.place_order(COD=3))
    path, line = f"/orders/{order['id']}", {"sku": "COD", "quantity": "1"}
    environment.staff.post(f"{path}/shipments", {"lines": [line]})
    returned_lines = [line | {"disposition": "discard"}]
    environment.staff.post(f"{path}/returns", {"lines": returned_lines, "reason": "internal"})
    environment.staff.cancel_order(order, reason="internal")
    environment.run_job("outbound.dispatch")

    staff_history, history = environment.staff.get(f"{path}/history"), buyer.get(f"{path}/history")
    for text in ("internal", "discard", '"staff"', "owner@example.com"):
        assert text in json.dumps(staff_history)
        assert text not in json.dumps(history)
    data_by_type = {event["type"]: event["data"] for event in history["events"]}
    assert data_by_type["order.confirmed"]["total"] == "30.00"
    assert data_by_type["order.returned"]["lines"] == [line]
    environment.create_buyer("other").get(f"{path}/history", expected_status=404)
    guest = environment.anonymous.create_guest_client(environment.anonymous.create_cart())
    guest.get(f"{path}/history", expected_status=404)


def test_buyer_history_omits_staff_interventions(environment):
    environment.create_product("COD", 10)
    buyer = environment.create_buyer()
    path = f"/orders/{buyer.place_order(COD=1)['id']}"
    environment.advance_time(minutes=10)
    environment.staff.post(f"{path}/release", {"reason": "internal"})
    history = buyer.get(f"{path}/history")
    assert [event["type"] for event in history["events"]] == ["order.queued", "order.failed"]
    assert "internal" not in json.dumps(history)
