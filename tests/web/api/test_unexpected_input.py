"""No endpoint ignores a query parameter or a body."""

import re
from uuid import uuid4

import pytest

from app.web.application import API_ROUTERS
from tests.support.forms import FormClient

ENDPOINTS = [endpoint for router in API_ROUTERS for endpoint in router.endpoints]
PRODUCTS_CSV = "sku,name,price\nCOD,Cod,1\n"


def build_example_path(endpoint):
    path = re.sub(r"<any\((\w+).*?>", r"\1", endpoint.rule)
    return re.sub("<.*?>", "1", re.sub("<uuid:.*?>", str(uuid4()), path))


def list_error_fields(response):
    return [error["field"] for error in response.json().get("errors", ())]


@pytest.fixture
def key_path(environment):
    """Return the path of an API key. DELETE on it has no query model and no body model."""
    return f"/keys/{environment.staff.post('/keys', {'role': 'staff', 'name': 'erp'})['id']}"


@pytest.mark.parametrize("location", ["params", "body"])
def test_every_endpoint_rejects_unknown_field(environment, location):
    def is_rejected(endpoint):
        path, options = build_example_path(endpoint), {location: {"unknown": "1"}}
        response = environment.staff.send_request(endpoint.method, path, **options)
        return response.status_code == 422 and "unknown" in list_error_fields(response)

    assert [
        endpoint.operation_id
        for endpoint in ENDPOINTS
        if not (location == "body" and endpoint.accepts_file) and not is_rejected(endpoint)
    ] == []


@pytest.mark.parametrize("body", ["", "{}", "null", " { }\n", "\n"])
def test_empty_body_is_accepted(environment, key_path, body):
    environment.staff.delete(key_path, data=body)
    environment.staff.post(
        f"/carts/{environment.anonymous.create_cart()['id']}/keepalive", data=body
    )


@pytest.mark.parametrize("body", ["[]", "0", "false", '""', "amount=50", b"\xff", '{"a": null}'])
def test_other_body_is_rejected_without_effect(environment, key_path, body):
    environment.staff.delete(key_path, data=body, expected_status=422)
    assert environment.get_events("key.revoked") == []


def test_chunked_body_is_rejected(environment, key_path):
    response = environment.staff.send_request("DELETE", key_path, data=iter([b'{"a": 1, "b": 2}']))
    assert list_error_fields(response) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "part"),
    [("dry_run", (None, "true")), ("other", ("b.csv", PRODUCTS_CSV)), ("file", ("b.csv", "x"))],
)
def test_upload_rejects_additional_form_part(environment, name, part):
    parts = [("file", ("a.csv", PRODUCTS_CSV)), (name, part)]
    response = environment.staff.send_request("POST", "/imports/products", files=parts)
    assert (response.status_code, list_error_fields(response)) == (422, [name])
    assert environment.staff.get("/products")["items"] == []


def test_shopper_cannot_request_other_warehouse(environment):
    environment.create_product("COD", 5, public=True)
    environment.staff.put("/warehouses/north", {"name": "North"})
    buyer = environment.create_buyer(warehouse="north")
    for client, own_code, other_code in (
        (buyer, "north", "main"),
        (environment.anonymous, "main", "north"),
    ):
        for path in ("/products", "/products/COD"):
            client.get(f"{path}?warehouse={own_code}")
            response = client.send_request("GET", f"{path}?warehouse={other_code}")
            assert list_error_fields(response) == ["warehouse"]


def test_probes_calendar_exports_and_stripe_webhook_accept_any_parameter(environment):
    environment.create_unit()
    export_url = environment.staff.put("/units/lake/feeds/portal", {"url": None})["export_url"]
    with FormClient(environment.url) as session:
        for url in (f"{environment.url}/healthz", export_url):
            assert session.get(url, params={"t": "1"}).status_code == 200
    problem = environment.anonymous.post("/stripe/webhook?t=1", {"id": "1"}, expected_status=400)
    assert problem["code"] == "bad_signature"
