"""Import and export of CSV and XLSX files."""

import csv
import io
from contextlib import suppress
from operator import itemgetter

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from app.cli.main import main
from tests.support.builders import build_lines, build_stay
from tests.support.spreadsheets import build_workbook, import_file, list_products

VALID_CSV = "sku,name,price\nA-1,Żółta gęś łąkowa,1234.5\n007,Śledź w śmietanie,8.9\n"
EXPECTED_PRODUCTS = [("007", "Śledź w śmietanie", "8.90"), ("A-1", "Żółta gęś łąkowa", "1234.50")]


POLISH_CSV = "SKU;Name;Price\r\nA-1;Żółta gęś łąkowa;1 234,50\r\n007;Śledź w śmietanie;8,9\r\n"
FILES_BY_FORMAT = {
    "UTF-8": VALID_CSV,
    "UTF-8 with BOM": VALID_CSV.encode("utf-8-sig"),
    "cp1250": POLISH_CSV.encode("cp1250"),
    "UTF-16 with tabs": VALID_CSV.replace(",", "\t").encode("utf-16"),
    "CR line endings": VALID_CSV.replace("\n", "\r"),
    "title row": f"Price list, 2027\n\n{VALID_CSV},,\n\n",
    "separator hint": f"sep=;\n{POLISH_CSV}",
    "formatted cells": VALID_CSV.replace("1234.5", '"€1,234.50"')
    .replace("007", "'007")
    .replace(",Ż", ", Ż"),
    "XLSX": build_workbook(
        ["Prices"],
        [],
        ["Product code", "Title", "Unit price"],
        *[(*product[:2], float(product[2])) for product in EXPECTED_PRODUCTS],
    ),
}


@pytest.mark.parametrize("file_format", FILES_BY_FORMAT)
def test_import_result_is_independent_of_file_format(environment, file_format):
    assert import_file(environment, "products", FILES_BY_FORMAT[file_format])["rows"] == 2
    assert list_products(environment) == EXPECTED_PRODUCTS


@pytest.mark.parametrize(
    ("file", "expected_error"),
    [
        ("", "empty"),
        ("sku,name,price\n", "no rows"),
        ("item,name,price\nA,B,1", "no column for sku"),
        ("sku,name,price,Price\nA,B,1,2", "two columns"),
        (VALID_CSV + "B,Ham,cheap", "row 4, column price: 'cheap' is not a number"),
        (VALID_CSV + "B,Ham,$5", "row 4, column price"),
        (VALID_CSV + "B,Ham,-1", "row 4, column price"),
        (
            "sku,name\nB,Ham",
            "row 2, column price: the value is required, because SKU 'B' is new",
        ),
        (VALID_CSV + "B,Ham,1,50", "row 4: the row has more cells"),
        (VALID_CSV + "a-1,Again,1", "row 4: the row is a duplicate of row 2"),
        (VALID_CSV + '"B,Ham,1', "quotation mark"),
        (VALID_CSV + "3.65E+11,Ham,1", "shortened"),
        ("sku;name;price\nA;B;1.250", "could be 1.25 or 1250"),
        (FILES_BY_FORMAT["XLSX"][:900], "not a valid XLSX"),
    ],
    ids=range(14),
)
def test_invalid_file_reports_cause_and_imports_nothing(environment, file, expected_error):
    assert expected_error in import_file(environment, "products", file, 422)["detail"]
    assert list_products(environment) == []


def test_cp1252_file_is_not_detected_as_cp1250(environment):
    names = ["Crème brûlée", "Pâté de campagne", "Smørrebrød", "Gruyère à la coupe", "Jalapeño"]
    rows = "".join(f"W{index};{name};1\n" for index, name in enumerate(names))
    import_file(environment, "products", f"sku;name;price\n{rows}".encode("cp1252"))
    assert [product["name"] for product in environment.staff.get("/products")["items"]] == names


LARGE_CSV = "sku,name,price\n" + "".join(f"P{index},Thing,1\n" for index in range(4500))


def test_multi_batch_import_saves_every_row(environment):
    assert import_file(environment, "products", LARGE_CSV)["rows"] == 4500
    assert environment.fetch_value("SELECT count(*) FROM products") == 4500


@pytest.mark.parametrize(
    ("last_row", "expected_location"), [("X,Y,z", "row 4502"), ('X,"Y"Y,1', "line 4502")]
)
def test_error_in_last_batch_rolls_back_import(environment, last_row, expected_location):
    error = import_file(environment, "products", LARGE_CSV + last_row, 422)
    assert expected_location in error["detail"]
    assert list_products(environment) == []


def test_import_supports_dry_run_column_mapping_and_partial_update(environment, tmp_path):
    file = tmp_path / "list.csv"
    file.write_text(VALID_CSV.replace("sku", "Nr"))
    command = ["import", "products", str(file), "--columns", "sku=Nr"]
    assert "Would import 2 rows" in CliRunner().invoke(main, [*command, "--dry-run"]).output
    assert list_products(environment) == []
    assert CliRunner().invoke(main, command).exit_code == 0
    import_file(environment, "products", "sku,price\n007,9")
    assert list_products(environment)[0] == ("007", "Śledź w śmietanie", "9.00")


def test_shopify_variants_inherit_product_name(environment):
    file = (
        "Handle,Title,Type,Option1 Value,Variant SKU,Variant Price,Variant Inventory Qty,Image\n"
        "tee,Tee,Shirts,S,'100,5,3,a.jpg\ntee,,,M,'101,6,4,\ntee,,,,,,,b.jpg\n"
    )
    assert import_file(environment, "products", file)["skipped"] == 1
    import_file(environment, "counts", file)
    assert list_products(environment) == [("100", "Tee, S", "5.00"), ("101", "Tee, M", "6.00")]
    assert environment.get_available_quantity("101") == 4


def test_woocommerce_parent_rows_are_skipped(environment):
    file = "Type,SKU,Name,Published,Regular price\nvariable,t,Tee,1,\nvariation,t-s,Tee S,-1,.5\n"
    import_file(environment, "products", file)
    assert list_products(environment) == [("t-s", "Tee S", "0.50")]
    assert environment.staff.get("/products/t-s")["active"] is False


def test_count_import_requires_expected_quantity_or_overwrite(environment):
    environment.create_product("COD", 10)
    error = import_file(environment, "counts", "sku,quantity\nCOD,8", 422)
    assert "on_hand is 10" in error["detail"]
    error = import_file(environment, "counts", "sku,on hand,counted\nCOD,11,8", 422)
    assert "row 2" in error["detail"]
    import_file(environment, "counts", "sku,on hand,counted\nCOD,10,8")
    import_file(environment, "counts", "sku,quantity\nCOD,7", overwrite=True)
    assert environment.get_available_quantity("COD") == 7


def test_customer_price_and_cart_imports_apply_rows(environment):
    environment.create_product("COD", 10)
    buyer = environment.create_buyer(credit_limit=500)
    import_file(
        environment, "customers", "Customer ID;Company;VIP\nbistro;Le Bistro;yes\nnew;New;no"
    )
    import_file(environment, "prices", "customer,sku,price\nbistro,cod,4")
    assert buyer.get("/customers/bistro").items() >= {"vip": True, "credit_limit": "500.00"}.items()
    path = f"/carts/{(cart := buyer.create_cart())['id']}/import"
    error = buyer.post(path, files={"file": "sku;qty\nCOD;1\nHAM;1"}, expected_status=422)
    assert error["detail"] == "row 3, column sku: unknown SKU 'HAM'"
    buyer.post(path, files={"file": "sku;qty\nCOD;1,5\ncod;1"})
    assert buyer.refresh_resource(cart)["total"] == "10.00"


def test_exports_escape_formulas_and_can_be_reimported(environment):
    environment.create_product("-A1", 5, name="=SUM(A1)")
    environment.create_unit()
    environment.complete_order(
        environment.create_buyer().book_lines(
            *build_lines(**{"-A1": 2}), build_stay(1, 2), note="@cmd"
        )
    )
    environment.record_movement("-A1", "write_off", 1, reason="+1")
    files = {
        name: environment.staff.send_request("GET", f"/exports/{name}").content
        for name in ("stock", "orders", "ledger")
    }
    stock, orders, ledger = (
        list(csv.DictReader(io.StringIO(file.decode("utf-8-sig")))) for file in files.values()
    )
    assert (stock[0]["sku"], stock[0]["name"]) == ("'-A1", "'=SUM(A1)")
    assert [(row["item"], row["note"]) for row in orders] == [("'-A1", "'@cmd"), ("lake", "'@cmd")]
    assert (ledger[1]["change"], ledger[1]["reason"]) == ("-1", "'+1")
    import_file(environment, "products", files["stock"])
    assert list_products(environment) == [("-A1", "=SUM(A1)", "10.00")]
    assert CliRunner().invoke(main, ["export", "stock"]).stdout_bytes == files["stock"]


def read_export(environment, kind, **params):
    response = environment.staff.send_request("GET", f"/exports/{kind}", params=params)
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_payments_shipments_and_returns_are_exported_with_their_voids(environment):
    staff = environment.staff
    environment.create_product("COD", 10)
    order = environment.complete_order(environment.create_buyer().place_order(COD=5))
    path = f"/orders/{order['id']}"
    line = {"sku": "COD", "quantity": "1.5"}
    for reference in ("=1", "second"):
        staff.post(f"{path}/shipments", {"lines": [line], "reference": reference})
    shipment_id = staff.get(f"{path}/shipments")["items"][1]["id"]
    staff.post(f"/shipments/{shipment_id}/void", {"reason": "+typo"})
    returned_line = {"sku": "COD", "quantity": 1, "disposition": "discard"}
    staff.post(f"{path}/returns", {"lines": [returned_line], "reason": "@smell"})
    staff.post(f"{path}/payments", {"amount": "12.50", "reference": "-wire"})

    def read_columns(kind, *names):
        return [itemgetter(*names)(row) for row in read_export(environment, kind)]

    number = str(order["number"])
    assert read_columns("shipments", "order_number", "quantity", "reference", "void_reason") == [
        (number, "1.5", "'=1", ""),
        (number, "1.5", "second", "'+typo"),
    ]
    assert read_columns("returns", "sku", "quantity", "disposition", "reason") == [
        ("COD", "1", "discard", "'@smell")
    ]
    assert read_columns("payments", "customer", "kind", "status", "amount", "reference") == [
        ("bistro", "payment", "succeeded", "12.50", "'-wire")
    ]
    assert read_columns("orders", "order_number", "shipped", "returned", "billed") == [
        (number, "1.5", "1", "4")
    ]
    for kind in ("payments", "shipments", "returns"):
        assert read_export(environment, kind, since="2999-01-01T00:00:00Z") == []


@pytest.mark.parametrize("since", ["2020-01-01T00:00:00+23:00", "0001-01-01T00:00:00+01:00"])
def test_export_accepts_any_utc_offset(environment, since):
    environment.create_product("COD", 10)
    assert len(read_export(environment, "ledger", since=since)) == 1


def test_corrupted_file_never_causes_server_error(environment):
    @settings(max_examples=150)
    @given(
        st.sampled_from(list(FILES_BY_FORMAT)),
        st.integers(0, 9999),
        st.integers(0, 9),
        st.binary(max_size=4),
    )
    def import_corrupted_file(file_format, offset, deleted_length, inserted_bytes):
        content = FILES_BY_FORMAT[file_format]
        with suppress(AttributeError):
            content = content.encode()
        data = (
            content[: offset % len(content)]
            + inserted_bytes
            + content[offset % len(content) + deleted_length :]
        )
        assert environment.staff.send_request(
            "POST", "/imports/products", data=data
        ).status_code in (200, 422)

    import_corrupted_file()


@pytest.mark.parametrize(
    ("padding", "expected_error"),
    [("\n", "over 1,048,576 lines"), (",", "a row is over 1 MB long")],
)
def test_file_over_line_count_or_row_size_limit_is_rejected(environment, padding, expected_error):
    error = import_file(
        environment, "products", VALID_CSV + padding * 2_000_000, expected_status=422
    )
    assert expected_error in error["detail"]
    assert list_products(environment) == []
