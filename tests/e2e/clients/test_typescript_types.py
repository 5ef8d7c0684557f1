"""The types that openapi-typescript generates with its default options."""

import shutil
from functools import partial
from pathlib import Path


def test_minimal_bodies_and_narrowing_compile_in_strict_mode(
    find_program, run_program, document_path, tmp_path
):
    node, npm = find_program("node"), find_program("npm")
    shutil.copytree(Path(__file__).parent / "typescript", tmp_path, dirs_exist_ok=True)
    run_command = partial(run_program, cwd=tmp_path)
    run_command(npm, "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")

    run_command(node, "node_modules/.bin/openapi-typescript", document_path, "--output", "api.d.ts")

    run_command(node, "node_modules/typescript-latest/bin/tsc", "--strict", "--noEmit", "usage.ts")
