"""Running `earmark up` as a subprocess with its own data directory and ports."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import psutil
import psycopg

from app.cli.local.ports import find_free_port
from app.cli.local.programs import install_server_programs
from app.cli.local.servers import Server, create_valkey_server
from harness.polling import wait_until
from harness.tcp_proxy import TcpProxy

STARTUP_TIMEOUT_SECONDS = 180
SHUTDOWN_TIMEOUT_SECONDS = 120
_SERVER_STOP_TIMEOUT_SECONDS = 10
_UNPREFIXED_SETTINGS = ("DATABASE_URL", "BROKER_URL", "REDIS_URL")


@dataclass(frozen=True)
class Installation:
    """An Earmark source tree, and the Python interpreter that has its dependencies."""

    python: Path
    source_directory: Path

    @property
    def command(self) -> list[str]:
        """The command line that is equivalent to `earmark`."""
        return [str(self.python), "-m", "app.cli"]


WORKING_TREE = Installation(Path(sys.executable), Path(__file__).resolve().parents[1])


class Instance:
    """An Earmark deployment in `directory`. The `with` block starts and stops `earmark up`.

    `up_arguments` are passed to `earmark up`. Each of `settings` becomes an environment variable:
    `sweep_seconds=1` sets `EARMARK_SWEEP_SECONDS`. The caller's own Earmark variables are not
    inherited.

    Every command runs in `installation.source_directory`, because both `python -m` and Celery
    import from the working directory first. Paths in arguments must therefore be absolute.
    """

    def __init__(
        self,
        directory: Path,
        /,
        *up_arguments: str,
        installation: Installation = WORKING_TREE,
        **settings: object,
    ) -> None:
        self.installation = installation
        self.data_directory = directory.absolute() / "data"
        self._up_arguments = up_arguments
        self._output_path = directory / "up.log"
        defaults = {
            "data_dir": self.data_directory,
            "port": find_free_port(),
            "flower_port": find_free_port(),
        }
        settings = defaults | settings
        self.url = f"http://127.0.0.1:{settings['port']}"
        self.flower_url = f"http://127.0.0.1:{settings['flower_port']}"
        self.env = _build_environment(installation, settings)

    def __enter__(self) -> Self:
        with self._output_path.open("w") as output:
            self.process = self.start_command(
                "up", *self._up_arguments, stdout=output, stderr=output
            )
        try:
            wait_until(
                lambda: "is ready" in self.output or self.process.poll() is not None,
                STARTUP_TIMEOUT_SECONDS,
            )
        except BaseException:
            self.__exit__()
            raise
        if (exit_code := self.process.poll()) is not None:
            raise RuntimeError(f"`earmark up` exited with code {exit_code}:\n{self.output}")
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait(SHUTDOWN_TIMEOUT_SECONDS)

    @property
    def output(self) -> str:
        """The standard output and standard error of `earmark up` so far."""
        return self._output_path.read_text()

    @property
    def database_url(self) -> str:
        return self._read_setting("DATABASE_URL")

    @property
    def broker_url(self) -> str:
        return self._read_setting("BROKER_URL")

    def connect_to_database(self) -> psycopg.Connection:
        """Open an autocommit connection to the running instance's database."""
        return psycopg.connect(self.database_url, autocommit=True)

    def start_command(self, *arguments: object, **popen_options: Any) -> subprocess.Popen[str]:
        """Start `earmark` with `arguments`, and return without waiting for it to exit."""
        return subprocess.Popen(
            [*self.installation.command, *map(str, arguments)],
            env=self.env,
            cwd=self.installation.source_directory,
            text=True,
            **popen_options,
        )

    def run_command(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        """Run `earmark` with `arguments` and capture its output. The exit code is not checked."""
        with self.start_command(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as cli:
            stdout, stderr = cli.communicate()
        return subprocess.CompletedProcess(cli.args, cli.returncode, stdout, stderr)

    def create_staff_key(self) -> str:
        """Create an API key with the staff role, and return its secret."""
        result = self.run_command("keys", "create", "--role", "staff", "--name", "bench")
        result.check_returncode()
        return result.stdout.strip()

    def run_audit(self) -> str:
        """Run `earmark audit`. Return "clean" if it passes, and otherwise its output."""
        result = self.run_command("audit")
        return "clean" if result.returncode == 0 else result.stdout + result.stderr

    def get_child_pids(self) -> dict[str, int]:
        """Return the PID of each supervised process by name, such as "web" or "postgres"."""
        processes = json.loads((self.data_directory / "processes.json").read_text())
        return {name: pid for name, (pid, _) in processes.items()}

    def get_process_tree(self, child_name: str | None = None) -> list[psutil.Process]:
        """Return the process `child_name` (by default the supervisor), then its descendants."""
        root = psutil.Process(self.get_child_pids()[child_name] if child_name else self.process.pid)
        return [root, *root.children(recursive=True)]

    def _read_setting(self, name: str) -> str:
        return str(json.loads((self.data_directory / "instance.json").read_text())[name])


@contextmanager
def start_temporary_instance(
    installation: Installation = WORKING_TREE, **settings: object
) -> Iterator[Instance]:
    """Run `installation` with `settings` in a temporary directory that is deleted afterwards."""
    with (
        TemporaryDirectory() as directory,
        Instance(Path(directory), installation=installation, **settings) as instance,
    ):
        yield instance


@contextmanager
def run_server(server: Server) -> Iterator[str]:
    """Run `server` during the block, and yield its URL when it is ready."""
    server.process.start_process()
    try:
        wait_until(server.is_ready)
        yield server.url
    finally:
        server.process.send_stop_signal()
        server.process.kill_process_group(_SERVER_STOP_TIMEOUT_SECONDS)


@contextmanager
def start_proxied_broker() -> Iterator[TcpProxy]:
    """Run Valkey behind a proxy. Pass the proxy's `url` to an `Instance` as `broker_url`."""
    with (
        TemporaryDirectory() as directory,
        run_server(create_valkey_server(Path(directory), install_server_programs())) as url,
        TcpProxy(url) as proxy,
    ):
        yield proxy


def _build_environment(installation: Installation, settings: dict[str, object]) -> dict[str, str]:
    """Return this process's environment, with its Earmark variables replaced by `settings`."""
    excluded_prefixes = ("EARMARK_", *_UNPREFIXED_SETTINGS)
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
    }
    env["PYTHONPATH"] = str(installation.source_directory)
    for name, value in settings.items():
        prefix = "" if name.upper() in _UNPREFIXED_SETTINGS else "EARMARK_"
        env[prefix + name.upper()] = str(value)
    return env
