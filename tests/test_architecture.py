"""Architecture rules that import-linter cannot check."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

from app.core.db.base import Record
from app.operations.migrations import get_metadata

ROOT = Path(__file__).parents[1]
SOURCE_PATHS = sorted([*ROOT.glob("app/**/*.py"), *ROOT.glob("workers/*.py")])
SQL_WRITE_PATTERN = re.compile(r"(?:INSERT INTO|UPDATE|DELETE FROM|MERGE INTO|TRUNCATE)\s+(\w+)")
# These write the table of the record class that is their first argument.
WRITING_CALL_PATTERN = re.compile(
    r"\b(?:TableMapping|claim_overdue_rows|delete_in_batches"
    r"|(?:save|update)_versioned_row|insert|update|delete)\(\s*(?:connection,\s*)?(\w+Record)\b"
)
DOCUMENT_TYPE_PATTERN = re.compile(r'DocumentType\(\s*"\w+", "(\w+)", "(\w+)"')


def find_written_tables(source):
    """Return the names of the tables that `source` writes, in SQL or through a helper."""
    tables = {mapper.class_.__name__: mapper.local_table.name for mapper in get_mappers()}
    document_tables = {*pair for pair in DOCUMENT_TYPE_PATTERN.findall(source)}
    names = {*SQL_WRITE_PATTERN.findall(source), *document_tables} & set(tables.values())
    return names | {tables[class_name] for class_name in WRITING_CALL_PATTERN.findall(source)}


def get_mappers():
    get_metadata()
    return Record.registry.mappers


def find_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_owning_package_writes_table():
    owners = {
        mapper.local_table.name: mapper.class_.__module__.split(".")[1] for mapper in get_mappers()
    }
    writers = {
        (table, path.relative_to(ROOT).parts[1])
        for path in SOURCE_PATHS
        for table in find_written_tables(path.read_text())
    }
    assert writers == set(owners.items())


@pytest.mark.parametrize(
    "source",
    [
        "WITH new AS (INSERT INTO stock VALUES (1))",
        "UPDATE\n    stock SET held = 0",
        "DELETE FROM stock",
        "MERGE INTO stock USING new",
        "TableMapping(\n    StockRecord, Row)",
        "delete_in_batches(StockRecord, condition)",
    ],
)
def test_write_scanner_detects_each_form_of_write(source):
    assert find_written_tables(source) == {"stock"}


def test_only_web_package_imports_flask():
    importers = {
        str(path.relative_to(ROOT))
        for path in SOURCE_PATHS
        if "flask" in find_imported_modules(path) and ROOT / "app/web" not in path.parents
    }
    assert importers == {"app/core/db/engines.py"}  # Flask-SQLAlchemy needs an application.


def test_pages_do_not_import_api_handlers():
    page_paths = [*ROOT.glob(f"app/web/{name}/*.py") for name in ("pages", "shop", "console")]
    modules = {*find_imported_modules(path) for path in page_paths}
    assert "app.orders.queries" in modules
    assert {module for module in modules if module.startswith("app.web.api")} == set()


def test_models_modules_import_only_core():
    """import-linter lets any layer import a models module, so one must import no other layer."""
    modules = {*find_imported_modules(path) for path in ROOT.glob("app/*/models.py")}
    assert {module.split(".")[1] for module in modules if module.startswith("app.")} == {"core"}


def test_every_source_module_can_be_imported(environment):
    for path in SOURCE_PATHS:
        if path.name != "__main__.py":
            assert import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
