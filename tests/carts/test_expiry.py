"""Expiry, extension and restoration of a cart's holds."""

from datetime import UTC, datetime, timedelta
from functools import partial

from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


def get_remaining_minutes(cart):
    expiry_times = [datetime.fromisoformat(line["expires_at"]) for line in cart["lines"]]
    return [
        round((expires_at - datetime.now(UTC)) / timedelta(minutes=1))
        for expires_at in expiry_times
    ]


def get_notice_types(cart):
    return [notice["type"] for notice in cart["notices"]]


def test_ttl_precedence_is_pinned_tuned_category_default(environment):
    buyer = environment.create_buyer()
    environment.create_product("COD", 99, category="Fish")
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [15]
    environment.staff.put("/categories/Fish", {"ttl_seconds": 600})
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [10]
    environment.execute_sql("UPDATE products SET tuned_ttl_seconds = 720")
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [12]
    environment.create_product(
        "COD", ttl_seconds=300, ttl_until=str(datetime.now(UTC) + timedelta(days=1))
    )
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [5]
    environment.advance_time(days=2)
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [12]
    environment.staff.put("/categories/Fish", {"ttl_seconds": 1800})
    assert get_remaining_minutes(buyer.create_cart(COD=1)) == [30]


def test_keepalive_extends_each_hold_by_its_ttl_and_never_shortens_it(environment):
    environment.create_product("COD", 9, ttl_seconds=600)
    environment.create_product("RICE", 9, ttl_seconds=1800)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1, RICE=1)
    environment.advance_time(minutes=5)
    responses = run_concurrently(
        partial(buyer.send_keepalive, cart), partial(buyer.send_keepalive, cart)
    )
    assert [get_remaining_minutes(response) for response in responses] == [[10, 30], [10, 30]]
    environment.create_product("RICE", ttl_seconds=60)
    assert get_remaining_minutes(buyer.send_keepalive(cart)) == [10, 30]


def test_hold_lapses_after_60_second_grace_period_without_sweep(environment):
    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=5)
    environment.advance_time(minutes=15, seconds=55)
    assert environment.get_available_quantity("COD") == 0
    environment.advance_time(seconds=6)
    assert get_notice_types(buyer.refresh_resource(cart)) == ["hold.expired"]
    assert environment.get_available_quantity("COD") == 5
    assert environment.create_buyer("rival").create_cart(COD=5)["lines"][0]["held"] == "5"


def test_concurrent_sweeps_expire_each_hold_once(environment):
    skus = environment.create_products(1200)
    environment.create_buyer().create_cart(**dict.fromkeys(skus, 1))
    environment.advance_time(minutes=17)
    environment.create_buyer("live").create_cart(P0000=1)
    run_concurrently(partial(environment.run_job, "sweep"), partial(environment.run_job, "sweep"))
    assert environment.fetch_value("SELECT count(*) FROM stock_holds") == 1
    assert len(environment.get_events("hold.expired")) == 1200


def test_sweep_skips_locked_stock_row(environment):
    environment.create_buyer().create_cart(**dict.fromkeys(environment.create_products(2), 1))
    environment.advance_time(minutes=17)
    with environment.connection.open_transaction():
        environment.execute_sql("SELECT FROM stock LIMIT 1 FOR NO KEY UPDATE")
        environment.run_job("sweep")
    assert len(environment.get_events("hold.expired")) == 1


def test_keepalives_and_changes_cannot_extend_hold_past_cap(environment):
    environment.create_product("COD", 1)
    buyer, other_buyer = environment.create_buyer(), environment.create_buyer("rival")
    cart = buyer.create_cart(COD=1)
    for _ in range(11):
        environment.advance_time(minutes=10)
        buyer.send_keepalive(cart)
        buyer.change_cart(cart, COD=0)
        assert buyer.change_cart(cart, COD=2)["lines"][0]["held"] == "1"
    assert get_remaining_minutes(buyer.send_keepalive(cart)) == [10]
    environment.advance_time(minutes=10, seconds=30)
    assert buyer.change_cart(cart, COD=2, expected_status=409)["code"] == "hold_cap_reached"
    assert other_buyer.create_cart(COD=1)["lines"][0]["held"] == "0"
    environment.advance_time(seconds=31)
    assert other_buyer.create_cart(COD=1)["lines"][0]["held"] == "1"


def test_repeated_failed_checkouts_cannot_extend_hold_past_cap(environment):
    environment.create_product("COD", 1)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    for _ in range(13):
        buyer.send_keepalive(cart)
        order = buyer.check_out_cart(cart, expected_total=1)
        environment.advance_time(minutes=10)
        assert get_order_outcome(environment.complete_order(order)) == "price_changed"
    assert environment.get_available_quantity("COD") == 1


def test_cart_past_cap_can_be_checked_out_or_copied_but_not_restored(environment):
    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    cart_to_order, cart_to_copy = buyer.create_cart(COD=1), buyer.create_cart(COD=2)
    environment.advance_time(days=2)
    error = buyer.post(f"/carts/{cart_to_copy['id']}/restore", expected_status=409)
    assert error["code"] == "hold_cap_reached"
    order = environment.complete_order(buyer.check_out_cart(cart_to_order))
    assert get_order_outcome(order) == "confirmed"
    assert get_remaining_minutes(buyer.post(f"/carts/{cart_to_copy['id']}/copy")) == [15]


def test_empty_cart_past_cap_starts_a_new_hold_period(environment):
    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    buyer.change_cart(cart, COD=0)
    environment.advance_time(minutes=121)
    assert get_remaining_minutes(buyer.change_cart(cart, COD=2)) == [15]
    environment.advance_time(minutes=121)
    assert buyer.change_cart(cart, COD=3, expected_status=409)["code"] == "hold_cap_reached"


def test_restore_holds_available_stock_and_reports_changes(environment):
    environment.create_product("COD", 10)
    environment.create_product("HAM", 10)
    environment.create_product("OIL", 10)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=8, HAM=1, OIL=1)
    environment.advance_time(minutes=17)
    environment.create_buyer("rival").create_cart(COD=5)
    environment.create_product("HAM", price=12)
    restored_cart = buyer.post(f"/carts/{cart['id']}/restore")
    assert [line["held"] for line in restored_cart["lines"]] == ["5", "1", "1"]
    assert (
        restored_cart["notices"][0]["message"] == "COD: 5 of 8 kg held. HAM: now 12.00, was 10.00."
    )


def test_expiry_warning_is_emitted_once_two_minutes_before_expiry(environment):
    buyer = environment.create_buyer()
    cart = buyer.create_cart(**dict.fromkeys(environment.create_products(3), 1))
    for warning_count in (0, 1):
        environment.advance_time(minutes=12, seconds=55)
        environment.run_job("warn")
        assert get_notice_types(buyer.refresh_resource(cart)) == []
        assert len(environment.get_events("hold.expiring")) == warning_count
        environment.advance_time(seconds=6)
        run_concurrently(partial(environment.run_job, "warn"), partial(environment.run_job, "warn"))
        environment.run_job("warn")
        assert len(environment.get_events("hold.expiring")) == warning_count + 1
        assert buyer.refresh_resource(cart)["notices"][0]["can_extend"]
        assert get_notice_types(buyer.send_keepalive(cart)) == []


def test_expiry_warning_at_cap_reports_hold_as_not_extendable(environment):
    environment.create_product("COD", 1, ttl_seconds=9000)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    environment.advance_time(minutes=119)
    environment.run_job("warn")
    assert buyer.refresh_resource(cart)["notices"][0]["can_extend"] is False
    assert environment.get_events("hold.expiring")[0]["can_extend"] is False
