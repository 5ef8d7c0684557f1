"""Commands for the long-running processes. `up`, the Procfile and docker-compose.yml run them."""

import os
from contextlib import suppress

import click
lazy from celery.bin.celery import celery

from app.core.settings import get_settings, require_url
lazy from app.cli.flower_server import serve_flower
lazy from app.cli.local.instance import run_instance
lazy from app.cli.web_server import serve_application

# Payment tasks mostly wait for Stripe, so threads are sufficient.
_PAYMENTS_THREAD_COUNT = 16
# More than one, so that a long job does not delay the others.
_JOB_THREAD_COUNT = 4


@click.command(name="up")
@click.option("--demo", is_flag=True, help="Load a sample food wholesaler, and place an order.")
def run_all_processes(demo: bool) -> None:
    """Migrate, then run and supervise all processes in the foreground."""
    with suppress(KeyboardInterrupt):
        run_instance(with_demo=demo)


@click.command(name="web")
def run_web_server() -> None:
    """Serve the API and the pages."""
    require_url(get_settings().broker_url, "BROKER_URL")
    serve_application()


@click.command(name="worker")
def run_checkout_worker() -> None:
    """Run cart and checkout tasks."""
    process_count = get_settings().worker_processes
    # One process needs no pool, and passing a task to a pool costs as much as running it.
    pool = "solo" if process_count == 1 else "prefork"
    _run_celery_worker("worker", queues="carts,checkout", pool=pool, concurrency=process_count)


@click.command(name="upkeep")
def run_upkeep_worker() -> None:
    """Run the periodic jobs that beat schedules."""
    _run_celery_worker("upkeep", queues="upkeep", pool="threads", concurrency=_JOB_THREAD_COUNT)


@click.command(name="payments")
def run_payments_worker() -> None:
    """Run the tasks that call the payment provider."""
    _run_celery_worker(
        "payments", queues="payments", pool="threads", concurrency=_PAYMENTS_THREAD_COUNT
    )


@click.command(name="outbound")
def run_outbound_worker() -> None:
    """Send webhooks and e-mail, and fetch calendars."""
    # The tasks start jobs on this process's event loop, so the pool must not fork.
    _run_celery_worker("outbound", queues="outbound", pool="threads", concurrency=_JOB_THREAD_COUNT)


@click.command(name="beat")
def run_scheduler() -> None:
    """Schedule the periodic jobs."""
    _run_celery("--app=schedules.beat", "beat")


@click.command(name="flower")
def run_flower() -> None:
    """Serve Flower, with basic authentication for the user `earmark`."""
    serve_flower()


def _run_celery_worker(name: str, *, queues: str, pool: str, concurrency: int) -> None:
    require_url(get_settings().database_url, "DATABASE_URL")
    _run_celery(
        "--app=workers.app",
        "worker",
        f"--queues={queues}",
        f"--hostname={name}-{os.getpid()}@%h",
        f"--pool={pool}",
        f"--concurrency={concurrency}",
        "--without-gossip",
        "--without-mingle",
    )


def _run_celery(*arguments: str) -> None:
    require_url(get_settings().broker_url, "BROKER_URL")
    celery.main(("--quiet", *arguments), prog_name="celery")


COMMANDS: list[click.Command] = [
    run_all_processes,
    run_web_server,
    run_checkout_worker,
    run_upkeep_worker,
    run_payments_worker,
    run_outbound_worker,
    run_scheduler,
    run_flower,
]
