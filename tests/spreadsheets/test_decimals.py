"""Parsing of decimal numbers in spreadsheet cells."""

import pytest

from app.spreadsheets.decimals import parse_decimal


@pytest.mark.parametrize(
    ("text", "decimal_separator", "expected"),
    [
        ("1.234,5", None, "1234.5"),
        ("0,125", None, "0.125"),
        ("1,250", ",", "1.25"),
        ("1,250", ".", "1250"),
        ("1,2345E+03", None, "1234.5"),
    ],
)
def test_number_is_parsed_with_decimal_separator(text, decimal_separator, expected):
    assert f"{parse_decimal(text, lambda: decimal_separator).normalize():f}" == expected
