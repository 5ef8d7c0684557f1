"""Serves /openapi.json, and Swagger UI at /docs from installed files instead of a CDN."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from flask import Blueprint, render_template

from app import __version__
from app.core.fields import JsonObject
from app.web.endpoints import ApiRouter
from app.web.openapi.document import build_openapi_document
from app.web.rate_limits import enforce_anonymous_rate_limit


def create_docs_blueprint(routers: Sequence[ApiRouter]) -> Blueprint:
    """Create the blueprint that documents `routers`. The document is built on first request."""
    blueprint = Blueprint(
        "docs",
        __name__,
        static_folder=str(files("flask_openapi_swagger") / "templates" / "swagger"),
        static_url_path="/docs/static",
        template_folder="templates",
    )

    @cache
    def get_cached_document() -> JsonObject:
        return build_openapi_document(routers)

    @blueprint.get("/openapi.json")
    def get_openapi_document() -> JsonObject:
        enforce_anonymous_rate_limit()
        return get_cached_document()

    @blueprint.get("/docs")
    def show_swagger_ui() -> str:
        enforce_anonymous_rate_limit()
        return render_template("swagger_ui.html", version=__version__)

    return blueprint
