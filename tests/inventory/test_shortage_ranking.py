"""Backorders and shortfalls rank orders in the same way."""


def test_order_placed_first_ranks_first_even_if_confirmed_last(environment):
    environment.create_product("COD")
    buyer = environment.create_buyer()
    first_order = buyer.place_order("backorder", COD=5)
    environment.run_next_task()
    resume_first_order = environment.fetch_task()
    second_order = environment.complete_order(buyer.place_order("backorder", COD=5))
    resume_first_order()
    assert environment.complete_order(first_order)["confirmed_at"] > second_order["confirmed_at"]

    environment.record_movement("COD", "receipt", 7)
    orders = map(buyer.refresh_resource, (first_order, second_order))
    assert [order["lines"][0]["allocated"] for order in orders] == ["5", "2"]
    short_orders = environment.record_movement("COD", "write_off", 1)["short_orders"]
    assert [order["order_id"] for order in short_orders] == [second_order["id"]]
