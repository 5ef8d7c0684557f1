"""Which rows and values are read from a file. These tests need no database."""

import io
import zipfile
from datetime import date
from decimal import Decimal

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import InvalidRequestError
from app.spreadsheets.import_targets import build_cart_import_target, build_import_target
from app.spreadsheets.number_formats import format_as_displayed
from app.spreadsheets.row_parser import RowParser
from app.spreadsheets.schemas import ImportOptions
from app.spreadsheets.sheets import NumberCell
from tests.support.spreadsheets import FormattedCell, build_workbook


def read_file(kind, file, **options):
    """Return the values that each valid row sets, and the errors and notes as one text."""
    if kind == "cart":
        target = build_cart_import_target(None, None)
    else:
        target = build_import_target(kind, "test", overwrite=False)
    data = file.encode() if isinstance(file, str) else file
    parser = RowParser(target, data, ImportOptions(**options))
    if parser.columns.errors:
        return [], str(parser.columns.errors[0])
    rows = [
        " ".join(map(str, row.model_dump(mode="json", exclude_unset=True).values()))
        for batch in parser.iterate_batches()
        for row in batch.rows.values()
    ]
    findings = parser.findings.list_errors() + parser.findings.list_notes()
    return rows, "\n".join(map(str, findings))


def store_formula_result(workbook, result):
    """Return `workbook` with `result` stored for each of its formulas."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b"<v></v>", b"<v />")
            target.writestr(name, content.replace(b"</f><v />", f"</f><v>{result}</v>".encode()))
    return output.getvalue()


@pytest.mark.parametrize(
    ("kind", "file", "expected_rows"),
    [
        ("cart", "SKU,Par,On hand,Order\nCOD,9,6,3\nHAM,2,2,", ["COD 3"]),
        ("cart", "Code,Count,To order\nCOD,6,3", ["COD 3"]),
        ("counts", "SKU,On hand,Order,Count\nCOD,7,3,6", ["COD 6 7"]),
        ("counts", "sku,on hand,counted\nCOD,7,0\nHAM,2,", ["COD 0 7"]),
        ("prices", "customer,sku,price\nbar,COD,\nbar,HAM,2", ["bar HAM 2.00"]),
        ("products", "SKU,Code,Price\nCOD,x1,2", ["COD 2.00"]),
        ("products", "sku,status\nCOD,Discontinued\nHAM,active", ["COD False", "HAM True"]),
        ("customers", "ref,status\nbar,closed", ["False bar"]),
        ("products", "sku,name,price\n,Fish,\nCOD,Cod,2", ["COD Cod 2.00"]),
        ("products", "sku,VAT %\nCOD,23\nHAM,0.5\nOIL,8%", ["COD 0.23", "HAM 0.005", "OIL 0.08"]),
        ("products", "sku,VAT %\nCOD,0.23", ["COD 0.23"]),
        ("cart", 'sku,qty\n="007",1\nDAIRY,\nHAM,-', ["007 1"]),
        ("cart", "sku,qty\nCOD,1\nSubtotal,1\nHAM,2\nTOTAL:,3", ["COD 1", "HAM 2"]),
        ("cart", "name,sku,qty\nCod,COD,1\nGrand total,,#REF!", ["COD 1"]),
        ("cart", "sku;qty\nCOD;1,5\nHAM;2\n;3,5", ["COD 1.5", "HAM 2"]),
        ("cart", "sku,name,qty\nTOTAL,Yoghurt,2\nTOTAL-0,,1", ["TOTAL 2", "TOTAL-0 1"]),
        ("counts", "sku,lot,count\nCOD,12/03/2027,1", ["COD 1 12/03/2027"]),
    ],
)
def test_ordinary_file_is_read(kind, file, expected_rows):
    assert read_file(kind, file)[0] == expected_rows


@pytest.mark.parametrize(
    ("kind", "file", "expected_error"),
    [
        ("cart", "SKU,On hand\nCOD,6", "no column for quantity"),
        ("cart", "SKU,Qty,Order\nCOD,6,3", "choose one of Qty (#2), Order (#3)"),
        ("counts", "SKU,Quantity,Counted\nCOD,6,3", "two columns could be quantity"),
        ("products", "SKU,Price,Net price\nCOD,6,3", "two columns could be price"),
        ("products", "Customer,SKU,Price\nbar,COD,1", "is a list of customers' prices, not"),
        ("products", "Account,SKU,Price\nbar,COD,1", "is a list of customers' prices, not"),
        ("products", "SKU,Name,Counted\nCOD,Cod,1", "is a stocktake, not"),
        ("products", "SKU,Price,Order qty\nCOD,2,1", "is an order list, not"),
        ("customers", "Customer,SKU,Name,Price\nbar,COD,Cod,1", "'SKU' shows"),
        ("counts", "SKU,On hand,Order\nCOD,6,3", "is an order list, not a stocktake"),
        ("products", "sku,status\nCOD,Seasonal", "row 2, column status: 'Seasonal' is neither"),
        ("cart", "sku,qty\nCOD,50%", "50% is a percentage, not a quantity"),
        ("cart", "sku,qty\nCOD,€5", "not a number"),
        ("cart", "sku,qty\nCOD,1\n,5", "row 3, column sku: the cell is empty"),
        ("products", "sku,price\nCOD,5%", "not an amount of money"),
        ("products", "sku,VAT\nCOD,23", "write 23% with its sign, or as 0.23"),
        ("products", "sku,name\nCOD,#N/A", "row 2, column name: the cell has the error #N/A"),
        ("products", "sku,price\n#REF!,1", "the error #REF!"),
        ("products", "sku,price\n01-Mar,1", "into the date 01-Mar"),
        ("products", "sku,price\n01/03/2027,1", "into the date"),
        ("products", "sku,price\n4E+11,1", "shortened"),
    ],
)
def test_doubtful_file_is_refused_with_its_cause(kind, file, expected_error):
    assert expected_error in read_file(kind, file)[1]


def test_columns_are_chosen_by_title_or_number():
    file = "SKU,Qty,Qty,Order\nCOD,6,5,3"
    assert read_file("cart", file, columns="quantity=order")[0] == ["COD 3"]
    assert read_file("cart", file, columns="quantity=#3")[0] == ["COD 5"]
    assert "for another field" in read_file("cart", file, columns="sku=#1,quantity=#1")[1]
    assert read_file("cart", "COD,1\nHAM,2", columns="sku=#1,quantity=#2")[0] == ["COD 1", "HAM 2"]


def test_worksheets_with_the_same_columns_are_read_and_others_are_reported():
    workbook = build_workbook(
        Fish=[["SKU", "Qty"], ["COD", 1]],
        Meat=[["Week 2"], ["Note", "Quantity", "SKU"], [None, 2, "HAM"], [None, "many", "LAMB"]],
        Stock=[["SKU", "On hand"], ["COD", 90]],
        Hidden=[["SKU", "Qty"], ["OIL", 3]],
        Empty=[],
    )
    rows, findings = read_file("cart", workbook)
    assert rows == ["COD 1", "HAM 2"]
    assert findings.splitlines() == [
        "sheet Meat, row 4, column Quantity: 'many' is not a number",
        "the sheet 'Stock' was not read, because it has other columns",
        "the hidden sheet 'Hidden' was not read",
    ]
    assert read_file("cart", workbook, sheet="hidden") == (["OIL 3"], "")
    with pytest.raises(InvalidRequestError, match="it has Fish, Meat"):
        read_file("cart", workbook, sheet="Wine")


def test_ambiguous_worksheet_is_not_replaced_by_another():
    workbook = build_workbook(
        Order=[["SKU", "Qty", "Order"], ["COD", 9, 1]], Stock=[["SKU", "Qty"], ["COD", 9]]
    )
    assert "two columns" in read_file("cart", workbook)[1]


@pytest.mark.parametrize(
    ("sku", "price", "expected"),
    [
        (FormattedCell(41, "0000"), 2.4, "0041 2.40"),
        (5901234123457, FormattedCell(10 / 3, '#,##0.00 "zł"'), "5901234123457 3.33"),
        ("Mar-01", FormattedCell(0.125, "0.00"), "Mar-01 0.125"),
        (date(2027, 3, 1), 1, "column sku: a spreadsheet has turned the value into the date"),
        (FormattedCell(4.1e11, "0.00E+00"), 1, "shortened the value to 4.1E+11"),
        (1234567890123456789, 1, "shortened"),
        ("A", "#DIV/0!", "column price: the cell has the error #DIV/0!"),
        ("A", "=1+1", "column price: the formula has no stored result"),
        ("A", FormattedCell(0.5, "0%"), "50% is a percentage"),
        ("A", date(2027, 5, 2), "into the date 2027-05-02"),
    ],
)
def test_workbook_cell_is_read_as_displayed_or_refused(sku, price, expected):
    rows, findings = read_file("products", build_workbook(Sheet=[["sku", "price"], [sku, price]]))
    assert rows == [expected] or expected in findings


def test_formatted_shared_string_is_read_whole():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["sku", None, "name", "active"])
        sheet.write_row(1, 0, ["COD", None, None, False])
        sheet.write_rich_string(1, 2, "Fresh ", workbook.add_format({"bold": True}), "cod")
    assert read_file("products", file.getvalue())[0] == ["COD Fresh cod False"]


def test_formula_is_rounded_as_displayed_unless_it_was_never_calculated():
    workbook = build_workbook(Sheet=[["sku", "price"], ["A", FormattedCell("=65/8", "0.00")]])
    assert read_file("products", store_formula_result(workbook, 8.125))[0] == ["A 8.13"]
    assert "no stored result" in read_file("products", store_formula_result(workbook, 0))[1]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        ("852", "General", "852"),
        ("1.1", "0.00", "1.10"),
        ("950", r"00\-000", "00-950"),
        ("1234567", "000-000", "1234-567"),
        ("7", '"SKU-"000"A"', "SKU-007A"),
        ("1200", "#,##0_);[Red](#,##0)", "1200"),
        ("12", "@", "12"),
    ],
)
def test_number_is_formatted_as_displayed(value, number_format, expected):
    assert format_as_displayed(NumberCell(Decimal(value), number_format, False)) == expected


def test_shopify_variants_inherit_and_get_the_same_skus_in_each_export():
    rows, notes = read_file(
        "products",
        "Handle,Title,Type,Status,Option1 Value,Variant SKU,Variant Price\n"
        "tea,,,,1/2 kg,,9\n"
        "tea,Tea,Drinks,unlisted,Small,,4\n"
        "tea,,,,,,\n"
        "mug,Mug,,draft,Default Title,,5\n",
    )
    assert rows == [
        "tea-1-2-kg Tea, 1/2 kg 9.00 Drinks True",
        "tea-small Tea, Small 4.00 Drinks True",
        "mug Mug 5.00 False",
    ]
    assert "row 3, column Variant SKU: the SKU is missing, so tea-small was derived" in notes
    rows, notes = read_file(
        "counts",
        "Handle,Option1 Value,SKU,On hand (current),On hand (new)\n"
        "tea,Small,,7,\ntea,1/2 kg,,not stocked,\nmug,Default Title,,-2,\n",
    )
    assert rows == ["tea-small 7", "mug 0"]
    assert "'not stocked'" in notes
    assert "the stock is -2" in notes


def test_woocommerce_variations_inherit_and_odd_stock_affects_one_row():
    file = (
        "ID,Type,SKU,Name,Published,Stock,Regular price,Categories,Parent,Attribute 1 value(s)\n"
        '7,variable,,Tea,-1,9,,"Tea\\, coffee, Gifts",,\n'
        "8,variation,,,1,parent,4,,id:7,Small\n"
        "9,simple,MUG,Mug,1,'-1,5,,,\n"
        "10,simple,JAR,Jar,1,,6,,,\n"
    )
    assert read_file("products", file)[0] == [
        "woo-8 Tea - Small 4.00 Tea, coffee False",
        "MUG Mug 5.00 True",
        "JAR Jar 6.00 True",
    ]
    assert read_file("counts", file)[0] == ["MUG 0"]


TITLES = (
    "Code Name Price Qty Counted Unit VAT% Status Lot Expiry Packs Handle Published Parent Type"
)
TEXTS = ["", "COD", "Total", "1,250", "2 kg", "5%", "-3", "#N/A", "parent", "1e99", "1-Mar", "²"]
NUMBER_FORMATS = ["General", "0.00", "0%", "000-0", '0 "kg"', "# ?/?", "0.0E+00", "d-mmm", '"', ";"]


@settings(max_examples=60)
@given(
    st.sampled_from(["products", "counts", "cart"]),
    st.lists(st.sampled_from(TITLES.split()), max_size=4, unique=True),
    st.lists(
        st.lists(
            st.sampled_from(TEXTS)
            | st.text("0123456789.,-%' e", max_size=8)
            | st.builds(FormattedCell, st.floats(-1e300, 1e300), st.sampled_from(NUMBER_FORMATS)),
            max_size=6,
        ),
        max_size=4,
    ),
)
@pytest.mark.filterwarnings("ignore:Cell .* is marked as a date")
def test_no_cell_crashes_the_reader_or_affects_a_later_row(kind, titles, rows):
    header = ["SKU", "Price" if kind == "products" else "Quantity", *titles]
    read_rows, findings = read_file(kind, build_workbook(Sheet=[header, *rows, ["LAST", 1]]))
    assert findings.startswith("file: ") or read_rows[-1].startswith("LAST 1")
