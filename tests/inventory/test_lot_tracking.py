"""Switching `tracks_lots` on and off."""

from functools import partial

from tests.support.concurrency import run_concurrently
from tests.support.fulfillment import (
    VOID_REQUEST,
    create_confirmed_order,
    list_documents,
    ship_order,
)
from tests.support.lots import (
    build_receipt,
    create_lots,
    get_lot_path,
    get_lot_quantities,
    get_lots,
    post_movements,
    set_lot_status,
)


def set_tracking(environment, tracks_lots, expected_status=None):
    body = {"items": [{"sku": "COD", "tracks_lots": tracks_lots}]}
    return environment.staff.put("/products", body, expected_status=expected_status)


def test_existing_stock_of_every_warehouse_becomes_one_undated_lot(environment):
    environment.create_product("COD", 10)
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.record_movement("COD", "receipt", 4, warehouse="north")
    buyer = environment.create_buyer()
    order = environment.complete_order(buyer.place_order(COD=3))
    buyer.create_cart(COD=2)
    stock = environment.get_stock("COD")
    for _ in range(2):
        set_tracking(environment, True)

    (lot,) = get_lots(environment).values()
    assert (lot["code"], lot["expires_on"], lot["on_hand"]) == ("OPENING", None, "14")
    assert environment.staff.get("/products/COD")["tracks_lots"] is True
    assert environment.get_stock("COD") == stock
    assert environment.staff.get(f"/lots/{lot['id']}/trace")["received"] == "14"
    (short_order,) = set_lot_status(environment, "OPENING", "quarantined")["short_orders"]
    assert (short_order["order_id"], short_order["short"]) == (order["id"], "3")


def test_voiding_an_earlier_shipment_does_not_hide_a_recipient_of_the_opening_lot(environment):
    environment.create_product("COD", 20)
    order = create_confirmed_order(environment, 10)
    ship_order(environment, order, 5)
    set_tracking(environment, True)
    ship_order(environment, order, 5)
    earlier_shipment = list_documents(environment, order, "shipments")[0]
    environment.staff.post(f"/shipments/{earlier_shipment['id']}/void", VOID_REQUEST)

    trace = environment.staff.get(f"{get_lot_path(environment, 'OPENING')}/trace")
    totals = [trace[name] for name in ("received", "adjusted", "shipped", "on_hand")]
    assert totals == ["15", "5", "5", "15"]
    assert [recipient["quantity"] for recipient in trace["recipients"]] == ["5"]


def test_new_warehouse_requires_lots_for_a_tracked_product(environment):
    create_lots(environment)
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.record_movement("COD", "receipt", 1, 422, warehouse="north")
    assert get_lots(environment) == {}


def test_tracking_cannot_end_while_a_received_lot_has_stock(environment):
    create_lots(environment, DATED=(5, 3), PLAIN=(5,))
    for code in ("DATED", "PLAIN"):
        problem = set_tracking(environment, False, 409)
        assert (problem["code"], f"lot {code};" in problem["detail"]) == ("lots_in_use", True)
        environment.record_movement("COD", "write_off", 5, lot=code)
    set_tracking(environment, False)


def test_tracking_ends_with_an_opening_lot_only_if_it_is_released_and_undated(environment):
    environment.create_product("COD", 5)
    set_tracking(environment, True)
    set_lot_status(environment, "OPENING", "recalled")
    set_tracking(environment, False, 409)
    set_lot_status(environment, "OPENING", "released")
    path = get_lot_path(environment, "OPENING")
    for expires_on, expected_status in [("2099-01-01", 409), (None, None)]:
        environment.staff.patch(path, {"expires_on": expires_on, "reason": "Mistyped."})
        set_tracking(environment, False, expected_status)
    environment.record_movement("COD", "receipt", 1)
    assert environment.get_available_quantity("COD") == 6
    trace = environment.staff.get(f"{path}/trace")
    assert (trace["received"], trace["adjusted"], trace["on_hand"]) == ("5", "-5", "0")


def test_tracking_again_does_not_reuse_a_recalled_opening_lot(environment):
    environment.create_product("COD", 10)
    set_tracking(environment, True)
    set_tracking(environment, False)
    set_lot_status(environment, "OPENING", "recalled")
    set_tracking(environment, True)
    assert get_lot_quantities(environment) == {"OPENING": 0, "OPENING-2": 10}
    assert environment.get_available_quantity("COD") == 10


def test_switch_is_safe_during_holds_and_receipts(environment):
    environment.create_product("COD", 10)
    buyer = environment.create_buyer()
    receipt = {"items": [build_receipt(None, 1)]}
    receive = partial(environment.staff.send_request, "POST", "/stock/movements", receipt)
    _, *results = run_concurrently(
        partial(set_tracking, environment, True),
        *[receive] * 4,
        *[partial(buyer.create_cart, COD=1)] * 4,
    )
    on_hand = 10 + sum(response.ok for response in results[:4])
    assert get_lot_quantities(environment) == {"OPENING": on_hand}
    post_movements(environment, build_receipt("A", 1))
    assert environment.get_available_quantity("COD") == on_hand - 3
