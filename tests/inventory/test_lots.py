"""Listing, correcting, tracing and recalling lots."""

import csv
import io
from functools import partial

from tests.support.builders import CONTACT, build_lines, get_date
from tests.support.concurrency import run_concurrently
from tests.support.lots import create_lots, get_lot_path, get_lots, set_lot_status
from tests.support.purchasing import create_purchase_order, receive_lines


def ship_quantity(environment, order, quantity):
    environment.complete_order(order)
    body = {"lines": build_lines(COD=quantity)}
    environment.staff.post(f"/orders/{order['id']}/shipments", body)
    return environment.staff.get(f"/orders/{order['id']}/shipments")["items"][-1]


def list_recall_emails(environment):
    query = "SELECT content FROM messages WHERE content ->> 'subject' LIKE 'Recall%' ORDER BY id"
    return environment.fetch_values(query)


def test_lots_are_filtered_and_paged(environment):
    create_lots(environment, A=(1, 2), B=(1, 9), C=(1,))
    create_lots(environment, "HAKE", Ż9=(1, 5))
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.record_movement("COD", "transfer", 1, lot="A", to_warehouse="north")
    environment.record_movement("COD", "write_off", 1, lot="C")
    set_lot_status(environment, "B", "quarantined")
    for query, expected_codes in {
        "sku=cod": "A B C",
        "code=ż9": "Ż9",
        "q=z9 hak": "Ż9",
        "status=quarantined": "B",
        "warehouse=north": "A",
        "in_stock=false": "C",
        "warehouse=main&in_stock=true": "B Ż9",
        f"expires_to={get_date(5)}": "A Ż9",
        f"expires_from={get_date(6)}": "B C",
    }.items():
        lots = environment.staff.get(f"/lots?{query}")["items"]
        assert [lot["code"] for lot in lots] == expected_codes.split(), query
    cursor = environment.staff.get("/lots?limit=3")["next"]
    assert [lot["code"] for lot in environment.staff.get(f"/lots?after={cursor}")["items"]] == [
        "Ż9"
    ]
    environment.staff.get("/lots?warehouse=south", expected_status=422)
    for suffix in ("", "/trace", "/recipients"):
        environment.staff.get(f"/lots/0{suffix}", expected_status=404)
    environment.staff.post(
        "/lots/0/status", {"status": "recalled", "reason": "x"}, expected_status=404
    )


def test_corrected_date_makes_an_order_short_and_requires_the_current_version(environment):
    create_lots(environment, A=(10, 9))
    order = environment.create_buyer().book_lines(
        *build_lines(COD=4), delivery_date=str(get_date(5))
    )
    environment.complete_order(order)
    correct = partial(environment.staff.patch, get_lot_path(environment, "A"))
    body = {"expires_on": str(get_date(4)), "reason": "Mistyped."}
    result = correct(body, headers={"If-Match": '"1"'})
    assert [item["short"] for item in result["short_orders"]] == ["4"]
    correct(body, headers={"If-Match": '"1"'}, expected_status=412)
    correct({"reason": "Mistyped."}, expected_status=422)
    assert correct(body)["version"] == 2
    assert correct(body | {"expires_on": None})["short_orders"] == []
    assert environment.get_alert_types() == []
    assert len(environment.get_events("lot.expiry_changed")) == 2


def test_quarantine_covers_orders_from_other_lots_and_release_fills_backorders(environment):
    create_lots(environment, A=(10, 5), B=(6, 9))
    buyer = environment.create_buyer()
    _, second = [environment.complete_order(buyer.place_order(COD=4)) for _ in range(2)]
    result = set_lot_status(environment, "A", "quarantined")
    assert [(item["order_id"], item["short"]) for item in result["short_orders"]] == [
        (second["id"], "2")
    ]
    assert set_lot_status(environment, "A", "quarantined") == result
    backorder = environment.complete_order(buyer.place_order("backorder", COD=3))
    assert set_lot_status(environment, "A", "released")["short_orders"] == []
    assert buyer.refresh_resource(backorder)["lines"][0]["allocated"] == "3"
    assert environment.get_alert_types() == []
    assert len(environment.get_events("lot.status_changed")) == 2


def test_trace_reconciles_net_of_counts_and_voids(environment):
    create_lots(environment, A=(100, 5))
    buyer = environment.create_buyer()
    order = buyer.place_order(COD=30)
    ship_quantity(environment, order, 30)
    voided = ship_quantity(environment, environment.create_buyer("cafe").place_order(COD=7), 7)
    environment.staff.post(f"/shipments/{voided['id']}/void", {"reason": "Mistake."})
    for quantity, disposition in [(4, "restock"), (1, "discard")]:
        lines = [{"sku": "COD", "quantity": quantity, "disposition": disposition}]
        environment.staff.post(
            f"/orders/{order['id']}/returns", {"lines": lines, "reason": "Soft."}
        )
    environment.record_movement("COD", "write_off", 2, lot="A")
    environment.record_movement("COD", "count", 70, lot="A", expected_on_hand=72)

    trace = environment.staff.get(f"{get_lot_path(environment, 'A')}/trace")
    names = ("received", "returned", "adjusted", "shipped", "written_off", "on_hand")
    assert [trace[name] for name in names] == ["100", "5", "-2", "30", "3", "70"]
    (shipment,) = trace["shipments"]
    assert [shipment[name] for name in ("order_id", "customer", "quantity", "returned")] == [
        order["id"],
        "bistro",
        "30",
        "5",
    ]
    assert [receipt["quantity"] for receipt in trace["receipts"]] == ["100"]


def test_recall_emails_each_address_once_and_names_those_without_one(environment, stripe):
    create_lots(environment, A=(100, 5))
    environment.create_product("COD", public=True)
    bistro = environment.create_buyer(email="chef@example.com")
    cafe = environment.create_buyer("cafe", name="=Cafe", phone="555 0100")
    for buyer, quantity in [(bistro, 3), (bistro, 4), (cafe, 5)]:
        ship_quantity(environment, buyer.place_order(COD=quantity), quantity)
    cart = environment.anonymous.create_cart(COD=2)
    guest = environment.anonymous.create_guest_client(cart)
    guest_order = environment.complete_order(guest.check_out_cart(cart, "hosted", contact=CONTACT))
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    ship_quantity(environment, guest_order, 2)

    set_lot_status(environment, "A", "quarantined", 422, notify_customers=True)
    assert set_lot_status(environment, "A", "recalled")["notified"] == 0
    recall = partial(
        set_lot_status, environment, "A", "recalled", notify_customers=True, message="Call us."
    )
    results = run_concurrently(recall, recall)
    assert sorted(result["notified"] for result in results) == [0, 2]
    assert [item["customer"] for item in results[0]["unreachable"]] == ["cafe"]
    emails = list_recall_emails(environment)
    assert [email["to"] for email in emails] == ["chef@example.com", CONTACT["email"]]
    assert emails[0]["subject"] == "Recall: Cod, lot A"
    assert "You received 7 kg of it with orders" in emails[0]["body"]
    assert "\nCall us.\n" in emails[0]["body"]

    export = environment.staff.send_request("GET", f"{get_lot_path(environment, 'A')}/recipients")
    rows = csv.DictReader(io.StringIO(export.content.decode("utf-8-sig")))
    assert [(row["name"], row["quantity"], row["notice"]) for row in rows] == [
        ("Bistro", "7", "unsent"),
        ("'=Cafe", "5", ""),
        ("A Guest", "2", "unsent"),
    ]
    environment.staff.put("/customers/cafe", {"email": "cafe@example.com"})
    assert recall()["notified"] == 1
    set_lot_status(environment, "A", "released")
    assert recall()["notified"] == 3
    assert get_lots(environment)["A"]["status"] == "recalled"


def test_recall_email_that_was_not_sent_is_queued_once_a_mail_server_is_set(
    environment, override_settings
):
    create_lots(environment, A=(10, 5))
    ship_quantity(
        environment, environment.create_buyer(email="a@example.com").place_order(COD=1), 1
    )
    recall = partial(set_lot_status, environment, "A", "recalled", notify_customers=True)
    assert recall()["recipients"][0]["notice"] == "unsent"
    override_settings(smtp_url="smtp://127.0.0.1")  # No task runs, so nothing connects to it.
    assert recall()["recipients"][0]["notice"] == "pending"
    assert recall()["notified"] == 0


def test_repeated_status_does_not_warn_carts_again(environment):
    create_lots(environment, A=(10, 5))
    environment.create_buyer().create_cart(COD=4)
    for _ in range(2):
        set_lot_status(environment, "A", "quarantined")
    assert len(environment.get_events("hold.at_risk")) == 1


def test_trace_names_the_supplier_of_each_receipt(environment):
    create_lots(environment, A=(1, 5))
    purchase_order = create_purchase_order(environment, 1, {"COD": 9})
    receive_lines(environment, purchase_order, {"sku": "COD", "quantity": 9, "lot": "a"})
    trace = environment.staff.get(f"{get_lot_path(environment, 'A')}/trace")
    field_names = ("quantity", "supplier", "supplier_name", "purchase_order_id")
    assert [[receipt[name] for name in field_names] for receipt in trace["receipts"]] == [
        ["1", None, None, None],
        ["9", "fishery", "Fishery", purchase_order["id"]],
    ]
