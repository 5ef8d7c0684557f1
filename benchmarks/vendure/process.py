"""Starting and stopping a Vendure server."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from psycopg.conninfo import conninfo_to_dict

from app.cli.local.ports import find_free_port
from harness.instance import Instance

_START_SCRIPT = Path(__file__).parent / "start"


@contextmanager
def start_vendure(instance: Instance) -> Iterator[str]:
    """Run Vendure on the PostgreSQL server of `instance`, and yield its base URL.

    The other supervised processes of `instance` are suspended meanwhile, so that they use no CPU.
    """
    with instance.connect_to_database() as connection:
        connection.execute("CREATE DATABASE vendure")
    port, cache_directory = find_free_port(), user_cache_path("earmark") / "peer"
    database_url = "postgresql://{user}:{password}@127.0.0.1:{port}/vendure".format(
        **conninfo_to_dict(instance.database_url)
    )
    command = [str(_START_SCRIPT), database_url, str(port)]
    env = {"PEER_CACHE": str(cache_directory), **os.environ, "PEER_ALLOCATE": "checkout"}
    earmark_processes = [
        *instance.get_process_tree(name) for name in instance.get_child_pids() if name != "postgres"
    ]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            for process in earmark_processes:
                process.suspend()
            if not any(line.startswith("ready") for line in server.stdout or ()):
                raise RuntimeError(
                    f"{_START_SCRIPT} exited before Vendure was ready. "
                    "It requires Node.js 26 and npm."
                )
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            for process in earmark_processes:
                process.resume()
