"""Example integration: place one order idempotently, then follow it in the event feed.

EARMARK_KEY=ek_... python examples/client.py http://127.0.0.1:8000 bistro FLOUR 2
"""

import os
import sys
import time
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import requests

RETRY_DELAYS_SECONDS = (1, 2, 4, 8, 16)


def send_request(method: str, url: str, body: object = None) -> Any:
    """Send `body` as JSON to `url`, and return the decoded response. Exit on a 4xx response.

    Connection errors, timeouts and 5xx responses are retried. Every attempt has the same
    Idempotency-Key, so a lost response cannot create a duplicate order.
    """
    headers = {
        "Authorization": f"Bearer {os.environ['EARMARK_KEY']}",
        "Idempotency-Key": str(uuid4()),
    }
    for delay_seconds in RETRY_DELAYS_SECONDS:
        try:
            response = requests.request(method, url, json=body, headers=headers, timeout=30)
        except requests.ConnectionError, requests.Timeout:
            response = None
        if response is not None and response.status_code < 500:
            return response.json() if response.ok else sys.exit(response.json()["detail"])
        time.sleep(delay_seconds)
    sys.exit(f"{method} {url} failed after {len(RETRY_DELAYS_SECONDS)} attempts.")


def iterate_order_events(api_url: str) -> Iterator[Any]:
    """Yield every order event from the start of the feed at `api_url`, and poll for new ones.

    A production integration stores `cursor` in the transaction that processes the events.
    """
    cursor = ""
    while True:
        page = send_request("GET", f"{api_url}/events?type=order.*&limit=1000&after={cursor}")
        yield from page["items"]
        cursor = page["next"]
        if not page["items"]:
            time.sleep(1)


def main(base_url: str, customer: str, sku: str, quantity: str) -> None:
    """Order `quantity` of `sku` for `customer`, and print the order's events."""
    api_url, lines = f"{base_url}/api/v1", [{"sku": sku, "quantity": quantity}]
    order = send_request("POST", f"{api_url}/orders", {"customer": customer, "lines": lines})
    for event in iterate_order_events(api_url):
        if event["data"]["order_id"] == order["id"]:
            print(event["at"], event["type"])
            if event["type"] == "order.confirmed":
                return
            if event["type"] in ("order.failed", "order.cancelled"):
                sys.exit(event["data"].get("message", "The order was cancelled."))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
