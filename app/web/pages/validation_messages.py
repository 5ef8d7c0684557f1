"""Sentences for pydantic's errors. Its own texts are in English, and are meant for programmers."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation

from app.core.errors import FieldError
from app.core.messages import Message, _, ngettext

_REQUIRED_MESSAGE = _("Enter a value.")
_CHOICE_MESSAGE = _("Choose one of the listed options.")
# By pydantic's error type, or by its first word.
_MESSAGE_BY_TYPE = {
    "bool": _CHOICE_MESSAGE,
    "date": _("Enter a date, such as 2027-07-31."),
    "datetime": _("Enter a date and a time, such as 2027-07-31 14:30."),
    "decimal": _("Enter a number."),
    "decimal_max_digits": _("Enter a number with fewer digits."),
    "decimal_whole_digits": _("Enter a number with fewer digits."),
    "enum": _CHOICE_MESSAGE,
    "finite_number": _("Enter a number."),
    "float": _("Enter a number."),
    "int": _("Enter a whole number."),
    "literal_error": _CHOICE_MESSAGE,
    "missing": _REQUIRED_MESSAGE,
    "string_pattern_mismatch": _("It has a character or a format that is not allowed here."),
    "time": _("Enter a time, such as 14:30."),
    "url": _("Enter a web address that starts with https://."),
}
_MESSAGE_BY_BOUND = {
    "gt": _("Enter more than {limit}."),
    "ge": _("Enter at least {limit}."),
    "lt": _("Enter less than {limit}."),
    "le": _("Enter at most {limit}."),
}


def describe_validation_error(error: FieldError, text: str) -> Message:
    """Return the rule that pydantic's `error` reports. `text` is the input, if it is known."""
    match error.code, error.parameters:
        case _code, {"lt": 1} | {"le": 1} if percentage := _parse_percentage(text):
            return _(
                "For {percentage}%, enter {percentage}% or {fraction}.",
                percentage=percentage,
                fraction=percentage.scaleb(-2),
            )
        case "decimal_max_places", {"decimal_places": count}:
            return ngettext(
                "Enter at most {count} decimal place.",
                "Enter at most {count} decimal places.",
                count,
            )
        case code, _context if code.endswith("_type") and not text:
            return _REQUIRED_MESSAGE
        case "string_too_short", {"min_length": 1}:
            return _REQUIRED_MESSAGE
        case "string_too_short", {"min_length": count}:
            return ngettext(
                "Enter at least {count} character.", "Enter at least {count} characters.", count
            )
        case "string_too_long", {"max_length": count}:
            return ngettext(
                "Enter at most {count} character.", "Enter at most {count} characters.", count
            )
        case "too_short", {"min_length": count}:
            return _("Choose or enter at least {count}.", count=count)
        case "too_long", {"max_length": count}:
            return _("Choose or enter at most {count}.", count=count)
    for bound, message in _MESSAGE_BY_BOUND.items():
        if bound in error.parameters:
            return message.with_parameters(limit=error.parameters[bound])
    return (
        _MESSAGE_BY_TYPE.get(error.code)
        or _MESSAGE_BY_TYPE.get(error.code.partition("_")[0])
        or _("This value is not valid.")
    )


def _parse_percentage(text: str) -> Decimal | None:
    """Return the number in `text` if it could be a percentage that lacks its sign."""
    with suppress(InvalidOperation):
        if 1 <= (number := Decimal(text.replace(",", "."))) < 100:
            return number
    return None
