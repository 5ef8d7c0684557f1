"""Finding orders in a real Flower."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from harness.fake_stripe import DECLINED_CARD, VALID_CARD, WEBHOOK_SECRET, FakeStripe
from harness.instance import Instance
from harness.polling import wait_until
from tests.support.builders import build_lines
from tests.support.client import ApiClient

ORDER_COUNT = 500
PASSWORD = "for-the-test"
CARD = {"payment": {"method": "card"}}
# The customer, the request's other fields, and the last task and outcome of each kind of order.
KINDS = {
    "confirmed": ("bistro", {}, "allocate", "confirmed"),
    "paid by card": ("bistro", CARD, "allocate", "confirmed"),
    "wrong total": ("bistro", {"expected_total": 1}, "revalidate", "failed: price_changed"),
    "over the limit": ("inn", {}, "hard_lock", "failed: credit_limit"),
    "declined": ("inn", CARD, "pay", "failed: payment_declined"),
    "crashing": ("bistro", {"note": "crash"}, "allocate", "FAILURE"),
}
STEPS = ["revalidate", "hard_lock", "pay", "allocate"]
# It makes the last step raise an exception for some orders.
CRASH_SQL = (
    "ALTER TABLE orders ADD CONSTRAINT crash CHECK (note <> 'crash' OR confirmed_at IS NULL)"
)


def create_test_data(staff):
    staff.put("/products", {"items": [{"sku": "COD", "name": "Cod", "price": 10}]})
    staff.post("/stock/movements", {"items": [{"sku": "COD", "kind": "receipt", "quantity": 999}]})
    for ref, credit_limit, card in [("bistro", 99999, VALID_CARD), ("inn", 0, DECLINED_CARD)]:
        staff.put(f"/customers/{ref}", {"name": ref, "credit_limit": credit_limit})
        staff.put(
            f"/customers/{ref}/card", {"stripe_customer": f"cus_{ref}", "payment_method": card}
        )


def search_tasks(instance, text):
    url = f"{instance.flower_url}/api/tasks"
    return list(requests.get(url, {"search": text}, auth=("earmark", PASSWORD)).json().values())


def has_expected_tasks(found_tasks, order_id, kind):
    """Return whether `found_tasks` have the steps of `order_id`, and its outcome in the last."""
    *_, last_step, outcome = KINDS[kind]
    tasks = [
        task
        for task in found_tasks
        if "checkout." in str(task["name"]) and order_id in f"{task['args']} {task['result']}"
    ]
    step_names = {task["name"].removeprefix("checkout.") for task in tasks}
    return step_names == set(STEPS[: STEPS.index(last_step) + 1]) and any(
        "CheckViolation" in (task["traceback"] or "")
        if outcome == task["state"]
        else f"'{order_id}': '{outcome}'" in (task["result"] or "")
        for task in tasks
        if task["name"] == f"checkout.{last_step}"
    )


def test_every_order_of_a_burst_is_found_with_its_outcome_even_after_a_restart(tmp_path):
    special_kinds = list(KINDS)[1:]
    kinds = [
        special_kinds[index // 20 % len(special_kinds)] if index % 20 == 7 else "confirmed"
        for index in range(ORDER_COUNT)
    ]
    with FakeStripe() as stripe:
        instance = Instance(
            tmp_path,
            flower_password=PASSWORD,
            stripe_key="sk_test",
            stripe_webhook_secret=WEBHOOK_SECRET,
            stripe_url=stripe.url,
        )
        with instance:
            staff = ApiClient(instance.url, instance.create_staff_key())
            create_test_data(staff)
            with instance.connect_to_database() as connection:
                connection.execute(CRASH_SQL)

            def place_order(kind):
                customer, fields, *_ = KINDS[kind]
                body = {"customer": customer, "lines": build_lines(COD=1), **fields}
                return staff.post("/orders", body)["id"]

            wait_until(lambda: search_tasks(instance, "upkeep"))
            with ThreadPoolExecutor(16) as pool:
                kind_by_id = dict(zip(pool.map(place_order, kinds), kinds, strict=True))

            def has_every_order():
                tasks = search_tasks(instance, "checkout.")
                return all(has_expected_tasks(tasks, *item) for item in kind_by_id.items())

            wait_until(has_every_order, timeout_seconds=120)

            results = [
                task["result"] or "" for task in search_tasks(instance, "checkout.revalidate")
            ]
            assert max(result.count("validated") for result in results) > 1, "no order was batched"
            failed_ids = {task["args"][3:39] for task in search_tasks(instance, "state:FAILURE")}
            assert Counter(map(kind_by_id.get, failed_ids)) == {"crashing": 5}
        with instance:
            for order_id, kind in list(kind_by_id.items())[7::10]:
                assert has_expected_tasks(search_tasks(instance, order_id), order_id, kind), kind
