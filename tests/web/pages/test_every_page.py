"""Crawls a filled installation in Polish as each role, and submits every form that it finds."""

import re
from contextlib import closing
from gettext import NullTranslations
from pathlib import Path

import pytest
from jinja2 import Environment, nodes
from structlog.testing import CapturingLogger

import app.web
from app.core.languages import Language
from app.core.translation import load_catalog
from app.web.application import create_app
from tests.support.crawler import Crawler, format_rule
from tests.support.database_snapshot import DatabaseSnapshot
from tests.support.form_inputs import build_inputs_by_rule
from tests.support.forms import read_flash
from tests.support.html_pages import HtmlPage
from tests.support.page_scenario import fill_installation

FORM_MACROS = ("render_post_form", "render_model_form", "render_button", "render_reason_form")
IDENTIFIER_PATTERN = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b|\bNone\b")

# The reason why the scenario shows no form for each of these rules.
UNREACHED_RULES = {
    "/bookings/*/backorders": "A guest cannot backorder. /orders/*/backorders has its handler.",
}
# The table that a repeated form may write again, with no effect that a user could notice.
REPEATED_WRITE_BY_RULE = {
    "/account/card": "cards",  # the link to Stripe's page is replaced
    "/sign-in": "sessions",
    # A second copy of the file awaits a preview, and expires.
    "/cart/import": "uploads",
    "/ops/imports": "uploads",
    "/ops/purchase-orders/*/import": "uploads",
    "/ops/purchasing-settings/import": "uploads",
}


class MissRecorder(NullTranslations):
    """A catalogue's fallback, which is asked for each message that the catalogue lacks."""

    def __init__(self):
        super().__init__()
        self.templates = set()

    def gettext(self, message):
        # A template that only joins its parameters needs no translation.
        if re.search("[A-Za-z]", re.sub("{.*?}", "", message)):
            self.templates.add(message)
        return message

    def pgettext(self, context, message):
        return self.gettext(message)

    def ngettext(self, singular, plural, count):
        return self.gettext(singular)


@pytest.fixture
def untranslated_templates(monkeypatch):
    recorder = MissRecorder()
    monkeypatch.setattr(load_catalog(Language.POLISH), "_fallback", recorder)
    return recorder.templates


def test_each_form_has_version_or_opts_out():
    undeclared = [
        f"{path}:{call.lineno}"
        for path in Path(app.web.__file__).parent.rglob("*.html")
        for call in Environment().parse(path.read_text()).find_all(nodes.Call)
        if getattr(call.node, "attr", getattr(call.node, "name", None)) in FORM_MACROS
        and "version" not in [keyword.key for keyword in call.kwargs]
    ]
    assert not undeclared, "\n".join(undeclared)


def test_every_page_is_translated_and_every_form_takes_effect_once(
    environment, stripe, http_server, override_settings, untranslated_templates, monkeypatch
):
    monkeypatch.setattr("app.web.pages.filters.logger", label_logger := CapturingLogger())
    start_urls_by_client = fill_installation(environment, stripe, http_server)
    override_settings(smtp_url="smtp://127.0.0.1")  # It shows a form. No e-mail is dispatched.
    inputs_by_rule = build_inputs_by_rule()
    crawler = crawl_pages(start_urls_by_client, inputs_by_rule)
    forms = select_forms(crawler)
    with closing(DatabaseSnapshot(environment)) as snapshot:
        problems = [
            f"{form.rule}: {problem}"
            for form in forms
            for problem in check_form(form, get_edits(form, inputs_by_rule), snapshot, crawler)
        ]
    problems += {problem for url, page in crawler.pages for problem in check_page(url, page)}
    problems += [f"not translated: {template}" for template in untranslated_templates]
    problems += {f"no label: {call.kwargs['name']}" for call in label_logger.calls}
    problems += [
        f"{rule}: {'is reached after all' if rule in UNREACHED_RULES else 'no page has its form'}"
        for rule in list_form_rules()
        if any(form.rule == rule for form in forms) == (rule in UNREACHED_RULES)
    ]
    assert not problems, "\n".join(sorted(problems))


def list_form_rules():
    return {
        format_rule(rule)
        for rule in create_app().url_map.iter_rules()
        if "_pages." in rule.endpoint and "POST" in rule.methods
    }


def crawl_pages(start_urls_by_client, inputs_by_rule):
    """Follow every link, and then each kind of form that leads to a preview."""
    crawler = Crawler()
    for client, urls in start_urls_by_client:
        client.headers["Accept-Language"] = "pl"
        for url in urls:
            crawler.visit_page(client, url)
    for form in select_forms(crawler):
        if form.is_preview or re.search("/imports?$", form.rule):
            response = form.submit_form(get_edits(form, inputs_by_rule), allow_redirects=True)
            crawler.add_response(form.client, response)
    return crawler


def select_forms(crawler):
    """Return, per URL rule and button name, the first form with a version and the first without."""
    forms = {}
    for form in crawler.forms:
        key = (form.rule, "shown_version" in form.form.values, form.button.get("name"))
        forms.setdefault(key, form)
    return list(forms.values())


def get_edits(found_form, inputs_by_rule):
    edits = {"reason": "Powód"} | inputs_by_rule.get(found_form.rule, {})
    form = found_form.form
    hidden_names = form.values.keys() - {item.get("name") for item in form.inputs}
    return {name: value for name, value in edits.items() if name not in hidden_names}


def check_page(url, page):
    for identifier in IDENTIFIER_PATTERN.findall(" ".join(page.texts)):
        yield f"{url}: shows {identifier}"
    for item in [item for form in page.forms for item in form.inputs]:
        if item.get("inputmode") == "decimal" and "." in item.get("value", ""):
            yield f"{url}: {item['name']} has a decimal point"


def check_form(form, edits, snapshot, crawler):
    """Submit `form` from another version, and then twice as it is. Yield what is wrong."""
    client, cookies = form.client, form.client.cookies.copy()

    def submit_form(**more_edits):
        client.cookies = cookies.copy()  # as a double click sends them
        response = form.submit_form(edits | more_edits)
        return response, snapshot.find_new_writes()

    def read_outcome(response):
        if response.is_redirect and response.headers["Location"].startswith("/"):
            response = client.get_page(response.headers["Location"])
            crawler.pages.append((form.page_url, HtmlPage(response.text)))
        return read_flash(response) if response.status_code < 400 else "error: on the page"

    if (version := form.form.values.get("shown_version")) and not form.is_preview:
        response, written_tables = submit_form(shown_version=f"9{version}")
        if written_tables or not read_outcome(response).startswith("error"):
            yield f"a stale version was not refused, and wrote {written_tables}"
    response, written_tables = submit_form()
    if bool(written_tables) == form.is_preview:
        yield f"it wrote {written_tables}: {read_outcome(response)}"
    response, written_tables = submit_form()
    if response.status_code >= 500 or written_tables - {REPEATED_WRITE_BY_RULE.get(form.rule)}:
        yield f"its repetition wrote {written_tables}, with status {response.status_code}"
    snapshot.find_new_writes()
    snapshot.restore_tables()
    client.cookies = cookies
