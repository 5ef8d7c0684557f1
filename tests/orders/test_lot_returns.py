"""Returns go back to the lots that were shipped, also after `tracks_lots` has changed."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.fulfillment import (
    create_confirmed_order,
    list_documents,
    return_goods,
    ship_order,
    void_last_document,
)
from tests.support.lots import create_lots, get_lot_path, set_lot_status
from tests.support.picking import (
    build_lot_line,
    confirm_order,
    get_line_lots,
    get_lots_on_hand,
    ship_lots,
)


@pytest.fixture
def order(environment):
    """Return an order that was shipped 4 of lot A and 2 of lot B."""
    create_lots(environment, A=(4, 5), B=(3, 9), C=(1, 20))
    order = confirm_order(environment, environment.create_buyer(), 6)
    return ship_order(environment, order, 6)


def return_lots(environment, order, expected_status=None, disposition="restock", **quantities):
    line = build_lot_line(**quantities) | {"disposition": disposition}
    body = {"lines": [line], "reason": "Not needed."}
    path = f"/orders/{order['id']}/returns"
    return environment.staff.post(path, body, expected_status=expected_status)


def test_return_needs_lots_only_if_ambiguous(environment, order):
    assert (
        "the order has A (4), B (2)"
        in return_goods(environment, order, 1, "restock", 422)["detail"]
    )
    return_goods(environment, order, 6)
    assert get_lots_on_hand(environment) == {"A": 4, "B": 3, "C": 1}
    void_last_document(environment, order, "returns")
    return_lots(environment, order, b=2)
    return_goods(environment, order, 1)
    [line] = list_documents(environment, order, "returns")[-1]["lines"]
    assert get_line_lots(line) == {"A": 1}
    assert get_lots_on_hand(environment) == {"A": 1, "B": 3, "C": 1}


def test_return_is_limited_to_shipped_quantity_of_lot(environment, order):
    assert "was not shipped on this order" in return_lots(environment, order, 422, C=1)["detail"]
    return_lots(environment, order, B=1)
    assert return_lots(environment, order, 409, B=2)["code"] == "over_return"


def test_shipment_is_not_voidable_after_its_lot_is_returned(environment):
    create_lots(environment, A=(4, 5), B=(4, 9))
    order = confirm_order(environment, environment.create_buyer(), 8)
    ship_order(environment, order, 4)
    ship_order(environment, order, 4)
    return_lots(environment, order, B=1)
    assert void_last_document(environment, order, "shipments", 409)["code"] == "not_voidable"


def test_void_of_return_needs_its_own_lot_on_hand(environment, order):
    return_lots(environment, order, A=1)
    environment.record_movement("COD", "write_off", 1, lot="A", reason="Dropped")
    error = void_last_document(environment, order, "returns", 409)
    assert "Lot A of COD has 0 on hand" in error["detail"]


def test_void_of_discarded_return_restores_trace(environment, order):
    lot_id = environment.fetch_value("SELECT id FROM lots WHERE code = 'A'")
    return_lots(environment, order, disposition="discard", A=4)
    void_last_document(environment, order, "returns")
    trace = environment.staff.get(f"/lots/{lot_id}/trace")
    assert (trace["shipped"], trace["returned"], trace["written_off"]) == ("4", "0", "0")


def test_goods_shipped_before_tracking_go_to_opening_lot(environment):
    environment.create_product("COD", 6)
    order = confirm_order(environment, environment.create_buyer(), 6)
    ship_order(environment, order, 6)
    return_goods(environment, order, 1)
    create_lots(environment, A=(4, 5))
    return_goods(environment, order, 2)
    assert get_lots_on_hand(environment) == {"A": 4, "OPENING": 3}
    for document in list_documents(environment, order, "returns"):
        environment.staff.post(f"/returns/{document['id']}/void", {"reason": "A mistake."})
    void_last_document(environment, order, "shipments")
    assert get_lots_on_hand(environment) == {"A": 4, "OPENING": 6}


def test_lots_shipped_before_tracking_ended_return_unless_recalled(environment):
    create_lots(environment, A=(4, 5), B=(2, 9))
    order = confirm_order(environment, environment.create_buyer(), 6)
    ship_order(environment, order, 6)
    environment.create_product("COD", tracks_lots=False)
    return_goods(environment, order, 1)
    void_last_document(environment, order, "returns")
    environment.execute_sql("UPDATE lots SET status = 'recalled' WHERE code = 'A'")
    assert return_goods(environment, order, 3, "restock", 409)["code"] == "lot_not_usable"
    assert void_last_document(environment, order, "shipments", 409)["code"] == "lot_not_usable"
    environment.execute_sql("UPDATE lots SET status = 'released'")
    void_last_document(environment, order, "shipments")
    assert environment.get_stock("COD")["on_hand"] == 6


def get_trace_totals(environment, code):
    trace = environment.staff.get(f"{get_lot_path(environment, code)}/trace")
    return tuple(int(trace[name]) for name in ("shipped", "returned", "written_off"))


def set_tracking(environment, *values):
    for value in values:
        environment.create_product("COD", tracks_lots=value)


@pytest.fixture
def single_lot_order(environment):
    """Return an order that was shipped all 4 of the undated lot A."""
    create_lots(environment, A=(4,))
    return ship_order(environment, create_confirmed_order(environment, 4), 4)


@pytest.mark.parametrize("disposition", ["restock", "discard"])
def test_return_made_without_tracking_is_voided_after_tracking_resumes(
    environment, single_lot_order, disposition
):
    set_tracking(environment, False)
    return_goods(environment, single_lot_order, 1, disposition)
    assert get_trace_totals(environment, "A") == (4, 1, 0)
    set_tracking(environment, True)
    assert get_trace_totals(environment, "A") == (4, 1, 0)
    environment.record_movement("COD", "receipt", 3, lot="A")
    void_last_document(environment, single_lot_order, "returns")
    assert get_lots_on_hand(environment) == {"A": 3}
    assert get_trace_totals(environment, "A") == (4, 0, 0)


def test_void_of_return_follows_its_goods_into_the_next_opening_lot(environment):
    environment.create_product("COD", 4)
    set_tracking(environment, True)
    order = ship_order(environment, create_confirmed_order(environment, 4), 4)
    return_goods(environment, order, 1)
    set_tracking(environment, False, True)
    void_last_document(environment, order, "returns")
    assert get_lots_on_hand(environment) == {}
    assert get_trace_totals(environment, "OPENING") == (4, 0, 0)


def test_trace_omits_shipment_that_was_voided_without_tracking(environment, single_lot_order):
    set_tracking(environment, False)
    void_last_document(environment, single_lot_order, "shipments")
    assert set_lot_status(environment, "A", "recalled")["recipients"] == []


@pytest.mark.parametrize("timezone", ["Etc/GMT+12", "Etc/GMT-14"])
def test_restock_without_tracking_uses_the_date_of_the_warehouse(
    environment, single_lot_order, timezone
):
    set_tracking(environment, False)
    environment.staff.put("/warehouses/main", {"name": "Main", "timezone": timezone})
    today = datetime.now(ZoneInfo(timezone)).date()
    for expires_on, expected_status in [(today - timedelta(1), 409), (today, None)]:
        correction = {"expires_on": str(expires_on), "reason": "Mistyped."}
        environment.staff.patch(get_lot_path(environment, "A"), correction)
        return_goods(environment, single_lot_order, 1, "restock", expected_status)
    assert environment.get_stock("COD")["on_hand"] == 1


def test_lot_quantities_are_whole_steps_unless_a_lot_has_a_remainder(environment):
    create_lots(environment, product_fields={"step": 1}, A=(4, 5), B=(4, 9))
    order = confirm_order(environment, environment.create_buyer(), 6)
    error = ship_lots(environment, order, 422, A=2.5, B=1.5)
    assert error["errors"][0]["field"] == "lines.0.lots.0.quantity"
    ship_lots(environment, order, A=2, B=2)
    assert "multiple of step 1" in return_lots(environment, order, 422, A=0.5, B=0.5)["detail"]
    environment.create_product("COD", step="0.5")
    environment.record_movement("COD", "write_off", 1.5, lot="A")
    environment.create_product("COD", step=1)
    ship_lots(environment, order, A=0.5, B=1.5)
    assert get_lots_on_hand(environment) == {"B": 0.5}
