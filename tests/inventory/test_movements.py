"""Stock movements and the ledger."""


def test_ledger_records_actor_and_reason_and_transfer_requires_available_stock(environment):
    environment.create_product("COD", 10)
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.create_buyer().create_cart(COD=6)
    environment.record_movement("COD", "transfer", 5, 409, to_warehouse="north")
    environment.record_movement("COD", "write_off", 1, reason="Dropped")
    latest_movement = environment.staff.get("/stock/movements?sku=cod")["items"][0]
    assert [latest_movement[field] for field in ("change", "on_hand", "made_by", "reason")] == [
        "-1",
        "9",
        "staff",
        "Dropped",
    ]
