"""Functions that confirm, ship and return orders through the API."""

from harness.fake_stripe import VALID_CARD

VOID_REQUEST = {"reason": "Recorded by mistake."}


def create_confirmed_order(environment, quantity, **options):
    return environment.complete_order(
        environment.create_buyer(card=VALID_CARD).place_order(COD=quantity, **options)
    )


def ship_order(environment, order, quantity, expected_status=None, sku="COD", **line_fields):
    body = {"lines": [{"sku": sku, "quantity": quantity, **line_fields}]}
    return environment.staff.post(
        f"/orders/{order['id']}/shipments", body, expected_status=expected_status
    )


def return_goods(environment, order, quantity, disposition="restock", expected_status=None):
    lines = [{"sku": "COD", "quantity": quantity, "disposition": disposition}]
    body = {"lines": lines, "reason": "Not needed."}
    return environment.staff.post(
        f"/orders/{order['id']}/returns", body, expected_status=expected_status
    )


def list_documents(environment, order, collection):
    """Return the documents of `order` in `collection`, which is "shipments" or "returns"."""
    return environment.staff.get(f"/orders/{order['id']}/{collection}")["items"]


def void_last_document(environment, order, collection, expected_status=None):
    """Void the newest document of `order` in `collection`, and return the response body."""
    path = f"/{collection}/{list_documents(environment, order, collection)[-1]['id']}/void"
    return environment.staff.post(path, VOID_REQUEST, expected_status=expected_status)
