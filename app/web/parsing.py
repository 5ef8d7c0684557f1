"""Parsing of paths, query strings, JSON bodies and uploads."""

import json
from decimal import Decimal
from typing import Any, override

from flask import Flask, Request, request
from flask.json.provider import DefaultJSONProvider
from pydantic import BaseModel
from werkzeug.routing import BaseConverter, IntegerConverter, ValidationError

from app.core import limits
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError, raise_if_errors
from app.core.fields import RequestModel, parse_model
from app.core.messages import _, build_api_message


class DecimalJsonProvider(DefaultJSONProvider):
    """Parses fractional numbers as Decimal, never as float, and an empty body as `{}`."""

    sort_keys = False

    @override
    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        try:
            return json.loads(s.strip() or "{}", parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise ApiError(
                ErrorCode.INVALID_JSON,
                build_api_message("The body is not valid JSON: {error}", error=error),
            ) from None


class SizeCheckedRequest(Request):
    """Rejects an oversized body that has no Content-Length.

    Werkzeug truncates such a body at `max_content_length`, and raises only on the next read.
    """

    @override
    def get_data(self, *args: Any, **kwargs: Any) -> Any:
        data = super().get_data(*args, **kwargs)
        if self.content_length is None and len(data) == self.max_content_length:
            self.stream.read(1)
        return data


class CodeConverter(BaseConverter):
    """Matches a code, such as a SKU or a customer's ref. Codes often contain slashes."""

    regex = r"[^\x00-\x1f\x7f]{1,100}?"
    part_isolating = False
    weight = 200

    @override
    def to_python(self, value: str) -> str:
        if code := value.strip():
            return code
        raise ValidationError


class IdConverter(IntegerConverter):
    """Matches an integer that fits in a `bigint` column."""

    regex = r"[0-9]{1,18}"


def init_app(app: Flask) -> None:
    app.request_class = SizeCheckedRequest
    app.json = DecimalJsonProvider(app)
    app.config["MAX_CONTENT_LENGTH"] = limits.MAX_REQUEST_BYTES
    app.url_map.converters.update(code=CodeConverter, id=IdConverter)


def parse_json_body[M: BaseModel](model: type[M]) -> M:
    """Validate the body as a `model`, whatever its Content-Type. `null` counts as `{}`."""
    values = request.get_json(force=True)
    return parse_model(model, {} if values is None else values, is_text=False)


def parse_query_string[M: BaseModel](model: type[M]) -> M:
    return parse_model(model, request.args.to_dict(), is_text=False)


def reject_query_parameters() -> None:
    """Raise an InvalidRequestError that names the query parameters, if there are any."""
    if request.query_string:
        parse_query_string(RequestModel)


def reject_body() -> None:
    """Raise an InvalidRequestError unless the body is empty, `{}` or `null`."""
    has_body = "CONTENT_LENGTH" in request.environ or "Transfer-Encoding" in request.headers
    if not (has_body and request.get_data()):
        return
    error = InvalidRequestError(
        FieldError((), "unexpected_body", build_api_message("this endpoint takes no body"))
    )
    try:
        values = request.get_json(force=True)
    except ApiError:
        raise error from None
    if not isinstance(values, dict | None):
        raise error
    parse_json_body(RequestModel)


def reject_additional_form_parts() -> None:
    """Raise an InvalidRequestError if a multipart upload has any part besides one file.

    Otherwise an option that is sent as a form field, such as `dry_run`, would have no effect.
    """
    if request.mimetype != "multipart/form-data":
        return
    request.max_content_length = limits.MAX_IMPORT_BYTES
    file_part_names = [name for name, _ in request.files.items(multi=True)]
    message = build_api_message("the form takes only one file; send options in the query string")
    raise_if_errors(
        FieldError((name,), "unexpected_part", message)
        for name in [*request.form, *file_part_names[1:]]
    )


def reject_repeated_parameters() -> None:
    """Raise an InvalidRequestError if the query string repeats a parameter.

    Otherwise `?status=failed&status=cancelled` would silently filter by only one of the values.
    """
    if not request.query_string:
        return
    for name, values in request.args.lists():
        if len(values) > 1:
            message = _("the parameter may be given only once")
            raise InvalidRequestError(FieldError((name,), "repeated_parameter", message))


def read_uploaded_file() -> bytes:
    """Return the first file of a multipart form, or else the whole body."""
    request.max_content_length = limits.MAX_IMPORT_BYTES
    if request.mimetype != "multipart/form-data":
        return request.get_data()
    file = next(iter(request.files.values()), None)
    if not file:
        raise InvalidRequestError(FieldError(("file",), "missing", _("choose a file")))
    file.seek(0)  # it may already have been read, for the request digest
    return file.stream.read()
