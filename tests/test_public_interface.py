"""The public interface matches the files in tests/snapshots/.

After an intended change, regenerate the files and review their diff:

    UPDATE_SNAPSHOTS=1 pytest tests/test_public_interface.py

A removed or changed line can break a user's integration. An added line usually cannot.
"""

import difflib
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import entry_points
from pathlib import Path

import click
import pytest
import requests
from flask import current_app
from prometheus_client.parser import text_string_to_metric_families

from app.events.types import EventType
from harness.polling import wait_until
from tests.support.event_scenario import emit_all_events
from tests.support.openapi_snapshot import format_value, render_openapi

ROOT = Path(__file__).parents[1]
SNAPSHOT_DIRECTORY = ROOT / "tests" / "snapshots"

STRING_FORMATS = {
    "uuid": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "date": r"\d{4}-\d\d-\d\d",
    "date-time": r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)",
}
JSON_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}

# It runs in a subprocess because importing beat's module replaces Celery's current application.
CELERY_SCRIPT = """
from schedules.beat import celery as beat
from workers.app import celery as worker

worker.loader.import_default_modules()
for name in worker.amqp.queues:
    print("queue", name)
for name in worker.tasks:
    if not name.startswith("celery."):
        print("task", name, "queue=" + worker.amqp.router.route({}, name)["queue"].name)
for entry in beat.conf.beat_schedule.values():
    print(f"beat {entry['task']} every={entry['schedule']} expires={entry['options']['expires']}")
"""


def assert_matches_snapshot(name, lines):
    """Compare `lines` with the snapshot `name`, or overwrite it if UPDATE_SNAPSHOTS is 1."""
    path, lines = SNAPSHOT_DIRECTORY / f"{name}.txt", list(lines)
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        path.write_text("".join(f"{line}\n" for line in lines))
    expected_lines = path.read_text().splitlines()
    diff = difflib.unified_diff(expected_lines, lines, path.name, "actual", lineterm="")
    if diff_text := "\n".join(diff):
        message = "The public interface changed. If that is intended, set UPDATE_SNAPSHOTS=1."
        pytest.fail(f"{message}\n{diff_text}", pytrace=False)


def fetch_text(url, headers=None):
    with requests.Session() as session:
        session.trust_env = False
        response = session.get(url, headers=headers, timeout=60)
    response.raise_for_status()
    return response.text


@pytest.fixture(scope="module")
def openapi_document(app_url):
    return json.loads(fetch_text(f"{app_url}/openapi.json"))


def test_openapi_operations_match_snapshot(openapi_document):
    operation_lines, _ = render_openapi(openapi_document)
    assert_matches_snapshot("openapi_operations", operation_lines)


def test_openapi_schemas_match_snapshot(openapi_document):
    _, schema_lines = render_openapi(openapi_document)
    assert_matches_snapshot("openapi_schemas", schema_lines)


def expand_url_rule(rule):
    """Return one path for each choice of `rule`'s `any` converter, with `{}` for each variable."""
    if match := re.search(r"<any\((.*?)\):\w+>", rule):
        choices = re.findall(r"[\w-]+", match[1])
        return [*expand_url_rule(rule.replace(match[0], choice)) for choice in choices]
    return [re.sub(r"<.*?>", "{}", rule)]


def test_url_rules_outside_openapi_match_snapshot(openapi_document):
    methods_by_path = defaultdict(set)
    for rule in current_app.url_map.iter_rules():
        for path in expand_url_rule(rule.rule):
            methods_by_path[path] |= rule.methods - {"HEAD", "OPTIONS"}
    for path, operations in openapi_document["paths"].items():
        methods_by_path[re.sub(r"\{\w+\}", "{}", path)] -= set(map(str.upper, operations))
    assert_matches_snapshot(
        "url_rules",
        (
            f"{path} {' '.join(sorted(methods))}"
            for path, methods in sorted(methods_by_path.items())
            if methods
        ),
    )


def render_command(invocation, command):
    """Yield the lines for `command` and its subcommands, without Python's parameter names."""
    yield invocation
    arguments = [item for item in command.params if isinstance(item, click.Argument)]
    options = [item for item in command.params if isinstance(item, click.Option)]
    for index, argument in enumerate(arguments, 1):
        yield f"  argument {index}: {render_parameter(argument)}"
    yield from sorted(
        f"  {' '.join(option.opts + option.secondary_opts)}: {render_parameter(option)}"
        for option in options
    )
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from render_command(f"{invocation} {name}", subcommand)


def render_parameter(parameter):
    info = parameter.to_info_dict()
    type_info = info["type"]
    if isinstance(parameter.type, click.Choice):
        choices = (parameter.type.normalize_choice(item, None) for item in type_info["choices"])
        type_info["choices"] = sorted(choices)
    type_name = type_info.pop("param_type")
    del type_info["name"]
    flags = [name for name in ("required", "multiple", "is_flag", "hidden") if info.get(name)]
    values = type_info | {name: info[name] for name in ("default", "envvar")}
    if info["nargs"] != 1:
        values["nargs"] = info["nargs"]
    attributes = [
        f"{name}={format_value(value)}"
        for name, value in sorted(values.items())
        if value is not None
    ]
    return " ".join([type_name, *flags, *attributes])


def test_cli_matches_snapshot():
    (entry_point,) = entry_points(group="console_scripts", name="earmark")
    assert_matches_snapshot("cli", render_command("earmark", entry_point.load()))


def read_documented_names(page, heading):
    """Return the name in each table row under `heading` in docs/`page`, with the next cell.

    tests/test_docs.py checks these tables against the code.
    """
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return sorted(re.findall(r"^\| `(\w+)` \| ?`?([^|]*?)`? \|", section, re.M))


def test_settings_match_snapshot():
    rows = read_documented_names("reference.md", "Settings")
    assert_matches_snapshot("settings", (f"{name}={default}" for name, default in rows))


def test_error_failure_and_alert_codes_match_snapshot():
    errors = read_documented_names("reference.md", "Errors")
    lines = [
        *(f"error {code} {status}" for code, status in errors),
        *(f"failure {code}" for code, _ in read_documented_names("reference.md", "Failures")),
        *(f"alert {name}" for name, _ in read_documented_names("operations.md", "Alerts")),
    ]
    assert_matches_snapshot("codes", lines)


def render_json_type(value):
    """Return the JSON type of `value`, with the format of a string that has a known one.

    `decimal2` is a number with two decimal places. The scenario's quantities are whole numbers, so
    `decimal0` shows that a quantity has no trailing zeros.
    """
    match value:
        case dict():
            fields = (f"{key}: {render_json_type(item)}" for key, item in sorted(value.items()))
            return f"{{{', '.join(fields)}}}"
        case list():
            return f"[{' | '.join(sorted(set(map(render_json_type, value))))}]"
        case str() if number := re.fullmatch(r"-?\d+(?:\.(\d+))?", value):
            return f"string(decimal{len(number[1] or '')})"
        case str():
            for name, pattern in STRING_FORMATS.items():
                if re.fullmatch(pattern, value):
                    return f"string({name})"
    return JSON_TYPES[type(value)]


def test_event_payloads_match_snapshot(environment, stripe, http_server):
    emit_all_events(environment, stripe, http_server)
    # The feed withholds events while an older transaction, such as autovacuum's, is running.
    environment.staff.post("/keys", {"role": "staff", "name": "end marker"})

    def fetch_complete_feed():
        events = environment.staff.get("/events?limit=1000")["items"]
        return events if events and events[-1]["data"].get("name") == "end marker" else None

    events = wait_until(fetch_complete_feed)
    assert {event["type"] for event in events} == set(EventType)
    shapes = {f"{event['type']} {render_json_type(event['data'])}" for event in events}
    assert_matches_snapshot("events", sorted(shapes))


def test_metrics_match_snapshot(environment):
    environment.create_product("COD", 10)
    environment.create_buyer().create_cart(COD=1)  # The `product` label needs a held product.
    headers = {"Authorization": f"Bearer {environment.staff.api_key}"}
    lines = []
    for family in text_string_to_metric_families(fetch_text(f"{environment.url}/metrics", headers)):
        assert family.samples, f"{family.name} has no sample, so its labels are unknown"
        lines += [
            f"{sample.name} {family.type} {format_value(sample.labels)}"
            for sample in family.samples
        ]
    assert_matches_snapshot("metrics", sorted(lines))


def test_celery_tasks_queues_and_schedule_match_snapshot(app_url):
    output = subprocess.check_output([sys.executable, "-c", CELERY_SCRIPT], cwd=ROOT, text=True)
    assert_matches_snapshot("celery", sorted(output.splitlines()))
