"""Cross-origin requests, and the setting that allows them."""

import pytest
import requests

from app.core.settings import Settings, SetupError, get_settings

ORIGIN = "https://shop.example"


@pytest.fixture(autouse=True)
def _allow_origins(override_settings):
    override_settings(cors_origins=(ORIGIN, "http://[::1]:8080"))


def send_preflight(environment, path="/api/v1/orders", origin=ORIGIN, header_names="prefer"):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": header_names,
    }
    return requests.options(environment.url + path, headers=headers)


def test_preflight_allows_api_headers_and_is_not_rate_limited(environment, override_settings):
    override_settings(keyless_per_minute=1)
    names = "authorization, content-type, idempotency-key, if-match, if-none-match, prefer"
    for path in ("/api/v1/orders", "/api/v1/products", "/api/v1/unknown"):
        response = send_preflight(environment, path, header_names=f"{names}, x-forwarded-for")
        assert response.status_code == 204
        assert response.headers["Access-Control-Allow-Origin"] == ORIGIN
        assert response.headers["Access-Control-Allow-Headers"] == names
        assert response.headers["Access-Control-Max-Age"] == "7200"
        assert "PUT" in response.headers["Access-Control-Allow-Methods"]
        assert "Access-Control-Allow-Credentials" not in response.headers


def test_successes_and_errors_expose_headers(environment):
    for path, status in {"/products": 200, "/me": 401, "/unknown": 404, "/units?x=1": 422}.items():
        response = environment.anonymous.send_request("GET", path, headers={"Origin": ORIGIN})
        assert response.status_code == status
        assert response.headers["Access-Control-Allow-Origin"] == ORIGIN
        exposed_names = set(response.headers["Access-Control-Expose-Headers"].split(", "))
        assert exposed_names >= {"Location", "Retry-After", "ETag", "Idempotent-Replayed"}


def test_origins_are_matched_literally(environment):
    for origin, is_allowed in {
        "http://[::1]:8080": True,
        "http://1:8080": False,
        "https://shopxexample": False,
        "https://shop.example.test": False,
        "http://shop.example": False,
        "null": False,
        "": False,
    }.items():
        headers = send_preflight(environment, origin=origin).headers
        assert ("Access-Control-Allow-Origin" in headers) == is_allowed, origin
        assert "Origin" in headers["Vary"]


def test_pages_and_default_settings_allow_no_origin(environment, override_settings):
    for path in ("/sign-in", "/ops", "/metrics"):
        assert "Access-Control-Allow-Origin" not in send_preflight(environment, path).headers
    override_settings(cors_origins=Settings().cors_origins)
    assert "Access-Control-Allow-Origin" not in send_preflight(environment).headers


def test_setting_normalizes_origins(monkeypatch):
    text = " HTTPS://Shop.Example:443/ , http://localhost:3000,http://[0::1]:80,https://żółw.test,"
    monkeypatch.setenv("EARMARK_CORS_ORIGINS", text)
    expected = (ORIGIN, "http://localhost:3000", "http://[::1]", "https://xn--w-uga1v8h.test")
    assert Settings().cors_origins == expected
    assert Settings(**Settings().model_dump(mode="json", by_alias=True)).cors_origins == expected


@pytest.mark.parametrize(
    "text",
    ["*", "null", "a.test", "localhost:3000", "https://*.a.test", "https://a.test/x", "http://a:b"],
)
def test_setting_rejects_invalid_origin_in_one_line(monkeypatch, text):
    monkeypatch.setenv("EARMARK_CORS_ORIGINS", text)
    with pytest.raises(SetupError, match=r"^EARMARK_CORS_ORIGINS: .*is not an origin.*$"):
        get_settings.__wrapped__()
