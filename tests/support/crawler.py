"""Visiting every page that a user can reach by links, and collecting its forms."""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from app.web.application import create_app
from tests.support.forms import FormClient
from tests.support.html_pages import HtmlForm, HtmlPage

DOWNLOAD_PATTERN = re.compile(r"/export|/recipients$")


@cache
def find_route(url, method):
    """Return the endpoint and the rule, such as `/ops/keys/*/revoke`, that handle `url`."""
    adapter = create_app().url_map.bind("")
    rule, _arguments = adapter.match(unquote(urlsplit(url).path), method, return_rule=True)
    return rule.endpoint, format_rule(rule)


def format_rule(rule):
    return re.sub("<.*?>", "*", rule.rule)


@dataclass
class FoundForm:
    """An HtmlForm with one of its submit buttons."""

    client: FormClient
    page_url: str
    form: HtmlForm
    button: dict

    @property
    def action(self):
        return self.button.get("formaction", self.form.action)

    @property
    def rule(self):
        return find_route(self.action, "POST")[1]

    @property
    def is_preview(self):
        return find_route(self.action, "POST")[0].endswith("_posted")

    def submit_form(self, edits, *, allow_redirects=False):
        """Submit the form with `edits`, in which `file` is the content of a file."""
        edits = dict(edits)
        files = {"file": ("upload.csv", edits.pop("file"))} if "file" in edits else None
        if "name" in self.button:
            edits[self.button["name"]] = self.button.get("value", "")
        return self.client.post(
            self.client.url + self.action,
            self.form.build_submission(**edits),
            files=files,
            headers={"Accept": "text/html", "Referer": self.client.url + self.page_url},
            allow_redirects=allow_redirects,
        )


class Crawler:
    def __init__(self):
        # The URL and the HtmlPage of each response.
        self.pages, self.forms = [], []
        self._visited_keys = set()

    def visit_page(self, client, url):
        """Request `url` and all that it links to. Each gets a parameter that no page knows."""
        parts = urlsplit(url)
        endpoint, rule = find_route(url, "GET")
        # Links that differ only in the values of their parameters, such as dates, are endless.
        names = tuple(sorted(dict(parse_qsl(parts.query))))
        key = (id(client), rule if names else parts.path, names)
        if key in self._visited_keys or "_pages." not in endpoint or DOWNLOAD_PATTERN.search(rule):
            return
        self._visited_keys.add(key)
        self.add_response(client, client.get_page(url, params={"fbclid": "abc"}))

    def add_response(self, client, response):
        url = response.url.removeprefix(client.url)
        assert response.status_code == 200, url
        page = HtmlPage(response.text)
        self.pages.append((url, page))
        self.forms += [
            FoundForm(client, url, form, button)
            for form in page.forms
            if form.attributes.get("method") == "post"
            for button in form.buttons or [{}]
            if button.get("formmethod") != "get"
        ]
        for link in page.links:
            if link.startswith(("/", "?")):
                link = re.sub("#.*|fbclid=abc&?", "", urljoin(url, link))
                self.visit_page(client, link)
