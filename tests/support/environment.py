"""The object behind the `environment` fixture."""

from datetime import date
from decimal import Decimal
from functools import cache, partial
from threading import Lock

from celery.app.trace import trace_task
from sqlalchemy import DateTime

from app.accounts import api_keys, user_roles
from app.accounts.principals import Role
from app.accounts.schemas import UserRequest
from app.core import background, broker
from app.operations.migrations import get_metadata
from tests.support.builders import get_date
from tests.support.client import ApiClient

SUPPLY_DATE_COLUMNS = [
    ("lots", "expires_on"),
    ("purchase_orders", "expected_on"),
    ("stock_holds", "due_on"),
    ("stock_order_lines", "due_on"),
    ("carts", "delivery_date"),
    ("orders", "delivery_date"),
]


@cache
def get_sorted_tables():
    """Return all tables, each after those that it references."""
    return get_metadata().sorted_tables


class TestEnvironment:
    """Create test data, read state, advance time, and run queued tasks in the calling thread.

    `staff` is an API client with a staff key, and `anonymous` is one with no key.
    """

    __test__ = False

    def __init__(self, url, connection):
        from workers.app import celery  # Importing it reads the settings, which a fixture sets.

        celery.loader.import_default_modules()
        self.url, self.connection, self._celery = url, connection, celery
        # Set it to a list to collect the tasks that raise, instead of failing the test.
        self.task_errors = None
        self._broker_connection, self._broker_lock = celery.connection_for_read(), Lock()

    def reset_state(self):
        """Restore the database to its freshly migrated state, and purge the queues."""
        delete_conditions = {
            "installation": "false",
            "seller": "false",
            "warehouses": "code <> 'main'",
            "delivery_targets": "id <> 0",
        }
        self.execute_sql(
            "".join(
                f"DELETE FROM {table.name} WHERE {delete_conditions.get(table.name, 'true')};"
                for table in reversed(get_sorted_tables())
            )
            + "UPDATE warehouses SET timezone = DEFAULT, cut_off = NULL, version = DEFAULT, "
            + "delivery_weekdays = DEFAULT, closed_dates = DEFAULT, "
            + "booking_horizon_days = DEFAULT, seller_name = NULL, address = NULL;"
            + "UPDATE delivery_targets SET leased_until = now(), paused_until = NULL, failures = 0;"
            + "UPDATE seller SET name = NULL, logo_id = NULL, version = DEFAULT;"
            + "UPDATE installation SET is_demo = false"
        )
        self.purge_queues()
        self.staff, self.anonymous = self.create_client("staff"), ApiClient(self.url)

    def close_broker_connection(self):
        self._broker_connection.release()

    # SQL, with psycopg's %(name)s placeholders

    def execute_sql(self, statement, **parameters):
        """Execute `statement` and return the number of affected rows."""
        return self.connection.driver.execute(statement, parameters or None, prepare=False).rowcount

    def fetch_rows(self, query, **parameters):
        return self.connection.driver.execute(query, parameters or None, prepare=False).fetchall()

    def fetch_values(self, query, **parameters):
        return [row[0] for row in self.fetch_rows(query, **parameters)]

    def fetch_value(self, query, **parameters):
        return next(iter(self.fetch_values(query, **parameters)), None)

    # Test data

    def create_client(self, role):
        """Issue an API key with `role` and return a client that uses it."""
        with self.connection.open_transaction():
            return ApiClient(
                self.url, api_keys.issue_api_key(self.connection, Role(role), role).key
            )

    def create_buyer(self, ref="bistro", *, card=None, **fields):
        """Create or update the customer `ref`, and return a client with a new buyer key."""
        self.staff.put(f"/customers/{ref}", {"name": ref.title(), **fields})
        if card:
            saved_card = {"stripe_customer": f"cus_{ref}", "payment_method": card}
            self.staff.put(f"/customers/{ref}/card", saved_card)
        return ApiClient(self.url, self.staff.post(f"/customers/{ref}/keys")["key"])

    def invite_user(self, customer=None, *, role="staff"):
        """Invite a buyer for `customer`, or else a user with `role`, and return their link."""
        fields = {"role": "buyer", "customer": customer} if customer else {"role": role}
        request = UserRequest(email=f"{customer or role}@example.com", **fields)
        with self.connection.open_transaction():
            return user_roles.invite_user(self.connection, request)

    def create_product(self, sku, on_hand=0, **fields):
        """Create or update the product `sku`, and record a receipt of `on_hand`."""
        defaults = {"sku": sku, "name": sku.title(), "price": 10, "unit": "kg", "step": "0.001"}
        self.staff.put("/products", {"items": [defaults | fields]})
        if on_hand:
            self.record_movement(sku, "receipt", on_hand)

    def create_products(self, count, on_hand=100):
        """Create `count` products, each with `on_hand` in stock, and return their SKUs."""
        skus = [f"P{index:04}" for index in range(count)]
        products = [{"sku": sku, "name": sku, "price": 1} for sku in skus]
        self.staff.put("/products", {"items": products})
        receipts = [{"sku": sku, "kind": "receipt", "quantity": on_hand} for sku in skus]
        self.staff.post("/stock/movements", {"items": receipts})
        return skus

    def create_unit(self, code="lake", **fields):
        """Create or update the rental unit `code`."""
        defaults = {"name": code.title(), "timezone": "UTC", "nightly_rate": 100, "max_guests": 4}
        return self.staff.put(f"/units/{code}", defaults | fields)

    def record_movement(self, sku, kind, quantity, expected_status=None, **fields):
        body = {"items": [{"sku": sku, "kind": kind, "quantity": quantity, **fields}]}
        return self.staff.post("/stock/movements", body, expected_status=expected_status)

    # Queries

    def get_nights(self, code="lake"):
        """Return the `kind` of each unavailable night of the unit `code`, by day offset."""
        path = f"/units/{code}/nights?from={get_date(-30)}&to={get_date(999)}"
        return {
            (date.fromisoformat(night["night"]) - get_date(0)).days: night["kind"]
            for night in self.staff.get(path)["items"]
        }

    def get_stock(self, sku):
        stock = self.staff.get(f"/products/{sku}")["stock"]
        return {name: Decimal(value) for name, value in stock.items() if name != "warehouse"}

    def get_available_quantity(self, sku):
        return self.get_stock(sku)["available"]

    def get_events(self, event_type):
        """Return the `data` of each event of `event_type`, oldest first."""
        query = "SELECT data FROM events WHERE type = %(type)s ORDER BY id"
        return self.fetch_values(query, type=event_type)

    def get_alert_types(self):
        """Return the type of each open alert, sorted."""
        return sorted(alert["type"] for alert in self.staff.get("/alerts")["items"])

    # Time

    def advance_time(self, *, seconds=0, minutes=0, days=0):
        """Simulate elapsed time by subtracting the duration from every stored timestamp."""
        total_seconds = days * 86400 + minutes * 60 + seconds
        updates = []
        for table in get_sorted_tables():
            columns = [column for column in table.columns if isinstance(column.type, DateTime)]
            # Uniqueness is checked row by row, so keys first move to a range that no row is in.
            has_timestamp_key = any(column.primary_key for column in columns)
            steps = [total_seconds + 10**9, -(10**9)] if has_timestamp_key else [total_seconds]
            for step in steps if columns else ():
                assignments = ", ".join(
                    f"{column.name} = {column.name} - interval '{step} seconds'"
                    for column in columns
                )
                updates.append(f"UPDATE {table.name} SET {assignments};")
        self.execute_sql("".join(updates))

    def advance_days(self, days):
        """Advance time by `days`, and move the dates of supply and of promises with it."""
        self.advance_time(days=days)
        self.execute_sql(
            "".join(
                f"UPDATE {table} SET {column} = {column} - {days};"
                for table, column in SUPPLY_DATE_COLUMNS
            )
            + "UPDATE stock SET schedule_expires_at = least(schedule_expires_at, now())"
            + " WHERE schedule IS NOT NULL"
        )

    # Tasks

    def fetch_task(self, queue_names=broker.QUEUES):
        """Dequeue one message and return a function that runs its task, or None if none is left.

        The function also waits for background jobs, unless its `wait_for_jobs` is false.
        """
        with self._broker_lock:
            channel = self._broker_connection.default_channel
            for queue_name in self._find_nonempty_queues(channel, queue_names):
                if message := self._celery.amqp.queues[queue_name](channel).get(no_ack=True):
                    return partial(self._run_task, message.headers, *message.decode())
        return None

    def run_next_task(self, count=1):
        """Dequeue and run one task, `count` times."""
        for _ in range(count):
            self.fetch_task()()

    def drain_queues(self, *queue_names):
        """Run tasks until the queues in `queue_names` (default: all queues) are empty."""
        while run_task := self.fetch_task(queue_names or broker.QUEUES):
            run_task()

    def purge_queues(self):
        """Discard every queued message, as a broker failure would."""
        while self.fetch_task():
            pass

    def run_job(self, task_name):
        """Run the periodic task `task_name`. The prefix `upkeep.` can be omitted."""
        self._celery.tasks[task_name if "." in task_name else f"upkeep.{task_name}"]()

    def record_heartbeat(self):
        """Run the job that records beat's heartbeat, and drain the queues."""
        self.run_job("redrive")
        self.drain_queues()

    def retry_overdue_tasks(self, seconds=41):
        """Advance time by `seconds`, requeue overdue tasks, and drain the queues.

        The default exceeds the maximum retry delay of an order, which is 40 seconds.
        """
        self.advance_time(seconds=seconds)
        self.run_job("redrive")
        self.drain_queues()

    def complete_order(self, order):
        """Drain the queues and return the resulting state of `order`."""
        self.drain_queues()
        return self.staff.refresh_resource(order)

    def _find_nonempty_queues(self, channel, queue_names):
        """Return those of `queue_names` that have a message."""
        if self._broker_connection.transport.driver_type == "redis":
            # One round trip instead of thirty: a queue has a key only while it has a message.
            keys = [key.decode() for key in channel.client.keys("*")]
            return [name for name in queue_names if any(key.startswith(name) for key in keys)]
        queues = [self._celery.amqp.queues[name](channel) for name in queue_names]
        return [queue.name for queue in queues if queue.queue_declare().message_count]

    def _run_task(self, headers, args, kwargs, embedded_options, *, wait_for_jobs=True):
        task = self._celery.tasks[headers["task"]]
        request = headers | embedded_options | {"delivery_info": {}}
        trace = trace_task(task, headers["id"], args, kwargs, request, app=self._celery)
        if trace.info:
            assert self.task_errors is not None, trace.retval
            self.task_errors.append((headers["task"], args, trace.retval))
        if wait_for_jobs and task.name.startswith("outbound."):
            assert background.wait_for_jobs(timeout_seconds=60)
