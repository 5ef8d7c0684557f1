"""What a buyer and staff are told about goods that a purchase order supplies."""

from tests.support.builders import get_date
from tests.support.forms import FormClient
from tests.support.notifications import dispatch_notifications
from tests.support.purchasing import (
    create_purchase_order,
    get_purchase_order_path,
    place_dated_order,
    receive_lines,
)
from tests.web.pages.support import read_page_text


def test_buyer_is_notified_of_delay_and_of_new_supply_but_not_of_arrival(environment, smtp_server):
    environment.create_product("COD", 0)
    purchase_order = create_purchase_order(environment, 2, {"COD": 100})
    buyer = environment.create_buyer(email="chef@example.com")
    order = place_dated_order(environment, buyer, 3, COD=60)
    dispatch_notifications(environment)
    for day_offset in (5, 3):
        body = {"expected_on": str(get_date(day_offset))}
        environment.staff.request_json("PATCH", get_purchase_order_path(purchase_order), body)
    receive_lines(environment, purchase_order, {"sku": "COD", "quantity": 100})
    dispatch_notifications(environment)

    messages = sorted(smtp_server.inbox, key=lambda message: message["Message-ID"])
    confirmation, delay, new_supply = (
        message.get_content() for message in messages if message["To"] == "chef@example.com"
    )
    assert "60 kg  Cod (60 expected by your delivery date)" in confirmation
    assert f"may not reach you on {get_date(3):%-d %B %Y}." in delay
    assert "Now on backorder: 60 kg." in delay
    assert "60 kg is promised to you" in new_supply

    events = buyer.get(f"/orders/{order['id']}/history")["events"][-3:]
    assert [(event["type"], event["data"].get("incoming")) for event in events] == [
        ("order.delayed", None),
        ("order.supply_changed", "60"),
        ("order.supply_changed", "0"),
    ]
    staff_session = FormClient(environment.url, environment.invite_user())
    text = read_page_text(staff_session, f"/ops/orders/{order['id']}")
    for title in ("stock delayed", "covered by a purchase order", "quantity allocated from stock"):
        assert title in text
