"""Fault injection into a running instance. Signals go only to processes of that instance."""

import asyncio
import os
import signal
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import psutil
import psycopg
import redis

from app.cli.local.programs import install_server_programs
from app.cli.local.servers import Server, create_valkey_server
from app.core.broker import QUEUES
from harness.fake_stripe import FakeStripe, raise_connection_error
from harness.instance import Instance, run_server
from harness.stalled_clients import STALLED_POST, open_stalled_clients
from harness.stripe_instance import start_instance_with_stripe
from harness.tcp_proxy import TcpProxy

KILLABLE_PROCESSES = ("web", "worker", "upkeep", "payments", "beat", "postgres")
STALLED_CLIENT_COUNT = 200
FAULT_DURATION_SECONDS = 2
STRIPE_DELAY_SECONDS = 5

_TARGET_DOWN_ERRORS = (psutil.NoSuchProcess, OSError, redis.RedisError, psycopg.OperationalError)


class FaultTarget(NamedTuple):
    """An instance that reaches `broker` through `proxy`, and sends its payments to `stripe`."""

    instance: Instance
    stripe: FakeStripe
    broker: Server
    proxy: TcpProxy


@contextmanager
def start_fault_target() -> Iterator[FaultTarget]:
    with TemporaryDirectory() as directory:
        broker = create_valkey_server(Path(directory), install_server_programs())
        with (
            run_server(broker),
            TcpProxy(broker.url) as proxy,
            start_instance_with_stripe(broker_url=proxy.url) as (instance, stripe),
        ):
            yield FaultTarget(instance, stripe, broker, proxy)


@contextmanager
def lock_stock_row(instance: Instance, sku: str) -> Iterator[None]:
    """Keep the stock row of `sku` locked during the block, as an open psql transaction would."""
    statement = """
        SELECT FROM stock JOIN products ON products.id = product_id WHERE sku = %s
        FOR UPDATE OF stock
    """
    with instance.connect_to_database() as connection, connection.transaction():
        connection.execute(statement, [sku])
        yield


class FaultInjector:
    """Injects faults into `target`, and counts them by name in `fault_counts`."""

    def __init__(self, target: FaultTarget, skus: Sequence[str], random: Random) -> None:
        self._instance, self._stripe, self._broker_server, self._proxy = target
        self._skus, self._random = skus, random
        self._broker = redis.Redis.from_url(self._broker_server.url, socket_timeout=1)
        self._faults: dict[str, Callable[[], Awaitable[None]]] = {
            **{f"kill_{name}": partial(self._kill_process, name) for name in KILLABLE_PROCESSES},
            "kill_broker": self._kill_broker,
            "silence_broker": self._silence_broker,
            "flush_broker": self._flush_broker,
            "suspend_broker": self._suspend_broker,
            "duplicate_messages": self._duplicate_messages,
            "delay_stripe_responses": self._delay_stripe_responses,
            "drop_stripe_responses": self._drop_stripe_responses,
            "stall_clients": self._stall_clients,
            "lock_row": self._lock_row,
        }
        self._pending_names: list[str] = []
        self.fault_counts = Counter[str]()

    async def inject_next_fault(self) -> None:
        """Inject one fault. Each round has every fault once, in random order.

        A fault whose target process is not running is skipped, and is not counted.
        """
        if not self._pending_names:
            self._pending_names = self._random.sample(list(self._faults), len(self._faults))
        name = self._pending_names.pop()
        with suppress(*_TARGET_DOWN_ERRORS):
            await self._faults[name]()
            self.fault_counts[name] += 1

    async def _kill_process(self, child_name: str) -> None:
        for process in self._instance.get_process_tree(child_name):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    async def _kill_broker(self) -> None:
        self._broker_server.process.kill_process_group()
        await asyncio.sleep(0.5)
        self._broker_server.process.start_process()

    async def _silence_broker(self) -> None:
        self._proxy.silence_connections()

    async def _stall_clients(self) -> None:
        with open_stalled_clients(self._instance.url, STALLED_POST, STALLED_CLIENT_COUNT):
            await asyncio.sleep(FAULT_DURATION_SECONDS)

    async def _lock_row(self) -> None:
        with lock_stock_row(self._instance, self._random.choice(self._skus)):
            await asyncio.sleep(FAULT_DURATION_SECONDS)

    async def _flush_broker(self) -> None:
        self._broker.flushall()

    async def _suspend_broker(self) -> None:
        pid = cast("int", self._broker.info("server")["process_id"])
        os.kill(pid, signal.SIGSTOP)
        try:
            await asyncio.sleep(FAULT_DURATION_SECONDS)
        finally:
            os.kill(pid, signal.SIGCONT)

    async def _duplicate_messages(self) -> None:
        """Append a copy of up to 21 messages to each queue, ten times in one second."""
        for _ in range(10):
            for queue in QUEUES:
                if messages := cast("list[bytes]", self._broker.lrange(queue, 0, 20)):
                    self._broker.rpush(queue, *messages)
            await asyncio.sleep(0.1)

    async def _delay_stripe_responses(self) -> None:
        await self._apply_stripe_hook(lambda: time.sleep(STRIPE_DELAY_SECONDS))

    async def _drop_stripe_responses(self) -> None:
        """Make Stripe apply each write, such as a charge, and then respond with a 502."""
        await self._apply_stripe_hook(raise_connection_error)

    async def _apply_stripe_hook(self, hook: Callable[[], object]) -> None:
        """Run `hook` after each Stripe write for the next `FAULT_DURATION_SECONDS`."""
        self._stripe.after_write = hook
        await asyncio.sleep(FAULT_DURATION_SECONDS)
        self._stripe.after_write = lambda: None
