"""Installing a git revision of Earmark into a cached virtual environment."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import click
from filelock import FileLock
from platformdirs import user_cache_path

from harness.instance import WORKING_TREE, Installation


def resolve_commit(revision: str) -> str:
    """Return the full hash of the commit that `revision` names in this repository."""
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    try:
        return _run_git(*arguments).decode().strip()
    except subprocess.CalledProcessError:
        raise click.BadParameter(
            f"{revision!r} is not a commit in {WORKING_TREE.source_directory}",
            param_hint="--revision",
        ) from None


def install_commit(commit: str) -> Installation:
    """Install the source of `commit` with its own requirements.txt, unless it is already cached.

    The cache has one directory for each commit and Python version, in the user's cache directory.
    """
    cache_directory = user_cache_path("earmark") / "revisions"
    directory = cache_directory / f"{commit}-{sys.implementation.cache_tag}"
    installation = Installation(directory / "venv/bin/python", directory / "source")
    completion_marker = directory / ".complete"
    cache_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(cache_directory / "lock"):
        if not completion_marker.exists():
            click.echo(f"Installing {commit[:7]} into {directory}...", err=True)
            shutil.rmtree(directory, ignore_errors=True)  # left by an interrupted installation
            with tarfile.open(fileobj=io.BytesIO(_run_git("archive", commit))) as archive:
                archive.extractall(installation.source_directory)
            subprocess.run([sys.executable, "-m", "venv", directory / "venv"], check=True)
            _install_packages(installation.python, installation.source_directory)
            completion_marker.touch()
    return installation


def _install_packages(python: Path, source_directory: Path) -> None:
    """Install the project in `source_directory` and its pinned dependencies for `python`."""
    command = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    packages = ["--requirement", "requirements.txt", "--editable", "."]
    subprocess.run([*command, *packages], cwd=source_directory, check=True)


def _run_git(*arguments: str) -> bytes:
    """Run git with `arguments` in this repository, and return its standard output."""
    return subprocess.check_output(["git", *arguments], cwd=WORKING_TREE.source_directory)
