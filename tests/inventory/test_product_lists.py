"""Sorting, filtering and paging of products, and a shopper's list of categories."""

from urllib.parse import urlencode

import pytest


def list_values(client, path="/products", key="sku", **parameters):
    """Follow `next` through pages of two items, and return each item's `key`."""
    values = []
    while True:
        page = client.get(f"{path}?{urlencode(parameters | {'limit': 2})}")
        values += [item[key] for item in page["items"]]
        if not page["next"]:
            return values
        assert len(page["items"]) == 2
        parameters["after"] = page["next"]


def test_sorted_pages_keep_ties_and_use_own_prices(environment):
    products = {"A": ("Zander", 10), "B": ("Łosoś", 9), "C": ("apple", 10), "D": ("Mint", 100)}
    for sku, (name, price) in (products | {"E": ("Apple", 10), "F": ("Éclair", "0.5")}).items():
        environment.create_product(sku, name=name, price=price)
    buyer, other_buyer = environment.create_buyer(), environment.create_buyer("other")
    own_prices = {"D": 1, "F": 50, "C": 10}
    items = [{"customer": "bistro", "sku": sku, "price": own_prices[sku]} for sku in own_prices]
    environment.staff.put("/prices", {"items": items})
    for client, sort, expected in (
        (buyer, "name", "CEFBDA"),
        (environment.staff, "price", "FBACED"),
        (other_buyer, "price", "FBACED"),
        (buyer, "price", "DBACEF"),
    ):
        assert "".join(list_values(client, sort=sort)) == expected
        assert "".join(list_values(client, sort=f"{sort}_desc")) == expected[::-1]
    assert list_values(buyer, sort="price", q="apple", available="false") == ["C", "E"]


def test_available_filter_agrees_with_each_callers_view(environment, monkeypatch):
    monkeypatch.setattr("app.inventory.product_queries._MIN_FILTERED_BATCH_SIZE", 1)
    buyer, vip = environment.create_buyer(), environment.create_buyer("hotel", vip=True)
    for sku in ("FREE", "HELD", "LAPSED1", "LAPSED2", "LAPSED3", "PART"):
        environment.create_product(sku, 1)
    environment.create_product("PART", step=2)
    environment.create_product("NONE")
    environment.create_product("VIP", 5, vip_minimum=5)
    buyer.create_cart(LAPSED1=1, LAPSED2=1, LAPSED3=1)
    environment.advance_time(minutes=10)
    buyer.create_cart(HELD=1)
    environment.advance_time(minutes=10)
    for client, expected_unavailable in (
        (buyer, ["HELD", "NONE", "PART", "VIP"]),
        (vip, ["HELD", "NONE", "PART"]),
        (environment.staff, ["HELD", "NONE"]),
    ):
        assert list_values(client, available="false") == expected_unavailable
        expected_available = [sku for sku in list_values(client) if sku not in expected_unavailable]
        assert list_values(client, available="true") == expected_available


def test_skus_selects_visible_products(environment):
    for sku in ("A,1", "B", "C", "D"):
        environment.create_product(sku, active=sku != "D")
    skus = 'b, "a,1",D,UNKNOWN,B'
    assert list_values(environment.create_buyer(), skus=skus) == ["A,1", "B"]


@pytest.mark.parametrize(
    "query",
    ["skus=", 'skus="A', f"skus={'A,' * 1001}", "sort=cost", "sort=price&after=żA"],
    ids=len,
)
def test_invalid_parameter_is_rejected(environment, query):
    environment.anonymous.get(f"/products?{query}", expected_status=422)


def test_cursor_of_another_sort_is_rejected(environment):
    environment.create_products(2)
    cursor = environment.staff.get("/products?sort=name&limit=1")["next"]
    for sort in ("price", "name_desc"):
        problem = environment.staff.get(
            f"/products?sort={sort}&after={cursor}", expected_status=422
        )
        assert problem["errors"][0]["field"] == "after"


def test_shoppers_list_categories_of_visible_products(environment):
    for index, category in enumerate(["fish", "dairy", "fish", "bread", None]):
        environment.create_product(f"P{index}", category=category, public=category == "fish")
    environment.create_product("OLD", category="withdrawn", active=False)
    environment.staff.put("/categories/empty", {"ttl_seconds": 60})
    buyer = environment.create_buyer()
    assert list_values(buyer, "/categories", "name") == ["bread", "dairy", "fish"]
    assert environment.anonymous.get("/categories")["items"] == [{"name": "fish"}]
    assert environment.staff.get("/categories")["items"][0]["ttl_seconds"] == 60
