"""Starting processes in stages, restarting those that exit, and stopping them in reverse order."""

import json
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self

import click
import psutil

from app.cli.local.processes import SupervisedProcess
from app.core.settings import SetupError

START_TIMEOUT_SECONDS = 120
# Long enough for a call to the payment provider to finish.
STOP_TIMEOUT_SECONDS = 20
MIN_RESTART_INTERVAL_SECONDS = 1

_SHUTDOWN_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_CREATE_TIME_TOLERANCE_SECONDS = 2


class Supervisor:
    """A context manager that stops its processes on exit.

    Inside the block, each of `_SHUTDOWN_SIGNALS` raises KeyboardInterrupt.
    """

    def __init__(self, data_directory: Path) -> None:
        self._pid_file = data_directory / "processes.json"
        self._stages: list[tuple[SupervisedProcess, ...]] = []
        self._is_pid_file_stale = False

    def __enter__(self) -> Self:
        self._stop_orphans()
        for signal_number in _SHUTDOWN_SIGNALS:
            signal.signal(signal_number, signal.default_int_handler)
        return self

    def __exit__(self, *_: object) -> None:
        for signal_number in _SHUTDOWN_SIGNALS:
            signal.signal(signal_number, signal.SIG_IGN)
        for stage in reversed(self._stages):
            for process in stage:
                process.send_stop_signal()
            for process in stage:
                process.kill_process_group(STOP_TIMEOUT_SECONDS)
        self._pid_file.unlink(missing_ok=True)

    @property
    def processes(self) -> list[SupervisedProcess]:
        return [*stage for stage in self._stages]

    def start_stage(self, *processes: SupervisedProcess) -> None:
        """Start `processes`. They are stopped together, before those of any earlier stage."""
        self._stages.append(processes)
        for process in processes:
            process.start_process()
        self._write_pid_file()

    def wait_until_ready(self, is_ready: Callable[[], bool], service_name: str) -> None:
        """Poll `is_ready`. Raise a SetupError if a process exits or the timeout passes first."""
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not is_ready():
            for process in self.processes:
                if not process.is_alive:
                    log_line = process.read_last_log_line()
                    raise SetupError(f"{process.name} did not start: {log_line}")
            if time.monotonic() > deadline:
                raise SetupError(
                    f"{service_name} was not ready in {START_TIMEOUT_SECONDS} seconds. "
                    "See the logs."
                )
            time.sleep(0.1)

    def monitor_processes(self) -> NoReturn:
        """Rotate logs and restart exited processes, until a shutdown signal interrupts it.

        A step that fails, as it does while the disk is full, is retried in the next iteration.
        """
        while True:
            for process in self.processes:
                with suppress(OSError):
                    process.rotate_log()
                seconds_since_start = time.monotonic() - process.started_at
                if not process.is_alive and seconds_since_start > MIN_RESTART_INTERVAL_SECONDS:
                    self._restart_process(process)
            if self._is_pid_file_stale:
                with suppress(OSError):
                    self._write_pid_file()
            time.sleep(0.2)

    def _restart_process(self, process: SupervisedProcess) -> None:
        _print_message(f"{process.name} stopped, and is being restarted. See {process.log_path}")
        process.kill_process_group()
        self._is_pid_file_stale = True
        try:
            process.start_process()
        except OSError as error:
            _print_message(f"{process.name} could not be started: {error}")

    def _write_pid_file(self) -> None:
        """Atomically store the PID and creation time of each process, keyed by its name."""
        entries = {
            process.name: [process.os_process.pid, process.os_process.create_time()]
            for process in self.processes
            if process.os_process
        }
        temporary_path = self._pid_file.with_suffix(".new")
        temporary_path.write_text(json.dumps(entries))
        temporary_path.replace(self._pid_file)
        self._is_pid_file_stale = False

    def _stop_orphans(self) -> None:
        """Stop the processes in the PID file, which a killed supervisor has left running."""
        if not self._pid_file.exists():
            return
        entries = json.loads(self._pid_file.read_text())
        for name, (pid, create_time) in reversed(entries.items()):
            with suppress(psutil.Error, ProcessLookupError):
                _stop_orphan(name, pid, create_time)


def _print_message(message: str) -> None:
    with suppress(OSError):  # the output may be a file on a full disk
        click.echo(message)


def _stop_orphan(name: str, pid: int, create_time: float) -> None:
    """Stop the process group `pid`, unless `create_time` shows that the PID has been reused."""
    os_process = psutil.Process(pid)
    if abs(os_process.create_time() - create_time) < _CREATE_TIME_TOLERANCE_SECONDS:
        os_process.send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)
        psutil.wait_procs([os_process], STOP_TIMEOUT_SECONDS)
        os.killpg(pid, signal.SIGKILL)
