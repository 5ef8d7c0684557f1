"""Request size limits, resource limits and rate limits."""

from functools import partial

import pytest
import requests

from tests.support.builders import build_lines, build_stay
from tests.support.concurrency import run_concurrently


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 50)
    return environment.create_buyer()


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "limit"),
    [
        ("POST", "/carts", {"lines": build_lines(COD=1) * 2001}, 422, "2000"),
        ("POST", "/carts", {"lines": build_lines(COD=10**9 + 1)}, 422, "1000000000"),
        ("POST", "/carts", {"lines": [build_stay(1, 367)]}, 422, "365"),
        ("PUT", "/products", {"items": [{}] * 10_001}, 422, "10000"),
        ("PUT", "/customers/a", {"name": "x" * 5 * 2**20}, 413, "5 MB"),
    ],
    ids=range(5),
)
def test_request_over_limit_returns_error_naming_limit(
    environment, method, path, body, status, limit
):
    error = environment.staff.request_json(method, path, body, expected_status=status)
    assert limit in error["detail"]


def test_buyer_key_is_limited_to_20_open_carts(environment, buyer):
    responses = run_concurrently(*[partial(buyer.send_request, "POST", "/carts", {})] * 23)
    assert sorted(response.status_code for response in responses) == [201] * 20 + [409] * 3


def test_rate_limit_applies_to_anonymous_requests_but_not_probes(environment, override_settings):
    override_settings(keyless_per_minute=3)
    assert 429 in [
        environment.anonymous.send_request("GET", "/products").status_code for _ in range(8)
    ]
    assert all(requests.get(f"{environment.url}/healthz").ok for _ in range(8))
    environment.staff.get("/products")


def test_many_unknown_fields_produce_one_error(buyer):
    error = buyer.post("/carts", {f"f{index}": index for index in range(5000)}, expected_status=422)
    assert len(error["errors"]) == 1
    assert error["detail"].startswith("5000 fields are unknown: f0, f1, ")


def test_chunked_body_over_limit_is_rejected_not_truncated(environment, monkeypatch):
    monkeypatch.setattr(
        "app.core.limits.MAX_IMPORT_BYTES", len(body_at_limit := b"sku,name,price\nA,a,1\n")
    )
    error = environment.staff.post(
        "/imports/products", data=iter([body_at_limit, b"B,b,2\n"]), expected_status=413
    )
    assert error["code"] == "request_too_large"
    assert environment.staff.get("/products")["items"] == []


def test_page_of_large_orders_ends_early_and_continues(environment, monkeypatch):
    monkeypatch.setattr("app.orders.queries.MAX_PAGE_LINES", 5)
    lines = dict.fromkeys(environment.create_products(3), 1)
    buyer = environment.create_buyer()
    order_ids = [environment.complete_order(buyer.place_order(**lines))["id"] for _ in range(5)]
    pages = [buyer.get("/orders")]
    while cursor := pages[-1]["next"]:
        pages.append(buyer.get(f"/orders?after={cursor}"))
    assert [len(page["items"]) for page in pages] == [2, 2, 1]
    assert [order["id"] for page in pages for order in page["items"]] == order_ids[::-1]
