"""Defining a case and a fee in the console, ordering them in the shop, and shipping by weight."""

from playwright.sync_api import expect


def test_cases_are_defined_ordered_and_shipped_by_weight(environment, open_page):
    environment.create_product("COD", 100, price=20, weight_tolerance="0.1")
    environment.create_product("FEE", price=7, unit="piece", step=1, tracks_stock=False)
    environment.create_buyer()
    console = open_page(environment.invite_user())
    console.goto("/ops/products/COD")
    console.get_by_label("Packs").fill("case 5")
    console.get_by_label("Description").fill("Line-caught <b>cod</b>.")
    console.get_by_role("button", name="Save").last.click()
    expect(console.get_by_text("“case 5” is not a pack")).to_be_visible()
    console.get_by_label("Packs").fill("case: 5; box: 0,5")
    console.get_by_role("button", name="Save").last.click()
    expect(console.get_by_label("Packs")).to_have_value("case: 5; box: 0.5")

    shop = open_page(environment.invite_user("bistro"))
    shop.goto("/")
    expect(shop.get_by_text("Line-caught <b>cod</b>.")).to_be_visible()
    shop.get_by_label("Quantity of Cod").fill("2")
    shop.get_by_role("button", name="Add").first.click()
    expect(shop.get_by_role("button", name="Update")).to_be_visible()
    shop.get_by_role("listitem").filter(has_text="Always").get_by_role("button", name="Add").click()
    expect(shop.get_by_role("button", name="Update")).to_have_count(2)
    shop.goto("/cart")
    expect(shop.get_by_text("2 case (10 kg)")).to_be_visible()
    shop.get_by_label("Pack of Cod").select_option("kg")
    shop.get_by_role("button", name="Place order").click()
    expect(shop.get_by_text("Press Update first").first).to_be_visible()
    shop.get_by_label("Pack of Cod").select_option("case")
    shop.get_by_role("button", name="Place order").click()
    shop.wait_for_url("**/orders/*")
    environment.drain_queues()

    console.goto("/ops/pick-list")
    expect(console.get_by_text("2 case (10 kg)")).to_be_visible()
    console.goto(f"/ops/orders/{shop.url.rpartition('/')[2]}")
    console.get_by_label("Picked of Cod").fill("9.7")
    console.get_by_role("button", name="Ship", exact=True).click()
    expect(console.get_by_text("The shipment is recorded.")).to_be_visible()
    (order,) = environment.staff.get("/orders")["items"]
    assert (order["status"], order["total"]) == ("fulfilled", "201.00")
