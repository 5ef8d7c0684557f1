"""Private PostgreSQL and Valkey servers. Both listen on loopback and have random passwords."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from app.cli.local.ports import LOOPBACK_HOST, find_free_port, is_listening
from app.cli.local.private_files import get_or_create_password, write_private_file
from app.cli.local.processes import PopenOptions, SupervisedProcess
from app.core.memory import MALLOC_ENVIRONMENT
from app.core.settings import SetupError

_POSTGRES_SETTINGS = {
    "listen_addresses": LOOPBACK_HOST,
    "max_connections": 200,
    "shared_buffers": "48MB",  # the operating system caches the rest
    "max_wal_size": "2GB",
    "io_method": "sync",
    # Holds are inserted and deleted in large numbers, and their tables should stay small.
    "autovacuum_naptime": "10s",
}
_INITDB_OPTIONS = (
    "--username=earmark",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
)
_PG_HBA_CONF = "local all earmark scram-sha-256\nhost all earmark 127.0.0.1/32 scram-sha-256\n"


class Server(NamedTuple):
    process: SupervisedProcess
    url: str
    is_ready: Callable[[], bool]


def create_postgres_server(data_directory: Path, bin_directory: Path) -> Server:
    """Configure PostgreSQL without starting it. Create its cluster if there is none."""
    cluster_directory = data_directory / "postgres"
    password = get_or_create_password(data_directory, "postgres")
    port = find_free_port()
    if not cluster_directory.exists():
        _create_cluster(cluster_directory, bin_directory, password)
    # Linux's abstract sockets are faster than TCP, and have no file path that could be too long.
    socket_directory = "@earmark" if sys.platform == "linux" else ""
    settings = _POSTGRES_SETTINGS | {"port": port, "unix_socket_directories": socket_directory}
    cluster_path, popen_options = _get_cluster_path_and_options(cluster_directory)
    popen_options["env"] = os.environ | MALLOC_ENVIRONMENT
    flags = [f"--{name}={value}" for name, value in settings.items()]
    process = SupervisedProcess(
        name="postgres",
        command=[str(bin_directory / "postgres"), "-D", cluster_path, *flags],
        log_path=data_directory / "logs/postgres.log",
        popen_options=popen_options,
        stop_signal=signal.SIGINT,
    )
    host = quote(socket_directory or LOOPBACK_HOST)
    url = f"postgresql://earmark:{password}@/earmark?host={host}&port={port}"
    return Server(process, url, partial(_is_postgres_ready, bin_directory, port))


def create_valkey_server(data_directory: Path, bin_directory: Path) -> Server:
    """Configure Valkey without starting it.

    Persistence is off, because lost tasks are requeued from PostgreSQL.
    """
    password = get_or_create_password(data_directory, "valkey")
    port = find_free_port()
    config_path = data_directory / "valkey.conf"
    config = f'bind {LOOPBACK_HOST}\nport {port}\nrequirepass {password}\nsave ""\n'
    write_private_file(config_path, config)
    process = SupervisedProcess(
        name="valkey",
        command=[str(bin_directory / "valkey-server"), str(config_path)],
        log_path=data_directory / "logs/valkey.log",
        popen_options={"cwd": data_directory},
    )
    url = f"redis://:{password}@{LOOPBACK_HOST}:{port}/0"
    return Server(process, url, partial(is_listening, LOOPBACK_HOST, port))


def _is_postgres_ready(bin_directory: Path, port: int) -> bool:
    options = ["--quiet", f"--host={LOOPBACK_HOST}", f"--port={port}", "--username=earmark"]
    result = subprocess.run([str(bin_directory / "pg_isready"), *options], check=False)
    return result.returncode == 0


def _create_cluster(cluster_directory: Path, bin_directory: Path, password: str) -> None:
    """Create a cluster with the role and the database `earmark`.

    It is built in a temporary directory, so that an interrupted start leaves no partial cluster.
    """
    temporary_directory = cluster_directory.with_suffix(".new")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir(mode=0o700)
    cluster_path, popen_options = _get_cluster_path_and_options(temporary_directory)
    if "user" in popen_options:
        os.chown(temporary_directory, popen_options["user"], popen_options["group"])
    _run_setup_program(
        [str(bin_directory / "initdb"), "-D", cluster_path, *_INITDB_OPTIONS], popen_options
    )
    _run_setup_program(
        [str(bin_directory / "postgres"), "--single", "-D", cluster_path, "postgres"],
        popen_options,
        input_text=f"ALTER ROLE earmark PASSWORD '{password}'\nCREATE DATABASE earmark\n",
    )
    (temporary_directory / "pg_hba.conf").write_text(_PG_HBA_CONF)
    temporary_directory.rename(cluster_directory)


def _run_setup_program(
    command: list[str], popen_options: PopenOptions, input_text: str = ""
) -> None:
    try:
        subprocess.run(
            command, input=input_text, text=True, capture_output=True, check=True, **popen_options
        )
    except (OSError, subprocess.CalledProcessError) as error:
        output = str(error) if isinstance(error, OSError) else error.stderr
        raise SetupError(f"Could not create the database: {' '.join(output.split())}") from None


def _get_cluster_path_and_options(cluster_directory: Path) -> tuple[str, PopenOptions]:
    """Return the `-D` argument and the Popen options for a program that opens the cluster.

    PostgreSQL refuses to run as root, so root runs it as `nobody`. The child enters
    `cluster_directory` before it drops privileges, so it needs no access to parent directories.
    """
    if os.geteuid() != 0:
        return str(cluster_directory), PopenOptions(cwd=cluster_directory)
    nobody = pwd.getpwnam("nobody")
    return "/proc/self/cwd", PopenOptions(
        cwd=cluster_directory, user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[]
    )
