"""A client for the HTTP API that fails the test on an unexpected status code."""

from functools import partialmethod
from uuid import uuid4

import requests

from tests.support.builders import build_lines
from tests.support.wsgi_adapter import mount_local_apps


def get_order_outcome(order):
    """Return the failure code of `order`, or its status if it has not failed."""
    return order["failure"]["code"] if order["failure"] else order["status"]


class ApiClient:
    """Call the API at `url` with `api_key`, which can also be a guest token or None."""

    def __init__(self, url, api_key=None):
        self.url, self.api_key = url, api_key

    def send_request(
        self, method, path, body=None, *, headers=(), idempotency_key=None, wait=True, **options
    ):
        """Send a request and return the response without checking its status code.

        `wait` requests a synchronous response. `options` are passed to `requests`.
        """
        default_headers = {"Idempotency-Key": idempotency_key or str(uuid4())}
        if self.api_key:
            default_headers["Authorization"] = f"Bearer {self.api_key}"
        if wait:
            default_headers["Prefer"] = "wait=10"
        with requests.Session() as session:
            session.trust_env = False
            mount_local_apps(session)
            return session.request(
                method,
                f"{self.url}/api/v1{path}",
                json=body,
                headers=default_headers | dict(headers),
                timeout=60,
                **options,
            )

    def request_json(self, method, path, body=None, *, expected_status=None, **options):
        """Send a request, assert `expected_status` (default: below 400) and return the JSON."""
        response = self.send_request(method, path, body, **options)
        if expected_status:
            assert response.status_code == expected_status, response.text
        else:
            assert response.ok, response.text
        return response.json()

    get = partialmethod(request_json, "GET")
    post = partialmethod(request_json, "POST")
    put = partialmethod(request_json, "PUT")
    patch = partialmethod(request_json, "PATCH")
    delete = partialmethod(request_json, "DELETE")

    def create_cart(self, on_shortage=None, **quantities):
        """Create a cart with one stock line for each SKU in `quantities`."""
        return self.post("/carts", {"lines": build_lines(on_shortage, **quantities)})

    def hold_lines(self, *lines, expected_status=None):
        """Create a cart from `lines`, which can be stay lines or stock lines."""
        return self.post("/carts", {"lines": lines}, expected_status=expected_status)

    def create_guest_client(self, cart):
        """Return a client that authenticates with the guest token of `cart`."""
        return ApiClient(self.url, cart["token"])

    def change_cart(self, cart, on_shortage=None, *, wait=True, expected_status=None, **quantities):
        body = {"lines": build_lines(on_shortage, **quantities)}
        path = f"/carts/{cart['id']}/changes"
        return self.post(path, body, wait=wait, expected_status=expected_status)

    def send_keepalive(self, cart):
        return self.post(f"/carts/{cart['id']}/keepalive")

    def check_out_cart(
        self, cart, method=None, *, expected_status=202, idempotency_key=None, **fields
    ):
        payment = {"payment": {"method": method}} if method else {}
        return self.post(
            f"/carts/{cart['id']}/checkout",
            fields | payment,
            expected_status=expected_status,
            idempotency_key=idempotency_key,
        )

    def place_order(
        self, on_shortage=None, *, method="invoice", idempotency_key=None, **quantities
    ):
        """Submit an order with one stock line for each SKU in `quantities`."""
        body = {"lines": build_lines(on_shortage, **quantities), "payment": {"method": method}}
        return self.post("/orders", body, expected_status=202, idempotency_key=idempotency_key)

    def book_lines(self, *lines, **fields):
        """Submit an order for `lines`, which can be stay lines or stock lines."""
        return self.post("/orders", {"lines": lines, **fields})

    def cancel_order(self, order, **fields):
        return self.post(f"/orders/{order['id']}/cancel", fields)

    def refresh_resource(self, resource):
        """Fetch the current state of `resource`, which is a cart or an order."""
        collection = "orders" if "payment" in resource else "carts"
        return self.get(f"/{collection}/{resource['id']}")
