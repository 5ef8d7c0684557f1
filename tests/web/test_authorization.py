"""Authorization of every route, for each role and for anonymous requests."""

import re
from uuid import uuid4

import requests
from flask import current_app

from tests.support.forms import FormClient

STAFF_ROLES = {"staff"}
BACK_OFFICE_ROLES = STAFF_ROLES | {"integration"}
API_KEY_ROLES = BACK_OFFICE_ROLES | {"buyer"}
AUTHENTICATED_ROLES = API_KEY_ROLES | {"guest"}
ALL_ROLES = AUTHENTICATED_ROLES | {"anonymous"}
PICKER = {"picker"}

# The roles allowed on each API route, with * for a path parameter. An unlisted route fails.
API_PERMISSIONS = [
    (
        STAFF_ROLES,
        """GET /alerts, POST /alerts/*/resolve, GET /holds, POST /holds/release,
        GET /alerts/groups, POST /alerts/*/resolve-group,
        POST /keys, POST /orders/*/release, POST /orders/*/retry,
        GET /tuning/changes, POST /tuning/changes/*/revert""",
    ),
    (
        BACK_OFFICE_ROLES,
        """GET /metrics, GET /stock/projection, PUT /products, PUT /prices, PUT /categories/*,
        GET /warehouses, PUT /warehouses/*, GET /stock/movements,
        GET /customers, PUT /customers/*, POST /customers/*/keys, PUT /customers/*/card,
        POST /orders/*/settle,
        GET /orders/*/stays/*/move, POST /orders/*/stays/*/move, PUT /units/*,
        GET /orders/*/stays/*/end, POST /orders/*/stays/*/end,
        GET /units/*/bookings, POST /units/*/blocks, DELETE /units/*/blocks/*, GET /units/*/feeds,
        GET /units/*/feeds/*, PUT /units/*/feeds/*, DELETE /units/*/feeds/*,
        POST /units/*/feeds/*/sync, POST /units/*/feeds/*/export-url, POST /imports/*,
        GET /exports/*, GET /events, GET /webhooks, POST /webhooks, DELETE /webhooks/*,
        GET /webhooks/*/deliveries, POST /webhooks/*/replay, POST /webhooks/*/enable,
        GET /keys, DELETE /keys/*,
        GET /orders/changes,
        GET /suppliers, GET /suppliers/*, PUT /suppliers/*,
        POST /purchase-orders, PATCH /purchase-orders/*,
        GET /reports/deliveries, GET /reports/deliveries/export,
        GET /reports/shortages, GET /reports/shortages/export,
        GET /reports/shortages-by-product, GET /reports/shortages-by-product/export,
        GET /reports/shortages-by-customer, GET /reports/shortages-by-customer/export,
        GET /reports/sales-by-day, GET /reports/sales-by-day/export,
        GET /reports/sales-by-product, GET /reports/sales-by-product/export,
        GET /reports/receivables, GET /reports/receivables/export,
        POST /purchase-orders/*/place, POST /purchase-orders/*/cancel,
        POST /purchase-orders/*/import,
        GET /purchase-orders/*/export, GET /purchase-orders/export, GET /purchasing-settings,
        PUT /purchasing-settings, GET /purchasing-settings/*, POST /purchasing-settings/import,
        GET /reorder-suggestions,
        POST /reorder-suggestions/draft,
        PATCH /lots/*, POST /lots/*/status,
        GET /lots/*/trace, GET /lots/*/recipients,
        PUT /customers, GET /customers/*/prices/*, GET /categories/*, GET /warehouses/*,
        GET /webhooks/*, PATCH /webhooks/*, POST /webhooks/*/secret,
        GET /customers/*/prices, POST /units/*/closures/*/confirm, GET /payments,
        POST /orders/*/payments, POST /orders/*/refunds, POST /payments/*/void,
        POST /shipments/*/void, POST /orders/*/returns, POST /returns/*/void,
        PUT /products/*/photo, DELETE /products/*/photo, PUT /units/*/photo, DELETE /units/*/photo,
        PUT /seller, PUT /seller/logo, DELETE /seller/logo,
        POST /customers/*/tokens, DELETE /customers/*/tokens""",
    ),
    (
        BACK_OFFICE_ROLES | PICKER,
        """GET /pick-list, GET /orders/*/picking, POST /orders/*/shipments, GET /barcode,
        GET /stock, POST /stock/movements, GET /lots, GET /lots/*, GET /purchase-orders,
        GET /purchase-orders/*, GET /purchase-orders/*/receipts,
        POST /purchase-orders/*/receipts""",
    ),
    (API_KEY_ROLES | PICKER, "DELETE /sessions/current"),
    (AUTHENTICATED_ROLES | PICKER, "GET /me, GET /orders/*/shipments"),
    (ALL_ROLES | PICKER, "POST /sessions, POST /stripe/webhook"),
    (
        API_KEY_ROLES,
        """GET /carts, GET /orders, POST /orders, POST /orders/statuses, POST /orders/*/reorder,
        GET /customers/*, GET /customers/*/card, DELETE /customers/*/card,
        GET /order-guide, GET /standing-orders, POST /standing-orders, GET /standing-orders/*,
        PATCH /standing-orders/*, DELETE /standing-orders/*, GET /standing-orders/*/runs,
        POST /standing-orders/*/pause, POST /standing-orders/*/resume,
        POST /standing-orders/*/skip, POST /standing-orders/*/unskip,
        POST /customers/*/card-setup, POST /orders/*/amendments""",
    ),
    (
        AUTHENTICATED_ROLES,
        """GET /carts/*, DELETE /carts/*, POST /carts/*/changes, POST /carts/*/keepalive,
        POST /carts/*/restore, POST /carts/*/copy, POST /carts/*/import, POST /carts/*/checkout,
        GET /orders/*, POST /orders/*/cancel, GET /orders/*/cancellation,
        POST /orders/*/stays/*/cancel, GET /orders/*/stays/*/cancellation,
        POST /orders/*/backorders, GET /orders/*/returns,
        POST /orders/*/payment-link, GET /orders/*/history""",
    ),
    (
        ALL_ROLES,
        """POST /carts, GET /products, GET /products/*, GET /units, GET /units/*,
        GET /units/*/nights, GET /units/*/quote, GET /availability,
        GET /categories, GET /delivery-dates, GET /seller""",
    ),
]
# The roles allowed on each page, by path prefix. The first match applies.
PAGE_PERMISSIONS = [
    (STAFF_ROLES | PICKER, r"/ops/(picking|receiving)(/\*)?$|/ops/picking/\*/next$"),
    (STAFF_ROLES | PICKER, r"/ops/(pick-list|counts|barcode|shipments/\*/delivery-note)$"),
    ({"staff"}, r"/ops"),
    ({"buyer"}, r"/orders|/order-guide|/standing-orders|/account|/cart/import"),
    (ALL_ROLES, r"/$|/catalogue|/cart|/stays|/bookings/"),
    (ALL_ROLES | PICKER, r"/language|/images/"),
    (ALL_ROLES | PICKER, r"/sign-|/password|/calendars/|/docs|/openapi|/static/|/healthz|/readyz"),
]


def list_routes(is_api):
    """Yield the method, path pattern and an example path of each API route, or of each page."""

    def build_example_value(placeholder):
        values_by_converter = {"uuid": str(uuid4()), "id": "999999"}
        converter = placeholder[1].partition(":")[0]
        first_choice = re.sub(r"any\('?([-\w]+).*", r"\1", placeholder[1])
        return values_by_converter.get(converter, first_choice)

    for rule in current_app.url_map.iter_rules():
        if rule.rule.startswith(("/api/", "/metrics")) == is_api:
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                yield (
                    method,
                    re.sub("<.*?>", "*", rule.rule),
                    re.sub("<(.*?)>", build_example_value, rule.rule),
                )


def test_api_routes_enforce_roles(environment):
    api_keys = {
        role: environment.create_client(role).api_key for role in BACK_OFFICE_ROLES | PICKER
    }
    api_keys |= {
        "buyer": environment.create_buyer().api_key,
        "guest": environment.anonymous.create_cart()["token"],
        "anonymous": None,
    }
    allowed_roles = {}
    for method, pattern, path in list_routes(is_api=True):
        allowed_roles[f"{method} {pattern.removeprefix('/api/v1')}"] = roles = set()
        for role, api_key in api_keys.items():
            headers = {"Authorization": api_key and f"Bearer {api_key}"}
            status = requests.request(method, environment.url + path, headers=headers).status_code
            assert status < 500, (method, path)
            if status not in (401, 403):
                roles.add(role)
    assert allowed_roles == {
        route.strip(): roles for roles, routes in API_PERMISSIONS for route in routes.split(",")
    }


def test_page_routes_enforce_roles(environment):
    environment.create_buyer()
    invitation_urls = {
        "staff": environment.invite_user(),
        "picker": environment.invite_user(role="picker"),
        "buyer": environment.invite_user("bistro"),
        "anonymous": None,
    }
    for role, invitation_url in invitation_urls.items():
        session = FormClient(environment.url, invitation_url)
        for method, pattern, path in sorted(
            list_routes(is_api=False), key=lambda route: "sign-out" in route[1]
        ):
            if method == "GET":
                response = session.get_page(path, allow_redirects=False)
            else:
                response = session.submit_form(path, allow_redirects=False)
            location = response.headers.get("Location", "")
            is_denied = (
                response.status_code == 403 or "?next=" in location or location == "/ops/picking"
            )
            allowed_roles = next(
                roles for roles, prefix in PAGE_PERMISSIONS if re.match(prefix, pattern)
            )
            assert is_denied == (role not in allowed_roles), (role, method, path)
            assert response.status_code < 500 or path == "/readyz", (role, method, path)


def test_api_rejects_session_cookie_and_console_rejects_api_key(environment):
    session = FormClient(environment.url, environment.invite_user())
    assert session.get_page("/api/v1/orders").status_code == 401
    response = requests.get(
        f"{environment.url}/ops", headers={"Authorization": f"Bearer {environment.staff.api_key}"}
    )
    assert "/sign-in" in response.url
