"""Orders that staff take by phone."""

import html
import re

from tests.support.builders import get_date
from tests.support.lots import create_lots
from tests.web.pages.support import read_page_text

PATH = "/ops/customers/bistro/orders"


def list_rows(response):
    """Return the SKU, the quantity and the errors of each row of the form that is not blank."""
    rows = [
        (
            *re.findall(r'name="(?:sku|quantity)" value="(.*?)"', row),
            html.unescape(" ".join(re.findall(r'notice error">(.*?)</p>', row)).strip()),
        )
        for row in response.text.split('class="order-row"')[1:]
    ]
    return [row for row in rows if any(row)]


def test_search_shows_own_price_and_availability_for_date_and_shelf_life(
    environment, staff_session
):
    create_lots(environment, "COD", OLD=(5, 4), NEW=(7, 30))
    environment.create_buyer(min_shelf_life_days=3)
    price = {"customer": "bistro", "sku": "COD", "price": "8.5"}
    environment.staff.put("/prices", {"items": [price]})
    for day_offset, available in [(1, 12), (2, 7)]:
        path = f"/ops/customers/bistro/products?q=co&delivery_date={get_date(day_offset)}"
        assert f"8.50 EUR per kg · {available} available" in read_page_text(staff_session, path)


def test_estimate_equals_total_of_order_that_is_sent_twice(environment, staff_session):
    packs = [{"code": "case", "quantity": 5}]
    environment.create_product("COD", 10, price="3.335", tax_rate="0.2", packs=packs)
    environment.create_buyer()
    form = {"sku": ["cod", "", "COD"], "quantity": ["2", "", "2,5"], "pack": ["case", "", ""]}
    estimate = staff_session.submit_form("/ops/customers/bistro/order-estimate", **form).text
    assert "2.5 kg short" in estimate
    assert "<dt>Total</dt><dd>50.03" in estimate
    for _ in range(2):
        staff_session.submit_form(PATH, nonce="one", backorder="true", **form)
    (order,) = map(environment.complete_order, environment.staff.get("/orders")["items"])
    assert (order["total"], order["lines"][0]["backordered"]) == ("50.03", "2.5")


def test_refused_order_keeps_every_row_with_its_cause(environment, buyer, staff_session):
    form = {"sku": ["", "", "COD", *["COD"] * 200], "quantity": ["", "3", "", *["0.01"] * 200]}
    response = staff_session.submit_form(PATH, note="Side door", **form)
    assert list_rows(response) == [
        ("", "3", "Choose a product"),
        ("COD", "", "Enter a quantity above 0"),
        *[("COD", "0.01", "")] * 200,
    ]
    assert 'value="Side door"' in response.text
    response = staff_session.submit_form(PATH, sku=["", "COD", "EEL"], quantity=["", "1", "2"])
    assert list_rows(response) == [("COD", "1", ""), ("EEL", "2", "Unknown SKU “EEL”")]
    assert environment.staff.get("/orders")["items"] == []


def test_failed_order_returns_to_its_form(environment, buyer, staff_session):
    environment.create_product("EEL", 5)
    form = {"sku": ["COD", "EEL"], "quantity": ["25", "1"], "delivery_date": str(get_date(2))}
    pending = staff_session.submit_form(PATH, po_number="PO-1", **form)
    assert pending.headers["Refresh"] == "1"
    environment.drain_queues()
    response = staff_session.get_page(pending.url.removeprefix(environment.url))
    assert list_rows(response) == [("COD", "25", "Only 20 kg was available."), ("EEL", "1", "")]
    assert f'value="{get_date(2)}" selected' in response.text
    assert 'value="PO-1"' in response.text


def test_closed_date_needs_the_override(environment, buyer, staff_session):
    day = str(get_date(3))
    environment.staff.put("/warehouses/main", {"closed_dates": [day]})
    form = {"sku": "COD", "quantity": "1", "other_date": day}
    refusal = staff_session.submit_form(PATH, **form)
    assert "Nothing was ordered. Delivery date" in refusal.text
    assert f'<option value="{day}"' not in refusal.text
    staff_session.submit_form(PATH, override_rules="true", **form)
    assert environment.staff.get("/orders")["items"][0]["delivery_date"] == day


def test_estimate_marks_row_that_has_no_sku(buyer, staff_session):
    path = "/ops/customers/bistro/order-estimate"
    response = staff_session.submit_form(path, sku=["COD", ""], quantity=["1", "3"])
    assert response.text.count("This row has no product") == 1
