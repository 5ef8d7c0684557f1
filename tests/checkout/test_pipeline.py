"""The checkout pipeline, from submission to confirmation, for orders paid by invoice."""

from tests.support.client import get_order_outcome


def test_each_task_advances_order_one_status(environment):
    environment.create_product("COD", 10, price="8.90", tax_rate="0.07")
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD="2.5")
    order, transitions = buyer.check_out_cart(cart), []
    assert buyer.change_cart(cart, COD=1, expected_status=409)["code"] == "cart_checking_out"
    buyer.check_out_cart(cart, expected_status=409)
    for _ in range(4):
        environment.run_next_task()
        stock = environment.get_stock("COD")
        counter_name = next(name for name in ("held", "locked", "allocated") if stock[name])
        transitions.append((buyer.refresh_resource(order)["status"], counter_name))
    assert transitions == [
        ("validated", "held"),
        ("locked", "locked"),
        ("paid", "locked"),
        ("confirmed", "allocated"),
    ]
    order = buyer.refresh_resource(order)
    assert (order["net"], order["tax"], order["total"]) == ("22.25", "1.56", "23.81")
    assert buyer.refresh_resource(cart)["status"] == "ordered"


def test_shortage_failure_lists_all_short_lines_and_reopens_cart(environment):
    for sku in ("COD", "HAM", "OIL"):
        environment.create_product(sku, 5)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=6, HAM=7, OIL=1)
    failure = environment.complete_order(buyer.check_out_cart(cart))["failure"]
    assert sorted(line["sku"] for line in failure["lines"]) == ["COD", "HAM"]
    assert buyer.refresh_resource(cart)["lines"] == cart["lines"]
    order = environment.complete_order(buyer.check_out_cart(buyer.change_cart(cart, COD=5, HAM=0)))
    assert get_order_outcome(order) == "confirmed"


def test_failed_direct_order_releases_all_holds(environment):
    environment.create_product("COD", 5)
    environment.create_product("HAM", 5)
    order = environment.complete_order(environment.create_buyer().place_order(COD=1, HAM=6))
    assert get_order_outcome(order) == "insufficient_stock"
    assert environment.get_available_quantity("COD") == 5


def test_line_trimmed_to_zero_is_dropped_and_empty_order_fails(environment):
    environment.create_product("COD", 5)
    environment.create_product("HAM")
    buyer = environment.create_buyer()
    assert len(environment.complete_order(buyer.place_order("trim", COD=9, HAM=1))["lines"]) == 1
    order = environment.complete_order(buyer.place_order("trim", COD=9, HAM=1))
    assert get_order_outcome(order) == "insufficient_stock"


def test_price_is_fixed_while_hold_is_active(environment):
    environment.create_product("COD", 5, ttl_seconds=60)
    environment.create_product("HAM", 5)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1, HAM=1)
    environment.create_product("COD", price=11)
    environment.create_product("HAM", price=99)
    environment.advance_time(minutes=3)
    order = environment.complete_order(buyer.check_out_cart(cart, expected_total=20))
    assert get_order_outcome(order) == "price_changed"
    order = environment.complete_order(buyer.check_out_cart(cart, expected_total=21))
    assert get_order_outcome(order) == "confirmed"


def test_inactive_product_or_customer_fails_order(environment):
    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    environment.create_product("COD", active=False)
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(order) == "product_unavailable"
    environment.create_buyer(active=False)
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(order) == "customer_inactive"


def test_locked_hold_does_not_expire(environment):
    environment.create_product("COD", 5)
    order = environment.create_buyer().place_order(COD=5)
    environment.run_next_task(2)
    environment.advance_time(days=1)
    environment.run_job("sweep")
    assert environment.get_available_quantity("COD") == 0
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"


def test_backlog_is_processed_in_batches_of_up_to_32(environment):
    environment.create_product("COD", 99)
    buyer = environment.create_buyer()
    for _ in range(40):
        buyer.place_order(COD=1)
    environment.run_next_task()
    assert 31 <= len(environment.get_events("order.validated")) <= 32
    environment.drain_queues()  # No requeue is needed, although most orders published no message.
    assert len(environment.get_events("order.confirmed")) == 40
