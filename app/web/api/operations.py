"""Health probes and Prometheus metrics. They are outside the API's prefix and its document."""

from http import HTTPStatus

from flask import Blueprint, Response, jsonify

from app.accounts.principals import BACK_OFFICE_ROLES
from app.operations.health import check_readiness
from app.operations.metrics import collect_metrics
from app.operations.prometheus import CONTENT_TYPE, render_metrics
from app.web.authentication import authenticate_bearer_token
from app.web.context import open_request_context

blueprint = Blueprint("operations", __name__)


@blueprint.get("/healthz")
def get_liveness() -> Response:
    return jsonify(alive=True)


@blueprint.get("/readyz")
def get_readiness() -> tuple[Response, HTTPStatus]:
    checks = check_readiness()
    is_ready = all(checks.values())
    status = HTTPStatus.OK if is_ready else HTTPStatus.SERVICE_UNAVAILABLE
    return jsonify(ready=is_ready, **checks), status


@blueprint.get("/metrics")
def get_metrics() -> Response:
    with open_request_context(authenticate_bearer_token, BACK_OFFICE_ROLES):
        return Response(render_metrics(collect_metrics()), content_type=CONTENT_TYPE)
