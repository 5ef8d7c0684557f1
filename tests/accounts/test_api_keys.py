"""Storage, revocation and management of API keys."""

from tests.support.client import ApiClient


def test_api_key_is_stored_hashed_and_can_be_revoked(environment):
    created_key = environment.staff.post("/keys", {"role": "integration", "name": "ERP"})
    for table in ("api_keys", "idempotency_keys", "events"):
        assert created_key["key"] not in str(environment.fetch_rows(f"SELECT * FROM {table}"))
    ApiClient(environment.url, created_key["key"]).get("/products")
    environment.staff.delete(f"/keys/{created_key['id']}")
    ApiClient(environment.url, created_key["key"]).get("/products", expected_status=401)


def test_integration_key_manages_only_buyer_keys(environment):
    environment.create_buyer()
    created_key = environment.staff.post("/keys", {"role": "integration", "name": "erp"})
    integration = ApiClient(environment.url, created_key["key"])
    (buyer_key,) = integration.get("/keys")["items"]
    assert integration.delete(f"/keys/{buyer_key['id']}")["revoked_at"]
    integration.delete(f"/keys/{created_key['id']}", expected_status=404)
