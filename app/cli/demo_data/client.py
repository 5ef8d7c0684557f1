"""The demo's API client. It uses the public HTTP API, as a real buyer would."""

import time
from collections.abc import Sequence
from datetime import date
from uuid import UUID, uuid4

import requests
from pydantic import BaseModel

from app.core.fields import JsonObject
from app.core.settings import SetupError, get_settings
from app.orders.models import OrderStatus

_REQUEST_TIMEOUT_SECONDS = 30
_CHECKOUT_TIMEOUT_SECONDS = 60
_CHECKOUT_RESULT_STATUSES = (OrderStatus.CONFIRMED, OrderStatus.FAILED)


class RequestRefusedError(Exception):
    """The API returned an error response. The message is its error code."""


class CartLineResponse(BaseModel):
    name: str
    unit: str
    held: str
    shortage: JsonObject | None


class CartResponse(BaseModel):
    id: UUID
    lines: list[CartLineResponse]


class DeliveryDateResponse(BaseModel):
    date: date


class DeliveryDatesResponse(BaseModel):
    items: list[DeliveryDateResponse]


class FailureResponse(BaseModel):
    code: str


class OrderResponse(BaseModel):
    id: UUID
    status: OrderStatus
    total: str | None
    currency: str
    failure: FailureResponse | None


class BuyerClient:
    def __init__(self, api_key: str) -> None:
        self._session = requests.Session()
        self._session.trust_env = False  # the instance is local, so ignore proxy settings
        self._session.headers.update({"Authorization": f"Bearer {api_key}", "Prefer": "wait=10"})

    def list_delivery_dates(self, count: int) -> list[date]:
        response_body = self._send_request("GET", f"/delivery-dates?limit={count}")
        return [item.date for item in DeliveryDatesResponse.model_validate(response_body).items]

    def create_cart(
        self, lines: Sequence[JsonObject], delivery_date: date | None = None
    ) -> CartResponse:
        body: JsonObject = {"lines": lines, "delivery_date": delivery_date and str(delivery_date)}
        return CartResponse.model_validate(self._send_request("POST", "/carts", body))

    def extend_holds(self, cart_id: UUID) -> None:
        self._send_request("POST", f"/carts/{cart_id}/keepalive")

    def abandon_cart(self, cart_id: UUID) -> None:
        self._send_request("DELETE", f"/carts/{cart_id}")

    def check_out_cart(self, cart_id: UUID, external_id: str | None = None) -> OrderResponse:
        """Check out `cart_id`, and poll its order until it is confirmed, fails or times out."""
        body: JsonObject = {"external_id": external_id}
        response_body = self._send_request("POST", f"/carts/{cart_id}/checkout", body)
        order = OrderResponse.model_validate(response_body)
        deadline = time.monotonic() + _CHECKOUT_TIMEOUT_SECONDS
        while order.status not in _CHECKOUT_RESULT_STATUSES and time.monotonic() < deadline:
            time.sleep(0.1)
            order = OrderResponse.model_validate(self._send_request("GET", f"/orders/{order.id}"))
        return order

    def _send_request(self, method: str, path: str, body: JsonObject | None = None) -> object:
        """Send a request to the API path `path`, and return the decoded response body."""
        base_url = get_settings().local_url
        try:
            response = self._session.request(
                method,
                f"{base_url}/api/v1{path}",
                json=body,
                headers={"Idempotency-Key": str(uuid4())},
                timeout=_REQUEST_TIMEOUT_SECONDS,
            )
        except requests.RequestException:
            raise SetupError(f"Earmark is not responding at {base_url}.") from None
        if not response.ok:
            raise RequestRefusedError(response.json()["code"])
        return response.json()
