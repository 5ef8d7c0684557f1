"""Checking stored events against their payload classes, including the events that SQL builds."""

from jsonschema_rs import Draft202012Validator

from app.web.openapi.events import build_payload_models

MODELS_BY_KEYS = {
    event_type: {frozenset(model.model_fields): model for model in models}
    for event_type, models in build_payload_models().items()
}


def build_event_validator(document):
    """Return a JSON Schema validator of whole events, as the OpenAPI `document` describes them."""
    schema = {"$ref": "#/components/schemas/EventView", "components": document["components"]}
    return Draft202012Validator(schema)


def assert_events_match_payloads(events):
    for event_type, data in events:
        assert frozenset(data) in MODELS_BY_KEYS[event_type], (event_type, data)
        MODELS_BY_KEYS[event_type][frozenset(data)].model_validate(data)
