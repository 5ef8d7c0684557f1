"""Refs and warehouse codes in another letter case."""

from functools import partial

import pytest

from app.core.db.connection import open_transaction
from app.core.db.identifiers import IdentifierKind, reserve_identifiers
from app.core.errors import InvalidRequestError
from tests.support.concurrency import run_concurrently
from tests.support.spreadsheets import import_file


def test_another_spelling_refers_to_the_stored_customer(environment):
    staff = environment.staff
    import_file(environment, "customers", "ref,name\nŻabka,Shop")
    import_file(environment, "customers", "ref,name,warehouse\nżabka,Store,MAIN")
    staff.put("/customers/ŻABKA", {"vip": True})

    [customer] = staff.get("/customers")["items"]
    assert (customer["ref"], customer["name"], customer["vip"]) == ("Żabka", "Store", True)
    assert staff.post("/carts", {"customer": "żABKA"})["customer"] == "Żabka"
    assert len(staff.get("/carts", params={"customer": "żabka"})["items"]) == 1
    with pytest.raises(InvalidRequestError, match="in use"), open_transaction() as connection:
        reserve_identifiers(connection, IdentifierKind.CUSTOMER, ["żabka"])


def test_two_spellings_of_a_new_ref_are_duplicates(environment):
    error = import_file(environment, "customers", "ref,name\nBistro,A\nbistro,B", 422)
    assert error["detail"].startswith("row 3")


def test_stored_refs_that_differ_in_case_need_an_exact_match(environment):
    import_file(environment, "customers", "ref,name\nBistro,A\nother,B")
    with open_transaction() as connection:
        connection.execute(t"UPDATE customers SET ref = 'bistro' WHERE ref = 'other'")

    assert environment.staff.put("/customers/bistro", {"vip": True})["name"] == "B"
    error = environment.staff.get("/customers/BISTRO", expected_status=422)
    assert "'Bistro' and 'bistro'" in error["detail"]


def test_count_names_a_warehouse_by_code_or_name(environment):
    environment.staff.put("/warehouses/north", {"name": "Cold store"})
    environment.create_product("COD", 0)
    import_file(environment, "counts", "sku,counted,warehouse\nCOD,1,MAIN\nCOD,2,cold STORE")
    assert environment.staff.get("/warehouses/NORTH")["code"] == "north"

    error = import_file(environment, "counts", "sku,counted,warehouse\nCOD,1,south", 422)
    assert "the codes are main, north" in error["detail"]


def test_concurrent_spellings_of_a_new_ref_make_one_account(environment):
    def create_customer(ref):
        body = {"name": "Bistro"}
        return environment.staff.send_request("PUT", f"/customers/{ref}", body).status_code

    statuses = run_concurrently(*(partial(create_customer, ref) for ref in ("bar", "Bar", "BAR")))
    assert {200} <= set(statuses) <= {200, 422}
    assert len(environment.staff.get("/customers")["items"]) == 1


def test_supplier_is_matched_in_any_letter_case(environment):
    environment.create_product("COD")
    environment.staff.put("/suppliers/fishery", {"name": "Fishery"})
    environment.staff.post("/purchasing-settings/import", data=b"sku,supplier\nCOD,FISHERY")
    assert environment.staff.get("/purchasing-settings/COD")["supplier"] == "fishery"


def test_only_shopify_location_is_the_only_warehouse(environment):
    environment.create_product("mug")
    file = "Handle,SKU,Location,On hand\nmug,,Shop location,4"
    assert "Shop location" in import_file(environment, "counts", file)["notes"][0]
    assert environment.get_available_quantity("mug") == 4
    environment.staff.put("/warehouses/north", {"name": "North"})
    assert "the codes are main, north" in import_file(environment, "counts", file, 422)["detail"]
