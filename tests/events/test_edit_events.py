"""The events of edits to master data and of stock movements, and partial updates."""

from contextlib import ExitStack

import pytest

from app.accounts.customers import save_customers
from app.accounts.schemas import CustomerRequest
from app.core.db.connection import open_transaction
from app.inventory.movements import MIN_BULK_MOVEMENTS
from harness.polling import wait_until
from tests.support.concurrency import run_concurrently
from tests.support.event_scenario import emit_tuning_events
from tests.support.forms import FormClient
from tests.support.fulfillment import ship_order
from tests.support.row_locks import count_waiting_statements
from tests.web.pages.support import read_form_versions


def list_edits(environment, event_type):
    return [(data["version"], data["changed"]) for data in environment.get_events(event_type)]


def test_product_edits_by_every_path_emit_events(environment):
    staff = environment.staff
    environment.create_product("COD", tax_rate="0.05")
    original = staff.get("/products/COD")
    for price in ("12", "12.00"):
        staff.put("/products", {"items": [{"sku": "cod", "price": price}]})
    assert staff.get("/products/COD") == original | {"price": "12.00", "version": 2}
    for _ in range(2):
        staff.post("/imports/products", data="sku,name,price\nCOD,Atlantic cod,13\nEEL,Eel,5\n")
    with FormClient(environment.url, environment.invite_user()) as console:
        action = "/ops/products/COD/settings"
        fields = read_form_versions(console, "/ops/products/COD", action)
        assert console.submit_form(action, **fields, price="13", category="Fish").ok

    assert environment.get_events("product.created") == [
        {"sku": sku, "version": 1, "changed": []} for sku in ("COD", "EEL")
    ]
    assert environment.get_events("product.updated") == [
        {"sku": "COD", "version": version, "changed": changed}
        for version, changed in [(2, ["price"]), (3, ["name", "price"]), (4, ["category"])]
    ]


def test_tuning_and_category_changes_emit_product_events(environment):
    staff = environment.staff
    environment.create_product("SALT", category="Dry")
    emit_tuning_events(environment)
    staff.put("/categories/Dry", {"ttl_seconds": 60})
    edits = list_edits(environment, "product.updated")[1:]
    assert [version for version, _ in edits] == [3, 4, 5, 6, 7]
    changed_names = sorted(name for _, (name,) in edits)
    assert changed_names == ["tuned_ttl_seconds"] * 3 + ["vip_minimum"] * 2
    assert staff.get("/products/SALT")["version"] == 7


def test_customer_and_price_edits_emit_events(environment):
    staff = environment.staff
    environment.create_product("COD")
    staff.put("/warehouses/north", {"name": "North"})
    items = [{"ref": ref, "name": ref, "tax_id": "1"} for ref in ("bistro", "deli")]
    staff.put("/customers", {"items": items})
    staff.put("/customers", {"items": [items[0] | {"warehouse": "north"}, items[1]]})
    for _ in range(2):
        staff.post("/imports/customers", data="ref,city,tax_id\nbistro,Gdynia,2\n")
    assert len(environment.get_events("customer.created")) == 2
    assert environment.get_events("customer.updated") == [
        {"ref": "bistro", "version": 2, "changed": ["warehouse"]},
        {"ref": "bistro", "version": 3, "changed": ["address", "tax_id"]},
    ]

    for price in (None, 8, 8, 9, None, None):
        staff.put("/prices", {"items": [{"customer": "deli", "sku": "cod", "price": price}]})
    events = staff.get("/events", params={"type": "price.*"})["items"]
    assert [(event["type"], event["data"]) for event in events] == [
        (
            f"price.{action}",
            {"customer": "deli", "sku": "COD", "version": version, "changed": names},
        )
        for action, version, names in [
            ("created", 1, []),
            ("updated", 2, ["price"]),
            ("removed", 3, ["price"]),
        ]
    ]


def test_partial_updates_keep_other_fields(environment):
    staff = environment.staff
    unit = environment.create_unit(cleaning_fee=20)
    expected_unit = unit | {"nightly_rate": "120.00", "version": 2}
    assert staff.put("/units/lake", {"nightly_rate": 120}) == expected_unit
    assert staff.put("/units/lake", {}) == expected_unit
    staff.put("/warehouses/north", {"name": "North", "timezone": "Europe/Oslo"})
    warehouse = staff.put("/warehouses/north", {"cut_off": "22:00"})
    assert (warehouse["name"], warehouse["timezone"]) == ("North", "Europe/Oslo")
    assert list_edits(environment, "unit.updated") == [(2, ["nightly_rate"])]
    assert list_edits(environment, "warehouse.updated") == [(2, ["cut_off"])]
    staff.put("/warehouses/north", {"name": None}, expected_status=422)


@pytest.mark.parametrize(
    ("path", "body", "expected_fields"),
    [
        ("/products", {"items": [{"sku": "EEL", "price": 5}]}, ["items.0.name"]),
        ("/customers/deli", {"vip": True}, ["name"]),
        ("/warehouses/north", {}, ["name"]),
        ("/units/hut", {"name": "Hut", "nightly_rate": 5}, ["timezone", "max_guests"]),
        ("/units/lake/feeds/portal", {"repeats_exports": True}, ["url"]),
    ],
)
def test_new_resource_needs_required_fields(environment, path, body, expected_fields):
    environment.create_unit()
    problem = environment.staff.put(path, body, expected_status=422)
    assert [error["field"] for error in problem["errors"]] == expected_fields
    assert problem["detail"].startswith(f"{expected_fields[0]}: the value is required, because ")


@pytest.mark.parametrize(
    ("item", "expected_field"),
    [
        ({"ref": "grill"}, "name"),
        ({"ref": "deli", "name": "Deli"}, "ref"),
        ({"ref": "grill", "name": "Grill", "warehouse": "none"}, "warehouse"),
    ],
)
def test_invalid_customer_rejects_whole_batch(environment, item, expected_field):
    body = {"items": [{"ref": "deli", "name": "Deli"}, item]}
    problem = environment.staff.put("/customers", body, expected_status=422)
    assert [error["field"] for error in problem["errors"]] == [f"items.1.{expected_field}"]
    assert environment.staff.get("/customers")["items"] == []


@pytest.mark.parametrize("dry_run", ["true", "false"])
def test_import_rejects_stale_expected_version(environment, dry_run):
    environment.create_product("COD")
    path, file = f"/imports/products?dry_run={dry_run}", "sku,price,expected_version\nCOD,11,{}\n"
    problem = environment.staff.post(path, data=file.format(2), expected_status=422)
    assert problem["errors"][0]["field"] == "row 2, column expected_version"
    environment.staff.post(path, data=file.format(1))


def test_stock_moved_names_movement_and_order(environment):
    staff = environment.staff
    skus = environment.create_products(MIN_BULK_MOVEMENTS)
    items = [{"sku": sku, "kind": "receipt", "quantity": 1} for sku in reversed(skus[:3])]
    staff.post("/stock/movements", {"items": items})
    environment.create_product("COD", 5)
    order = environment.complete_order(environment.create_buyer().place_order(COD=2))
    ship_order(environment, order, 2)

    movements = staff.get("/stock/movements", params={"limit": 200})["items"]
    assert movements[0]["order_id"] == order["id"]
    assert {
        data["movement_id"]: (data["sku"], data["on_hand"], data["order_id"])
        for data in environment.get_events("stock.moved")
    } == {item["id"]: (item["sku"], item["on_hand"], item["order_id"]) for item in movements}
    history = staff.get(f"/orders/{order['id']}/history")["events"]
    assert "stock.moved" not in {event["type"] for event in history}


def test_customer_edit_that_waited_for_lock_keeps_other_edit(environment):
    staff = environment.staff
    environment.create_buyer()

    def commit_once_request_waits(transaction):
        wait_until(lambda: count_waiting_statements(environment))
        transaction.close()

    with ExitStack() as transaction:
        connection = transaction.enter_context(open_transaction())
        save_customers(connection, {"bistro": CustomerRequest(phone="1", vip=True)})
        run_concurrently(
            # An import waits for the lock, whereas a request would roll back and start again.
            lambda: staff.post("/imports/customers", data="ref,tax_id,vip\nbistro,2,true\n"),
            lambda: commit_once_request_waits(transaction),
        )
    customer = staff.get("/customers/bistro")
    assert (customer["phone"], customer["tax_id"], customer["version"]) == ("1", "2", 3)
    assert list_edits(environment, "customer.updated") == [(2, ["phone", "vip"]), (3, ["tax_id"])]
