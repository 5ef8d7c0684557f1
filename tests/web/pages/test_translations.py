"""The Polish catalogue is complete, and templates have no text that bypasses it."""

import re
from datetime import date
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po
from jinja2 import Environment, nodes
from markupsafe import Markup

from app.core.languages import Language, current_language, find_language
from app.core.messages import _, join_messages
from app.core.translation import CATALOG_DIRECTORY, translate_message

APP_DIRECTORY = CATALOG_DIRECTORY.parent
EXTRACTORS = [("**.py", "python"), ("**.html", "jinja2"), ("**.txt", "jinja2")]
MARKER_NAMES = ("_", "ngettext", "pgettext")
TEXT_ATTRIBUTES = {"alt", "aria-label", "placeholder", "title", "data-confirmation"}
# These are the same in every language.
NEUTRAL_WORDS = {"Earmark", "SKU", "VIP", "GTIN", "CSV", "XLSX", "UTC", "API", "Stripe", "Flower"}
WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
# A string in an expression is taken for a text if it starts like a sentence or a column title.
SENTENCE_PATTERN = re.compile(r"#?[A-Z][a-z]+(?![-\w]*[A-Z])")
TEMPLATE_PATHS = sorted(
    path.relative_to(APP_DIRECTORY).as_posix()
    for path in APP_DIRECTORY.glob("**/templates/**/*.*")
    if path.name != "swagger_ui.html"
)


class TextCollector(HTMLParser):
    def __init__(self):
        super().__init__()
        self.texts = []

    def handle_starttag(self, tag, attributes):
        self.texts += [value or "" for name, value in attributes if name in TEXT_ATTRIBUTES]

    def handle_data(self, data):
        if self.lasttag != "code":
            self.texts.append(data)


def read_catalog(language):
    """Return the translations of each message, by its context and its template."""
    with (CATALOG_DIRECTORY / f"{language}.po").open("rb") as file:
        return {
            (message.context, message.id): message.string
            if message.pluralizable
            else [message.string]
            for message in read_po(file)
            if message.id
        }


def list_fields(*templates):
    return {
        name for template in templates for _text, name, *_ in Formatter().parse(template) if name
    }


def iterate_unmarked_strings(node):
    if isinstance(node, nodes.Call) and getattr(node.node, "name", None) in MARKER_NAMES:
        children = node.kwargs
    else:
        children = node.iter_child_nodes()
    if (
        isinstance(node, nodes.Const)
        and isinstance(node.value, str)
        and SENTENCE_PATTERN.match(node.value)
    ):
        yield node.value
    for child in children:
        yield from iterate_unmarked_strings(child)


@pytest.fixture(scope="module")
def source_messages():
    extracted = extract_from_dir(APP_DIRECTORY, EXTRACTORS, {"**": {"silent": "false"}})
    return {(context, template): path for path, _line, template, _comments, context in extracted}


def test_each_message_has_a_polish_translation(source_messages):
    catalog = read_catalog(Language.POLISH)
    missing = [
        f"{path}: {key[1]}"
        for key, path in source_messages.items()
        if not all(catalog.get(key, [""]))
    ]
    assert not missing, "\n".join(missing)


@pytest.mark.parametrize("language", Language)
def test_catalogue_has_only_used_messages_with_their_fields(source_messages, language):
    for key, translations in read_catalog(language).items():
        assert key in source_messages
        templates = key[1] if isinstance(key[1], tuple) else [key[1]]
        assert list_fields(*translations) <= list_fields(*templates) | {"count"}, key


@pytest.mark.parametrize("path", TEMPLATE_PATHS)
def test_template_has_no_unmarked_text(path):
    tree = Environment().parse(Path(APP_DIRECTORY, path).read_text())
    collector = TextCollector()
    collector.feed("0".join(node.data for node in tree.find_all(nodes.TemplateData)))
    collector.close()
    texts = [*collector.texts, *iterate_unmarked_strings(tree)]
    assert not [text.strip() for text in texts if set(WORD_PATTERN.findall(text)) - NEUTRAL_WORDS]


def test_parameters_are_formatted_for_the_api_and_for_each_language():
    message = _(
        "{name!r} {quantity} {total:money} {day} {count:,}",
        name="Cod",
        quantity=Decimal("2.50"),
        total=Decimal(12500),
        day=date(2027, 7, 12),
        count=10_000,
    )
    assert message == "'Cod' 2.5 12500.00 2027-07-12 10,000"
    assert translate_message(message) == "“Cod” 2.5 12,500.00\xa0EUR 12 July 2027 10,000"
    with current_language.set(Language.POLISH):
        assert translate_message(message) == "„Cod” 2,5 12\xa0500,00\xa0€ 12 lipca 2027 10\xa0000"
        assert translate_message(join_messages(", ", [_("Reason"), "Reason"])) == "Powód, Reason"


def test_text_beside_markup_is_escaped():
    message = _("<{link}> {name} {name!r}", link=Markup("<a>"), name="<b>")
    assert translate_message(message) == "&lt;<a>&gt; &lt;b&gt; “&lt;b&gt;”"


def test_first_supported_locale_is_selected():
    assert find_language([None, "de-DE", "PL-pl", "en"]) == Language.POLISH
    assert find_language(["de", "*"]) is None
