"""The forms of standing orders, in the shop and the console."""

from app.core.weekdays import get_weekday
from tests.support.forms import FormClient
from tests.support.standing_orders import build_path, create_standing_order, run_standing_orders


def test_skipping_an_ordered_date_redirects_to_the_order(environment, buyer, tomorrow):
    session = FormClient(environment.url, environment.invite_user("bistro"))
    view = create_standing_order(buyer, tomorrow, {"COD": 25})
    run_standing_orders(environment)
    (order,) = buyer.get("/orders")["items"]
    assert "Cod: only 20 of 25 kg available." in session.get_page(build_path(view)).text
    response = session.submit_form(build_path(view, "/skip"), delivery_date=str(tomorrow))
    assert response.url.endswith(f"/orders/{order['id']}")
    assert "The date is not skipped." in response.text


def test_stale_edit_form_saves_nothing_and_keeps_input(environment, buyer, tomorrow):
    session = FormClient(environment.url, environment.invite_user("bistro"))
    view = create_standing_order(buyer, tomorrow, {"COD": 1})
    buyer.patch(build_path(view), {"name": "Fish"})
    form = {"weekday": "mon", "method": "invoice", "quantity:COD": "8", "shown_version": "1"}
    response = session.submit_form(build_path(view, "/edit"), **form)
    assert response.status_code == 412
    assert 'value="8"' in response.text
    assert "As it is saved now: Fish" in response.text
    flash = session.submit_and_read_flash(build_path(view, "/delete"), shown_version=1)
    assert "Someone changed this" in flash
    assert buyer.get(build_path(view))["lines"][0]["quantity"] == "1"


def test_staff_create_and_pause_a_customers_standing_order(environment, buyer, tomorrow):
    session = FormClient(environment.url, environment.invite_user())
    path = "/ops/standing-orders/new?customer=bistro"
    form = {"method": "invoice", "name": "Fish <b>", "quantity:COD": "2", "pack:COD": "5:case"}
    assert "Choose at least one delivery day" in session.submit_form(path, **form).text
    session.submit_form(path, weekday=get_weekday(tomorrow), **form)
    (view,) = buyer.get("/standing-orders")["items"]
    assert buyer.get(build_path(view))["lines"][0]["quantity"] == "10"
    session.submit_form("/ops" + build_path(view, "/pause"))
    for page_path in ("/ops/standing-orders", "/ops/customers/bistro", "/ops" + build_path(view)):
        text = session.get_page(page_path).text
        assert "Fish &lt;b&gt;" in text
        assert "Paused" in text


def test_weekdays_are_in_the_language_of_the_page(environment, buyer, tomorrow):
    session = FormClient(environment.url, environment.invite_user("bistro"))
    view = create_standing_order(buyer, tomorrow, {"COD": 1})
    buyer.patch(build_path(view), {"weekdays": ["wed", "fri"]})
    session.headers["Accept-Language"] = "pl"
    assert "śr., pt." in session.get_page("/standing-orders").text
    assert "poniedziałek" in session.get_page(build_path(view, "/edit")).text
