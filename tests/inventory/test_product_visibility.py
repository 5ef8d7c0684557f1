"""What each role is told about a product and its stock."""

import re

import pytest
import schemathesis

from tests.support.forms import FormClient

SHOP_FIELDS = {
    *("sku", "name", "category", "active", "public", "unit", "step", "min_quantity"),
    *("weight_tolerance", "price", "tax_rate", "effective_ttl_seconds", "stock"),
    *("guest_max_quantity", "description", "packs", "gtin", "tracks_stock"),
    *("photo_url", "thumbnail_url"),
}


@pytest.fixture
def clients(environment):
    """Return a client by role. Of 20.7 kg on hand, 2 are held and 5.1 are the VIP minimum."""
    environment.create_product("COD", "20.7")
    environment.create_product("COD", step="0.5", public=True, vip_minimum="5.1", ttl_seconds=60)
    cart = environment.anonymous.create_cart(COD=2)
    return {
        "visitor": environment.anonymous,
        "guest": environment.anonymous.create_guest_client(cart),
        "buyer": environment.create_buyer(),
        "vip": environment.create_buyer("hotel", vip=True),
        "integration": environment.create_client("integration"),
        "staff": environment.staff,
    }


@pytest.mark.parametrize(
    ("role", "expected"),
    [("visitor", "13.5"), ("guest", "13.5"), ("buyer", "13.5"), ("vip", "18.5")],
)
def test_shopper_is_sent_only_quantity_that_they_can_hold(clients, role, expected):
    client = clients[role]
    product = client.get("/products/COD")
    assert client.get("/products")["items"] == [product]
    assert product.keys() == SHOP_FIELDS
    assert product["stock"] == {
        "warehouse": "main",
        "available": expected,
        "incoming_available": "0",
    }
    if role != "guest":  # a guest token cannot open a second cart
        assert client.create_cart(COD=20)["lines"][0]["held"] == expected


def test_available_quantity_is_zero_below_vip_minimum(environment, clients):
    environment.record_movement("COD", "write_off", 16)
    assert clients["buyer"].get("/products/COD")["stock"]["available"] == "0"


@pytest.mark.parametrize("role", ["staff", "integration"])
def test_back_office_is_sent_counters_and_settings(clients, role):
    product = clients[role].get("/products/COD")
    assert clients[role].get("/products")["items"] == [product]
    assert (product["vip_minimum"], product["ttl_seconds"]) == ("5.1", 60)
    assert product["stock"] == {
        "warehouse": "main",
        "on_hand": "20.7",
        "held": "2",
        "locked": "0",
        "allocated": "0",
        "backordered": "0",
        "available": "18.7",
        "unsellable": "0",
        "incoming": "0",
        "incoming_available": "0",
    }


def test_product_responses_match_openapi_document(environment, clients):
    document = schemathesis.openapi.from_url(f"{environment.url}/openapi.json")
    for client in clients.values():
        for rule in ("/products", "/products/{sku}"):
            response = client.send_request("GET", rule.format(sku="COD"))
            document[f"/api/v1{rule}"]["GET"].validate_response(response)


@pytest.mark.parametrize(("customer", "expected"), [(None, "13.5"), ("hotel", "18.5")])
def test_catalog_page_shows_quantity_that_shopper_can_hold(
    environment, clients, customer, expected
):
    session = FormClient(environment.url, customer and environment.invite_user(customer))
    assert re.search(r"([\d.]+) kg available", session.get_page("/").text)[1] == expected
