"""Recovery after real worker processes are killed and a real broker loses its messages."""

import signal
from threading import Event

import requests

from harness.fake_stripe import VALID_CARD
from harness.polling import wait_until


def count_orders(environment, status):
    query = "SELECT count(*) FROM orders WHERE status = %(status)s"
    return environment.fetch_value(query, status=status)


def is_ready(environment):
    return requests.get(f"{environment.url}/readyz").ok


def wait_until_confirmed(environment, orders):
    """Wait until all `orders` are confirmed. Each poll shortens the retry delays by one second."""

    def advance_retries_and_check():
        for table in ("orders", "payments"):
            unlocked_ids = f"SELECT id FROM {table} FOR NO KEY UPDATE SKIP LOCKED"
            environment.execute_sql(
                f"UPDATE {table} SET due_at = due_at - interval '1s' WHERE id IN ({unlocked_ids})"
            )
        return count_orders(environment, "confirmed") == len(orders)

    wait_until(advance_retries_and_check)


def test_orders_are_confirmed_after_worker_is_killed_mid_step_and_broker_is_emptied(
    celery_setup, environment, start_process
):
    environment.create_product("COD", 99)
    buyer, connection = environment.create_buyer(), environment.connection
    carts = [buyer.create_cart(COD=1) for _ in range(10)]
    with connection.open_transaction():
        environment.execute_sql(
            "SELECT FROM stock FOR NO KEY UPDATE"
        )  # This lock blocks `hard_lock`.
        orders = [buyer.check_out_cart(carts[0])]
        wait_until(
            lambda: environment.fetch_value("SELECT count(*) FROM pg_locks WHERE NOT granted")
        )
        celery_setup.worker.kill()
    orders += [buyer.check_out_cart(cart) for cart in carts[1:]]
    celery_setup.broker.restart()
    assert count_orders(environment, "validated") == 1
    assert count_orders(environment, "queued") == 9

    celery_setup.worker.restart()
    start_process("beat")
    start_process("upkeep")
    wait_until_confirmed(environment, orders)
    assert len(environment.get_events("order.confirmed")) == 10
    assert environment.get_stock("COD")["allocated"] == 10
    assert orders[0]["id"] in celery_setup.worker.logs()


def test_orders_are_charged_once_if_workers_are_killed_between_charge_and_allocation(
    celery_setup, environment, stripe, start_process
):
    environment.create_product("COD", 99)
    buyer, stripe_may_respond = environment.create_buyer(card=VALID_CARD), Event()
    payments_worker = start_process("payments")
    start_process("beat")
    start_process("upkeep")
    wait_until(lambda: is_ready(environment))
    stripe.after_write = lambda: stripe_may_respond.wait(60)
    orders = [buyer.place_order(COD=1, method="card") for _ in range(20)]
    wait_until(lambda: len(stripe.charges) >= 10)
    payments_worker.kill()
    celery_setup.worker.kill()
    celery_setup.broker.restart()
    stripe_may_respond.set()
    environment.execute_sql(
        "UPDATE queue_heartbeats SET received_at = received_at - interval '11 seconds'"
    )
    assert count_orders(environment, "confirmed") == 0
    assert not is_ready(environment)

    payments_worker.restart()
    celery_setup.worker.restart()
    wait_until_confirmed(environment, orders)
    assert len(stripe.charges) == 20
    assert stripe.refund_amounts == []
    assert environment.get_stock("COD")["allocated"] == 20
    wait_until(lambda: is_ready(environment))


def test_checkout_is_accepted_while_broker_is_suspended_or_killed(
    celery_setup, environment, start_process, monkeypatch
):
    monkeypatch.setattr(
        "app.core.broker._CIRCUIT_OPEN_SECONDS", 0
    )  # Disable the publisher's circuit breaker.
    environment.create_product("COD", 99)
    buyer = environment.create_buyer()
    celery_setup.broker.container.send_signal(signal.SIGSTOP)
    orders = [buyer.place_order(COD=1)]
    celery_setup.broker.kill()
    orders.append(buyer.place_order(COD=1))
    celery_setup.broker.restart()
    start_process("beat")
    start_process("upkeep")
    wait_until_confirmed(environment, orders)
    assert len(environment.get_events("order.confirmed")) == 2
