"""The picker role: how it is granted, what it may do, and that no money reaches it."""

import re
from uuid import uuid4

import pytest
from flask import current_app

from tests.support.builders import build_lines
from tests.support.client import ApiClient
from tests.support.forms import PASSWORD, FormClient
from tests.support.lots import create_lots
from tests.support.purchasing import create_purchase_order

GTIN = "05901234123457"
# The list price, the customer's price, and the net amounts of 10 kg, 1 kg and 0.5 kg at the latter.
PLANTED_AMOUNTS = ["913.57", "864.26", "8642.6", "8,642.6", "432.13"]
MONEY_FIELD_PATTERN = re.compile(
    r"price|total|\bnet\b|\btax|amount|balance|paid|credit|exposure|payment|cost|\bfee|currency"
)
AMOUNT_PATTERN = re.compile(r"\d\s(EUR|USD|GBP)")


@pytest.fixture
def picker(environment):
    return environment.create_client("picker")


@pytest.fixture
def order(environment):
    """Return a confirmed order for 10 kg of COD that uses all of its customer's credit."""
    create_lots(environment, "COD", A=(50, 9))
    environment.create_product(
        "COD", price="913.57", weight_tolerance="0.1", gtin=GTIN, public=True
    )
    buyer = environment.create_buyer(credit_limit="8642.60")
    price = {"customer": "bistro", "sku": "COD", "price": "864.26"}
    environment.staff.put("/prices", {"items": [price]})
    order = environment.complete_order(buyer.place_order(COD=10))
    assert (order["status"], order["total"]) == ("confirmed", "8642.60")
    return order


def list_field_names(schema, components):
    """Yield the property names of `schema`, and of every schema that it references."""
    if isinstance(schema, dict):
        if reference := schema.get("$ref"):
            yield from list_field_names(components[reference.split("/")[-1]], components)
        yield from schema.get("properties", ())
        schema = list(schema.values())
    if isinstance(schema, list):
        for child in schema:
            yield from list_field_names(child, components)


def test_no_price_reaches_a_picker(environment, picker, order):
    session = FormClient(environment.url, environment.invite_user(role="picker"))
    purchase_order = create_purchase_order(environment, 1, {"COD": 10})
    environment.create_unit(nightly_rate="913.57")
    shipments_path, responses = f"/orders/{order['id']}/shipments", []

    excess = {"lines": build_lines(COD="10.5")}
    assert picker.post(shipments_path, excess, expected_status=409)["code"] == "credit_limit"
    assert "432.13" in environment.staff.post(shipments_path, excess, expected_status=409)["detail"]
    for body, options in [
        (excess, {}),
        ({"lines": build_lines(COD=99)}, {}),
        ({"lines": build_lines(COD=1)}, {"headers": {"If-Match": '"0"'}}),
        *[({"lines": build_lines(COD=1)}, {"idempotency_key": "first"})] * 2,
    ]:
        responses.append(picker.send_request("POST", shipments_path, body, **options))
    assert [response.status_code for response in responses] == [409, 409, 412, 200, 200]
    assert responses[-1].headers["Idempotent-Replayed"] == "true"
    picking_path = f"/ops/picking/{order['id']}"
    responses.append(session.open_form(picking_path, picking_path)(**{"lot:COD:A": "9.5"}))
    assert "needs approval" in responses[-1].text

    movement = {"sku": "COD", "kind": "receipt", "quantity": 1, "lot": "A"}
    receipt = {"lines": [{"sku": "COD", "quantity": 1, "lot": "A"}]}
    for path, body in [
        ("/stock/movements", {"items": [movement]}),
        (f"/purchase-orders/{purchase_order['id']}/receipts", receipt),
    ]:
        responses.append(picker.send_request("POST", path, body))
        assert responses[-1].ok
    responses += [picker.send_request("GET", f"/barcode?text={GTIN}")]
    responses += map(session.get_page, [f"/ops/barcode?text={GTIN}", "/ops/counts?sku=COD"])

    values = {
        "order_id": order["id"],
        "cart_id": order["cart_id"],
        "shipment_id": picker.get(shipments_path)["items"][0]["id"],
        "purchase_order_id": purchase_order["id"],
        "lot_id": str(picker.get("/lots")["items"][0]["id"]),
        "sku": "COD",
        "ref": "bistro",
        "code": "lake",
    }
    rules = sorted(current_app.url_map.iter_rules(), key=lambda rule: "sign-out" in rule.rule)
    for rule in rules:
        path = re.sub(r"<.*?(\w+)>", lambda match: values.get(match[1], str(uuid4())), rule.rule)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            if path.startswith("/api/v1"):
                responses.append(picker.send_request(method, path.removeprefix("/api/v1")))
            elif method == "GET":
                responses.append(session.get_page(path))
            else:
                responses.append(session.submit_form(path, allow_redirects="sign-out" not in path))
    assert any(response.ok and response.url.endswith("/delivery-note") for response in responses)
    for response in responses:
        # A timestamp's seconds and fraction could contain a planted amount by chance.
        text = re.sub(r"\d\d:\d\d:\d\d\.\d+", "", f"{response.headers} {response.text}")
        assert not [amount for amount in PLANTED_AMOUNTS if amount in text], response.url
        if not response.url.endswith("/openapi.json"):
            assert not AMOUNT_PATTERN.search(text), response.url


def test_documented_responses_for_a_picker_have_no_money_field(environment):
    document = FormClient(environment.url).get_page("/openapi.json").json()
    components = document["components"]["schemas"]
    components["ShippedOrderView"] = components["PickerOrderView"]
    operations = [
        operation
        for path in document["paths"].values()
        for operation in path.values()
        if "picker" in operation["description"].rpartition("Roles:")[2]
    ]
    assert len(operations) > 10
    money_fields = {
        name
        for operation in operations
        for status, response in operation["responses"].items()
        for name in list_field_names(response, components)
        if status != "default" and MONEY_FIELD_PATTERN.search(name)
    }
    assert money_fields == {"currency"}  # of GET /me


def test_picker_may_not_override_write_off_or_transfer(environment, picker, order):
    shipment = {"lines": build_lines(COD=1), "ahead_of_others": True}
    picker.post(f"/orders/{order['id']}/shipments", shipment, expected_status=403)
    movement = {"sku": "COD", "quantity": 1, "lot": "A"}
    for fields in ({"kind": "write_off"}, {"kind": "transfer", "to_warehouse": "north"}):
        items = [movement | {"kind": "receipt"}, movement | fields]
        picker.post("/stock/movements", {"items": items}, expected_status=403)
    assert picker.get("/stock?q=cod")["items"][0]["on_hand"] == "50"


def test_picker_ships_only_the_version_that_was_read(picker, order):
    path = f"/orders/{order['id']}"
    headers = {"If-Match": picker.send_request("GET", f"{path}/picking").headers["ETag"]}
    for status in (200, 412):
        body = {"lines": build_lines(COD=4)}
        picker.post(f"{path}/shipments", body, headers=headers, expected_status=status)
    assert picker.get(f"{path}/picking")["lines"][0]["shipped"] == "4"


def test_picker_has_an_api_session(environment):
    FormClient(environment.url, environment.invite_user(role="picker"))
    credentials = {"email": "picker@example.com", "password": PASSWORD}
    token = environment.anonymous.post("/sessions", credentials)["token"]
    client = ApiClient(environment.url, token)
    assert client.get("/me")["role"] == "picker"
    client.delete("/sessions/current")
    client.get("/pick-list", expected_status=401)
