"""A refusal keeps its English text in the API, and is worded for people in each language."""

import ast
import pickle
import re
from decimal import Decimal
from string import Formatter
from symtable import symtable
from typing import get_args

import pytest
from babel.messages.pofile import read_po

from app.catalog.schemas import ProductRequest
from app.core.errors import CellLocation, FieldError, InvalidRequestError, NotFoundError
from app.core.fields import parse_model
from app.core.languages import Language, current_language
from app.core.messages import ApiMessage, _
from app.core.resource_names import ResourceName
from app.core.translation import CATALOG_DIRECTORY, translate_message
from app.inventory.rules import check_quantity_step
from app.orders.models import OrderStatus
from app.orders.status_errors import describe_status
from app.spreadsheets.dates import parse_date
from app.spreadsheets.decimals import parse_decimal

APP_DIRECTORY = CATALOG_DIRECTORY.parent
IDENTIFIER_PATTERN = re.compile(r"`|\b[a-z]+_[a-z]|\bnull\b")
# Only settings, commands and the API's own requests reach these.
API_ONLY_PATHS = (
    "cli/",
    "core/broker_url.py",
    "core/origins.py",
    "core/settings.py",
)
# Each has a rule about a header, a field or an option that no form sends.
PATHS_WITH_API_MESSAGES = {
    "accounts/principals.py",
    "carts/changes.py",
    "carts/schemas.py",
    "core/db/idempotency_keys.py",
    "core/fields.py",
    "core/messages.py",
    "inventory/product_list_query.py",
    "orders/external_ids.py",
    "payments/stripe_gateway.py",
    "spreadsheets/columns.py",
    "spreadsheets/schemas.py",
}


def translate_to_polish(message):
    with current_language.set(Language.POLISH):
        return translate_message(message)


def read_translations(language):
    with (CATALOG_DIRECTORY / f"{language}.po").open("rb") as file:
        return {(each.context, each.id): each.string for each in read_po(file) if each.id}


def list_calls(function_name):
    """Return the path and the node of each call of `function_name` that a page could reach."""
    calls = []
    for file in APP_DIRECTORY.rglob("*.py"):
        path, source = file.relative_to(APP_DIRECTORY).as_posix(), file.read_text()
        if f"{function_name}(" in source and not path.startswith(API_ONLY_PATHS):
            calls += [
                (path, node)
                for node in ast.walk(ast.parse(source))
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == function_name
            ]
    return calls


def is_unmarked_text(node):
    match node:
        case ast.IfExp():
            return is_unmarked_text(node.body) or is_unmarked_text(node.orelse)
        case _:
            return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)


def test_each_value_error_has_a_marked_message():
    """mypy checks the messages of ApiError and FieldError, but a ValueError accepts anything."""
    assert not [
        f"{path}:{call.lineno}"
        for path, call in list_calls("ValueError")
        if any(map(is_unmarked_text, call.args))
    ]


def test_only_listed_modules_have_untranslated_messages():
    paths = {path for path, _call in list_calls("build_api_message")}
    # The error page has its own sentences for the errors of these modules.
    api_paths = {path for path in paths if re.fullmatch(r"web/(api/|server/)?\w+\.py", path)}
    assert paths - api_paths == PATHS_WITH_API_MESSAGES


def test_no_message_shows_an_identifier():
    polish, rewordings = read_translations(Language.POLISH), read_translations(Language.ENGLISH)
    shown = [*polish.values(), *(rewordings.get(key, key[1]) for key in polish)]
    assert not [
        template
        for forms in shown
        for template in ([forms] if isinstance(forms, str) else forms)
        if any(IDENTIFIER_PATTERN.search(text) for text, *_field in Formatter().parse(template))
    ]


def test_validator_message_survives_parsing_and_pickling():
    values = {"sku": "COD", "vip_minimum_floor": "2.5", "vip_minimum_ceiling": "1"}
    with pytest.raises(InvalidRequestError) as raised:
        parse_model(ProductRequest, values)
    (error,) = pickle.loads(pickle.dumps(raised.value.field_errors))
    assert error.message == "vip_minimum_ceiling 1 is below vip_minimum_floor 2.5"
    assert translate_message(error.message) == (
        "the highest VIP minimum, 1, is below the lowest, 2.5"
    )
    assert translate_to_polish(error.message) == (
        "górna granica minimum VIP (1) jest niższa od dolnej (2,5)"
    )


def test_pydantic_message_is_recognizable_as_untranslated():
    with pytest.raises(InvalidRequestError) as raised:
        parse_model(ProductRequest, {"sku": "COD", "price": "-1"})
    assert isinstance(raised.value.field_errors[0].message, ApiMessage)


def test_detail_has_field_names_only_in_the_api():
    step_error = check_quantity_step(("items", 0, "quantity"), "COD", Decimal(2), Decimal("1.5"))
    error = InvalidRequestError(step_error)
    error.remove_location_prefix(("items", 0))
    assert error.detail == "quantity: quantity 1.5 is not a multiple of step 2 for SKU 'COD'"
    assert translate_to_polish(error.detail) == (
        "ilość produktu COD musi być wielokrotnością 2, a podano 1,5"
    )


def test_cell_location_is_translated():
    cell = CellLocation(3, "Qty", "May")
    assert str(FieldError((cell,), "missing", _("the cell is empty"))) == (
        "sheet May, row 3, column Qty: the cell is empty"
    )
    assert translate_to_polish(cell.build_description()) == "arkusz May, wiersz 3, kolumna Qty"


def test_each_resource_name_has_a_sentence():
    for name in get_args(ResourceName.__value__):
        detail = NotFoundError(name).detail
        assert detail == f"There is no such {name}."
        assert translate_to_polish(detail).startswith("Nie ma ")


def test_order_status_is_its_value_only_in_the_api():
    assert all(describe_status(status) == f"is {status}" for status in OrderStatus)
    phrase = describe_status(OrderStatus.AWAITING_PAYMENT)
    assert translate_message(phrase) == "is awaiting payment"
    assert translate_to_polish(phrase) == "czeka na płatność"


@pytest.mark.parametrize(
    ("parse", "text", "english", "polish"),
    [
        (parse_decimal, "1,250", "1250 or 1.25", "1250 lub 1,25"),
        (
            parse_date,
            "03/04/2027",
            "3 April 2027 or 4 March 2027",
            "3 kwietnia 2027 lub 4 marca 2027",
        ),
    ],
)
def test_alternatives_are_translated(parse, text, english, polish):
    with pytest.raises(ValueError, match=english) as raised:
        parse(text, lambda: None)
    assert polish in translate_to_polish(str(raised.value))


def test_no_function_rebinds_the_marker_that_it_calls():
    def find_functions(table):
        for child in table.get_children():
            if "_" in child.get_identifiers() and child.lookup("_").is_assigned():
                yield from [child.get_name()] if child.lookup("_").is_referenced() else []
            yield from find_functions(child)

    assert not [
        f"{file}: {name}"
        for file in APP_DIRECTORY.rglob("*.py")
        if "_(" in (source := file.read_text())
        for name in find_functions(symtable(source, file.name, "exec"))
    ]
