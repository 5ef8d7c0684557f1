"""Background jobs on one event loop per process, for work that waits for remote servers.

A job that waits occupies a socket but no thread, so no number of unresponsive servers can exhaust
a worker's pool. A job's row in PostgreSQL stays due until it is done, so a lost job is repeated.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Event, Lock, Thread

import structlog

from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS

logger = structlog.get_logger()

type Job = Callable[[], Coroutine[object, object, None]]

# The default executor runs DNS lookups and SMTP calls, and starts a thread only if none is idle.
# With asyncio's default size, a few unresponsive name servers would block every other lookup.
_MAX_NETWORK_THREADS = 1024

_jobs: dict[Hashable, Future[None]] = {}
_jobs_lock = Lock()
_shutdown_event = Event()


def start_job(key: Hashable, job: Job) -> None:
    """Start `job` with the caller's context variables, unless a job with `key` is running."""
    with _jobs_lock:
        if key not in _jobs and not is_shutting_down():
            _jobs[key] = asyncio.run_coroutine_threadsafe(_run_job(key, job), _get_event_loop())


def wait_for_jobs(timeout_seconds: float) -> bool:
    """Wait for the running jobs, and return whether all ended within `timeout_seconds`."""
    with _jobs_lock:
        futures = list(_jobs.values())
    return not wait(futures, timeout_seconds).not_done


def shut_down_jobs(timeout_seconds: float) -> None:
    """Ask the jobs to start no new requests, and wait up to `timeout_seconds` for them to end."""
    _shutdown_event.set()
    wait_for_jobs(timeout_seconds)


def is_shutting_down() -> bool:
    return _shutdown_event.is_set()


async def run_blocking[T, *Ts](executor: Executor, function: Callable[[*Ts], T], *args: *Ts) -> T:
    """Call `function` in a thread of `executor`, with the job's context variables.

    The application context is among them, but its teardown has run. `function` may therefore use
    `open_connection` and `open_transaction`, but not the session of `app.core.db.reports`.
    """
    context = contextvars.copy_context()
    return await asyncio.wrap_future(executor.submit(lambda: context.run(function, *args)))


@cache
def _get_event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MAX_NETWORK_THREADS, "network"))
    Thread(target=loop.run_forever, name="background", daemon=True).start()
    return loop


async def _run_job(key: Hashable, job: Job) -> None:
    try:
        await job()
    except DATABASE_UNAVAILABLE_ERRORS as error:
        logger.warning("job.postponed", job=str(key), error=str(error))
    except Exception:
        logger.exception("job.failed", job=str(key))
    finally:
        with _jobs_lock:
            del _jobs[key]
