"""Starting and stopping one child process."""

import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import psutil

MAX_LOG_BYTES = 20 * 2**20

_STDIN_FD, _STDOUT_FD, _STDERR_FD = 0, 1, 2


class PopenOptions(TypedDict, total=False):
    """Keyword arguments for `subprocess.Popen`."""

    cwd: Path
    env: Mapping[str, str]
    user: int
    group: int
    extra_groups: list[int]


@dataclass
class SupervisedProcess:
    """A restartable process. It has its own session, so Ctrl-C reaches only the supervisor."""

    name: str
    # An executable with its arguments, or a function to call in a fork of this process.
    command: list[str] | Callable[[], object]
    log_path: Path
    # Ignored if `command` is a function.
    popen_options: PopenOptions = field(default_factory=PopenOptions)
    stop_signal: signal.Signals = signal.SIGTERM
    os_process: psutil.Process | None = None
    # The value of `time.monotonic` at the latest attempt to start.
    started_at: float = 0

    @property
    def is_alive(self) -> bool:
        return not self._wait_for_exit(timeout_seconds=0)

    def start_process(self) -> None:
        """Start `command`, and append its output to `log_path`."""
        self.started_at = time.monotonic()
        self.log_path.parent.mkdir(exist_ok=True)
        with self.log_path.open("ab") as log_file:
            if callable(self.command):
                self.os_process = fork_process(self.command, log_file.fileno())
            else:
                self.os_process = psutil.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log_file,
                    stderr=log_file,
                    start_new_session=True,
                    **self.popen_options,
                )

    def send_stop_signal(self) -> None:
        if self.os_process and self.is_alive:
            self.os_process.send_signal(self.stop_signal)

    def kill_process_group(self, timeout_seconds: float = 0) -> None:
        """Wait up to `timeout_seconds` for the process to exit, then kill its process group."""
        if not self.os_process:
            return
        self._wait_for_exit(timeout_seconds)
        with suppress(ProcessLookupError):
            os.killpg(self.os_process.pid, signal.SIGKILL)
        self.os_process.wait()
        self.os_process = None

    def read_last_log_line(self) -> str:
        lines = self.log_path.read_text(errors="replace").strip().splitlines()
        return lines[-1] if lines else "no output"

    def rotate_log(self) -> None:
        """Move the log's content to `<name>.log.1` if it exceeds `MAX_LOG_BYTES` and fits."""
        size_bytes = self.log_path.stat().st_size
        if MAX_LOG_BYTES < size_bytes < shutil.disk_usage(self.log_path.parent).free:
            shutil.copyfile(self.log_path, self.log_path.with_suffix(".log.1"))
            os.truncate(self.log_path, 0)  # the process appends, so it continues at the new end

    def _wait_for_exit(self, timeout_seconds: float) -> bool:
        """Wait up to `timeout_seconds`, and return whether the process has exited."""
        try:
            if self.os_process:
                self.os_process.wait(timeout_seconds)
        except psutil.TimeoutExpired:
            return False
        return True


def fork_process(target: Callable[[], object], log_fd: int | None = None) -> psutil.Process:
    """Call `target` in a child process, and return that process.

    If `log_fd` is set, the child starts a new session and writes its output there. A fork starts
    immediately, and shares the memory of every module that this process has loaded.
    """
    _flush_output()
    if pid := os.fork():
        return psutil.Process(pid)
    exit_code = 1
    try:
        _detach_from_parent(log_fd)
        target()
        exit_code = 0
    except SystemExit as error:
        exit_code = error.code if isinstance(error.code, int) else int(bool(error.code))
    except BaseException:
        traceback.print_exc()
    finally:
        _flush_output()
        os._exit(exit_code)


def _flush_output() -> None:
    with suppress(OSError):  # the disk may be full
        sys.stdout.flush()


def _detach_from_parent(log_fd: int | None) -> None:
    """Reset the signal handlers and file descriptors that a fork has inherited."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_DFL)
    if log_fd is not None:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN_FD)
        os.dup2(log_fd, _STDOUT_FD)
        os.dup2(log_fd, _STDERR_FD)
    # An inherited descriptor would keep the data directory locked after the supervisor exits.
    os.closerange(_STDERR_FD + 1, os.sysconf("SC_OPEN_MAX"))
