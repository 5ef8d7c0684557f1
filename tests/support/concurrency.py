"""Running functions in parallel threads, to force a race."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from flask import current_app


def run_concurrently(*functions):
    """Call each of `functions` in its own thread, behind one barrier, and return the results."""
    app, barrier = current_app._get_current_object(), Barrier(len(functions))

    def call_after_barrier(function):
        with app.app_context():
            barrier.wait()
            return function()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(call_after_barrier, functions))
