"""Warehouse cut-off times."""

from datetime import UTC, datetime, timedelta

import pytest


@pytest.mark.parametrize(("cut_off", "lead_days"), [("15:00", 1), ("09:00", 2)])
def test_cut_off_uses_warehouse_timezone(environment, cut_off, lead_days):
    now = datetime.now(UTC)
    local_noon_fields = {"timezone": f"Etc/GMT{now.hour - 12:+d}", "cut_off": cut_off}
    environment.staff.put("/warehouses/main", {"name": "Main", **local_noon_fields})
    environment.create_product("COD", 9)
    buyer, earliest_date = environment.create_buyer(), now.date() + timedelta(lead_days)
    cart = buyer.create_cart(COD=1)
    error = buyer.check_out_cart(
        cart, delivery_date=str(earliest_date - timedelta(1)), expected_status=422
    )
    assert error["code"] == "past_cut_off"
    order = buyer.check_out_cart(
        cart, delivery_date=str(earliest_date), po_number="PO-7", note="Back door"
    )
    assert buyer.get("/orders?po_number=PO-7")["items"] == [order]
