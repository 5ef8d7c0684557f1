"""Exports in the XLSX format."""

from io import BytesIO

from click.testing import CliRunner
from openpyxl import load_workbook

from app.cli.main import main
from app.spreadsheets.workbook_writer import write_workbook
from tests.support.spreadsheets import import_file


def download_workbook(environment, path):
    response = environment.staff.send_request("GET", path, params={"format": "xlsx"})
    assert '.xlsx"' in response.headers["Content-Disposition"]
    return load_workbook(BytesIO(response.content))


def test_stocktake_imports_back_with_its_skus_unchanged(environment):
    skus = ["00852", "1E5", "=A1", "MAR1"]
    for sku in skus:
        environment.create_product(sku, 5)
    workbook = download_workbook(environment, "/exports/stocktake")
    assert workbook.active.freeze_panes == "A2"
    for sku, *_, on_hand, counted in workbook.active.iter_rows(min_row=2):
        assert (sku.data_type, sku.number_format, on_hand.value) == ("s", "@", 5)
        counted.value = 7
    file = BytesIO()
    workbook.save(file)

    import_file(environment, "counts", file.getvalue())

    _, *rows = download_workbook(environment, "/exports/ledger").active.values
    assert sorted(row[1] for row in rows if row[5] == 7) == skus
    assert rows[0][0].year > 2000


def test_empty_report_has_its_header(environment):
    [header] = download_workbook(environment, "/reports/receivables/export").active.values
    assert "customer" in header


def test_rows_beyond_the_sheet_limit_continue_under_a_new_header():
    texts = ["'=A1", "<r>&</r>", "bell\a"]
    output = BytesIO()

    write_workbook(iter([["sku"], *([text] for text in texts)]), ["text"], output, 2)

    assert [[row[0] for row in sheet.values] for sheet in load_workbook(output)] == [
        ["sku", "=A1", "<r>&</r>"],
        ["sku", "bell_x0007_"],
    ]


def test_command_selects_the_format_by_the_suffix(environment, tmp_path):
    environment.create_product("007")
    path = tmp_path / "products.xlsx"
    assert CliRunner().invoke(main, ["export", "products", str(path)]).exit_code == 0
    assert load_workbook(path).active["A2"].value == "007"
