"""The console's forms, submitted without a browser."""

import pytest

from tests.support.builders import CONTACT, build_dates, get_date
from tests.web.pages.unit_forms import read_form_values, submit_unit_form

PAGE_BY_RESOURCE = {"warehouses": "settings", "units": "calendar"}


@pytest.mark.parametrize(
    ("resource", "key_field", "extra_fields"),
    [
        ("products", "sku", {"price": 1}),
        ("customers", "ref", {}),
        ("warehouses", "code", {}),
        ("units", "code", {"timezone": "UTC", "nightly_rate": 9, "max_guests": 2}),
    ],
)
def test_create_form_rejects_existing_identifier(staff_session, resource, key_field, extra_fields):
    def submit_create_form(code):
        return staff_session.submit_and_read_flash(
            f"/ops/{resource}", is_new="True", name=code, **{key_field: code}, **extra_fields
        )

    response = staff_session.get_page(f"/ops/{PAGE_BY_RESOURCE.get(resource, resource)}")
    # Products have a route that only creates.
    assert 'name="is_new"' in response.text or resource == "products"
    assert submit_create_form("lake").startswith("success")
    assert "exists already" in submit_create_form("Lake")


def test_console_inventory_and_account_forms_save_changes(environment, staff_session):
    for path, fields in [
        ("warehouses", {"code": "north", "name": "North", "timezone": "UTC", "is_new": "True"}),
        ("categories", {"name": "Fish", "ttl_seconds": "600", "is_new": "True"}),
        ("products", {"sku": "COD", "name": "Cod", "price": "9", "category": "Fish", "step": ""}),
        ("movements", {"sku": "COD", "kind": "count", "quantity": "8", "expected_on_hand": "0"}),
        ("customers", {"ref": "a/b", "name": "A", "vip": ["false", "true"], "is_new": "True"}),
        ("prices", {"customer": "a/b", "sku": "COD", "price": "8,5"}),
        ("customers/a%2Fb/keys", {}),
        ("users", {"email": "a@example.com", "role": "buyer", "customer": "a/b"}),
        ("webhooks", {"url": "https://erp.example/hook"}),
    ]:
        assert staff_session.submit_and_read_flash(f"/ops/{path}", **fields).startswith(
            "success"
        ), path
    cart = environment.staff.post(
        "/carts", {"customer": "a/b", "lines": [{"sku": "COD", "quantity": 2}]}
    )
    assert (cart["total"], environment.get_available_quantity("COD")) == ("17.00", 6)
    assert "COD,Cod" in staff_session.get_page("/ops/exports/stock").text


def test_console_rental_unit_forms_save_changes(environment, staff_session):
    season = {"first_night": get_date(2), "last_night": get_date(2), "nightly_rate": "50"}
    unit = {"code": "lake", "name": "L", "timezone": "UTC", "nightly_rate": "9", "max_guests": 2}
    staff_session.submit_form("/ops/units", is_new="True", **unit)
    for path, fields in [
        ("seasons", season),
        ("cancellation/remove", {}),
        ("blocks", {"first_night": get_date(8), "last_night": get_date(8)}),
        ("feeds", {"name": "airbnb", "url": ""}),
        ("feeds/airbnb/replace", {}),
        ("bookings", {"guests": 2, **build_dates(1, 3), **CONTACT}),
    ]:
        flash = submit_unit_form(staff_session, f"/ops/units/lake/{path}", **fields)
        assert flash.startswith("success"), path
    order = environment.complete_order(environment.staff.get("/orders")["items"][0])
    assert (order["total"], order["lines"][0]["terms"]["cancellation"]) == ("59.00", [])
    order_path = f"/ops/orders/{order['id']}"
    stay_path = f"{order_path}/stays/{order['lines'][0]['id']}"
    preview_path = f"{stay_path}?check_in={get_date(4)}&check_out={get_date(5)}"
    staff_session.submit_form(stay_path, **read_form_values(staff_session, stay_path, preview_path))
    assert environment.get_nights() == {4: "stay", 8: "block"}
    staff_session.open_form(f"{order_path}/cancel?waive_fees=true", f"{order_path}/cancel")()
    assert environment.staff.refresh_resource(order)["total"] == "0.00"


def test_customer_form_and_import_set_minimum_shelf_life(environment, buyer, staff_session):
    assert 'name="min_shelf_life_days"' in staff_session.get_page("/ops/customers/bistro").text
    staff_session.open_form("/ops/customers/bistro", "/ops/customers")(min_shelf_life_days="3")
    assert environment.staff.get("/customers/bistro")["min_shelf_life_days"] == 3
    text = "Ref,Name,Min shelf life days\nbistro,B,5\n"
    staff_session.apply_preview(staff_session.upload_file("/ops/imports", text, kind="customers"))
    assert environment.staff.get("/customers/bistro")["min_shelf_life_days"] == 5
