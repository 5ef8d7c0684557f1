"""API sessions and buyer tokens."""

from hashlib import sha256
from uuid import uuid4

import pytest

from app.accounts import user_roles, users
from app.accounts.schemas import RoleRequest
from app.carts.queries import find_customer_cart_id
from app.core.db.connection import open_transaction
from app.operations.retention import delete_expired_rows
from tests.support.forms import PASSWORD, FormClient
from tests.support.tokens import create_session_client, create_token_client, create_user


@pytest.fixture
def user(environment):
    """Return a buyer of a customer with a unique ref, whose rate limits are therefore unused."""
    environment.create_buyer(ref := f"c{uuid4().hex}", name="Bistro")
    return create_user(environment, ref)


@pytest.fixture
def ref(user):
    return user.email.partition("@")[0]


@pytest.fixture(autouse=True)
def _use_unique_client_address(monkeypatch):
    address = uuid4().hex
    monkeypatch.setattr("app.web.rate_limits.get_client_address", lambda: address)


def get_statuses(*clients):
    return [client.send_request("GET", "/me").status_code for client in clients]


def test_me_describes_each_credential(environment, user, ref):
    session = create_session_client(environment, user).get("/me")
    assert (session["role"], session["customer"], session["email"]) == ("buyer", ref, user.email)
    token = create_token_client(environment.staff, ref).get("/me")
    assert (token["role"], token["customer_name"], token["email"]) == ("buyer", "Bistro", None)
    key = environment.staff.get("/me")
    assert (key["role"], key["customer"], key["expires_at"]) == ("staff", None, None)
    cart = environment.anonymous.create_cart()
    assert environment.anonymous.create_guest_client(cart).get("/me")["cart_id"] == cart["id"]


def test_buyer_token_has_none_of_its_issuers_rights(environment, ref):
    other_cart = environment.create_buyer("other").create_cart()
    client = create_token_client(environment.staff, ref)
    client.get(f"/carts/{other_cart['id']}", expected_status=404)
    client.get("/customers", expected_status=403)


def test_only_digests_are_stored(environment, user, ref):
    environment.execute_sql("DELETE FROM idempotency_keys")
    body = {"email": user.email.upper(), "password": PASSWORD}
    responses = [
        environment.anonymous.send_request("POST", "/sessions", body),
        environment.staff.send_request("POST", f"/customers/{ref}/tokens"),
    ]
    assert {response.headers["Cache-Control"] for response in responses} == {"no-store"}
    digests = {sha256(response.json()["token"].encode()).digest() for response in responses}
    assert set(environment.fetch_values("SELECT digest FROM access_tokens")) == digests
    assert environment.fetch_value("SELECT count(*) FROM idempotency_keys") == 0


def test_failed_sign_in_reveals_no_account(environment, user, ref):
    environment.staff.put(f"/customers/{ref}", {"name": "Bistro", "active": False})
    environment.invite_user()
    problems = [
        environment.anonymous.post(
            "/sessions", {"email": email, "password": "wrong\0"}, expected_status=401
        )
        for email in (user.email, "staff@example.com", "unknown@example.com")
    ]
    assert problems[0] == problems[1] == problems[2]


def test_sign_in_shares_limit_with_page(environment, user, monkeypatch):
    monkeypatch.setattr("app.web.rate_limits.MAX_ATTEMPTS_PER_MINUTE", 1)
    FormClient(environment.url).submit_form("/sign-in", email=user.email, password="wrong")
    body = {"email": user.email, "password": PASSWORD}
    environment.anonymous.post("/sessions", body, expected_status=429)


def test_issuing_and_using_tokens_are_rate_limited(
    environment, ref, monkeypatch, override_settings
):
    monkeypatch.setattr("app.web.rate_limits.MAX_TOKENS_ISSUED_PER_MINUTE", 2)
    override_settings(token_per_minute=2)
    first, second = (create_token_client(environment.staff, ref) for _ in range(2))
    environment.staff.post(f"/customers/{ref}/tokens", expected_status=429)
    environment.create_buyer("other")
    other = create_token_client(environment.staff, "other")
    assert get_statuses(first, second, second, other) == [200, 200, 429, 200]


def test_tokens_expire_and_are_deleted(environment, user, ref):
    session = create_session_client(environment, user)
    token = create_token_client(environment.staff, ref, ttl_seconds=60)
    environment.advance_time(seconds=61)
    assert get_statuses(session, token) == [200, 401]
    delete_expired_rows()
    assert environment.fetch_values("SELECT user_id FROM access_tokens") == [user.id]
    environment.advance_time(minutes=12 * 60)
    assert get_statuses(session) == [401]
    environment.staff.post(f"/customers/{ref}/tokens", {"ttl_seconds": 86401}, expected_status=422)


def test_sign_out_revokes_only_current_token(environment, ref):
    first, second = (create_token_client(environment.staff, ref) for _ in range(2))
    assert first.delete("/sessions/current") == {"revoked": 1}
    assert get_statuses(first, second) == [401, 200]
    environment.staff.delete("/sessions/current", expected_status=404)


@pytest.mark.parametrize(
    "change_user",
    [
        lambda connection, user_id: users.set_password(connection, user_id, "another password"),
        lambda connection, user_id: user_roles.change_user_role(
            connection, user_id, RoleRequest(role="staff"), "test"
        ),
        users.remove_user,
    ],
    ids=["password", "role", "removal"],
)
def test_user_change_revokes_sessions(environment, user, change_user):
    session = create_session_client(environment, user)
    with open_transaction() as connection:
        change_user(connection, user.id)
    assert get_statuses(session) == [401]


def test_password_change_during_sign_in_refuses_session(environment, user, monkeypatch):
    def check_then_change_password(*_):
        users.set_password(environment.connection, user.id, "another password")
        return True

    monkeypatch.setattr(users, "check_password_hash", check_then_change_password)
    body = {"email": user.email, "password": PASSWORD}
    environment.anonymous.post("/sessions", body, expected_status=401)


def test_closing_account_revokes_tokens_permanently(environment, user, ref):
    clients = create_session_client(environment, user), create_token_client(environment.staff, ref)
    environment.staff.put(f"/customers/{ref}", {"name": "Bistro", "active": False})
    assert get_statuses(*clients) == [401, 401]
    environment.staff.post(f"/customers/{ref}/tokens", expected_status=409)
    body = {"email": user.email, "password": PASSWORD}
    environment.anonymous.post("/sessions", body, expected_status=409)
    environment.staff.put(f"/customers/{ref}", {"name": "Bistro", "active": True})
    assert get_statuses(*clients) == [401, 401]


def test_revoking_key_or_customer_tokens(environment, user, ref):
    key = environment.create_buyer("other")
    integration = environment.create_client("integration")
    clients = [
        create_token_client(integration, ref),
        create_token_client(environment.staff, ref),
        create_session_client(environment, user),
        create_token_client(environment.staff, "other"),
    ]
    key_id = environment.fetch_value("SELECT id FROM api_keys WHERE role = 'integration'")
    environment.staff.delete(f"/keys/{key_id}")
    assert get_statuses(*clients, key) == [401, 200, 200, 200, 200]
    environment.staff.delete(f"/customers/{ref}/tokens")
    assert get_statuses(*clients, key) == [401, 401, 401, 200, 200]


def test_staff_session_cannot_issue_keys_or_tokens(environment, ref):
    session = create_session_client(environment, create_user(environment))
    assert session.get("/customers")["items"]
    session.post("/keys", {"role": "staff", "name": "copy"}, expected_status=403)
    session.post(f"/customers/{ref}/keys", expected_status=403)
    session.post(f"/customers/{ref}/tokens", expected_status=403)


def test_retry_with_new_token_orders_once(environment, user, ref):
    environment.create_product("COD", 10)
    environment.create_buyer("other")
    clients = [
        *(create_session_client(environment, user) for _ in range(2)),
        *(create_token_client(environment.staff, customer) for customer in (ref, ref, "other")),
    ]
    ids = [client.place_order(COD=1, idempotency_key="same")["id"] for client in clients]
    assert [ids.index(order_id) for order_id in ids] == [0, 0, 2, 2, 4]


def test_open_carts_are_limited_and_listed_by_owner(environment, user, ref, monkeypatch):
    monkeypatch.setattr("app.core.limits.MAX_OPEN_CARTS_PER_KEY", 1)
    environment.create_buyer("other")
    for create_client in (
        lambda: create_session_client(environment, user),
        lambda: create_token_client(environment.staff, ref),
        lambda: create_token_client(environment.staff, "other"),
    ):
        cart, reloaded = create_client().create_cart(), create_client()
        assert reloaded.post("/carts", expected_status=409)["code"] == "too_many_carts"
        assert [item["id"] for item in reloaded.get("/carts?mine=true")["items"]] == [cart["id"]]
    assert find_customer_cart_id(environment.connection, user.customer_id) is None
