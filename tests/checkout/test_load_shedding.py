"""Rejection of new orders under overload."""

from app.checkout.load_shedding import REQUEST_QUEUE_SECONDS
from app.web.application import create_app
from tests.support.builders import build_lines


def test_backlog_over_limit_rejects_new_orders_with_503(
    environment, override_settings, monkeypatch
):
    monkeypatch.setattr("app.checkout.load_shedding._SAMPLE_INTERVAL_SECONDS", 0)
    override_settings(max_backlog=2)
    environment.create_product("COD", 9)
    buyer = environment.create_buyer()
    buyer.place_order(COD=1)
    buyer.place_order(COD=1)
    response = buyer.send_request(
        "POST", "/orders", {"lines": build_lines(COD=1)}, idempotency_key="third"
    )
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    error = buyer.check_out_cart(buyer.create_cart(COD=1), expected_status=503)
    assert error["code"] == "overloaded"
    environment.drain_queues()
    buyer.post(
        "/orders", {"lines": build_lines(COD=1)}, idempotency_key="third", expected_status=202
    )


def test_long_queue_time_rejects_orders_but_not_keepalives(environment):
    environment.create_product("COD", 9)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    headers = {"Authorization": f"Bearer {buyer.api_key}", "Idempotency-Key": "order"}

    def post_after_queue_time(path, queue_seconds):
        with REQUEST_QUEUE_SECONDS.set(queue_seconds):
            client = create_app().test_client()
            return client.post(f"/api/v1/carts/{cart['id']}/{path}", headers=headers).status_code

    assert post_after_queue_time("checkout", 3.1) == 503
    assert post_after_queue_time("checkout", 2.9) == 202
    cart, headers["Idempotency-Key"] = buyer.create_cart(COD=1), "keepalive"
    assert post_after_queue_time("keepalive", 3.1) == 200
