"""The operations of the OpenAPI document: their parameters, bodies and responses."""

import inspect
import operator
import re
from http import HTTPStatus
from uuid import UUID

from pydantic import Field

from app.accounts.principals import Role
from app.core.errors import ErrorCode
from app.core.fields import JsonObject, Money
from app.events.schemas import EventView
from app.spreadsheets.export_files import MEDIA_TYPE_BY_FORMAT
from app.web.endpoints import API_PREFIX, Endpoint
from app.web.openapi.descriptions import HEADER_DESCRIPTIONS, find_path_parameter_description
from app.web.openapi.schemas import Model, Schemas
from app.web.responses import JSON_CONTENT_TYPE, PROBLEM_CONTENT_TYPE, ProblemDocument

# Matches a URL rule's `<converter(choices):name>`.
_PATH_PARAMETER_PATTERN = re.compile(r"<(?P<converter>\w+)(?:\((?P<choices>.*?)\))?:(?P<name>\w+)>")
_SCHEMA_BY_CONVERTER: dict[str, JsonObject] = {
    "code": {"type": "string", "minLength": 1, "maxLength": 100},
    "id": {"type": "integer", "format": "int64", "minimum": 0},
    "uuid": {"type": "string", "format": "uuid"},
}
_FILE_REQUEST_BODY: JsonObject = {
    "description": "CSV or XLSX",
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
_UPDATE_DESCRIPTION = (
    "Defaults apply only to a new resource. In an existing one, an omitted field keeps its value."
)


class Problem(ProblemDocument):
    """An error response as defined by RFC 9457. Only some codes have the optional members."""

    code: ErrorCode | str
    order_id: UUID | None = Field(None, exclude_if=operator.is_none)
    """The order that the request conflicts with."""
    balance: Money | None = Field(None, exclude_if=operator.is_none)
    """For `balance_changed`, the order's current balance."""
    current_version: int | None = Field(None, exclude_if=operator.is_none)
    """For `precondition_failed`, the resource's current `version`."""
    night_count: int | None = Field(None, exclude_if=operator.is_none)
    """For `confirmation_required`, the number of nights that would go on sale."""


def format_path(endpoint: Endpoint) -> str:
    return API_PREFIX + _PATH_PARAMETER_PATTERN.sub(r"{\g<name>}", endpoint.rule)


def build_operation(endpoint: Endpoint, tag: str, schemas: Schemas) -> JsonObject:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n")
    roles = ", ".join(sorted(endpoint.roles))
    operation: JsonObject = {
        "operationId": endpoint.operation_id,
        "tags": [tag],
        "summary": summary,
        "description": f"{description}\n\nRoles: {roles}.".strip(),
        "security": [{"key": []}, {}] if Role.VISITOR in endpoint.roles else [{"key": []}],
        "parameters": [
            *_build_path_parameters(endpoint),
            *_build_query_parameters(endpoint, schemas),
            *_build_header_parameters(endpoint),
        ],
        "responses": _build_responses(endpoint, schemas),
    }
    if endpoint.accepts_file:
        operation["requestBody"] = _FILE_REQUEST_BODY
    elif endpoint.body_model:
        operation["requestBody"] = _build_request_body(endpoint, endpoint.body_model, schemas)
    return operation


def build_webhook_operation(schemas: Schemas) -> JsonObject:
    """Describe the request that Earmark sends to a webhook's URL."""
    header_names = ("webhook-id", "webhook-timestamp", "webhook-signature")
    return {
        "operationId": "receive_event",
        "summary": "Receive one event, signed by the Standard Webhooks scheme.",
        "parameters": [_build_header_parameter(name, is_required=True) for name in header_names],
        "requestBody": {
            "required": True,
            "content": {JSON_CONTENT_TYPE: {"schema": schemas.get_response_reference(EventView)}},
        },
        "responses": {
            "2XX": {"description": "The event is delivered."},
            "410": {"description": "Earmark disables the webhook."},
            "default": {"description": "Earmark retries the delivery."},
        },
    }


def _build_path_parameters(endpoint: Endpoint) -> list[JsonObject]:
    parameters: list[JsonObject] = []
    for match in _PATH_PARAMETER_PATTERN.finditer(endpoint.rule):
        collection = endpoint.rule[: match.start()].split("/")[-2]
        parameters.append(
            {
                "in": "path",
                "name": match["name"],
                "description": find_path_parameter_description(collection, match["name"]),
                "required": True,
                "schema": {"type": "string", "enum": match["choices"].split(", ")}
                if match["choices"]
                else _SCHEMA_BY_CONVERTER[match["converter"]],
            }
        )
    return parameters


def _build_query_parameters(endpoint: Endpoint, schemas: Schemas) -> list[JsonObject]:
    if endpoint.query_model is None:
        return []
    query_schema = schemas.get_request_schema(endpoint.query_model)
    parameters: list[JsonObject] = []
    for name, field_schema in query_schema["properties"].items():
        schema = dict(field_schema)
        description = schema.pop("description", None)
        match schema.get("anyOf"):
            case [value_schema, {"type": "null"}]:  # a query string cannot express null
                del schema["anyOf"]
                schema |= value_schema
        parameters.append(
            {
                "in": "query",
                "name": name,
                "description": description,
                "required": name in query_schema.get("required", []),
                "schema": schema,
            }
        )
    return parameters


def _accepts_idempotency_key(endpoint: Endpoint) -> bool:
    return endpoint.method == "POST" and not endpoint.issues_token


def _build_header_parameters(endpoint: Endpoint) -> list[JsonObject]:
    parameters = []
    if _accepts_idempotency_key(endpoint):
        is_required = endpoint.requires_idempotency_key
        parameters.append(_build_header_parameter("Idempotency-Key", is_required=is_required))
    if endpoint.supports_wait:
        parameters.append(_build_header_parameter("Prefer"))
    if endpoint.supports_etag:
        parameters.append(_build_header_parameter("If-None-Match"))
    if endpoint.supports_if_match:
        parameters.append(_build_header_parameter("If-Match"))
    return parameters


def _build_header_parameter(name: str, *, is_required: bool = False) -> JsonObject:
    return {"in": "header", "name": name, "required": is_required, **_build_header(name)}


def _build_header(name: str) -> JsonObject:
    value_type = "integer" if name == "Retry-After" else "string"
    return {"description": HEADER_DESCRIPTIONS[name], "schema": {"type": value_type}}


def _build_request_body(endpoint: Endpoint, model: Model, schemas: Schemas) -> JsonObject:
    body: JsonObject = {
        "required": "required" in schemas.get_request_schema(model),
        "content": {JSON_CONTENT_TYPE: {"schema": schemas.get_request_reference(model)}},
    }
    if endpoint.method in ("PUT", "PATCH"):
        body["description"] = _UPDATE_DESCRIPTION
    return body


def _build_responses(endpoint: Endpoint, schemas: Schemas) -> JsonObject:
    replay_headers = ["Idempotent-Replayed"] if _accepts_idempotency_key(endpoint) else []
    header_names = [*endpoint.response_headers, *replay_headers]
    if endpoint.has_etag:
        header_names.append("ETag")
    content: JsonObject = {
        media_type: {"schema": {"type": "string"}} for media_type in MEDIA_TYPE_BY_FORMAT.values()
    }
    if endpoint.response_model:
        reference = schemas.get_response_reference(endpoint.response_model)
        content = {JSON_CONTENT_TYPE: {"schema": reference}}
    responses: JsonObject = {
        str(endpoint.status): _build_response(endpoint.status.phrase, header_names, content)
    }
    if endpoint.supports_wait:
        responses[str(HTTPStatus.ACCEPTED)] = _build_response("Queued", header_names, content)
    if endpoint.supports_etag:
        responses[str(HTTPStatus.NOT_MODIFIED)] = _build_response("Unchanged", header_names)
    responses["default"] = _build_response(
        "An error",
        ["Retry-After", *replay_headers],
        {PROBLEM_CONTENT_TYPE: {"schema": schemas.get_response_reference(Problem)}},
    )
    return responses


def _build_response(
    description: str, header_names: list[str], content: JsonObject | None = None
) -> JsonObject:
    headers = {name: _build_header(name) for name in header_names}
    response: JsonObject = {"description": description, "headers": headers, "content": content}
    return {key: value for key, value in response.items() if value}
