"""The delivery note, and the ship form of a product with lots."""

from tests.support.forms import read_flash
from tests.support.fulfillment import list_documents, void_last_document
from tests.support.lots import create_lots, set_lot_status
from tests.support.picking import confirm_order, get_lots_on_hand
from tests.web.pages.support import read_page_text, ship_goods


def test_note_names_missing_parties_and_void(environment, staff_session, buyer):
    order = confirm_order(environment, buyer, 5)
    ship_goods(environment, order, COD=2)
    ship_goods(environment, order, COD=3)
    void_last_document(environment, order, "shipments")
    shipment = list_documents(environment, order, "shipments")[-1]
    text = read_page_text(staff_session, f"/ops/shipments/{shipment['id']}/delivery-note")
    for expected_text in (
        f"Delivery note {order['number']}/2",
        "The seller's name or address is missing",
        "The recipient has no address",
        "This note is void. Recorded by mistake.",
        "Cod COD 3 kg",
    ):
        assert expected_text in text


def test_note_is_in_the_customer_language(environment, staff_session):
    environment.create_product("COD", 20)
    order = confirm_order(environment, environment.create_buyer(locale="pl_PL"), 5)
    ship_goods(environment, order, COD=5)
    (shipment,) = list_documents(environment, order, "shipments")
    text = read_page_text(staff_session, f"/ops/shipments/{shipment['id']}/delivery-note")
    for expected_text in ("Back to the order", "Dokument WZ", "Data i podpis"):
        assert expected_text in text


def test_stale_ship_form_never_substitutes_another_lot(environment, staff_session):
    create_lots(environment, A=(5, 5), B=(5, 9))
    order = confirm_order(environment, environment.create_buyer(), 5)
    path = f"/ops/orders/{order['id']}"
    submit_shipment = staff_session.open_form(path, f"{path}/ship")
    set_lot_status(environment, "A", "recalled")
    flash = read_flash(submit_shipment())
    assert flash == "error: Lot A of COD is recalled."
    assert get_lots_on_hand(environment) == {"A": 5, "B": 5}
