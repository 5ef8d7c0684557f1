"""Assembles the OpenAPI document."""

from collections import defaultdict
from collections.abc import Sequence

from app import __version__
from app.core.fields import JsonObject
from app.events.schemas import EventView
from app.web.endpoints import ApiRouter
from app.web.openapi.events import build_event_components, build_event_models
from app.web.openapi.operations import (
    Problem,
    build_operation,
    build_webhook_operation,
    format_path,
)
from app.web.openapi.schemas import Schemas

_DESCRIPTION = "Holds from the cart onward, and a checkout that loses and repeats nothing."


def build_openapi_document(routers: Sequence[ApiRouter]) -> JsonObject:
    endpoints = [*router.endpoints for router in routers]
    event_models = build_event_models()
    schemas = Schemas(
        query_models=[endpoint.query_model for endpoint in endpoints],
        body_models=[endpoint.body_model for endpoint in endpoints],
        response_models=[
            Problem,
            EventView,
            *event_models.values(),
            *(endpoint.response_model for endpoint in endpoints),
        ],
    )
    paths: dict[str, JsonObject] = defaultdict(dict)
    for router in routers:
        for endpoint in router.endpoints:
            operation = build_operation(endpoint, router.tag, schemas)
            paths[format_path(endpoint)][endpoint.method.lower()] = operation
    components = schemas.components | build_event_components(event_models, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Earmark", "version": __version__, "description": _DESCRIPTION},
        "tags": [{"name": router.tag} for router in routers],
        "paths": dict(paths),
        "webhooks": {"event": {"post": build_webhook_operation(schemas)}},
        "components": {
            "schemas": dict(sorted(components.items())),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }
