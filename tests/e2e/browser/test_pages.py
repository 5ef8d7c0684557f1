"""Accessibility, layout, escaping and external requests of the pages, in Chromium."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import click_button, click_cart_button
from tests.support.builders import build_dates, build_lines, build_stay

MARKUP = '<img src=x onerror="alert(1)"><b>\'{{7*7}}'


def test_pages_are_accessible_fit_mobile_viewport_and_escape_markup(
    environment, open_page, http_server
):
    environment.create_product("COD", 5, name=MARKUP, category=MARKUP)
    environment.create_unit(name=MARKUP, description=MARKUP)
    environment.staff.put("/units/lake/feeds/<b>", {"url": http_server.url})
    webhook = environment.staff.post("/webhooks", {"url": http_server.url})
    buyer = environment.create_buyer(name=MARKUP, email="chef@example.com")
    order_lines = [*build_lines("backorder", COD=6), build_stay(1, 3)]
    order = environment.complete_order(
        buyer.book_lines(*order_lines, note=MARKUP, po_number=MARKUP)
    )
    order_path = f"/orders/{order['id']}"
    shipment = {"lines": build_lines(COD=2), "reference": MARKUP}
    returned_line = {"sku": "COD", "quantity": 1, "disposition": "discard"}
    environment.staff.post(f"{order_path}/shipments", shipment)
    environment.staff.post(f"{order_path}/returns", {"lines": [returned_line], "reason": MARKUP})
    environment.staff.post(f"{order_path}/payments", {"amount": "5", "reference": MARKUP})
    environment.record_movement("COD", "write_off", 1, reason=MARKUP)
    environment.run_job("outbound.dispatch")
    buyer_page, staff_page = (
        open_page(environment.invite_user("bistro")),
        open_page(environment.invite_user()),
    )
    buyer_page.goto("/catalogue")
    click_cart_button(buyer_page, "Add")
    date_query = "check_in={check_in}&check_out={check_out}".format(**build_dates(5, 7))
    shop_paths = (
        f"/ /cart /orders {order_path} {order_path}/cancel /account "
        f"/stays?{date_query} /stays/lake?{date_query} /sign-in /no"
    )
    console_paths = (
        f"/orders {order_path} {order_path}/stays/{order['lines'][1]['id']}?{date_query} "
        "/pick-list /products /products/COD /customers /customers/bistro /calendar /units/lake "
        "/alerts /payments /receivables /receivables?customer=bistro /metrics /deliveries /sales "
        "/shortages /shortages/by-product /shortages/by-customer "
        f"/files /settings /webhooks /webhooks/{webhook['id']} /keys /users "
        f"/users/{environment.fetch_value('SELECT min(id) FROM users')}/role"
    )
    paths = [(buyer_page, path) for path in shop_paths.split()]
    paths += [(staff_page, f"/ops{path}") for path in ["", *console_paths.split()]]
    for page in (buyer_page, staff_page):
        page.set_viewport_size({"width": 375, "height": 700})
    for page, path in paths:
        check_layout(page, path)
    assert find_serious_violations(buyer_page) == find_serious_violations(staff_page) == []
    # Both languages have the same elements, so axe-core checks each page only in one.
    for page in (buyer_page, staff_page):
        page.goto("/sign-in")
        click_button(page, "PL: polski")
    for page, path in paths:
        check_layout(page, path)
        assert page.locator("html").get_attribute("lang") == "pl", path
        assert find_serious_violations(page) == [], path


def check_layout(page, path):
    """Open `path` with every section expanded. It must fit the viewport, and escape MARKUP."""
    assert page.goto(path).status == (404 if path == "/no" else 200), path
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    assert page.locator("main img:not([src^='/static/']), main b").count() == 0, path
    assert page.evaluate("document.documentElement.scrollWidth") <= 375, path


def find_serious_violations(page):
    return [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]


def test_api_docs_page_makes_no_external_requests(environment, open_page):
    page, requested_urls = open_page(), []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto("/docs")
    expect(page.get_by_text("Open a cart.")).to_be_visible()
    assert [url for url in requested_urls if not url.startswith((environment.url, "data:"))] == []
