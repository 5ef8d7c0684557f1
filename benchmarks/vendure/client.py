"""Placing orders through Vendure's GraphQL API."""

from collections.abc import Sequence
from typing import Literal
from uuid import uuid4

import aiohttp

from harness.api_client import JsonObject, RequestFailedError

_ADD_ITEMS_MUTATION = """mutation($lines: [AddItemInput!]!) {
  addItemsToOrder(inputs: $lines) { errorResults { ... on ErrorResult { errorCode } } }
}"""
_CHECKOUT_MUTATION = """mutation($customer: CreateCustomerInput!, $shipping: ID!) {
  setCustomerForOrder(input: $customer) { ... on ErrorResult { errorCode } }
  setOrderShippingMethod(shippingMethodId: [$shipping]) { ... on ErrorResult { errorCode } }
  transitionOrderToState(state: "ArrangingPayment") { ... on ErrorResult { errorCode } }
  pay: addPaymentToOrder(input: {method: "offline", metadata: {}}) { ... on Order { state } }
}"""
_LOGIN_MUTATION = (
    'mutation { login(username: "bench", password: "loopback-benchmark-only") { __typename } }'
)
_CATALOG_QUERY = """{
  shippingMethods { items { id } }
  productVariants(options: {filter: {sku: {contains: "SKU-"}}}) { items { id sku } }
}"""


class VendureClient:
    """A client for the Vendure server at `base_url`. Call `load_catalog_ids` before ordering."""

    def __init__(self, session: aiohttp.ClientSession, base_url: str) -> None:
        self._session, self._base_url = session, base_url

    async def load_catalog_ids(self) -> None:
        """Fetch the IDs of the shipping method and of each SKU's product variant."""
        _, admin_token = await self._execute_query("admin", "", _LOGIN_MUTATION)
        catalog, _ = await self._execute_query("admin", admin_token, _CATALOG_QUERY)
        self._shipping_method_id = catalog["shippingMethods"]["items"][0]["id"]
        self._variant_id_by_sku = {
            variant["sku"]: variant["id"] for variant in catalog["productVariants"]["items"]
        }

    async def place_order(self, skus: Sequence[str]) -> None:
        """Order one unit of each of `skus`: one request fills a new cart, and one checks it out."""
        lines = [{"productVariantId": self._variant_id_by_sku[sku], "quantity": 1} for sku in skus]
        _, cart_token = await self._execute_query("shop", "", _ADD_ITEMS_MUTATION, lines=lines)
        customer = {"emailAddress": f"{uuid4().hex}@example.com", "firstName": "A", "lastName": "B"}
        result, _ = await self._execute_query(
            "shop",
            cart_token,
            _CHECKOUT_MUTATION,
            customer=customer,
            shipping=self._shipping_method_id,
        )
        if result["pay"].get("state") != "PaymentSettled":
            raise RequestFailedError(200, "payment_not_settled")

    # Vendure's checkout is synchronous, so there is no polling interval to shorten.
    place_order_with_fast_polling = place_order

    async def _execute_query(
        self, api_name: Literal["admin", "shop"], token: str, query: str, **variables: object
    ) -> tuple[JsonObject, str]:
        """Send `query` in the session `token`, or in a new session if `token` is empty.

        Return the response's `data` and the session's token.
        """
        async with self._session.post(
            f"{self._base_url}/{api_name}-api",
            json={"query": query, "variables": variables},
            headers={"Authorization": f"Bearer {token}"} if token else {},
        ) as response:
            body = await response.json()
            if body.get("errors"):
                raise RequestFailedError(response.status, body["errors"][0]["message"])
            return body["data"], response.headers.get("vendure-auth-token", token)
