"""The location, code and parameters of field errors."""

from decimal import Decimal

import pytest

from app.carts.schemas import CartRequest
from app.core.errors import InvalidRequestError
from app.core.fields import parse_model
from app.inventory.rules import check_quantity_step


def test_pydantic_error_has_location_code_and_parameters():
    with pytest.raises(InvalidRequestError) as raised:
        parse_model(CartRequest, {"lines": [{"sku": "COD", "quantity": -1}]})
    (error,) = raised.value.field_errors
    assert error.location == ("lines", 0, "quantity")
    assert (error.code, error.parameters["ge"]) == ("greater_than_equal", 0)
    assert error.field == "lines.0.quantity"


def test_braces_in_input_are_not_formatted():
    error = check_quantity_step(("quantity",), "{step}", Decimal("0.50"), Decimal("1.2"))
    assert error.message == "quantity 1.2 is not a multiple of step 0.5 for SKU '{step}'"
