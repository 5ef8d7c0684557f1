"""Field types and base models that requests and responses share."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, get_args, override
from zoneinfo import available_timezones

from babel.core import Locale, UnknownLocaleError, get_locale_identifier, parse_locale
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from app.core import limits
from app.core.errors import FieldError, InvalidRequestError, Location
from app.core.messages import Message, _, build_api_message
from app.core.money import format_decimal, format_money

# pydantic puts a union member's tag into an error's location. Tags with this prefix are removed.
UNION_TAG_PREFIX = "~"

_MAX_UNKNOWN_FIELDS = 4
_MIN_YEAR, _MAX_YEAR = 1900, 2200
_SINGLE_LINE_PATTERN = r"^[^\x00-\x1f\x7f]*$"
_NO_NUL_PATTERN = r"^[^\x00]*$"
_EMAIL_PATTERN = r"^[^@\s\x00]+@[^@\s\x00]+$"
_MESSAGE_BY_PATTERN = {
    _SINGLE_LINE_PATTERN: _("the value contains a control character"),
    _NO_NUL_PATTERN: _("the value contains a control character"),
    _EMAIL_PATTERN: _("the value is not an e-mail address"),
}

type JsonObject = dict[str, object]


class RequestModel(BaseModel):
    """The base of request bodies and queries. An unknown field is an error."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _limit_unknown_fields(cls, values: object) -> object:
        """Report many unknown fields as one error, which keeps the response small."""
        if (
            cls.model_config["extra"] == "forbid"
            and isinstance(values, dict)
            and len(values) > _MAX_UNKNOWN_FIELDS
        ):
            unknown_names = values.keys() - cls.__pydantic_fields__.keys()
            if len(unknown_names) > _MAX_UNKNOWN_FIELDS:
                examples = ", ".join(sorted(unknown_names)[:_MAX_UNKNOWN_FIELDS])
                raise ValueError(
                    build_api_message(
                        "{count} fields are unknown: {examples:.200}, …",
                        count=len(unknown_names),
                        examples=examples,
                    )
                )
        return values


def parse_model[M: BaseModel](model: type[M], values: object, *, is_text: bool = True) -> M:
    """Validate `values` as a `model`, or raise an InvalidRequestError.

    With `is_text`, strict fields accept strings too, as forms, files and commands need.
    """
    try:
        return model.model_validate(values, strict=False if is_text else None)
    except ValidationError as error:
        raise InvalidRequestError(*map(_convert_pydantic_error, error.errors())) from None


def build_omittable_field(**options: Any) -> Any:
    """Declare a field that a new resource requires, and that an update may omit.

    If it is omitted, the attribute is None whatever its type, so read `model_fields_set` first.
    """
    return Field(default_factory=_get_omitted_value, **options)


def build_update_field(description: str) -> Any:
    """Declare a field that may be omitted, but has no default. See `build_omittable_field`."""
    return Field(default_factory=lambda: None, description=description)


def is_required_for_creation(field: FieldInfo) -> bool:
    return field.is_required() or field.default_factory is _get_omitted_value


def find_omitted_fields(
    request: BaseModel, identifier: str, location: Location = ()
) -> Iterator[FieldError]:
    """Yield an error for each field that `request` lacks to create the resource `identifier`."""
    for name in _list_creation_fields(type(request)):
        if name not in request.model_fields_set:
            yield FieldError(
                (*location, name),
                "required_if_new",
                _("the value is required, because {identifier} is new", identifier=identifier),
            )


@cache
def _list_creation_fields(model: type[BaseModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if is_required_for_creation(field)]


def _get_omitted_value() -> None:
    return None


def has_field_type(field: FieldInfo, value_type: type) -> bool:
    """Return whether `value_type` occurs anywhere in the annotation of `field`."""

    def contains_type(annotation: object) -> bool:
        return annotation is value_type or any(map(contains_type, get_args(annotation)))

    return contains_type(field.annotation)


def _convert_pydantic_error(error: ErrorDetails) -> FieldError:
    """Keep a validator's Message. pydantic's own text becomes an ApiMessage with its context."""
    location = tuple(
        part
        for index, part in enumerate(error["loc"])
        if not (index and str(part).startswith(UNION_TAG_PREFIX))
    )
    context: Mapping[str, object] = error.get("ctx", {})
    if error["type"] == "value_error":
        message = str(context["error"])
    else:
        message = _MESSAGE_BY_PATTERN.get(str(context.get("pattern")), error["msg"])
    if not isinstance(message, Message):
        message = build_api_message("{message}", **{**context, "message": message})
    return FieldError(location, error["type"], message)


_get_time_zone_names = cache(available_timezones)


def _validate_time_zone(name: str) -> str:
    if name not in _get_time_zone_names():
        raise ValueError(_("{name!r} is not an IANA time zone, such as Europe/Warsaw", name=name))
    return name


def _normalize_locale(name: str) -> str:
    """Return `name` as Babel spells it, so that `pt-br` becomes `pt_BR`, or raise a ValueError."""
    try:
        identifier = get_locale_identifier(parse_locale(name.replace("-", "_")))
        Locale.parse(identifier)
    except ValueError, UnknownLocaleError:
        raise ValueError(
            _("{name!r} is not a known locale, such as de or en_GB", name=name)
        ) from None
    return identifier


def validate_date_range(value: date) -> date:
    if not _MIN_YEAR <= value.year < _MAX_YEAR:
        raise ValueError(
            _(
                "{value} is not between {min_year} and {max_year}",
                value=value,
                min_year=_MIN_YEAR,
                max_year=_MAX_YEAR,
            )
        )
    return value


Code = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern=_SINGLE_LINE_PATTERN
    ),
]
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=300, pattern=_SINGLE_LINE_PATTERN
    ),
]
Text = Annotated[str, StringConstraints(pattern=_NO_NUL_PATTERN)]
Note = Annotated[Text, StringConstraints(max_length=2000)]
Email = Annotated[str, StringConstraints(max_length=254, pattern=_EMAIL_PATTERN)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
TimeZone = Annotated[str, AfterValidator(_validate_time_zone), Field(examples=["Europe/Warsaw"])]
LocaleName = Annotated[Code, AfterValidator(_normalize_locale), Field(examples=["en_GB"])]
BoundedDate = Annotated[date, AfterValidator(validate_date_range)]
Seconds = Annotated[int, Field(ge=1, le=7 * 86400, strict=True)]
PageLimit = Annotated[int, Field(ge=1, le=limits.MAX_PAGE_ITEMS)]

# Decimals are serialized as strings.
Number = Annotated[Decimal, PlainSerializer(format_decimal, return_type=str, when_used="json")]
Money = Annotated[Decimal, PlainSerializer(format_money, return_type=str, when_used="json")]

# Bounded decimals for requests.
Quantity = Annotated[Number, Field(ge=0, le=limits.MAX_QUANTITY, decimal_places=6)]
Price = Annotated[Money, Field(ge=0, le=limits.MAX_PRICE, decimal_places=4)]
Total = Annotated[Money, Field(ge=0, le=limits.MAX_PRICE * limits.MAX_QUANTITY, decimal_places=4)]
Fraction = Annotated[Number, Field(ge=0, lt=1, decimal_places=6)]


class ReasonRequest(RequestModel):
    reason: Name
    """Why this is done. It is recorded."""


class Batch[Item](RequestModel):
    """Items that are saved in one transaction: all of them or none."""

    items: list[Item] = Field(min_length=1, max_length=limits.MAX_BULK_ITEMS)
    """The items, which are all saved or all refused."""

    @override
    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__.removesuffix('Request')}Batch"
