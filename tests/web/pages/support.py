"""Reading pages as text, and preparing the orders that they show."""

import html
import re

from tests.support.builders import build_lines
from tests.support.forms import read_flash


def read_page_text(session, path):
    """Return the text of the page at `path`, without tags and with normalized whitespace."""
    response = session.get_page(path)
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def submit_order_form(session, order, action, **edits):
    """Submit the form for `action` on the console's page of `order`, and return its flash."""
    path = f"/ops/orders/{order['id']}"
    return read_flash(session.open_form(path, f"{path}/{action}")(**edits))


def find_form_action(session, path, pattern):
    """Return the first form action on the page at `path` that matches `pattern`."""
    return re.search(f'action="({pattern})"', session.get_page(path).text)[1]


def read_form_versions(session, path, action):
    """Return the `shown_` inputs of the first form for `action` on the page at `path`."""
    form = session.get_page(path).text.split(f'action="{action}"')[1].split("</form>")[0]
    return dict(re.findall(r'name="(shown_\w+)" value="(.*?)"', form))


def ship_goods(environment, order, **quantities):
    body = {"lines": build_lines(**quantities)}
    return environment.staff.post(f"/orders/{order['id']}/shipments", body)


def return_goods(environment, order, **quantities):
    lines = [line | {"disposition": "restock"} for line in build_lines(**quantities)]
    body = {"lines": lines, "reason": "Not needed"}
    return environment.staff.post(f"/orders/{order['id']}/returns", body)


def read_hidden_values(session, path):
    """Return the hidden inputs of the page at `path`. Of a repeated name, the last one counts."""
    pattern = r'<input type="hidden" name="(.*?)" value="(.*?)"'
    inputs = re.findall(pattern, session.get_page(path).text)
    return {html.unescape(name): html.unescape(value) for name, value in inputs}
