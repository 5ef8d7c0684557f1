"""Generate fixtures/ with Earmark 0.1.0 (commit 31bfca4).

    git worktree add ../earmark-0.1.0 31bfca4
    ../earmark-0.1.0/scripts/install dev
    PYTHONPATH=../earmark-0.1.0 ../earmark-0.1.0/.venv/bin/python \\
        tests/e2e/upgrade/generate_fixtures.py

Every `app`, `benchmarks` and `tests` import below is that release's module, with that release's
names. Do not update them when the current code is renamed. The fixtures do not expire, so run this
only to add data to them.
"""

# isort: skip_file

import itertools
import json
import os
import subprocess
import tarfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import flask
from werkzeug import Response

import app
from app import db
from app.local import programs, servers
from app.settings import settings
from app.web import application
from benchmarks.instance import Instance, eventually
from tests.support.client import CONTACT, Client, day, lines, stay
from tests.support.forms import PASSWORD, Visitor
from tests.support.serving import Outside, calendar, serving
from tests.support.shop import Shop
from tests.support.stripe import DECLINED, GOOD, WEBHOOK_SECRET, FakeStripe

RELEASE_COMMIT = "31bfca4"
FIXTURE_DIRECTORY = Path(__file__).resolve().parent / "fixtures"
# Logs and the server's command line contain local paths. Both files are rewritten at startup.
EXCLUDED_NAMES = {"logs", "postmaster.opts"}


def main():
    release_directory = Path(app.__file__).resolve().parents[1]
    os.chdir(release_directory)
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True).strip()
    if not commit.startswith(RELEASE_COMMIT) or commit.endswith("-dirty"):
        raise SystemExit(f"PYTHONPATH must be a clean checkout of {RELEASE_COMMIT}, not {commit}.")

    with TemporaryDirectory() as directory, FakeStripe() as stripe, Outside() as http_server:
        # The fake that the test starts numbers its objects from 1, and must not reuse these IDs.
        stripe._numbers = itertools.count(900_001)
        instance = Instance(
            Path(directory),
            stripe_key="sk_test_fake",
            stripe_webhook_secret=WEBHOOK_SECRET,
            stripe_url=stripe.url,
            allow_private_urls=True,
        )
        with instance:  # `earmark up` creates the data directory and runs each periodic job once
            pass
        with run_without_workers(instance) as shop:
            manifest = create_data(shop, stripe, http_server)
        instance.run("backup", FIXTURE_DIRECTORY / "backup.dump").check_returncode()
        (FIXTURE_DIRECTORY / "backup.dump").chmod(0o644)
        archive_data_directory(instance.folder, FIXTURE_DIRECTORY / "data_directory.tar.xz")
    (FIXTURE_DIRECTORY / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


@contextmanager
def run_without_workers(instance):
    """Serve `instance` from this process, so that a task runs only when the caller runs it."""
    os.environ.clear()
    os.environ.update(instance.env)
    with ExitStack() as stack:
        for name, create in (("DATABASE_URL", servers.postgres), ("BROKER_URL", servers.valkey)):
            server = create(instance.folder, programs.programs())
            server.child.start()
            stack.callback(server.child.finish, 30)
            stack.callback(server.child.ask_to_stop)
            eventually(server.is_ready)
            os.environ[name] = server.url
        settings.cache_clear()
        stack.enter_context(application().app_context())
        stack.enter_context(serving(application(), settings().port))
        shop = Shop(instance.url, stack.enter_context(db.connection()))
        stack.callback(shop.close)
        shop.staff, shop.visitor = shop.client("staff"), Client(instance.url)
        yield shop


def create_data(shop, stripe, http_server):
    """Fill the database through the API, and return the manifest."""
    staff = shop.staff
    webhook = staff.post("/webhooks", {"url": f"{http_server.url}/hook", "types": ["order.*"]})
    buyer = shop.buyer("bistro", card=GOOD, credit_limit=5000, email="bistro@example.com")
    for sku, on_hand in {"COD": 100, "RICE": 100, "SALT": 50, "OIL": 10, "SAFFRON": 2}.items():
        shop.product(sku, on_hand, tax_rate="0.05")
    staff.put("/prices", {"items": [{"customer": "bistro", "sku": "RICE", "price": "8.50"}]})
    season = {"first_night": str(day(40)), "last_night": str(day(50)), "nightly_rate": 120}
    shop.unit("lake", cleaning_fee=30, prep_nights=1, seasons=[season])
    shop.unit("barn")
    with Visitor(shop.url, shop.invite()):
        pass
    http_server.reply = Response(calendar((100, 103)))
    staff.put("/units/barn/feeds/portal", {"url": f"{http_server.url}/calendar.ics"})
    staff.post("/units/barn/feeds/portal/sync")
    shop.work()

    settled_orders = create_settled_orders(shop, buyer)
    shop.job("outbound.dispatch")
    shop.work()
    delivered_event_ids = [json.loads(body)["id"] for body, _ in http_server.received if body]

    refund_pending = shop.finish(buyer.order(COD=3, method="card"))
    settled_orders["cancelled_refund_pending"] = buyer.cancel(refund_pending)
    shop.job("outbound.dispatch")  # these deliveries are stored, but not sent
    shop.lose_messages()

    open_cart = buyer.post("/carts", {"lines": [*lines(OIL=10), stay(60, 62)]})
    changed_cart = buyer.post("/carts", {"lines": [*lines(COD=1, RICE=1), stay(70, 72)]})
    guest_cart = shop.visitor.hold(stay(80, 82))
    in_flight_orders, stripe_request = create_in_flight_orders(shop, stripe, buyer, guest_cart)
    for change in (lines(COD=4, RICE=0), [stay(70, 72, guests=0), stay(71, 74)], lines(COD="2.5")):
        buyer.post(f"/carts/{changed_cart['id']}/changes", {"lines": change}, wait=False)
    idempotent_request = {"key": "order-before-upgrade", "body": {"lines": lines(RICE=7)}}
    response = buyer.send("POST", "/orders", **idempotent_request)
    in_flight_orders["queued"] = response.json()
    shop.lose_messages()

    orders = {
        name: staff.again(order) for name, order in (settled_orders | in_flight_orders).items()
    }
    assert all(name.startswith(order["status"]) for name, order in orders.items()), orders
    assert staff.again(changed_cart)["pending_changes"] == 3
    stable_paths = [
        *(f"/orders/{order['id']}" for order in settled_orders.values()),
        *(f"/orders/{orders[name]['id']}/history" for name in ("fulfilled", "failed")),
        f"/carts/{open_cart['id']}",
        "/customers/bistro/card",
        "/customers/bistro/prices",
        "/keys",
        "/products/SALT",
        "/stock/movements?sku=SALT",
        "/units/barn/bookings?from={from}&to={to}",
        "/units/barn/feeds",
        "/units/lake",
        "/webhooks",
    ]
    date_range = {"from": str(day(30)), "to": str(day(130))}
    return {
        "created_at": datetime.now(UTC).isoformat(),
        "origins": {"earmark": shop.url, "stripe": stripe.url, "http_server": http_server.url},
        "staff_key": staff.key,
        "buyer_key": buyer.key,
        "guest_token": guest_cart["token"],
        "user": {"email": "staff@example.com", "password": PASSWORD},
        "webhook": {"secret": webhook["secret"], "delivered_event_ids": delivered_event_ids},
        "event_cursor": staff.get("/events?limit=1000")["next"],
        "event_count": len(staff.get("/events?limit=1000")["items"]),
        "open_cart_id": open_cart["id"],
        "changed_cart_id": changed_cart["id"],
        "settled_order_ids": {name: order["id"] for name, order in settled_orders.items()},
        "in_flight_order_ids": {name: order["id"] for name, order in in_flight_orders.items()},
        "idempotent_request": idempotent_request
        | {
            "status": response.status_code,
            "location": response.headers["Location"],
            "response_text": response.text,
        },
        "stripe": {"objects": stripe.objects, "interrupted_request": stripe_request},
        "responses": {
            path: staff.get(path) for path in (path.format(**date_range) for path in stable_paths)
        },
    }


def create_settled_orders(shop, buyer):
    """Return orders that no worker will change, by a name that starts with their status."""

    def ship_order(order, **line):
        return shop.staff.post(f"/orders/{order['id']}/shipments", {"lines": [line]})

    details = {"po_number": "PO-1", "note": "Use the rear door.", "delivery_date": str(day(30))}
    backorder = {"lines": lines("backorder", SAFFRON=5, SALT=4), **details}
    fulfilled = shop.finish(buyer.order(SALT=10, method="card"))
    orders = {
        "confirmed_backorder": ship_order(
            shop.finish(buyer.post("/orders", backorder)), sku="SALT", quantity=1
        ),
        "confirmed_stay": shop.finish(buyer.book(stay(39, 42), payment={"method": "card"})),
        # It is shipped short, so the difference is refunded.
        "fulfilled": ship_order(fulfilled, sku="SALT", quantity="9.5", close=True),
        "failed": shop.finish(buyer.order(SALT=500)),
        "failed_declined": shop.finish(
            shop.buyer("canteen", card=DECLINED).order(SALT=1, method="card")
        ),
        "cancelled": buyer.cancel(shop.finish(buyer.order(SALT=2, method="card"))),
    }
    shop.work()
    return orders


def create_in_flight_orders(shop, stripe, buyer, guest_cart):
    """Stop an order after each checkout step.

    Return the orders, by a name that starts with their status, and the Stripe request whose
    response was lost.
    """

    def run_steps(order, step_count):
        shop.step(step_count)
        shop.lose_messages()
        return order

    def drop_response():
        stripe_request.update(
            path=flask.request.path,
            idempotency_key=flask.request.headers["Idempotency-Key"],
            form=flask.request.form.to_dict(),
        )
        raise ConnectionError

    guest, stripe_request = shop.visitor.as_guest_of(guest_cart), {}
    orders = {
        "paid_card": run_steps(buyer.order(COD=1, method="card"), 3),
        "paid_invoice": run_steps(buyer.order(RICE=2), 3),
        "awaiting_payment_hosted": run_steps(guest.checkout(guest_cart, contact=CONTACT), 3),
        "locked": run_steps(buyer.book(stay(90, 92), *lines(COD=2), payment={"method": "card"}), 2),
        "validated": run_steps(buyer.checkout(buyer.cart(RICE=3)), 1),
    }
    stripe.after = drop_response
    order = orders["awaiting_payment_card"] = run_steps(buyer.order(COD=5, method="card"), 3)
    # The test sends the request again, which restores both this charge and its idempotency key.
    del stripe.objects[stripe.of_order(order, "payment_intent")["id"]]
    orders["queued_stay"] = run_steps(buyer.book(stay(110, 112), payment={"method": "card"}), 0)
    return orders, stripe_request


def archive_data_directory(data_directory, archive_path):
    """Write `data_directory` to `archive_path`, without EXCLUDED_NAMES and file owners."""

    def filter_member(member):
        if Path(member.name).name in EXCLUDED_NAMES:
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    # A cleanly stopped cluster needs none of its write-ahead log, which is half of the archive.
    # Without --force, pg_resetwal refuses any other cluster.
    path, options = servers._as_its_owner(data_directory / "postgres")
    subprocess.run([programs.programs() / "pg_resetwal", path], check=True, **options)
    with tarfile.open(archive_path, "w:xz", preset=9) as archive:
        archive.add(data_directory, "data", filter=filter_member)


if __name__ == "__main__":
    main()
