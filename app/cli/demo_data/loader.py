"""Loading the demo data into an empty database."""

import json
import secrets
from pathlib import Path
from typing import NamedTuple

from app.accounts.api_keys import issue_api_key
from app.accounts.customers import get_customer_id, save_customers
from app.accounts.principals import Principal, Role
from app.accounts.schemas import UserRequest
from app.accounts.user_roles import invite_user
from app.accounts.users import find_user, set_password
from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.products import save_category
from app.cli.demo_data import fixtures
from app.cli.demo_data.standing_orders import create_demo_standing_order
from app.cli.demo_data.supply import create_due_delivery, restock_products
from app.cli.local.private_files import write_private_file
from app.core.db.connection import Connection, open_connection
from app.core.db.installation import update_installation
from app.core.settings import SetupError, get_settings
from app.inventory.products import save_products
from app.orders.calendar_changes import save_warehouse_and_update_orders
from app.stays.units import save_unit

_DEMO_STAFF = Principal(Role.STAFF, fixtures.ACTOR_NAME)


class DemoCredentials(NamedTuple):
    """The content of demo.json."""

    staff_key: str
    buyer_key: str
    staff_password: str
    buyer_password: str
    # It is None in a demo that an earlier release loaded.
    picker_password: str | None = None


def load_demo_data() -> None:
    """Load the demo data and store its credentials, unless that has been done.

    Every step is idempotent, so the next start completes an interrupted load. A later start only
    replaces lots that have all expired, so that the printed example still succeeds.
    """
    with open_connection() as connection:
        if is_demo_installation(connection):
            if _get_credentials_path().exists():
                restock_products(connection, only_expired=True)
                return
        elif _has_products_or_customers(connection):
            raise SetupError("The database already has non-demo data. Start it without --demo.")
        update_installation(connection, is_demo=True)
        for category, ttl_minutes in fixtures.TTL_MINUTES_BY_CATEGORY.items():
            with connection.open_transaction():
                save_category(connection, category, ttl_minutes * 60)
        with connection.open_transaction():
            save_warehouse_and_update_orders(connection, DEFAULT_WAREHOUSE_CODE, fixtures.WAREHOUSE)
        with connection.open_transaction():
            save_products(connection, fixtures.PRODUCTS)
        restock_products(connection)
        create_due_delivery(connection)
        with connection.open_transaction():
            save_customers(connection, fixtures.CUSTOMERS)
            for code, request in fixtures.RENTAL_UNITS.items():
                save_unit(connection, code, request)
        create_demo_standing_order(connection)
        with connection.open_transaction():
            credentials = _create_credentials(connection)
    write_private_file(_get_credentials_path(), json.dumps(credentials._asdict()))


def issue_buyer_key(connection: Connection, customer_ref: str) -> str:
    customer_id = get_customer_id(connection, _DEMO_STAFF, customer_ref)
    return issue_api_key(connection, Role.BUYER, customer_ref, customer_id).key


def is_demo_installation(connection: Connection) -> bool:
    return connection.fetch_scalar(bool, t"SELECT is_demo FROM installation")


def read_credentials() -> DemoCredentials:
    return DemoCredentials(**json.loads(_get_credentials_path().read_text()))


def _has_products_or_customers(connection: Connection) -> bool:
    statement = t"SELECT EXISTS (SELECT FROM products) OR EXISTS (SELECT FROM customers)"
    return connection.fetch_scalar(bool, statement)


def _create_credentials(connection: Connection) -> DemoCredentials:
    customer_ref = fixtures.BUYER_CUSTOMER_REF
    staff_request = UserRequest(email=fixtures.STAFF_EMAIL, role="staff")
    buyer_request = UserRequest(email=fixtures.BUYER_EMAIL, role="buyer", customer=customer_ref)
    picker_request = UserRequest(email=fixtures.PICKER_EMAIL, role="picker")
    return DemoCredentials(
        staff_key=issue_api_key(connection, Role.STAFF, _DEMO_STAFF.name).key,
        buyer_key=issue_buyer_key(connection, customer_ref),
        staff_password=_create_user(connection, staff_request),
        buyer_password=_create_user(connection, buyer_request),
        picker_password=_create_user(connection, picker_request),
    )


def _create_user(connection: Connection, request: UserRequest) -> str:
    """Create the user in `request` with a random password, and return the password."""
    invite_user(connection, request)
    user = find_user(connection, request.email)
    assert user is not None
    password = secrets.token_urlsafe(9)
    set_password(connection, user.id, password)
    return password


def _get_credentials_path() -> Path:
    return get_settings().data_dir / "demo.json"
