"""The shop's cart and catalogue, without scripts."""

import pytest

from tests.support.builders import build_stay
from tests.support.forms import PASSWORD, FormClient
from tests.web.pages.support import find_form_action, read_hidden_values, read_page_text


def set_line(session, sku="COD", quantity="5", **fields):
    return session.submit_and_read_flash("/cart/lines", sku=sku, quantity=quantity, **fields)


def read_version(session):
    return read_hidden_values(session, "/cart")["shown_version"]


def update_quantities(session, quantities, version=None, **fields):
    fields |= {f"quantity.{sku}": quantity for sku, quantity in quantities.items()}
    version = version or read_version(session)
    return session.submit_and_read_flash("/cart/quantities", shown_version=version, **fields)


def get_cart(buyer):
    (cart,) = buyer.get("/carts")["items"]
    return buyer.get(f"/carts/{cart['id']}")


def get_held_quantities(buyer):
    return {line["sku"]: line["held"] for line in get_cart(buyer)["lines"]}


def test_change_renews_cart_past_cap_and_names_differences(environment, buyer, buyer_session):
    environment.create_product("HAM", 5)
    set_line(buyer_session)
    environment.advance_time(minutes=200)
    environment.create_buyer("rival").create_cart(COD=17)
    environment.create_product("COD", price=12)
    assert set_line(buyer_session, "HAM", "1").splitlines()[1:] == [
        "Cod: 3 of 5 kg held; now 12.00\xa0EUR, was 10.00\xa0EUR."
    ]
    assert get_held_quantities(buyer) == {"COD": "3", "HAM": "1"}


def test_order_list_is_added_to_cart_past_cap(environment, buyer, buyer_session):
    set_line(buyer_session)
    environment.advance_time(minutes=200)
    buyer_session.apply_preview(buyer_session.upload_file("/cart/import", "sku,quantity\nCOD,7"))
    assert get_held_quantities(buyer) == {"COD": "7"}


@pytest.mark.parametrize(
    ("is_sold", "expected_text"),
    [(True, "The rest is sold out."), (False, "Another 5 kg is available now. Hold 5 kg more")],
)
def test_shortage_has_its_current_cause(environment, buyer_session, is_sold, expected_text):
    rival = environment.create_buyer("rival")
    rival_cart = rival.create_cart(COD=15)
    set_line(buyer_session, quantity="10")
    assert "Other carts hold 15 kg." in read_page_text(buyer_session, "/cart")
    if is_sold:
        environment.complete_order(rival.check_out_cart(rival_cart))
    else:
        environment.advance_time(minutes=10)
        set_line(buyer_session, quantity="10")
        environment.advance_time(minutes=7)
    text = read_page_text(buyer_session, "/cart")
    assert expected_text in text
    assert "Other carts" not in text


def test_quantity_below_minimum_is_not_offered(environment, buyer_session):
    environment.create_product("HAM", 2, min_quantity=5)
    set_line(buyer_session, "HAM")
    text = read_page_text(buyer_session, "/cart")
    assert "The minimum order is 5 kg." in text
    assert "Take only" not in text


def test_update_keeps_choice_to_backorder(buyer, buyer_session):
    set_line(buyer_session, quantity="30", on_shortage="backorder")
    set_line(buyer_session, quantity="31")
    update_quantities(buyer_session, {"COD": "32"})
    assert get_cart(buyer)["lines"][0]["backordered"] == "12"


def test_quantities_are_saved_atomically(environment, buyer, buyer_session):
    environment.create_product("HAM", 9)
    set_line(buyer_session, "COD")
    set_line(buyer_session, "HAM")
    old_version = read_version(buyer_session)
    assert update_quantities(buyer_session, {"COD": "2", "HAM": "x"}).startswith("error")
    assert "No quantity was changed" in update_quantities(buyer_session, {"COD": "5", "HAM": "5"})
    update_quantities(buyer_session, {"COD": "2", "HAM": "3,5"})
    assert update_quantities(buyer_session, {"COD": "1"}, old_version).startswith("error")
    assert set_line(buyer_session, shown_version="absent").startswith("error")
    assert get_held_quantities(buyer) == {"COD": "2", "HAM": "3.5"}
    update_quantities(buyer_session, {"COD": "4", "HAM": "3.5"}, remove="HAM")
    assert get_held_quantities(buyer) == {"COD": "4"}


def test_released_hold_shows_reason_and_is_not_renewed(environment, buyer, buyer_session):
    environment.create_product("HAM", 9)
    set_line(buyer_session)
    release = {"cart_id": get_cart(buyer)["id"], "sku": "COD", "reason": "Failed inspection"}
    environment.staff.post("/holds/release", release)
    set_line(buyer_session, "HAM")
    text = read_page_text(buyer_session, "/cart")
    assert "Cod: our staff released your hold (Failed inspection)." in text
    assert "lapsed" not in text.lower()
    assert [notice["type"] for notice in get_cart(buyer)["notices"]] == ["hold.expired"]
    assert get_held_quantities(buyer) == {"COD": "0", "HAM": "5"}
    set_line(buyer_session)
    environment.advance_time(minutes=17)
    assert "Failed inspection" not in read_page_text(buyer_session, "/cart")


def test_stale_checkout_orders_nothing(environment, buyer, buyer_session):
    set_line(buyer_session)
    action = find_form_action(buyer_session, "/cart", '[^"]+/checkout')

    def check_out(version):
        return buyer_session.submit_and_read_flash(action, method="invoice", shown_version=version)

    old_version = read_version(buyer_session)
    set_line(buyer_session, quantity="6")
    assert check_out(old_version).startswith("error")
    assert check_out(read_version(buyer_session)) == "success"
    assert "already ordered" in check_out(old_version)
    set_line(buyer_session, quantity="1")
    assert "an earlier cart, so nothing was ordered" in check_out(old_version)
    assert len(buyer.get("/orders")["items"]) == 1


@pytest.mark.parametrize(("own_quantity", "expected_quantity"), [(0, 4), (1, 4), (6, 6)])
def test_signing_in_moves_guest_cart(
    environment, buyer, buyer_session, own_quantity, expected_quantity
):
    environment.create_product("LOGS", max(4, own_quantity + 4 * (own_quantity > 4)), public=True)
    environment.create_unit()
    guest_session = FormClient(environment.url)
    set_line(guest_session, "LOGS", "4")
    guest_session.submit_form("/cart/lines", **build_stay(7, 9))
    if own_quantity:
        set_line(buyer_session, "LOGS", str(own_quantity))
    email = environment.fetch_value("SELECT email FROM users WHERE customer_id IS NOT NULL")
    flash = guest_session.submit_and_read_flash("/sign-in", email=email, password=PASSWORD)
    assert flash == "success: What you chose as a guest is in your cart."
    assert [line["state"] for line in get_cart(buyer)["lines"]] == ["held", "held"]
    assert environment.get_stock("LOGS")["held"] == expected_quantity
    assert list(environment.get_nights()) == [7, 8]


def test_catalog_filters_by_category_and_shows_descriptions(environment, buyer_session):
    environment.create_product("HAM", 5, category="Meat", description="Smoked over beech.")
    environment.create_product("EEL", 5, category="Fish")
    text = read_page_text(buyer_session, "/catalogue?category=Meat")
    assert "All products Fish Meat Ham" in text
    assert "Smoked over beech." in text
    assert "Eel" not in text
