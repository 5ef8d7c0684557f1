"""Amending an order in the shop and in the console."""

import html
import re

import pytest

from tests.support.builders import build_lines, get_date
from tests.support.forms import FormClient
from tests.support.purchasing import create_purchase_order


@pytest.fixture
def order(environment):
    for sku in ("SALMON", "BUTTER"):
        environment.create_product(sku, 10)
    return environment.complete_order(environment.create_buyer().place_order(SALMON=4))


@pytest.fixture(params=["shop", "console"])
def page(request, environment, order):
    """Return a signed-in client, and the path of the order's page."""
    customer, prefix = ("bistro", "") if request.param == "shop" else (None, "/ops")
    client = FormClient(environment.url, environment.invite_user(customer))
    return client, f"{prefix}/orders/{order['id']}"


def review_changes(client, path, **quantities):
    """Review `quantities` on a page that showed 4 of SALMON, and return the page's HTML."""
    inputs = {"shown:quantity:SALMON": "4", "quantity:SALMON": "4", "review": "true"}
    inputs |= {f"quantity:{sku}": text for sku, text in quantities.items()}
    return client.submit_form(f"{path}/amend", **inputs).text


def read_confirmation_inputs(review_page):
    form = re.search(r'action="[^"]*/amendments".*?</form>', review_page, re.S)[0]
    pairs = re.findall(r'name="(.*?)" value="(.*?)"', form)
    return {html.unescape(name): html.unescape(value) for name, value in pairs}


def list_quantities(environment, order):
    return [line["quantity"] for line in environment.staff.refresh_resource(order)["lines"]]


def test_product_is_found_reviewed_and_added_once(environment, order, page):
    client, path = page
    assert f'href="{path}/amend"' in client.get_page(path).text
    assert 'name="quantity:BUTTER"' in client.submit_form(f"{path}/amend", q="butt").text
    inputs = read_confirmation_inputs(review_changes(client, path, BUTTER="2,5"))
    assert list_quantities(environment, order) == ["4"]
    for _ in range(2):
        assert client.submit_and_read_flash(f"{path}/amendments", **inputs).startswith("success")
    assert list_quantities(environment, order) == ["2.5", "4"]


def test_refused_review_names_cause_and_keeps_input(page):
    text = review_changes(*page, BUTTER="11")
    assert "Only 10 of 11 BUTTER is available." in text
    assert 'value="11"' in text


def test_oversized_version_is_a_form_error(page):
    client, path = page
    inputs = {"quantity:BUTTER": "1", "shown_version": "9" * 5000}
    assert client.submit_and_read_flash(f"{path}/amendments", **inputs).startswith("error")


def test_stale_page_undoes_no_other_amendment(environment, order, page):
    client, path = page
    stale_inputs = read_confirmation_inputs(review_changes(client, path, BUTTER="1"))
    lines = [{"sku": "SALMON", "quantity": 6}]
    environment.staff.post(f"/orders/{order['id']}/amendments", {"lines": lines})
    assert "Someone changed this" in client.submit_and_read_flash(
        f"{path}/amendments", **stale_inputs
    )
    inputs = read_confirmation_inputs(review_changes(client, path, BUTTER="1"))
    client.submit_form(f"{path}/amendments", **inputs)
    assert list_quantities(environment, order) == ["1", "6"]


@pytest.mark.parametrize(("search_text", "is_review"), [("butt", False), ("", True)])
def test_enter_reviews_unless_it_searches(page, search_text, is_review):
    client, path = page
    inputs = {"quantity:SALMON": "5", "review": "unless_searching", "q": search_text}
    text = client.submit_form(f"{path}/amend", **inputs).text
    assert ("Confirm the change" in text) == is_review
    assert ('class="quantity"' in text) != is_review


def test_only_staff_can_edit_a_fee_and_nobody_a_shipped_order(environment, order, page):
    client, path = page
    environment.create_product("FEE", tracks_stock=False)
    environment.staff.post(f"/orders/{order['id']}/amendments", {"lines": build_lines(FEE=1)})
    is_staff = path.startswith("/ops")
    assert ('name="quantity:FEE"' in client.get_page(f"{path}/amend").text) == is_staff
    assert ("Only staff" in review_changes(client, path, FEE="0")) != is_staff
    environment.staff.post(f"/orders/{order['id']}/shipments", {"lines": build_lines(SALMON=1)})
    text = client.get_page(f"{path}/amend").text
    assert "have been shipped" in text
    assert 'class="quantity"' not in text


def test_cause_of_a_shortage_is_translated(environment, page):
    client, path = page
    create_purchase_order(environment, 3, {"BUTTER": 5})
    client.headers["Accept-Language"] = "pl"
    error = re.search(r'id="review".*?>(.*?)</p>', review_changes(client, path, BUTTER="11"))[1]
    assert str(get_date(3).year) in error
    assert "more" not in error
