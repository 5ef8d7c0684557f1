"""Builds forms from the API's request models and parses them back, so both share one validation."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from types import NoneType
from typing import Literal, NamedTuple, TypeAliasType, get_args, get_origin

from flask import g, request
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from werkzeug.datastructures import MultiDict

from app.catalog.pack_schemas import PackRequest
from app.core.addresses import Address
from app.core.errors import FieldError, InvalidRequestError, Location
from app.core.fields import JsonObject, has_field_type, is_required_for_creation, parse_model
from app.core.local_formats import format_local_number
from app.core.messages import Message, _, get_error_message
from app.core.money import format_decimal
from app.core.weekdays import Weekday
from app.spreadsheets.decimals import get_number_kind
from app.spreadsheets.pack_lists import format_pack_list, parse_pack_list
from app.web.identifiers import resolve_model_identifiers
from app.web.pages.form_errors import format_field_label
from app.web.pages.number_inputs import parse_decimal_input

_INPUT_TYPE_BY_VALUE_TYPE = {
    bool: "checkbox",
    Decimal: "decimal",
    int: "number",
    date: "date",
    time: "time",
}
# A text field whose name ends in one of these has that input type.
_TEXT_INPUT_TYPES = ("email", "password", "url")


class FormField(NamedTuple):
    name: str
    label: str
    # An HTML input type, "textarea", or "decimal" for a text input with a decimal keypad.
    input_type: str
    value: str
    help_text: str
    is_required: bool
    choices: tuple[str, ...]
    # The inputs of a field that has one for each weekday. Their names are like `rates.fri`.
    weekday_fields: tuple[FormField, ...] = ()


def build_form_fields(
    model: type[BaseModel], field_names: str, values: object
) -> Iterator[FormField]:
    """Yield a FormField for each of the space-separated `field_names` of `model`.

    A field's value is its entry in `values`, a mapping or a model, or else its default.
    """
    current_values = dict(values) if isinstance(values, Mapping | BaseModel) else {}
    for field_name in field_names.split():
        field = model.model_fields[field_name]
        input_name = field.alias or field_name
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        current_value = current_values.get(field_name, default)
        help_text = field.description if isinstance(field.description, Message) else ""
        if has_field_type(field, PackRequest):
            current_value = format_pack_list(current_value or (), format_local_number)
            help_text = _("Each with its quantity in the unit, such as case: 5; box: 2")
        yield FormField(
            name=input_name,
            label=format_field_label(input_name),
            input_type=_get_input_type(field_name, field),
            value=format_input_value(current_value),
            help_text=help_text,
            is_required=is_required_for_creation(field) and not has_field_type(field, NoneType),
            choices=_get_choices(field.annotation),
            weekday_fields=tuple(_build_weekday_fields(input_name, field, current_value)),
        )


def format_form_value(value: object) -> str:
    """Format `value` for a hidden input, a data attribute or a URL, alike in every language."""
    if isinstance(value, Decimal):
        return format_decimal(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(value)


def format_input_value(value: object) -> str:
    """Format `value` for a visible input, so that submitting it unchanged yields the same value."""
    return format_local_number(value) if isinstance(value, Decimal) else format_form_value(value)


def get_last_values(inputs: MultiDict[str, str]) -> dict[str, str]:
    """Return each name's last value, since a checked checkbox follows its hidden "false" input."""
    return {name: values[-1] for name, values in inputs.lists()}


def parse_form[M: BaseModel](model: type[M], **overrides: object) -> M:
    """Validate the posted form as a `model`. `overrides` replace the submitted values."""
    inputs = get_last_values(request.form)
    values = _get_defaults_of_blank_inputs(model, inputs) | _convert_inputs(model, inputs)
    return _parse_inputs(model, values | overrides)


def parse_query[M: BaseModel](model: type[M], **defaults: object) -> M:
    """Validate the query string as a `model`. `defaults` apply to parameters that are absent."""
    inputs = {name: str(value) for name, value in defaults.items()} | get_last_values(request.args)
    return _parse_inputs(model, _convert_inputs(model, inputs))


def _parse_inputs[M: BaseModel](model: type[M], values: object) -> M:
    parsed = parse_model(model, values)
    if "page_context" in g:
        resolve_model_identifiers(g.page_context, parsed)
    return parsed


def parse_address() -> Address | None:
    """Return the address in the posted form, or None if all of its inputs are blank."""
    has_address = any(request.form.get(name, "").strip() for name in Address.model_fields)
    return parse_form(Address) if has_address else None


def parse_line_quantity(field_name: str, sku: str, text: str) -> Decimal:
    """Parse `text`, the input `field_name` of the line for `sku` in a form with several lines."""
    try:
        return parse_decimal_input(text)
    except ValueError as error:
        message = _("{reason} (SKU {sku})", reason=str(error), sku=sku)
        raise InvalidRequestError(FieldError((field_name,), "invalid_number", message)) from None


def is_create_form() -> bool:
    """Return whether the posted form adds a resource.

    Saving is an upsert, so the handler of such a form must reject an identifier that is in use.
    """
    return "is_new" in request.form


def build_duplicate_error(field_name: str, value: str) -> InvalidRequestError:
    message = _("{value!r} exists already. Open it to change it.", value=value)
    return InvalidRequestError(FieldError((field_name,), "already_exists", message))


def _get_defaults_of_blank_inputs(
    model: type[BaseModel], inputs: Mapping[str, str]
) -> dict[str, object]:
    """Return the default of each field whose input is blank. If omitted, it would keep its value.

    A field that may be omitted but has no default gets None, which fails validation.
    """
    return {
        input_name: field.get_default(call_default_factory=True)
        for field_name, field in model.model_fields.items()
        if (input_name := field.alias or field_name) in inputs
        and not (inputs[input_name].strip() or field.is_required())
    }


def _convert_inputs(model: type[BaseModel], inputs: Mapping[str, str]) -> dict[str, object]:
    """Convert the `inputs` of `model`. A blank one is None if that is allowed, or else omitted."""
    values: dict[str, object] = {}
    for field_name, field in model.model_fields.items():
        input_name = field.alias or field_name
        if has_field_type(field, Weekday):
            if f"{input_name}.{Weekday.MON}" in inputs:
                values[input_name] = _convert_weekday_inputs(input_name, field, inputs)
            continue
        if (text := inputs.get(input_name)) is None:
            continue
        if has_field_type(field, PackRequest):
            values[input_name] = _parse_pack_field(input_name, text)
        elif text.strip() and has_field_type(field, Decimal):
            values[input_name] = _parse_decimal_field((input_name,), field, text)
        elif text.strip():
            values[input_name] = text
        elif has_field_type(field, NoneType):
            values[input_name] = None
    return values


def _build_weekday_fields(input_name: str, field: FieldInfo, value: object) -> Iterator[FormField]:
    """Yield a checkbox for each day if `field` lists weekdays, or an input if it maps them."""
    if not has_field_type(field, Weekday):
        return
    for weekday in Weekday:
        name = f"{input_name}.{weekday}"
        if isinstance(value, Mapping):
            day_value = value.get(weekday)
        else:
            day_value = isinstance(value, list) and weekday in value
        yield FormField(
            name=name,
            label=weekday.full_name,
            input_type="decimal" if has_field_type(field, Decimal) else "checkbox",
            value=format_input_value(day_value),
            help_text="",
            is_required=False,
            choices=(),
        )


def _convert_weekday_inputs(
    input_name: str, field: FieldInfo, inputs: Mapping[str, str]
) -> dict[Weekday, Decimal] | list[Weekday]:
    texts = {weekday: inputs.get(f"{input_name}.{weekday}", "").strip() for weekday in Weekday}
    if not has_field_type(field, Decimal):
        return [weekday for weekday, text in texts.items() if text == "true"]
    return {
        weekday: _parse_decimal_field((input_name, weekday), field, text)
        for weekday, text in texts.items()
        if text
    }


def _parse_decimal_field(location: Location, field: FieldInfo, text: str) -> Decimal:
    try:
        return parse_decimal_input(text, get_number_kind(field))
    except ValueError as error:
        field_error = FieldError(location, "invalid_number", get_error_message(error))
        raise InvalidRequestError(field_error) from None


def _parse_pack_field(input_name: str, text: str) -> list[JsonObject]:
    try:
        return parse_pack_list(text, parse_decimal_input)
    except ValueError as error:
        field_error = FieldError((input_name,), "invalid_packs", get_error_message(error))
        raise InvalidRequestError(field_error) from None


def _get_input_type(field_name: str, field: FieldInfo) -> str:
    for value_type, input_type in _INPUT_TYPE_BY_VALUE_TYPE.items():
        if has_field_type(field, value_type):
            return input_type
    if field_name == "description":
        return "textarea"
    return next((suffix for suffix in _TEXT_INPUT_TYPES if field_name.endswith(suffix)), "text")


def _get_choices(annotation: object) -> tuple[str, ...]:
    """Return the values of a Literal or StrEnum `annotation`. An optional one starts with ""."""
    if isinstance(annotation, TypeAliasType):
        return _get_choices(annotation.__value__)
    if get_origin(annotation) is Literal:
        return tuple(map(str, get_args(annotation)))
    if isinstance(annotation, type) and issubclass(annotation, StrEnum):
        return tuple(map(str, annotation))
    choices = [*_get_choices(member) for member in get_args(annotation)]
    return ("", *choices) if choices else ()
