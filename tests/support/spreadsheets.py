"""Building files, and importing them."""

import io
from typing import NamedTuple

import openpyxl


class FormattedCell(NamedTuple):
    value: object
    number_format: str


def build_workbook(*rows, **rows_by_title):
    """Build a workbook with a sheet for each of `rows_by_title`, or with notes and then `rows`."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for title, sheet_rows in (rows_by_title or {"Notes": [["Notes"]], "Data": rows}).items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row_number, row in enumerate(sheet_rows, start=1):
            for column_number, value in enumerate(row, start=1):
                cell = sheet.cell(row_number, column_number)
                if isinstance(value, FormattedCell):
                    cell.value, cell.number_format = value
                else:
                    cell.value = value
    workbook.save(file)
    return file.getvalue()


def import_file(environment, import_type, file, expected_status=200, **options):
    data = file.encode() if isinstance(file, str) else file
    return environment.staff.post(
        f"/imports/{import_type}", data=data, params=options, expected_status=expected_status
    )


def list_products(environment, field_names="sku name price"):
    return [
        tuple(product[name] for name in field_names.split())
        for product in environment.staff.get("/products")["items"]
    ]
