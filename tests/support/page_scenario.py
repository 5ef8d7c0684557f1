"""An installation whose pages, between them, show every form."""

from werkzeug import Response

from app.core.errors import build_inactive_customer_error
from app.orders.transitions import raise_standing_order_alert
from harness.fake_stripe import VALID_CARD
from tests.support.builders import CONTACT, build_dates, build_lines, build_stay, get_date
from tests.support.channels import build_labelled_calendar, create_block, fetch_exported_events
from tests.support.deposits import DEPOSIT
from tests.support.forms import FormClient
from tests.support.fulfillment import return_goods, ship_order
from tests.support.lots import create_lots
from tests.support.purchasing import create_purchase_order
from tests.support.standing_orders import build_path, create_standing_order
from tests.support.stays import advance_stays, build_stay_path


def fill_installation(environment, stripe, http_server):
    """Return a signed-in FormClient for each role, with the URLs at which its crawl starts."""
    buyer = _create_catalog(environment)
    guest = FormClient(environment.url)
    guest.submit_form("/cart/lines", sku="COD", quantity="1")
    environment.advance_time(minutes=20)
    environment.run_job("sweep")
    staff_urls, buyer_urls, guest_urls = _create_orders(environment, stripe, buyer)
    _create_supply(environment, buyer)
    _create_integrations(environment, http_server)
    environment.record_heartbeat()
    staff = FormClient(environment.url, environment.invite_user())
    picker = FormClient(environment.url, environment.invite_user(role="picker"))
    shopper = FormClient(environment.url, environment.invite_user("bistro"))
    shopper.submit_form("/cart/lines", sku="COD", quantity="1.5")
    password_url = environment.invite_user("grill").removeprefix(environment.url)
    return [
        (staff, ["/ops", "/ops/counts?sku=COD", *staff_urls]),
        (picker, ["/ops/picking"]),
        (shopper, ["/", *buyer_urls]),
        (guest, ["/", password_url, *guest_urls]),
    ]


def _create_catalog(environment):
    staff = environment.staff
    packs = [{"code": "karton", "quantity": "2.5"}]
    environment.create_product(
        "COD", 100, public=True, price="10.5", weight_tolerance="0.1", packs=packs
    )
    environment.create_product("RICE", 2)
    create_lots(environment, "HAKE", A=(5, 30))
    staff.put("/categories/Fish", {"ttl_seconds": 900})
    season = {
        "first_night": str(get_date(90)),
        "last_night": str(get_date(95)),
        "nightly_rate": 150,
    }
    environment.create_unit(
        deposit=DEPOSIT, seasons=[season], cancellation=[{"days_before": 0, "refund": 1}]
    )
    staff.put("/warehouses/main", {"closed_dates": [str(get_date(60))]})
    create_block(environment, 70, 72)
    environment.create_buyer("grill")
    buyer = environment.create_buyer(card=VALID_CARD, email="chef@example.com")
    staff.put("/prices", {"items": [{"customer": "bistro", "sku": "RICE", "price": 9}]})
    return buyer


def _create_orders(environment, stripe, buyer):
    """Return the URLs of previews that no link leads to, for staff, the buyer and a guest."""
    staff = environment.staff
    begun_order = environment.complete_order(buyer.book_lines(build_stay(0, 3)))
    advance_stays(environment, days=1)
    lines = [*build_lines("backorder", COD="2.5", RICE=6), build_stay(30, 32), build_stay(35, 37)]
    open_order = environment.complete_order(buyer.book_lines(*lines))
    shipped_order = environment.complete_order(buyer.place_order(COD=4))
    for _ in range(2):
        ship_order(environment, shipped_order, 2)
    staff.post(f"/orders/{shipped_order['id']}/payments", {"amount": 42})
    return_goods(environment, shipped_order, 1)
    ship_order(environment, environment.complete_order(buyer.place_order(HAKE=2)), 1, sku="HAKE")
    environment.complete_order(buyer.place_order(COD=1000))

    guest_lines = [build_stay(20, 22), build_stay(24, 26)]
    cart = environment.anonymous.hold_lines(*guest_lines)
    guest = environment.anonymous.create_guest_client(cart)
    environment.complete_order(guest.check_out_cart(cart, contact=CONTACT))
    guest_token = cart["token"]
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    environment.complete_order(buyer.book_lines(*build_lines(COD=1), payment={"method": "hosted"}))
    # A card has paid the deposit, and the buyer may pay the balance early.
    environment.complete_order(buyer.book_lines(build_stay(50, 52), payment={"method": "card"}))

    dates = "check_in={check_in}&check_out={check_out}".format(**build_dates(40, 42))
    staff_urls = [
        f"/ops/orders/{open_order['id']}/cancel?reason=Asked",
        f"/ops{build_stay_path(open_order)}?{dates}",
        f"/ops{build_stay_path(open_order)}/cancel?reason=Asked",
        f"/ops{build_stay_path(begun_order)}/end?reason=Left",
    ]
    return staff_urls, [f"/stays/lake?{dates}"], [f"/bookings/{guest_token}", f"/stays?{dates}"]


def _create_supply(environment, buyer):
    create_purchase_order(environment, 3, {"RICE": 1}, status="draft")
    create_purchase_order(environment, 0, {"COD": 10})
    settings = [{"sku": "RICE", "supplier": "fishery"}]
    environment.staff.put("/purchasing-settings", {"items": settings})
    create_standing_order(buyer, get_date(3), {"COD": 1}, skip_dates=[str(get_date(10))])
    buyer.post(build_path(create_standing_order(buyer, get_date(4), {"COD": 2}), "/pause"))
    # Alerts with one cause form a group.
    error = build_inactive_customer_error("bistro")
    with environment.connection.open_transaction():
        for standing_order_id in environment.fetch_values("SELECT id FROM standing_orders"):
            raise_standing_order_alert(
                environment.connection,
                standing_order_id,
                "bistro",
                get_date(3),
                error.code,
                error.detail,
            )


def _create_integrations(environment, http_server):
    staff = environment.staff
    # The channel repeats two exported stays, which raises alerts about possible echoes.
    http_server.response = Response(build_labelled_calendar())
    fetch_exported_events(staff.put("/units/lake/feeds/portal", {"url": http_server.url}))
    http_server.response = Response(build_labelled_calendar((30, 32), (35, 37), (60, 62)))
    staff.post("/units/lake/feeds/portal/sync")
    environment.drain_queues()
    http_server.response = Response(status=410)
    staff.post("/webhooks", {"url": http_server.url, "types": ["stock.moved"]})
    environment.record_movement("COD", "receipt", 1)
    environment.run_job("outbound.dispatch")
    environment.drain_queues()
    environment.execute_sql("""
        INSERT INTO tuning_changes (week, product_id, setting, before, after, evidence)
        SELECT current_date, id, 'ttl_seconds', 750, 900, '{"expired": 9, "ordered": 11}'
        FROM products WHERE sku = 'COD';
        UPDATE products SET tuned_ttl_seconds = 900 WHERE sku = 'COD'
    """)
