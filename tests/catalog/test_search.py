"""Text search of products and customers."""

from unicodedata import normalize
from urllib.parse import quote

import pytest

from tests.support.forms import FormClient


@pytest.mark.parametrize(
    ("query", "expected_codes"),
    [("BREAST chick", ["C1"]), ("c1 breast", ["C1"]), ("%", ["C2"]), ("_", [])],
)
def test_search_matches_terms_in_any_order(environment, query, expected_codes):
    for code, name in (("C1", "Chicken breast"), ("C2", "100% chicken")):
        environment.create_product(code, name=name)
        environment.create_buyer(code, name=name)
    for path, key in (("/products", "sku"), ("/customers", "ref")):
        assert [
            item[key] for item in environment.staff.get(f"{path}?q={quote(query)}")["items"]
        ] == expected_codes


def test_search_ignores_accents_in_names_and_queries(environment):
    names = {
        "C1": "Ser ŻÓŁTY",
        "C2": "Weißwurst",
        "C3": "Smørrebrød Æble",
        "C4": normalize("NFD", "Crème fraîche"),
        "C5": "Сыр plain",
    }
    for code, name in names.items():
        environment.create_product(code, name=name, public=True)
        environment.create_buyer(code, name=name)
    for query, expected_codes in {
        "zolty": ["C1"],
        normalize("NFD", "żółty"): ["C1"],
        "WEISS": ["C2"],
        "weiß": ["C2"],
        "aeble smorre": ["C3"],
        "creme fraîche": ["C4"],
        "сыр pláin": ["C5"],
        "\N{FULLWIDTH PERCENT SIGN}": [],
        "\\": [],
    }.items():
        for path, key in (("/products", "sku"), ("/customers", "ref")):
            items = environment.staff.get(f"{path}?q={quote(query)}")["items"]
            assert [item[key] for item in items] == expected_codes, (path, query)
    browser = FormClient(environment.url, environment.invite_user())
    for path in ("/", "/ops/products", "/ops/customers"):
        html = browser.get_page(f"{path}?q=zolty").text
        assert "ŻÓŁTY" in html
        assert "Weißwurst" not in html


def test_product_search_matches_category(environment):
    environment.create_product("COD", category="Świeże ryby", public=True)
    environment.create_product("EEL", public=True)
    for path in ("/products?q=ryby", "/products?q=cod+swieze", "/stock?q=ryby"):
        assert [item["sku"] for item in environment.staff.get(path)["items"]] == ["COD"]
    browser = FormClient(environment.url, environment.invite_user())
    for path in ("/", "/ops/products"):
        html = browser.get_page(f"{path}?q=ryby").text
        assert ("Cod" in html, "Eel" in html) == (True, False)
    environment.create_product("COD", category="Frozen")
    assert environment.staff.get("/products?q=ryby")["items"] == []
