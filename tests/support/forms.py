"""A client that requests HTML pages and submits their forms without a browser."""

import re
from uuid import uuid4

import requests

from tests.support.html_pages import HtmlPage

PASSWORD = "correct horse"


def read_flash(response):
    """Return the flash of a page as "category: message", or else "success"."""
    assert response.ok, response.text
    flash = re.search(r'flash (\w+)" role="\w+">(.*?)</p>', response.text, re.S)
    return f"{flash[1]}: {flash[2]}" if flash else "success"


class FormClient(requests.Session):
    """Keep a session with the site at `url`, signed in through `invitation_url` if it is set."""

    def __init__(self, url, invitation_url=None):
        super().__init__()
        self.url, self.trust_env = url, False
        sign_in_page = self.get_page("/sign-in")
        self.csrf_token = re.search(r'name="csrf" value="(.*?)"', sign_in_page.text)[1]
        if invitation_url:
            self.submit_form(invitation_url.removeprefix(url), password=PASSWORD)

    def get_page(self, path, **options):
        return self.get(self.url + path, headers={"Accept": "text/html"}, **options)

    def submit_form(self, path, files=None, *, allow_redirects=True, **fields):
        form = {"csrf": self.csrf_token, "nonce": uuid4().hex} | fields
        headers = {"Accept": "text/html", "Referer": f"{self.url}/sign-in"}
        return self.post(
            self.url + path, form, files=files, headers=headers, allow_redirects=allow_redirects
        )

    def submit_and_read_flash(self, path, files=None, **fields):
        """Submit a form and return its flash as "category: message", or else "success"."""
        return read_flash(self.submit_form(path, files, **fields))

    def open_form(self, page_path, action, /, **values):
        """Load a page, and return a function that submits its form for `action` with edits.

        `values` select one of several such forms.
        """
        form = HtmlPage(self.get_page(page_path).text).find_form(action, **values)
        return lambda **edits: self.post_form(page_path, form, **edits)

    def post_form(self, page_path, form, /, **edits):
        """Submit `form`, an HtmlForm of the page at `page_path`, as a browser does."""
        headers = {"Accept": "text/html", "Referer": self.url + page_path}
        return self.post(self.url + form.action, form.build_submission(**edits), headers=headers)

    def upload_file(self, path, content, **fields):
        """Submit `content` to the upload form at `path`, and return the preview's response."""
        response = self.submit_form(path, {"file": ("list.csv", content)}, **fields)
        assert response.ok, response.text
        return response

    def apply_preview(self, preview):
        """Submit the apply form of the response `preview`, and return its flash."""
        form = re.search(r'action="([^"]*)"[^>]*id="apply-upload"(.*?)</form>', preview.text, re.S)
        inputs = re.findall(r'name="(\w+)" value="(.*?)"', form[2])
        return self.submit_and_read_flash(form[1], **dict(inputs))
