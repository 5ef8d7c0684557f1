"""A product's availability by day, and the other figures that staff see for dated stock."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from app.operations.metrics import collect_metrics
from tests.support.builders import build_lines, get_date
from tests.support.forms import FormClient
from tests.support.lots import create_lots, set_lot_status
from tests.support.purchasing import create_purchase_order, place_dated_order
from tests.web.pages.support import read_page_text


def read_projection(environment, query=""):
    items = environment.staff.get(f"/stock/projection?sku=cod{query}")["items"]
    assert items[0]["delivery_date"] == str(get_date(0))
    return [(int(item["available"]), int(item["incoming_available"])) for item in items]


def hold_for_date(buyer, day_offset, quantity):
    body = {"delivery_date": str(get_date(day_offset)), "lines": build_lines(COD=quantity)}
    return buyer.post("/carts", body)


def test_projection_follows_expiry_promises_and_deliveries(environment):
    create_lots(environment, A=(60, 1), B=(40, 3))
    create_purchase_order(environment, 3, {"COD": 100})
    buyer = environment.create_buyer()
    place_dated_order(environment, buyer, 2, COD=30)
    hold_for_date(buyer, 4, 25)
    expected_days = [(70, 0), (70, 0), (10, 0), (10, 75), *[(0, 75)] * 10]
    assert read_projection(environment) == expected_days
    assert read_projection(environment, "&days=2&min_shelf_life_days=1") == [(70, 0), (10, 0)]
    environment.advance_days(2)
    assert read_projection(environment, "&days=3") == [(10, 0), (10, 100), (0, 100)]


@pytest.mark.parametrize(
    ("query", "expected_status"),
    [("sku=NONE", 404), ("sku=COD&days=91", 422), ("sku=COD&warehouse=none", 422), ("", 422)],
)
def test_projection_rejects_invalid_query(environment, query, expected_status):
    environment.create_product("COD", 5)
    environment.staff.get(f"/stock/projection?{query}", expected_status=expected_status)


def test_product_page_accounts_for_quantity_on_hand(environment):
    environment.staff.put("/warehouses/main", {"cut_off": "00:00"})
    create_lots(environment, A=(7, 0), B=(40, 5), C=(20, 9))
    buyer = environment.create_buyer()
    place_dated_order(environment, buyer, 6, COD=15)
    set_lot_status(environment, "C", "quarantined")
    create_purchase_order(environment, 7, {"COD": 100})
    place_dated_order(environment, buyer, 8, COD=30)
    buyer.create_cart(COD=4)
    session = FormClient(environment.url, environment.invite_user())
    text = read_page_text(session, "/ops/products/COD").replace("\N{MINUS SIGN}", "-")
    assert (
        "On hand 67 - Unsellable 20 - In carts 4 - Being paid for 0 - Sold, not shipped 15 "
        "- Expires before the next delivery 7 + Promised, not covered 15 = Available 36 "
        "On sellable purchase orders 100 - Promised to carts and orders 30 "
        "= Incoming, not promised 70"
    ) in text
    assert "From stock on hand: 0 kg. From purchase orders: 70 kg" in text
    assert "20 unsellable 4 15 + 30 incoming 36 15 not covered" in read_page_text(
        session, "/ops/products"
    )


def test_hold_list_and_metrics_separate_incoming_and_unsellable_stock(environment):
    create_lots(environment, A=(20, 5), B=(80, 5))
    set_lot_status(environment, "B", "quarantined")
    create_purchase_order(environment, 2, {"COD": 30})
    buyer = environment.create_buyer()
    hold_for_date(buyer, 2, 25)
    environment.advance_time(minutes=10)
    hold_for_date(buyer, 3, 15)
    environment.advance_time(minutes=7)
    (hold,) = environment.staff.get("/holds?sku=COD")["items"]
    assert (hold["quantity"], hold["incoming"]) == ("15", "5")
    assert hold["delivery_date"] == str(get_date(3))
    values = {sample.name: sample.value for sample in collect_metrics()}
    assert values["blocking_ratio"] == values["product_blocking_ratio"] == 10 / 20


@pytest.mark.parametrize("timezone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_metrics_omit_lots_that_expired_by_the_date_of_the_warehouse(environment, timezone):
    environment.staff.put("/warehouses/main", {"timezone": timezone})
    create_lots(environment, A=(20, 5), B=(80, 5))
    environment.create_buyer().post("/carts", {"lines": build_lines(COD=10)})
    environment.execute_sql(
        "UPDATE lots SET expires_on = %(today)s - (code = 'B')::int",
        today=datetime.now(UTC).astimezone(ZoneInfo(timezone)).date(),
    )
    values = {sample.name: sample.value for sample in collect_metrics()}
    assert values["blocking_ratio"] == 10 / 20
    # The audit compares the stock's schedule with these dates.
    environment.execute_sql("UPDATE lots SET expires_on = %(day)s", day=get_date(5))


def test_vip_minimum_use_is_measured_for_the_delivery_date(environment):
    create_lots(environment, A=(100, 1), B=(12, 9))
    environment.staff.put("/products", {"items": [{"sku": "COD", "vip_minimum": 10}]})
    create_purchase_order(environment, 5, {"COD": 30})
    vip_buyer = environment.create_buyer(vip=True)
    hold_for_date(vip_buyer, 2, 8)
    hold_for_date(vip_buyer, 5, 8)
    assert [event["pool_used"] for event in environment.get_events("hold.requested")] == ["6", "0"]
