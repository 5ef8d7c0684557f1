"""Shortfalls and backorders in an order's view and in alerts."""

from tests.support.fulfillment import create_confirmed_order

RESOLUTION = {"reason": "The buyers were informed."}


def write_off_stock(environment, sku, quantity):
    environment.record_movement(sku, "write_off", quantity, reason="Damaged.")


def get_alerted_shortfalls(environment):
    alerts = environment.staff.get("/alerts?type=short_order")["items"]
    return {alert["parameters"]["sku"]: alert["parameters"]["short"] for alert in alerts}


def test_alert_follows_shortfall_of_each_product(environment):
    environment.create_product("COD", 12)
    environment.create_product("HAM", 5)
    environment.complete_order(environment.create_buyer().place_order(COD=12, HAM=5))
    write_off_stock(environment, "COD", 4)
    assert get_alerted_shortfalls(environment) == {"COD": "4"}
    write_off_stock(environment, "COD", 8)
    (alert,) = environment.staff.get("/alerts")["items"]
    assert "12 short of COD" in alert["message"]
    write_off_stock(environment, "HAM", 1)
    assert get_alerted_shortfalls(environment) == {"COD": "12", "HAM": "1"}
    environment.record_movement("COD", "receipt", 12)
    assert get_alerted_shortfalls(environment) == {"HAM": "1"}


def test_order_view_reports_shortfall(environment):
    environment.create_product("COD", 10)
    order = create_confirmed_order(environment, 10)
    write_off_stock(environment, "COD", 3)
    (line,) = environment.create_buyer().refresh_resource(order)["lines"]
    assert (line["allocated"], line["short"]) == ("10", "3")
    environment.staff.cancel_order(order)
    assert environment.get_alert_types() == []


def test_incorrect_count_raises_one_group_until_corrected(environment):
    environment.create_product("COD", 100)
    for _ in range(3):
        create_confirmed_order(environment, 10)
    environment.record_movement("COD", "count", 1, expected_on_hand=100)
    (group,) = environment.staff.get("/alerts/groups")["items"]
    assert (group["type"], group["group_size"]) == ("short_order", 3)
    events = environment.get_events("alert.raised")
    assert [event["is_first_in_group"] for event in events] == [True, False, False]
    environment.record_movement("COD", "count", 100, expected_on_hand=1)
    assert environment.staff.get("/alerts/groups")["items"] == []


def test_resolved_group_reopens_only_when_shortfall_changes(environment):
    environment.create_product("COD", 20)
    for _ in range(2):
        create_confirmed_order(environment, 10)
    write_off_stock(environment, "COD", 15)
    (group,) = environment.staff.get("/alerts/groups")["items"]
    path = f"/alerts/{group['id']}/resolve-group"
    for client, expected_status in (
        (environment.anonymous, 401),
        (environment.create_buyer(), 403),
        (environment.create_client("integration"), 403),
    ):
        client.get("/alerts/groups", expected_status=expected_status)
        client.post(path, RESOLUTION, expected_status=expected_status)
    assert environment.staff.post(path, RESOLUTION) == {"resolved": 2}
    environment.run_job("sweep")
    assert environment.get_alert_types() == []
    write_off_stock(environment, "COD", 1)
    assert get_alerted_shortfalls(environment) == {"COD": "6"}
