"""Consistency of the documentation with the code."""

import re
from pathlib import Path

import pytest

from app.core.errors import ErrorCode
from app.core.settings import Settings
from app.events.types import AlertType
from app.operations.metrics import METRICS
from app.orders.models import FailureCode
from app.web.responses import get_http_status

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def parse_table(page, heading):
    """Map the first cell to the second, for each table row under `heading` in `page`."""
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(\w+)` \| ?`?([^|]*?)`? \|", section, re.M))


def test_reference_lists_every_setting_with_default():
    def format_default(default):
        return "" if default in (None, ()) or isinstance(default, Path) else str(default).lower()

    documented_defaults = parse_table("reference.md", "Settings")
    assert {name: default.lower() for name, default in documented_defaults.items()} == {
        field.alias or f"EARMARK_{name.upper()}": format_default(field.default)
        for name, field in Settings.model_fields.items()
    }


def test_reference_lists_every_error_code_with_status():
    assert parse_table("reference.md", "Errors") == {
        code: str(get_http_status(code).value) for code in ErrorCode
    }


def test_reference_lists_every_failure_code():
    assert parse_table("reference.md", "Failures").keys() == set(FailureCode)


def test_operations_page_lists_every_alert_type():
    assert parse_table("operations.md", "Alerts").keys() == set(AlertType)
    assert {name for name, metric in METRICS.items() if metric.threshold is not None} < set(
        AlertType
    )


@pytest.mark.parametrize("enum_type", [ErrorCode, FailureCode, AlertType])
def test_every_documented_code_is_used(enum_type):
    paths = set(ROOT.glob("app/**/*.py")) - {ROOT / "app/web/responses.py"}
    source = "".join(map(Path.read_text, paths))
    unused = {code for code in enum_type if f"{enum_type.__name__}.{code.name}" not in source}
    assert unused - METRICS.keys() == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_links_paths_and_test_names_exist(page):
    text, test_source = page.read_text(), "".join(map(Path.read_text, ROOT.glob("tests/**/*.py")))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        assert (target := page.parent / (path or page.name)).exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()
    for path in re.findall(r"`((?:app|workers|scripts)/[\w/.-]+)`", text):
        assert (ROOT / path).exists()
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in test_source
