"""The Flask application."""

from collections.abc import Callable
from functools import cache
from typing import Any, override

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from app.core.db import engines
from app.core.logging import configure_logging
from app.core.settings import get_settings
from app.web import cors, errors, parsing
from app.web.api import (
    accounts,
    carts,
    catalog,
    channels,
    checkout,
    events,
    images,
    inventory,
    lots,
    notifications,
    operations,
    orders,
    payments,
    purchasing,
    reports,
    sessions,
    spreadsheets,
    standing_orders,
    stays,
)
from app.web.console import routes as console_routes
from app.web.docs import create_docs_blueprint
from app.web.pages import languages, login, templating
from app.web.shop import routes as shop_routes

# In the order of their tags in the OpenAPI document.
API_ROUTERS = (
    carts.router,
    checkout.router,
    orders.router,
    standing_orders.router,
    payments.router,
    orders.fulfillment_router,
    catalog.router,
    inventory.holds_router,
    inventory.ledger_router,
    lots.router,
    catalog.warehouses_router,
    purchasing.router,
    stays.router,
    channels.router,
    accounts.router,
    sessions.router,
    inventory.tuning_router,
    reports.router,
    spreadsheets.router,
    images.router,
    events.router,
    notifications.router,
    events.alerts_router,
)
_BLUEPRINTS = (
    *API_ROUTERS,
    channels.calendar_export_blueprint,
    images.download_blueprint,
    operations.blueprint,
    *login.BLUEPRINTS,
    *shop_routes.BLUEPRINTS,
    *console_routes.BLUEPRINTS,
)


class _SynchronousFlask(Flask):
    @override
    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """Skip Flask's check for coroutine functions, which it repeats on every request."""
        return func


@cache
def create_app() -> Flask:
    """Create the application, once per process."""
    configure_logging()
    app = _SynchronousFlask(
        __name__, static_folder="pages/static", template_folder="pages/templates"
    )
    if proxy_count := get_settings().trusted_proxies:
        proxy_fix = ProxyFix(app.wsgi_app, x_for=proxy_count, x_proto=proxy_count)
        app.wsgi_app = proxy_fix  # type: ignore[method-assign]
    engines.init_app(app)
    parsing.init_app(app)
    errors.init_app(app)
    cors.init_app(app)
    templating.init_app(app)
    languages.init_app(app)
    for blueprint in _BLUEPRINTS:
        app.register_blueprint(blueprint)
    app.register_blueprint(create_docs_blueprint(API_ROUTERS))
    return app
