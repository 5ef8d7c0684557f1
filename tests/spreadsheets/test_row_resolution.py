"""Rows whose meaning depends on the stored products."""

from tests.support.spreadsheets import FormattedCell, build_workbook, import_file, list_products


def test_quantity_may_state_the_unit_or_a_pack_of_its_product(environment):
    environment.create_product("COD", 99, unit="kg", packs=[{"code": "case", "quantity": 5}])
    environment.create_product("EGG", 99, unit="piece")
    buyer = environment.create_buyer()
    cart = buyer.create_cart()

    def upload_lines(file, expected_status=200):
        path = f"/carts/{cart['id']}/import"
        return buyer.post(path, files={"file": file}, expected_status=expected_status)

    upload_lines("sku;qty;unit\nCOD;2,5 KG;\nCOD;2 cases;\nCOD;1;case\nEGG;6 szt.;")
    assert [line["requested"] for line in buyer.refresh_resource(cart)["lines"]] == ["17.5", "6"]
    errors = upload_lines("sku;qty;unit\nCOD;500 g;\nEGG;1;dozen\nHAM;1 kg;", 422)["errors"]
    assert [error["message"] for error in errors] == [
        "COD is counted in 'kg', not in 'g'",
        "EGG is counted in 'piece', not in 'dozen'",
        "unknown SKU 'HAM'",
    ]
    counts = build_workbook(["sku", "counted"], ["COD", FormattedCell(2, '0 "case"')])
    assert "not in 'case'" in import_file(environment, "counts", counts, 422)["detail"]


def test_blank_price_keeps_the_stored_one_and_skips_a_new_product(environment):
    environment.create_product("COD")
    report = import_file(environment, "products", "sku,name,price,type\nCOD,Cod,,x\nHAM,Ham,,x")
    assert (report["rows"], report["skipped"], report["ignored"]) == (1, 1, ["type"])
    assert "the new product HAM has no price" in report["notes"][0]
    assert list_products(environment) == [("COD", "Cod", "10.00")]
    error = import_file(environment, "counts", "sku,counted\nCOD,", 422)
    assert "1 were skipped" in error["detail"]


def test_sku_that_lost_its_leading_zeros_does_not_become_a_second_product(environment, monkeypatch):
    monkeypatch.setattr("app.spreadsheets.row_parser.BATCH_SIZE", 1)
    import_file(environment, "products", "sku,name,price\n0041,Rye,1\n07,Oats,1\n7,Salt,1")
    error = import_file(environment, "products", "sku,name,price\n7,Salt,2\n41,Rye,2", 422)
    assert error["detail"].startswith("row 3, column sku: 41 is new, but 0041 exists")


def test_another_spelling_of_a_unit_is_not_a_change(environment):
    environment.create_product("COD", 5, unit="kg")
    import_file(environment, "products", "sku,name,unit\nCOD,Fresh\N{NO-BREAK SPACE}cod,KG.")
    assert list_products(environment, "name unit") == [("Fresh cod", "kg")]


def test_dry_run_lists_errors_of_every_kind(environment):
    environment.create_product("COD", 5, unit="kg")
    file = "sku,name,price,unit\nCOD,Cod,1,lb\nHAM,,1,kg\nOIL,Oil,x,l"
    errors = import_file(environment, "products", file, 422, dry_run=True)["errors"]
    assert [error["field"] for error in errors] == [
        "row 2, column unit",
        "row 3, column name",
        "row 4, column price",
    ]
