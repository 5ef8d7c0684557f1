"""A stateful fake of the Stripe API, served on loopback so that the real SDK can call it."""

import hmac
import itertools
import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from threading import RLock
from typing import Any, Never, Self

import requests
from flask import Flask, redirect, request
from flask.typing import ResponseReturnValue

from harness.http_server import serve_wsgi_app

WEBHOOK_SECRET = "whsec_fake"
VALID_CARD = "pm_card_visa"
DECLINED_CARD = "pm_card_chargeDeclined"
THREE_D_SECURE_CARD = "pm_card_threeDSecure"

_ID_PREFIXES = {
    "customer": "cus",
    "payment_intent": "pi",
    "checkout.session": "cs",
    "refund": "re",
    "dispute": "dp",
}

type JsonObject = dict[str, Any]
type _Response = tuple[JsonObject, int]

_ECHOED_SESSION_FIELDS = ("mode", "metadata", "customer", "success_url", "locale")


class _StripeApiError(Exception):
    def __init__(self, status: int, error_type: str, message: str, code: str | None = None) -> None:
        error = {"type": error_type, "message": message, "code": code}
        self.response: _Response = {"error": error}, status


_BAD_GATEWAY = _StripeApiError(502, "api_error", "The upstream connection was closed.").response


class FakeStripe:
    """Serve the Stripe endpoints that Earmark calls, for the duration of a `with` block.

    The hooks `before_write` and `after_write` run around each POST request, and `before_read`
    before each GET. A hook can block to simulate latency, or raise `ConnectionError` to end the
    request with a 502, as a proxy would.

    New refunds have the status `initial_refund_status`. If `accepted_key` is set, a request with
    any other API key gets a 401.
    """

    url: str
    before_read: Callable[[], object]
    before_write: Callable[[], object]
    after_write: Callable[[], object]

    def __init__(self) -> None:
        self.webhook_url: str | None = None
        self._lock = RLock()
        self._id_sequence = itertools.count(1)
        self._exit_stack = ExitStack()
        self.reset_state()

    def __enter__(self) -> Self:
        app = Flask(__name__)
        app.add_url_rule("/v1/<path:path>", view_func=self._handle_request, methods=["GET", "POST"])
        app.add_url_rule("/pay/<session_id>", view_func=self._serve_page, methods=["GET", "POST"])
        self.url = self._exit_stack.enter_context(serve_wsgi_app(app))
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._exit_stack.close()

    def reset_state(self) -> None:
        """Delete all objects, events and idempotency keys, and restore the hooks and options."""
        self.accepted_key: str | None = None
        self.initial_refund_status = "succeeded"
        self.read_count = 0
        self.max_page_size = 100
        self._test_mode_ids: set[str] = set()
        self.objects: dict[str, JsonObject] = {}
        self.events: list[JsonObject] = []
        # The parameters and the response by idempotency key. The response is None while in flight.
        self._requests_by_key: dict[str, tuple[JsonObject, _Response | None]] = {}
        self.before_read = self.before_write = self.after_write = lambda: None

    def list_objects(self, object_type: str) -> list[JsonObject]:
        with self._lock:
            return [stored for stored in self.objects.values() if stored["object"] == object_type]

    @property
    def charges(self) -> list[JsonObject]:
        """The payment intents that have succeeded."""
        intents = self.list_objects("payment_intent")
        return [intent for intent in intents if intent["status"] == "succeeded"]

    @property
    def refund_amounts(self) -> list[int]:
        """The amount of each refund in minor units, oldest first."""
        return [refund["amount"] for refund in self.list_objects("refund")]

    def get_order_object(
        self, order: Mapping[str, object], object_type: str = "checkout.session"
    ) -> JsonObject:
        """Return the first object of `object_type` whose metadata contains the ID of `order`."""
        objects = self.list_objects(object_type)
        return next(stored for stored in objects if order["id"] in stored["metadata"].values())

    def pay_session(self, session: JsonObject, even_if_expired: bool = False) -> None:
        """Complete `session`, as a buyer does on the hosted payment page."""
        with self._lock:
            assert session["status"] == "open" or even_if_expired
            if session["mode"] == "setup":
                session["setup_intent"] = {"status": "succeeded", "payment_method": VALID_CARD}
            else:
                intent = self.create_charge(session["amount_total"], session["metadata"])
                session |= {"payment_status": "paid", "payment_intent": intent["id"]}
            self.update_object(session, "checkout.session.completed", status="complete")

    def pay_open_sessions(self) -> None:
        with self._lock:
            for session in self.list_objects("checkout.session"):
                if session["status"] == "open":
                    self.pay_session(session)

    def create_charge(
        self, amount: int, metadata: Mapping[str, str], currency: str = "eur"
    ) -> JsonObject:
        """Create and return a succeeded payment intent for `amount` minor units."""
        intent = self._create_object(
            "payment_intent", amount=amount, currency=currency, metadata=metadata
        )
        return self.approve_intent(intent)

    def approve_intent(self, intent: JsonObject) -> JsonObject:
        return self.update_object(
            intent, "payment_intent.succeeded", status="succeeded", amount_received=intent["amount"]
        )

    def decline_intent(self, intent: JsonObject) -> JsonObject:
        return self.update_object(
            intent,
            "payment_intent.payment_failed",
            status="requires_payment_method",
            last_payment_error={"message": "Your card was declined."},
        )

    def create_dashboard_refund(self, intent: JsonObject, amount: int) -> JsonObject:
        """Refund `amount` minor units of `intent` without metadata, as the dashboard does."""
        with self._lock:
            return self._create_refund({"payment_intent": intent["id"], "amount": amount})

    def get_refunded_amount(self, intent: JsonObject) -> int:
        """Return the sum of the pending and succeeded refunds of `intent`, in minor units."""
        refunds = self._list_intent_objects(intent, "refund")
        return sum(refund["amount"] for refund in refunds if refund["status"] != "failed")

    def is_disputed(self, intent: JsonObject) -> bool:
        """Return whether `intent` has an open or lost dispute, which prevents refunds."""
        disputes = self._list_intent_objects(intent, "dispute")
        return any(dispute["status"] != "won" for dispute in disputes)

    def complete_refund(self, refund: JsonObject) -> JsonObject:
        assert refund["status"] == "pending"
        return self.update_object(refund, "refund.updated", status="succeeded", pending_reason=None)

    def fail_refund(self, refund: JsonObject) -> JsonObject:
        """Fail `refund`, which is pending or has succeeded."""
        assert refund["status"] in ("pending", "succeeded")
        fields = {"failure_reason": "expired_or_canceled_card", "pending_reason": None}
        with self._lock:
            self.update_object(refund, "refund.updated", status="failed", **fields)
            return self.update_object(refund, "refund.failed")

    def open_dispute(self, intent: JsonObject, amount: int | None = None) -> JsonObject:
        """Dispute `amount` minor units of `intent`. The default is the whole charge."""
        with self._lock:
            dispute = self._create_object(
                "dispute",
                payment_intent=intent["id"],
                amount=intent["amount_received"] if amount is None else amount,
                currency=intent["currency"],
                reason="fraudulent",
                metadata={},
            )
            return self.update_object(dispute, "charge.dispute.created", status="needs_response")

    def close_dispute(self, dispute: JsonObject, status: str) -> JsonObject:
        """Close the open `dispute` with `status`, which is "won" or "lost"."""
        assert dispute["status"] == "needs_response"
        assert status in ("won", "lost")
        return self.update_object(dispute, "charge.dispute.closed", status=status)

    def switch_to_live_mode(self) -> None:
        """Treat all existing objects as test-mode objects: their IDs get `resource_missing`."""
        with self._lock:
            self._test_mode_ids |= self.objects.keys()
            self.objects = {}
            self.expire_idempotency_keys()

    def expire_idempotency_keys(self) -> None:
        """Delete all idempotency keys, as Stripe does 24 hours after their first use."""
        with self._lock:
            self._requests_by_key = {}

    def update_object(self, stored: JsonObject, event_type: str, **fields: object) -> JsonObject:
        """Set `fields` on `stored`, record an undelivered `event_type` event, return `stored`."""
        with self._lock:
            stored |= fields
            event = {"object": "event", "type": event_type, "data": {"object": dict(stored)}}
            event_id = f"evt_{next(self._id_sequence)}"
            self.events.append({"id": event_id, "created": int(time.time()), **event})
        return stored

    def deliver_event(
        self, event: JsonObject, *, secret: str = WEBHOOK_SECRET, age_seconds: int = 0
    ) -> int:
        """POST `event` to `webhook_url`, signed `age_seconds` ago, and return the status code."""
        assert self.webhook_url, "webhook_url must be set before an event is delivered"
        body, timestamp = json.dumps(event), int(time.time()) - age_seconds
        signature = hmac.new(secret.encode(), f"{timestamp}.{body}".encode(), "sha256").hexdigest()
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Stripe-Signature": f"t={timestamp},v1={signature}"}
            return session.post(self.webhook_url, body, headers=headers, timeout=10).status_code

    def deliver_all_events(self, times: int = 1) -> None:
        """Deliver every recorded event `times` times, including those already delivered."""
        for event in list(self.events) * times:
            assert self.deliver_event(event) == 200

    def _serve_page(self, session_id: str) -> ResponseReturnValue:
        """Serve a session's hosted page, whose button pays and redirects to `success_url`."""
        session = self.objects[session_id]
        if session["status"] != "open":
            return f"This session is {session['status']}.", 410
        if request.method == "GET":
            return '<!doctype html><form method="post"><button>Pay</button></form>'
        self.pay_session(session)
        return redirect(session["success_url"], 303)

    def _handle_request(self, path: str) -> _Response:
        if self.accepted_key and request.headers["Authorization"] != f"Bearer {self.accepted_key}":
            return _StripeApiError(401, "invalid_request_error", "Invalid API Key.").response
        params = _parse_nested_form(request.values)
        if request.method == "GET":
            with suppress(ConnectionError):
                self.before_read()
                return self._run_handler(self._handle_read, path, params)
            return _BAD_GATEWAY
        key = request.headers["Idempotency-Key"]
        with self._lock:
            previous_request = self._requests_by_key.get(key)
            self._requests_by_key.setdefault(key, (params, None))
        if previous_request:
            previous_params, previous_response = previous_request
            if previous_params != params:
                message = f"Idempotency key {key!r} was used with different parameters."
                return _StripeApiError(400, "idempotency_error", message).response
            message = f"A request with idempotency key {key!r} is in progress."
            return previous_response or _StripeApiError(409, "idempotency_error", message).response
        with suppress(ConnectionError):
            self.before_write()
            response = self._run_handler(self._handle_write, path, params)
            self._requests_by_key[key] = params, response
            self.after_write()
            return response
        if self._requests_by_key[key][1] is None:
            del self._requests_by_key[key]
        return _BAD_GATEWAY

    def _run_handler(
        self, handler: Callable[[str, JsonObject], JsonObject], path: str, params: JsonObject
    ) -> _Response:
        """Call `handler` under the lock and return a deep copy of its result, or its error."""
        try:
            with self._lock:
                self._validate_mode(path, params)
                return json.loads(json.dumps(handler(path, params))), 200
        except _StripeApiError as error:
            return error.response

    def _validate_mode(self, path: str, params: JsonObject) -> None:
        """Reject a request whose `path` or `params` contain the ID of a test-mode object."""
        for object_id in self._test_mode_ids.intersection(path.split("/")):
            raise _build_missing_error(404, object_id)
        for name in ("customer", "payment_intent"):
            if params.get(name) in self._test_mode_ids:
                raise _build_missing_error(400, params[name])

    def _list_intent_objects(self, intent: JsonObject, object_type: str) -> list[JsonObject]:
        objects = self.list_objects(object_type)
        return [stored for stored in objects if stored["payment_intent"] == intent["id"]]

    def _handle_read(self, path: str, params: JsonObject) -> JsonObject:
        self.read_count += 1
        if stored := self.objects.get(path.rpartition("/")[2]):
            return stored
        filters = {name: params[name] for name in ("customer", "payment_intent") if name in params}
        if path == "events":
            objects = [event for event in self.events if event["type"] in params["types"].values()]
        else:
            objects = self.list_objects(path.replace("/", ".").removesuffix("s"))
        matches = [stored for stored in objects if filters.items() <= stored.items()]
        matches.reverse()  # Stripe lists the newest object first
        if "starting_after" in params:
            del matches[: [stored["id"] for stored in matches].index(params["starting_after"]) + 1]
        since = int(params.get("created", {}).get("gte", 0))
        matches = [stored for stored in matches if stored.get("created", since) >= since]
        page = matches[: min(int(params.get("limit", 10)), self.max_page_size)]
        has_more = len(page) < len(matches)
        return {"object": "list", "url": f"/v1/{path}", "has_more": has_more, "data": page}

    def _handle_write(self, path: str, params: JsonObject) -> JsonObject:
        match path.split("/"):
            case ["customers"]:
                return self._create_object("customer")
            case ["payment_intents"]:
                return self._create_intent(params)
            case ["payment_intents", intent_id, "cancel"]:
                intent = self.objects[intent_id]
                _validate_request(
                    intent["status"].startswith("requires_"),
                    f"A payment intent with status {intent['status']!r} cannot be canceled.",
                )
                return self.update_object(intent, "payment_intent.canceled", status="canceled")
            case ["checkout", "sessions"]:
                return self._create_session(params)
            case ["checkout", "sessions", session_id, "expire"]:
                session = self.objects[session_id]
                _validate_request(
                    session["status"] == "open",
                    f"A session with status {session['status']!r} cannot be expired.",
                )
                return self.update_object(session, "checkout.session.expired", status="expired")
            case ["refunds"]:
                return self._create_refund(params)
            case _:
                raise _StripeApiError(404, "invalid_request_error", f"Unknown path /v1/{path}.")

    def _create_intent(self, params: JsonObject) -> JsonObject:
        amount = int(params["amount"])
        _validate_request(
            "payment_method_types" not in params, "Unknown parameter: payment_method_types."
        )
        _validate_request(amount >= 50, "Amount must be at least 0.50.")
        fields = {name: params[name] for name in ("currency", "customer", "metadata")}
        intent = self._create_object("payment_intent", amount=amount, **fields)
        if params["payment_method"] == VALID_CARD:
            return self.approve_intent(intent)
        if params["payment_method"] == THREE_D_SECURE_CARD and "off_session" not in params:
            next_action = {"redirect_to_url": {"url": f"{self.url}/bank/{intent['id']}"}}
            intent |= {"status": "requires_action", "next_action": next_action}
            return intent
        self.decline_intent(intent)
        needs_authentication = params["payment_method"] == THREE_D_SECURE_CARD
        code = "authentication_required" if needs_authentication else "card_declined"
        raise _StripeApiError(402, "card_error", "Your card was declined.", code)

    def _create_session(self, params: JsonObject) -> JsonObject:
        lifetime_seconds = int(params.get("expires_at", time.time() + 86400)) - time.time()
        _validate_request(
            1800 <= lifetime_seconds <= 86400, "expires_at must be 30 minutes to 24 hours ahead."
        )
        price = params.get("line_items", {}).get("0", {}).get("price_data", {})
        _validate_request(int(price.get("unit_amount", 50)) >= 50, "Amount must be at least 0.50.")
        session = self._create_object(
            "checkout.session",
            status="open",
            payment_status="unpaid",
            amount_total=int(price.get("unit_amount", 0)),
            currency=price.get("currency"),
            lifetime_seconds=lifetime_seconds,
            **{name: params.get(name) for name in _ECHOED_SESSION_FIELDS},
        )
        session["url"] = f"{self.url}/pay/{session['id']}"
        return session

    def _create_refund(self, params: JsonObject) -> JsonObject:
        intent, amount = self.objects[params["payment_intent"]], int(params["amount"])
        _validate_request(amount > 0, f"Refund amount {amount} must be positive.")
        _validate_request(
            not self.is_disputed(intent),
            f"{intent['id']} has been charged back.",
            "charge_disputed",
        )
        _validate_request(
            self.get_refunded_amount(intent) + amount <= intent["amount_received"],
            f"Refund amount {amount} exceeds the unrefunded amount of {intent['id']}.",
        )
        status = self.initial_refund_status
        refund = self._create_object(
            "refund",
            amount=amount,
            currency=intent["currency"],
            payment_intent=intent["id"],
            metadata=params.get("metadata", {}),
            pending_reason="insufficient_funds" if status == "pending" else None,
        )
        return self.update_object(refund, "refund.created", status=status)

    def _create_object(self, object_type: str, **fields: object) -> JsonObject:
        object_id = f"{_ID_PREFIXES[object_type]}_{next(self._id_sequence)}"
        defaults = {"object": object_type, "created": int(time.time()), "status": None}
        self.objects[object_id] = {"id": object_id, **defaults, **fields}
        return self.objects[object_id]


def raise_connection_error() -> Never:
    """Raise `ConnectionError`. As a `FakeStripe` hook, this ends the request with a 502."""
    raise ConnectionError


def _build_missing_error(status: int, object_id: str) -> _StripeApiError:
    message = f"No such object: {object_id!r}; a similar object exists in test mode."
    return _StripeApiError(status, "invalid_request_error", message, "resource_missing")


def _validate_request(condition: bool, message: str, code: str | None = None) -> None:
    """Reject the request with a 400 and `message` unless `condition` is true."""
    if not condition:
        raise _StripeApiError(400, "invalid_request_error", message, code)


def _parse_nested_form(form: Mapping[str, str]) -> JsonObject:
    """Expand the bracketed keys of `form`: `a[b][c]=1` becomes `{"a": {"b": {"c": "1"}}}`."""
    params: JsonObject = {}
    for name, value in form.items():
        *parent_keys, leaf_key = re.findall(r"[^\[\]]+", name)
        node = params
        for parent_key in parent_keys:
            node = node.setdefault(parent_key, {})
        node[leaf_key] = value
    return params
