import subprocess

import pytest
import requests


@pytest.fixture(scope="session")
def document_path(app_url, tmp_path_factory):
    path = tmp_path_factory.mktemp("openapi") / "openapi.json"
    with requests.Session() as session:
        session.trust_env = False
        path.write_bytes(session.get(f"{app_url}/openapi.json", timeout=60).content)
    return path


@pytest.fixture(scope="session")
def run_program():
    """Return a function that runs a command, asserts that it succeeds, and returns its output."""

    def run_command(*arguments, **options):
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=300, **options)
        output = result.stdout + result.stderr
        assert result.returncode == 0, output
        return output

    return run_command
