"""The client that openapi-python-client generates with its default options, against the server."""

import json
import os
import sys
from importlib import import_module
from io import BytesIO
from pathlib import Path
from uuid import uuid4

import pytest

from app.events.types import EventType
from tests.support.builders import get_date
from tests.support.event_scenario import emit_all_events


@pytest.fixture(scope="module")
def package_directory(document_path, run_program, tmp_path_factory):
    """Generate the package `earmark_client`, make it importable, and yield its directory."""
    directory = tmp_path_factory.mktemp("python_client") / "earmark_client"
    bin_directory = Path(sys.executable).parent  # The generator runs ruff.
    output = run_program(
        bin_directory / "openapi-python-client",
        *("generate", "--path", document_path, "--output-path", directory),
        *("--meta", "none", "--fail-on-warning"),
        env=os.environ | {"PATH": f"{bin_directory}{os.pathsep}{os.environ['PATH']}"},
    )
    assert "warning" not in output.lower()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory.parent)
        yield directory


@pytest.fixture(scope="module")
def models(package_directory):
    return import_module("earmark_client.models")


@pytest.fixture
def call_operation(package_directory, environment):
    """Yield a function that calls a generated operation as staff, and returns its `Response`."""
    client = import_module("earmark_client").AuthenticatedClient(
        environment.url, token=environment.staff.api_key, httpx_args={"trust_env": False}
    )

    def call_generated_function(operation_id, *arguments, **options):
        (path,) = package_directory.glob(f"api/*/{operation_id}.py")
        module = import_module(f"earmark_client.api.{path.parent.name}.{operation_id}")
        return module.sync_detailed(*arguments, client=client, **options)

    with client:
        yield call_generated_function


def test_every_operation_is_generated(package_directory, document_path):
    paths = json.loads(document_path.read_text())["paths"]
    expected_ids = {
        operation["operationId"] for path in paths.values() for operation in path.values()
    }
    assert {path.stem for path in package_directory.glob("api/*/[!_]*.py")} == expected_ids


def test_cart_with_stock_and_a_stay_is_changed_and_checked_out(environment, models, call_operation):
    environment.create_product("COD", 10)
    environment.create_unit()
    environment.create_buyer()
    body = models.CartRequest(customer="bistro", lines=[models.StockLineRequest("COD", "2.5")])
    cart = call_operation("create_cart", body=body, prefer="wait=5").parsed
    stay = models.StayLineRequest(
        kind="stay", unit="lake", check_in=get_date(5), check_out=get_date(7), guests=2
    )

    body = models.CartChangeRequest(lines=[stay])
    cart = call_operation("change_cart", cart.id, body=body, prefer="wait=5").parsed
    assert list(map(type, cart.lines)) == [models.StockCartLineView, models.StayCartLineView]
    response = call_operation("check_out", cart.id, idempotency_key="first")
    assert response.headers["Location"].endswith(str(response.parsed.id))
    environment.drain_queues()

    response = call_operation("get_order", response.parsed.id)
    order = response.parsed
    assert (order.status, order.total) == (models.OrderStatus.CONFIRMED, "225.00")
    assert list(map(type, order.lines)) == [models.StockOrderLineView, models.StayOrderLineView]
    response = call_operation("get_order", order.id, if_none_match=response.headers["ETag"])
    assert response.status_code == 304


def test_one_call_order_is_confirmed_and_the_next_fails(environment, models, call_operation):
    environment.create_product("COD", 10)
    environment.create_buyer()
    body = models.OrderRequest(customer="bistro", lines=[models.StockLineRequest("COD", 7)])
    orders = []
    for key in ("first", "second"):
        order = call_operation("place_order", body=body, idempotency_key=key).parsed
        environment.drain_queues()
        orders.append(call_operation("get_order", order.id).parsed)

    assert [order.status for order in orders] == ["confirmed", "failed"]
    assert orders[1].failure.code is models.FailureCode.INSUFFICIENT_STOCK
    (line,) = orders[1].failure.lines
    assert (type(line), line.sku, line.available) == (models.FailedStockLine, "COD", "3")


def test_errors_and_files_are_parsed(environment, models, call_operation):
    assert call_operation("get_order", uuid4()).parsed.code is models.ErrorCode.NOT_FOUND
    problem = environment.staff.send_request("PATCH", "/events").json()
    assert models.Problem.from_dict(problem).code == "method_not_allowed"

    file = import_module("earmark_client.types").File(BytesIO(b"sku,name,price\nCOD,Cod,9\n"))
    assert call_operation("import_table", "products", body=file).parsed.rows == 1
    assert "COD" in call_operation("export_table", "stock").parsed


def test_every_event_type_is_parsed_as_its_own_class(
    environment, stripe, http_server, models, call_operation
):
    emit_all_events(environment, stripe, http_server)

    events = call_operation("read_events", limit=1000).parsed.items

    assert len({type(event) for event in events}) == len(EventType)
    assert not any(isinstance(event, models.GenericEvent) for event in events)
    assert not any(event.data.additional_properties for event in events)


def test_event_of_a_later_release_is_parsed_as_generic(models):
    event = {"id": 1, "type": "order.teleported", "at": "2030-01-01T00:00:00Z", "data": {"x": 1}}
    (parsed_event,) = models.EventPage.from_dict({"items": [event], "next": "1-1"}).items
    assert (type(parsed_event), parsed_event.data["x"]) == (models.GenericEvent, 1)


def get_changes(before, after):
    return {
        name: value for name, value in after.items() if value != before[name] and name != "version"
    }


def test_changing_a_price_changes_nothing_else(environment, models, call_operation):
    environment.create_product("COD", tax_rate="0.05", public=True, active=False, vip_minimum=3)
    before = environment.staff.get("/products/COD")

    item = models.ProductRequest(sku="COD", price="12.50")
    call_operation("put_products", body=models.ProductBatch([item]))

    assert get_changes(before, environment.staff.get("/products/COD")) == {"price": "12.50"}


@pytest.mark.parametrize(
    ("resource", "model_name", "stored_fields"),
    [
        ("customer", "CustomerRequest", {"active": False, "vip": True}),
        ("warehouse", "WarehouseRequest", {"timezone": "Europe/Warsaw"}),
        (
            "unit",
            "RentalUnitRequest",
            {"timezone": "UTC", "nightly_rate": 100, "max_guests": 4, "active": False},
        ),
    ],
)
def test_renaming_changes_nothing_else(
    environment, models, call_operation, resource, model_name, stored_fields
):
    before = environment.staff.put(f"/{resource}s/first", {"name": "Old", **stored_fields})
    body = getattr(models, model_name)(name="New")

    response = call_operation(f"put_{resource}", "first", body=body)

    assert get_changes(before, response.parsed.to_dict()) == {"name": "New"}


def test_pausing_a_webhook_changes_nothing_else_and_honours_if_match(
    environment, http_server, models, call_operation
):
    body = models.WebhookRequest(url=http_server.url, types=["stock.*"])
    webhook_id = call_operation("add_webhook", body=body).parsed.id
    before = call_operation("get_webhook", webhook_id)
    options = {
        "body": models.WebhookUpdateRequest(is_paused=True),
        "if_match": before.headers["ETag"],
    }

    after = call_operation("update_webhook", webhook_id, **options).parsed

    assert get_changes(before.parsed.to_dict(), after.to_dict()) == {"is_paused": True}
    problem = call_operation("update_webhook", webhook_id, **options).parsed
    assert (problem.code, problem.current_version) == ("precondition_failed", after.version)
