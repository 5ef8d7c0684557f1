"""Sales by day and by product."""

from collections import Counter
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.support.builders import build_lines, build_stay, get_date
from tests.support.fulfillment import (
    create_confirmed_order,
    list_documents,
    return_goods,
    ship_order,
    void_last_document,
)
from tests.support.stays import advance_stays, build_stay_path


def read_daily_sales(environment, field="net", **filters):
    """Return the nonzero values of `field`, by day."""
    report = environment.staff.get("/reports/sales-by-day", params=filters)
    return {row["day"]: Decimal(row[field]) for row in report["items"] if Decimal(row[field])}


def list_product_sales(environment, **filters):
    rows = environment.staff.get("/reports/sales-by-product", params=filters)["items"]
    return [(row["code"], row["quantity"], row["net"]) for row in rows]


def round_to_cents(value):
    return value.quantize(Decimal("0.01"), ROUND_HALF_UP)


def test_goods_count_when_shipped_and_returns_on_their_own_day(environment):
    environment.create_product("COD", 50, price=20, weight_tolerance="0.1")
    order = create_confirmed_order(environment, 10)
    assert (read_daily_sales(environment), list_product_sales(environment)) == ({}, [])
    ship_order(environment, order, "9.7", close=True)
    environment.advance_time(days=2)
    return_goods(environment, order, 2)
    assert read_daily_sales(environment) == {str(get_date(-2)): 194, str(get_date(0)): -40}
    assert read_daily_sales(environment, "returned") == {str(get_date(0)): 40}
    assert list_product_sales(environment) == [("COD", "7.7", "154.00")]
    assert list_product_sales(environment, start_date=get_date(-1)) == [("COD", "-2", "-40.00")]

    void_last_document(environment, order, "returns")
    assert read_daily_sales(environment) == {str(get_date(-2)): 194}
    void_last_document(environment, order, "shipments")
    assert read_daily_sales(environment) == {}


def test_amended_order_counts_with_its_new_lines_and_prices(environment):
    for sku in ("COD", "HAM", "EGG"):
        environment.create_product(sku, 50)
    order = environment.complete_order(environment.create_buyer().place_order(COD=4, HAM=2))
    environment.create_product("COD", price=20)
    path = f"/orders/{order['id']}"
    environment.staff.post(f"{path}/amendments", {"lines": build_lines(COD=5, HAM=0, EGG=3)})
    assert list_product_sales(environment) == []
    order = environment.staff.post(f"{path}/shipments", {"lines": build_lines(COD=5, EGG=3)})
    assert list_product_sales(environment) == [("COD", "5", "100.00"), ("EGG", "3", "30.00")]
    assert read_daily_sales(environment) == {str(get_date(0)): Decimal(order["net"])}


def test_sales_equal_independent_calculation(environment):
    random, zone = Random(1), ZoneInfo("Pacific/Auckland")
    environment.staff.put("/warehouses/main", {"timezone": zone.key})
    prices = {"COD": Decimal("3.33"), "HAM": Decimal("12.4567"), "EGG": Decimal("0.07")}
    for sku, price in prices.items():
        environment.create_product(sku, 500, price=str(price), tax_rate="0.23")
    buyer, orders = environment.create_buyer(), []
    for index in range(5):
        orders.append(order := environment.complete_order(buyer.place_order(COD=9, HAM=9, EGG=9)))
        for _ in range(2):
            quantities = {sku: str(Decimal(random.randint(1000, 4000)) / 1000) for sku in prices}
            body = {"lines": build_lines(**quantities)}
            environment.staff.post(f"/orders/{order['id']}/shipments", body)
            environment.advance_time(minutes=random.randint(300, 900))
        if index % 2:
            void_last_document(environment, order, "shipments")
        return_goods(environment, order, "0.335", "discard")
        environment.staff.cancel_order(order)
    environment.create_product("COD", price=99)

    expected_by_day, expected_by_sku = Counter(), Counter()
    for order in orders:
        kept = Counter()
        for collection, sign in (("shipments", 1), ("returns", -1)):
            for document in list_documents(environment, order, collection):
                day = datetime.fromisoformat(document["created_at"]).astimezone(zone).date()
                for line in () if document["voided_at"] else document["lines"]:
                    sku, previous = line["sku"], kept[line["sku"]]
                    kept[sku] += sign * Decimal(line["quantity"])
                    net = round_to_cents(kept[sku] * prices[sku])
                    net -= round_to_cents(previous * prices[sku])
                    expected_by_day[str(day)] += net
                    expected_by_sku[sku] += net
    assert read_daily_sales(environment) == dict(expected_by_day)
    assert [(sku, Decimal(net)) for sku, _, net in list_product_sales(environment)] == (
        expected_by_sku.most_common()
    )
    totals = environment.staff.get("/reports/sales-by-day")["totals"]
    orders = [environment.staff.refresh_resource(order) for order in orders]
    for name in ("net", "tax"):
        assert Decimal(totals[name]) == sum(Decimal(order[name]) for order in orders)


@pytest.mark.parametrize(
    ("shipped_at", "expected_day"),
    [
        ("2025-10-25T21:59", "2025-10-25"),
        ("2025-10-25T22:00", "2025-10-26"),
        ("2025-10-26T22:59", "2025-10-26"),  # the 25th hour of the day on which summer time ends
        ("2025-10-26T23:00", "2025-10-27"),
    ],
)
def test_day_is_warehouses_local_date(environment, shipped_at, expected_day):
    environment.staff.put("/warehouses/main", {"timezone": "Europe/Warsaw"})
    environment.create_product("COD", 5)
    ship_order(environment, create_confirmed_order(environment, 1), 1)
    timestamp = datetime.fromisoformat(shipped_at).replace(tzinfo=UTC)
    update = "WITH moved AS (UPDATE shipments SET created_at = %(at)s) "
    environment.execute_sql(update + "UPDATE sales_entries SET at = %(at)s", at=timestamp)
    assert read_daily_sales(environment, end_date="2025-10-31") == {expected_day: 10}
    rows = list_product_sales(environment, start_date=expected_day, end_date=expected_day)
    assert rows == [("COD", "1", "10.00")]


def test_stays_and_fees_count_on_check_out_date(environment):
    environment.create_unit(cancellation=[{"days_before": 0, "refund": "0.75"}], tax_rate="0.1")
    buyer = environment.create_buyer()
    _, cancelled, waived, _ = (
        environment.complete_order(buyer.book_lines(build_stay(day, day + 2)))
        for day in (1, 3, 5, 7)
    )
    buyer.post(f"{build_stay_path(cancelled)}/cancel", {})
    environment.staff.cancel_order(waived, waive_fees=True)
    assert read_daily_sales(environment, end_date=get_date(10)) == {}
    advance_stays(environment, 8)
    expected = {str(get_date(-5)): 200, str(get_date(-3)): 50}
    assert read_daily_sales(environment, "stays", end_date=get_date(5)) == expected
    assert sum(read_daily_sales(environment, "tax").values()) == 25
    assert list_product_sales(environment) == [("lake", "2", "250.00")]
    assert read_daily_sales(environment, warehouse="main") == {}


def test_warehouses_are_summed_or_selected(environment):
    environment.staff.put("/warehouses/north", {"name": "North", "timezone": "Asia/Tokyo"})
    environment.create_product("COD", 5)
    environment.record_movement("COD", "receipt", 5, warehouse="north")
    ship_order(environment, create_confirmed_order(environment, 1), 1)
    buyer = environment.create_buyer("inn", warehouse="north")
    ship_order(environment, environment.complete_order(buyer.place_order(COD=2)), 2)
    assert list_product_sales(environment) == [("COD", "3", "30.00")]
    assert sum(read_daily_sales(environment).values()) == 30
    assert list_product_sales(environment, warehouse="north") == [("COD", "2", "20.00")]


@pytest.mark.parametrize(
    ("query", "expected_text"),
    [
        ("start_date=2026-02-02&end_date=2026-02-01", "between 2025-02-01 and 2026-02-01"),
        ("start_date=2025-01-31&end_date=2026-02-01", "1 to 366 days"),
        ("warehouse=nowhere", "nowhere"),
    ],
)
def test_invalid_filter_is_rejected(environment, query, expected_text):
    for path in ("sales-by-day", "sales-by-product/export"):
        problem = environment.staff.get(f"/reports/{path}?{query}", expected_status=422)
        assert expected_text in problem["detail"]
