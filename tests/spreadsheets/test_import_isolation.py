"""An import locks rows briefly, a dry run locks nothing, and a large file has its own process."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.db import bulk_locks
from app.inventory import bulk_movements
from app.inventory.movements import MIN_BULK_MOVEMENTS
from app.operations.migrations import get_metadata
from app.spreadsheets import child_process
from harness.polling import wait_until
from tests.support.row_locks import (
    count_waiting_statements,
    forbid_locks_and_writes,
    lock_stock_row,
)


def import_file(environment, kind, text, expected_status=200, **options):
    return environment.staff.post(
        f"/imports/{kind}", data=text.encode(), params=options, expected_status=expected_status
    )


def build_stocktake(skus, quantity=90, **quantities):
    rows = (f"{sku},100,{quantities.get(sku, quantity)}\n" for sku in skus)
    return "sku,expected,counted\n" + "".join(rows)


def get_ledger(environment, sku):
    entries = environment.staff.get(f"/stock/movements?sku={sku}")["items"]
    return [(entry["kind"], entry["change"], entry["on_hand"]) for entry in reversed(entries)]


@pytest.fixture
def skus(environment):
    return environment.create_products(MIN_BULK_MOVEMENTS)


@pytest.fixture
def call_before_locking(monkeypatch):
    """Return a function that schedules a callback between the ledger's insert and the row locks."""

    def schedule_callback(callback):
        def lock_after_callback(*arguments):
            callback()
            bulk_locks.lock_many_rows(*arguments)

        monkeypatch.setattr(bulk_movements, "lock_many_rows", lock_after_callback)

    return schedule_callback


@pytest.mark.parametrize(
    ("path", "header", "valid_row", "invalid_row"),
    [
        ("/imports/counts", "sku,expected,counted", "COD,10,8", "COD,9,8"),
        ("/imports/counts", "sku,counted", "COD,10", "COD,8"),
        ("/imports/products", "sku,unit,price", "COD,kg,2", "COD,box,2"),
        ("/imports/products", "sku,name,price", "HAM,Ham,2", "HAM,,2"),
        ("/imports/prices", "customer,sku,price", "bistro,COD,2", "grill,COD,2"),
        ("/imports/customers", "ref,name,warehouse", "bistro,New,main", "bistro,New,north"),
        ("/carts/{id}/import", "sku,quantity", "COD,2", "HAM,2"),
    ],
)
def test_dry_run_only_reads_and_reports_same_errors(
    environment, path, header, valid_row, invalid_row
):
    environment.create_product("COD", 10)
    path = path.format_map(environment.create_buyer().create_cart(COD=1))

    def send_row(row, expected_status, **options):
        return environment.staff.post(
            path,
            data=f"{header}\n{row}",
            params=options,
            headers={"Idempotency-Key": None},
            expected_status=expected_status,
        )

    expected_error = send_row(invalid_row, 422)
    with forbid_locks_and_writes(*get_metadata().tables) as connection:
        connection.execute(t"SELECT pg_advisory_xact_lock(hashtext('earmark.catalog'))")
        assert send_row(valid_row, 200, dry_run=True)["rows"] == 1
        assert send_row(invalid_row, 422, dry_run=True) == expected_error


def test_file_with_invalid_cell_locks_no_row(environment):
    environment.create_product("COD", 10)
    with lock_stock_row("COD"):
        import_file(environment, "counts", "sku,expected,counted\nCOD,10,8\nHAM,1,x", 422)


def test_stocktake_records_ledger_events_shortfalls_and_backorders(environment, skus):
    buyer = environment.create_buyer()
    short_order = environment.complete_order(buyer.place_order(P0002=95))
    backorder = environment.complete_order(buyer.place_order("backorder", P0003=110))
    cart = buyer.create_cart(P0004=95)
    import_file(environment, "counts", build_stocktake(skus, P0001=100, P0003=120))

    assert get_ledger(environment, "P0000")[1:] == [("count", "-10", "90")]
    assert get_ledger(environment, "P0001")[1:] == [("count", "0", "100")]
    assert get_ledger(environment, "P0002")[1:] == [("count", "-10", "90")]
    events = [event for event in environment.get_events("stock.moved") if event["kind"] == "count"]
    assert len({event.pop("movement_id") for event in events}) == len(events)
    events_by_sku = {event.pop("sku"): event for event in events}
    assert len(events) == len(events_by_sku) == len(skus)
    assert events_by_sku["P0000"] == events_by_sku["P0002"]  # from SQL, and from Python
    assert buyer.refresh_resource(short_order)["lines"][0]["short"] == "5"
    assert buyer.refresh_resource(backorder)["lines"][0]["allocated"] == "110"
    assert environment.get_events("hold.at_risk") == [{"cart_id": cart["id"], "sku": "P0004"}]

    import_file(environment, "counts", "sku,qty\n" + ",200\n".join([*skus, ""]), overwrite=True)
    assert environment.get_alert_types() == []


def test_stock_can_be_held_while_stocktake_writes_ledger(environment, skus, call_before_locking):
    buyer, carts = environment.create_buyer(), []
    call_before_locking(lambda: carts.append(buyer.create_cart(P0000=95)))
    import_file(environment, "counts", build_stocktake(skus))
    assert carts[0]["lines"][0]["held"] == "95"
    assert environment.get_events("hold.at_risk") == [{"cart_id": carts[0]["id"], "sku": "P0000"}]


def test_movement_during_stocktake_rejects_whole_file(environment, skus, call_before_locking):
    call_before_locking(lambda: environment.record_movement("P0005", "write_off", 1))
    error = import_file(environment, "counts", build_stocktake(skus), 422)
    assert error["detail"] == "row 7: P0005 has 99 on hand, not the 100 expected."
    assert environment.fetch_value("SELECT count(*) FROM stock_movements WHERE kind = 'count'") == 0
    assert environment.get_available_quantity("P0000") == 100


def test_overwriting_count_follows_concurrent_movements(environment, skus, call_before_locking):
    def record_movements():
        environment.record_movement("P0000", "write_off", 1)
        environment.record_movement("P0001", "write_off", 1)
        environment.record_movement("P0001", "receipt", 1)

    call_before_locking(record_movements)
    import_file(environment, "counts", "sku,qty\n" + ",90\n".join([*skus, ""]), overwrite=True)
    assert get_ledger(environment, "P0000")[-1] == ("count", "-9", "90")
    assert get_ledger(environment, "P0001")[-1] == ("count", "-10", "90")


def test_bulk_movements_on_one_row_apply_in_order(environment, skus):
    environment.staff.put("/warehouses/north", {"name": "North"})
    items = [
        *({"sku": sku, "kind": "receipt", "quantity": 5} for sku in skus),
        {"sku": "P0000", "kind": "write_off", "quantity": 105},
        {"sku": "P0001", "kind": "transfer", "quantity": 105, "to_warehouse": "north"},
    ]
    environment.staff.post("/stock/movements", {"items": items})
    assert [environment.get_available_quantity(sku) for sku in skus[:3]] == [0, 0, 105]
    assert environment.staff.get("/products/P0001?warehouse=north")["stock"]["on_hand"] == "105"


def test_stocktake_releases_other_rows_while_one_is_locked(environment, skus):
    with ThreadPoolExecutor() as executor:
        with lock_stock_row(skus[-1]):
            stocktake = executor.submit(import_file, environment, "counts", build_stocktake(skus))
            wait_until(lambda: count_waiting_statements(environment))
            environment.fetch_rows("SELECT FROM stock ORDER BY id LIMIT 1 FOR NO KEY UPDATE")
            assert not stocktake.done()
        assert stocktake.result()["rows"] == len(skus)


def test_customer_import_does_not_lock_unchanged_customer_or_cart(environment):
    environment.create_buyer(address={"city": "Cork"}).create_cart()
    environment.create_buyer("grill")
    text = "ref,name,city,warehouse\nbistro,Bistro,Cork,main\ngrill,Grill,Cork,main\nnew,New,Cork,"
    with environment.connection.open_transaction():
        environment.fetch_rows(
            "SELECT FROM customers, carts WHERE ref = 'bistro' FOR NO KEY UPDATE"
        )
        import_file(environment, "customers", text)
    customers = environment.staff.get("/customers")["items"]
    assert [customer["address"]["city"] for customer in customers] == ["Cork"] * 3


def test_customer_import_moves_open_cart(environment):
    environment.create_product("COD", 10)
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.create_buyer().create_cart(COD=4)
    import_file(environment, "customers", "ref,name,warehouse\nbistro,Bistro,north")
    assert environment.get_available_quantity("COD") == 10


def test_large_file_is_imported_outside_web_process(environment, skus, monkeypatch):
    text = build_stocktake(skus) + "\n" * child_process.MIN_CHILD_PROCESS_BYTES
    monkeypatch.delattr(child_process, "import_file")
    assert import_file(environment, "counts", text)["rows"] == len(skus)
    assert environment.get_available_quantity("P0000") == 90
    error = import_file(environment, "counts", text, 422)
    assert error["errors"][0] == {
        "field": "row 2",
        "message": "P0000 has 90 on hand, not the 100 expected.",
    }
