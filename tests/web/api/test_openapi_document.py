"""Properties of the OpenAPI document that generated clients rely on."""

import json

import pytest

from app.web.application import API_ROUTERS
from app.web.openapi.document import build_openapi_document
from tests.support.builders import build_stay
from tests.support.event_payloads import build_event_validator

ORDER_ID = "01900000-0000-7000-8000-000000000000"
# What release 0.1.0 stored, for each event type that has gained fields since.
RELEASED_PAYLOADS = {
    "alert.raised": {
        "alert_id": 1,
        "alert": "short_order",
        "subject": ORDER_ID,
        "message": "Short",
    },
    "order.shipped": {
        "order_id": ORDER_ID,
        "lines": [{"sku": "COD", "quantity": "1", "close": False}],
        "by": "erp",
    },
    "order.stay_moved": {
        "order_id": ORDER_ID,
        "by": "erp",
        "was": "a",
        "now": "b",
        "difference": "0.00",
    },
    "stock.moved": {
        "sku": "COD",
        "warehouse": "main",
        "kind": "receipt",
        "change": "1",
        "on_hand": "1",
        "reason": None,
    },
}


@pytest.fixture(scope="module")
def document():
    return json.loads(json.dumps(build_openapi_document(API_ROUTERS)))


def iterate_objects(node, path=""):
    """Yield the path and the value of each JSON object in `node`."""
    if isinstance(node, dict):
        yield path, node
        for key, value in node.items():
            yield from iterate_objects(value, f"{path}/{key}")
    elif isinstance(node, list):
        for item in node:
            yield from iterate_objects(item, path)


def test_every_field_and_parameter_has_a_description(document):
    undescribed_paths = []
    for path, node in iterate_objects(document):
        parameters = {
            parameter["name"]: parameter
            for parameter in node.get("parameters", [])
            if "operationId" in node
        }
        for name, member in (node.get("properties", {}) | parameters).items():
            if not member.get("description"):
                undescribed_paths.append(f"{path}/{name}")
    assert undescribed_paths == []


def test_no_schema_has_a_default_that_a_client_would_send(document):
    paths = [path for path, node in iterate_objects(document) if "default" in node]
    assert [path for path in paths if not path.endswith("/responses")] == []
    unit_field = document["components"]["schemas"]["ProductRequest"]["properties"]["unit"]
    assert unit_field["description"].endswith('The default is `"piece"`.')


def test_response_field_with_a_default_is_required(document):
    schema = document["components"]["schemas"]["CartView"]
    assert set(schema["required"]) == schema["properties"].keys()


@pytest.mark.parametrize("event_type", RELEASED_PAYLOADS)
def test_event_of_release_0_1_0_matches_its_schema(document, event_type):
    validator = build_event_validator(document)
    event = {"id": 1, "type": event_type, "at": "2027-01-01T00:00:00Z"}
    validator.validate(event | {"data": RELEASED_PAYLOADS[event_type]})
    assert not validator.is_valid(event | {"data": {}})


@pytest.mark.parametrize(
    ("line", "expected_fields"),
    [
        ({"kind": "stay"}, {"check_in", "check_out", "unit", "guests"}),
        ({"kind": "stock", "sku": "COD", "quantity": 1, "unit": "kg"}, {"unit"}),
        ({"kind": "room", **build_stay(1, 3)}, {"kind"}),
        ({"kind": ["stock"], "sku": "COD", "quantity": 1}, {"kind"}),
    ],
)
def test_kind_of_a_request_line_selects_its_fields(environment, line, expected_fields):
    problem = environment.anonymous.post("/carts", {"lines": [line]}, expected_status=422)
    assert {
        error["field"].removeprefix("lines.0.") for error in problem["errors"]
    } == expected_fields
