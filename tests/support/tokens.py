"""Users with passwords, and API clients with access tokens."""

from app.accounts import users
from tests.support.client import ApiClient
from tests.support.forms import PASSWORD


def create_user(environment, customer=None):
    """Create a buyer for `customer`, or else a staff user, with `PASSWORD`, and return the user."""
    environment.invite_user(customer)
    user = users.find_user(environment.connection, f"{customer or 'staff'}@example.com")
    users.set_password(environment.connection, user.id, PASSWORD)
    return user


def create_session_client(environment, user):
    body = {"email": user.email, "password": PASSWORD}
    return ApiClient(environment.url, environment.anonymous.post("/sessions", body)["token"])


def create_token_client(issuer, customer, **fields):
    return ApiClient(issuer.url, issuer.post(f"/customers/{customer}/tokens", fields)["token"])
