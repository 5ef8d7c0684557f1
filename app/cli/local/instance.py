"""Running a complete Earmark instance from one data directory."""

import json
import os
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import click
from filelock import FileLock, Timeout
from setproctitle import setproctitle

from app.cli.local.ports import find_bind_error, is_listening
from app.cli.local.private_files import get_or_create_password, write_private_file
from app.cli.local.processes import SupervisedProcess, fork_process
from app.cli.local.programs import install_server_programs
from app.cli.local.servers import Server, create_postgres_server, create_valkey_server
from app.cli.local.supervisor import Supervisor
from app.core.broker import find_connection_error
from app.core.memory import tune_allocator_and_gc
from app.core.settings import Settings, SetupError, get_settings
lazy from app.cli.main import main
lazy from app.web.application import create_app

# The subcommands to supervise. Consumers of tasks start before their producers, and stop after.
_STAGES = (("worker", "upkeep", "payments", "outbound", "flower"), ("web", "beat"))


def run_instance(*, with_demo: bool) -> None:
    """Start the servers, migrate, and supervise all processes until a shutdown signal."""
    settings = get_settings()
    with lock_data_directory() as supervisor:
        _check_port_available(settings.host, settings.port, "EARMARK_PORT")
        _check_port_available(settings.host, settings.flower_port, "EARMARK_FLOWER_PORT")
        if settings.broker_url and (reason := find_connection_error()):
            raise SetupError(f"The broker is not available: {reason}")
        flower_password = settings.flower_password or get_or_create_password(
            settings.data_dir, "flower"
        )
        update_environment(
            DATABASE_URL=settings.database_url or start_server(supervisor, create_postgres_server),
            BROKER_URL=settings.broker_url or start_server(supervisor, create_valkey_server),
            EARMARK_FLOWER_PASSWORD=flower_password,
        )
        _preload_shared_modules()
        run_subcommand("migrate")
        if with_demo:
            run_subcommand("demo", "load")
        with _publish_instance_file():
            for subcommands in _STAGES:
                supervisor.start_stage(*map(_build_subcommand_process, subcommands))
            supervisor.wait_until_ready(_is_instance_ready, "Earmark")
            if with_demo:
                run_subcommand("demo", "show")
            _print_ready_message(settings, flower_password)
            supervisor.monitor_processes()


@contextmanager
def lock_data_directory() -> Iterator[Supervisor]:
    """Create and lock the data directory, and yield a supervisor for the processes that use it."""
    data_directory = get_settings().data_dir
    try:
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(data_directory / "lock", timeout=0).acquire()
    except Timeout:
        raise SetupError(f"Earmark is already running in {data_directory}.") from None
    except OSError as error:
        message = f"Cannot use {data_directory}: {error.strerror}. Set EARMARK_DATA_DIR."
        raise SetupError(message) from None
    with lock, Supervisor(data_directory) as supervisor:
        get_settings().instance_file.unlink(missing_ok=True)
        yield supervisor


def start_server(supervisor: Supervisor, create_server: Callable[[Path, Path], Server]) -> str:
    """Start the server that `create_server` configures, and return its URL when it is ready."""
    server = create_server(get_settings().data_dir, install_server_programs())
    supervisor.start_stage(server.process)
    supervisor.wait_until_ready(server.is_ready, server.process.name)
    return server.url


def update_environment(**variables: str) -> None:
    """Set the environment `variables`, and make `get_settings` read them."""
    os.environ.update(variables)
    get_settings.cache_clear()


def run_subcommand(*arguments: str) -> None:
    """Run `earmark <arguments>`. If it fails, exit with its code; it has printed its own error.

    It runs in a fork, so that the supervisor opens no connection for its children to inherit.
    """
    if exit_code := fork_process(partial(_invoke_cli, *arguments)).wait():
        raise SystemExit(int(exit_code))


def _invoke_cli(*arguments: str) -> None:
    setproctitle(" ".join(("earmark", *arguments)))
    main(arguments, prog_name="earmark")


def _build_subcommand_process(name: str) -> SupervisedProcess:
    log_path = get_settings().data_dir / "logs" / f"{name}.log"
    return SupervisedProcess(name, partial(_invoke_cli, name), log_path)


def _check_port_available(host: str, port: int, variable_name: str) -> None:
    if reason := find_bind_error(host, port):
        raise SetupError(f"Cannot listen on {host}:{port}: {reason}. Set {variable_name}.")


def _preload_shared_modules() -> None:
    """Load the web application and the workers before forking, so that the forks share them."""
    create_app()
    import_module("workers.app").celery.loader.import_default_modules()
    for module_name in ("celery.bin.celery", "celery.apps.worker"):
        import_module(module_name)
    tune_allocator_and_gc()


@contextmanager
def _publish_instance_file() -> Iterator[None]:
    """Store the settings in `instance_file` during the block, for other commands to read."""
    settings = get_settings()
    values = settings.model_dump(mode="json", by_alias=True, exclude_unset=True)
    write_private_file(settings.instance_file, json.dumps(values))
    try:
        yield
    finally:
        settings.instance_file.unlink(missing_ok=True)


def _is_instance_ready() -> bool:
    settings = get_settings()
    opener_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        opener_without_proxy.open(f"{settings.local_url}/readyz", timeout=5).close()
    except OSError:
        return False
    return is_listening(settings.host, settings.flower_port)


def _print_ready_message(settings: Settings, flower_password: str) -> None:
    """Print the instance's URLs. Print `flower_password` only if it is not from `settings`."""
    password_text = "EARMARK_FLOWER_PASSWORD" if settings.flower_password else flower_password
    click.echo(f"Shop     {settings.base_url}/")
    click.echo(f"Console  {settings.base_url}/ops")
    click.echo(f"API      {settings.base_url}/docs")
    click.echo(f"Flower   {settings.flower_base_url}/  (user earmark, password {password_text})")
    click.echo(f"Logs     {settings.data_dir / 'logs'}")
    click.echo("Earmark is ready. Ctrl-C stops it.")
