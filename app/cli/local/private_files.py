"""Files in the data directory that only their owner may read."""

import secrets
from pathlib import Path


def write_private_file(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)


def get_or_create_password(data_directory: Path, name: str) -> str:
    """Return the password in the file `<name>.password`, which is generated on first use."""
    path = data_directory / f"{name}.password"
    if not path.exists():
        write_private_file(path, secrets.token_hex(16))
    return path.read_text()
