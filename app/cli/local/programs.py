"""Installing PostgreSQL and Valkey from conda-forge, once for each user of the machine."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

import click
from filelock import FileLock
from platformdirs import site_cache_path, user_cache_path
lazy import rattler

from app.core.settings import SetupError, get_settings

# Only the major version that created a PostgreSQL cluster can open it.
_SERVER_PACKAGES = ("postgresql=18", "valkey-server")


def install_server_programs() -> Path:
    """Install PostgreSQL and Valkey if they are missing, and return their `bin` directory."""
    return install_packages("PostgreSQL and Valkey", "postgresql-18", _SERVER_PACKAGES)


def install_packages(display_name: str, environment_name: str, packages: Sequence[str]) -> Path:
    """Install `packages` once into `environment_name`, and return its `bin` directory."""
    programs_directory = _get_programs_directory()
    prefix = programs_directory / environment_name
    completion_marker = prefix / ".complete"
    if completion_marker.exists():
        return prefix / "bin"
    previous_umask = os.umask(0o022)
    try:
        programs_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(programs_directory / "lock"):
            if not completion_marker.exists():
                click.echo(f"Fetching {display_name} from conda-forge (about 50 MB, once)...")
                asyncio.run(_create_environment(packages, prefix, programs_directory / "downloads"))
                completion_marker.touch()
    except Exception as error:  # rattler's errors have no common base class
        reason = " ".join(str(error).split())
        raise SetupError(
            f"Could not fetch {display_name} ({reason}). "
            "Try again, or set DATABASE_URL and BROKER_URL to your own servers."
        ) from None
    finally:
        os.umask(previous_umask)
    return prefix / "bin"


def _get_programs_directory() -> Path:
    if programs_directory := get_settings().programs_dir:
        return programs_directory
    # Under root, PostgreSQL runs as another user, who cannot access root's home directory.
    return site_cache_path("earmark") if os.geteuid() == 0 else user_cache_path("earmark")


async def _create_environment(packages: Sequence[str], prefix: Path, cache_directory: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=cache_directory / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache_directory, show_progress=False)
