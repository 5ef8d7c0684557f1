"""Previewing an upload and applying it, in the shop and the console."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from app.core import limits
from app.spreadsheets.child_process import MIN_CHILD_PROCESS_BYTES
from tests.support.builders import build_lines
from tests.support.forms import FormClient
from tests.support.purchasing import create_purchase_order, get_purchase_order_path


def get_text(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def get_path(response):
    return urlsplit(response.url).path


def can_apply(preview):
    return 'id="apply-upload"' in preview.text


def count_uploads(environment):
    return environment.fetch_value("SELECT count(*) FROM uploads")


def get_cart_quantities(environment, buyer):
    cart_id = environment.fetch_value("SELECT id FROM carts WHERE status = 'open'")
    return {line["sku"]: line["requested"] for line in buyer.get(f"/carts/{cart_id}")["lines"]}


def test_product_preview_shows_changes_and_applies_once(environment, staff_session):
    environment.create_product("COD", packs=[{"code": "case", "quantity": 5}])
    environment.create_product("HAM", packs=[{"code": "case", "quantity": 5}])
    text = "SKU,Name,Price,Packs,Shelf\ncod,Cod,7,box: 2,A\nHAM,Ham,10.00,case: 5,B\nEEL,<b>,3,,C"
    preview = staff_session.upload_file("/ops/imports", text, kind="products")
    for expected in [
        "New 1 Changed 1 Unchanged 1",
        "cod Packs: case: 5 → box: 2 Price: 10 → 7",
        "EEL Name: <b> Price: 3",
        "cod · HAM · EEL",
        "These columns are ignored: Shelf.",
    ]:
        assert expected in get_text(preview)
    assert environment.staff.get("/products/COD")["price"] == "10.00"

    assert "Rows imported: 3." in staff_session.apply_preview(preview)
    assert environment.staff.get("/products/COD")["price"] == "7.00"
    environment.create_product("COD", price=8)
    assert "already been applied" in staff_session.apply_preview(preview)
    assert environment.staff.get("/products/COD")["price"] == "8.00"
    assert count_uploads(environment) == 0


def test_concurrent_applications_take_effect_once(environment, staff_session):
    preview = staff_session.upload_file("/ops/imports", "sku,name,price\nA,A,1", kind="products")

    def apply_from_copied_session(_):
        session = FormClient(environment.url)
        session.cookies = staff_session.cookies.copy()
        return session.apply_preview(preview).partition(":")[0]

    with ThreadPoolExecutor(2) as executor:
        assert sorted(executor.map(apply_from_copied_session, range(2))) == ["error", "success"]


def test_kind_has_no_default_and_can_be_corrected(environment, buyer, staff_session):
    assert '<option value="" selected>Choose' in staff_session.get_page("/ops/files").text
    text = "Customer,SKU,Price\nbistro,COD,6"
    flash = staff_session.submit_and_read_flash("/ops/imports", {"file": text})
    assert flash.startswith("error: Kind")

    preview = staff_session.upload_file("/ops/imports", text, kind="products")
    assert not can_apply(preview)
    query = {"kind": "prices", "previous_kind": "products", "column.name": "1"}
    preview = staff_session.get_page(get_path(preview), params=query)
    assert '<option value="prices" selected>' in preview.text
    assert "bistro · COD Price: 6" in get_text(preview)
    staff_session.apply_preview(preview)
    assert environment.staff.get("/products/COD")["price"] == "10.00"
    preview = staff_session.upload_file("/ops/imports", text + ".5", kind="prices")
    assert "Price: 6 → 6.5" in get_text(preview)


def test_count_preview_keeps_overwrite_option(environment, buyer, staff_session):
    preview = staff_session.upload_file("/ops/imports", "sku,counted\nCOD,12", kind="counts")
    assert "The recorded stock is 20." in get_text(preview)
    assert not re.search(r"\w_\w", get_text(preview))
    preview = staff_session.get_page(get_path(preview) + "?kind=counts&overwrite=true")
    assert "On hand: 20 → 12" in get_text(preview)
    staff_session.apply_preview(preview)
    assert environment.get_available_quantity("COD") == 12


def test_customer_preview_compares_address_and_weekdays(buyer, staff_session):
    text = "ref,street,postal code,city,country,delivery days,vip\nbistro,A 1,00-1,Pisz,PL,Mon,yes"
    preview = staff_session.upload_file("/ops/imports", text, kind="customers")
    assert "City: — → Pisz Country: — → PL Delivery weekdays: — → Monday" in get_text(preview)
    staff_session.apply_preview(preview)
    preview = staff_session.upload_file("/ops/imports", text, kind="customers")
    assert "Changed 0 Unchanged 1" in get_text(preview)


def test_large_preview_lists_every_problem_and_says_what_is_cut(environment, staff_session):
    rows = [f"P{index},{'n' * 60},1" for index in range(limits.MAX_PREVIEW_ROWS + 100)]
    text = "\n".join(["sku,name,price", *rows, *(f"B{index},b,x" for index in range(30))])
    assert len(text) > MIN_CHILD_PROCESS_BYTES
    preview = staff_session.upload_file("/ops/imports", text, kind="products")
    assert "Only the first 2,000 of these 2,100 rows are listed." in get_text(preview)
    assert len(re.findall(r"Row \d+ price", get_text(preview))) == 30
    assert not can_apply(preview)
    flash = staff_session.submit_and_read_flash(get_path(preview), kind="products")
    assert flash.startswith("error: Row 2102")
    assert environment.fetch_value("SELECT count(*) FROM products") == 0
    assert count_uploads(environment) == 1


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04broken", b"sku,quantity\n", b"a,b\n1,2"])
def test_unreadable_file_has_preview_that_cannot_be_applied(buyer_session, content):
    preview = buyer_session.upload_file("/cart/import", content)
    assert "Whole file" in get_text(preview)
    assert not can_apply(preview)


def test_buyer_chooses_ambiguous_column_and_adds_good_rows(environment, buyer, buyer_session):
    preview = buyer_session.upload_file("/cart/import", "SKU,Qty,Order\nCOD,9,2\nEEL,1,1")
    assert "Two columns could be “Quantity”" in get_text(preview)
    assert not can_apply(preview)
    preview = buyer_session.get_page(get_path(preview), params={"column.quantity": "3"})
    assert "Row 3 SKU Unknown SKU “EEL”" in get_text(preview)
    assert environment.fetch_value("SELECT count(*) FROM carts") == 0
    assert "left out. Problems: 1." in buyer_session.apply_preview(preview)
    assert get_cart_quantities(environment, buyer) == {"COD": "2"}


def test_upload_reports_lines_lowered_before_and_after_preview(environment, buyer, buyer_session):
    environment.create_product("HAM", 20)
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    preview = buyer_session.upload_file("/cart/import", "sku,quantity\ncod,0\nHAM,2")
    assert "will be lowered or removed: COD: removed, was 5" in get_text(preview)
    buyer_session.submit_form("/cart/lines", sku="HAM", quantity="4")
    assert buyer_session.apply_preview(preview).splitlines()[1:] == [
        "The cart changed after the preview, so these lines were lowered or removed:",
        "HAM: lowered from 4 to 2",
        "These lines were lowered or removed, as the preview showed:",
        "COD: removed, was 5",
    ]


def test_result_with_many_lowered_lines_fits_in_cookie(environment, buyer_session):
    environment.create_products(100)
    skus = environment.fetch_values("SELECT sku FROM products")
    for quantity in (2, 1):
        text = "\n".join(["sku,quantity", *(f"{sku},{quantity}" for sku in skus)])
        flash = buyer_session.apply_preview(buyer_session.upload_file("/cart/import", text))
    unlisted_count = int(re.search(r"And (\d+) more\.$", flash)[1])
    assert flash.count("lowered from 2 to 1") + unlisted_count == len(skus)
    assert len(flash) < 2_000


def test_reorder_reports_lowered_line(environment, buyer, buyer_session):
    order = environment.complete_order(buyer.place_order(COD=2))
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    flash = buyer_session.submit_and_read_flash(f"/orders/{order['id']}/reorder")
    assert flash == "success: Cod: lowered from 5 to 2."


def test_api_skips_invalid_rows_and_notes_lowered_lines(buyer):
    cart = buyer.post("/carts", {"lines": build_lines(COD=5)})
    path = f"/carts/{cart['id']}/import"
    data = b"sku,quantity\nCOD,2\nEEL,1\nHAM,x"
    buyer.post(path, data=data, expected_status=422)
    buyer.post(f"{path}?skip_invalid_rows=true", data=b"sku,quantity\nEEL,1", expected_status=422)
    for dry_run, expected_quantity in [("true", "5"), ("false", "2")]:
        report = buyer.post(f"{path}?skip_invalid_rows=true&dry_run={dry_run}", data=data)
        assert (report["rows"], report["notes"]) == (1, ["COD: lowered from 5 to 2"])
        assert [error[:5] for error in report["rejected"]] == ["row 3", "row 4"]
        assert buyer.get(f"/carts/{cart['id']}")["lines"][0]["requested"] == expected_quantity


def test_purchasing_files_are_previewed(environment, buyer, staff_session):
    path = get_purchase_order_path(create_purchase_order(environment, 3, {"COD": 5}))
    preview = staff_session.upload_file(f"/ops{path}/import", "sku,quantity\nCOD,8")
    assert "Quantity: 5 → 8" in get_text(preview)
    assert staff_session.apply_preview(preview).startswith("success")
    assert environment.staff.get(path)["lines"][0]["quantity"] == "8"

    text = "sku,supplier,safety stock\nCOD,fishery,4"
    preview = staff_session.upload_file("/ops/purchasing-settings/import", text)
    assert "Safety stock: 0 → 4 Supplier: — → fishery" in get_text(preview)
    assert "Rows imported: 1." in staff_session.apply_preview(preview)


def test_upload_is_private_to_its_user_and_form(environment, buyer_session, staff_session):
    path = get_path(buyer_session.upload_file("/cart/import", "sku,quantity\nCOD,1"))
    environment.create_buyer("cafe")
    other_session = FormClient(environment.url, environment.invite_user("cafe"))
    assert other_session.get_page(path).status_code == 404
    assert other_session.submit_and_read_flash(path).startswith("error")
    other_session.submit_form(f"{path}/discard")
    assert buyer_session.get_page(path).ok
    buyer_session.submit_form(f"{path}/discard")
    assert count_uploads(environment) == 0

    path = get_path(staff_session.upload_file("/ops/imports", "sku,price", kind="products"))
    other_path = path.replace("/imports", "/purchasing-settings/import")
    assert staff_session.get_page(other_path).status_code == 404


def test_uploads_are_limited_and_expire(environment, buyer_session):
    oversized_file = {"file": "x" * (limits.MAX_CART_IMPORT_BYTES + 1)}
    assert "over 2 MB" in buyer_session.submit_and_read_flash("/cart/import", oversized_file)
    paths = [
        get_path(buyer_session.upload_file("/cart/import", "sku,quantity\nCOD,1"))
        for _ in range(limits.MAX_UPLOADS_PER_USER + 1)
    ]
    assert buyer_session.get_page(paths[0]).status_code == 404
    environment.run_job("trim_uploads")
    assert count_uploads(environment) == limits.MAX_UPLOADS_PER_USER
    environment.advance_time(minutes=limits.UPLOAD_TTL_MINUTES + 1)
    assert buyer_session.get_page(paths[-1]).status_code == 404
    environment.run_job("trim_uploads")
    assert count_uploads(environment) == 0


def test_preview_words_a_validators_error_in_the_language_of_the_page(staff_session):
    staff_session.headers["Accept-Language"] = "pl"
    preview = staff_session.upload_file("/ops/imports", "sku,name,price\nA,A,-1", kind="products")
    assert "Wiersz 2 price" in get_text(preview)
    assert "should be" not in get_text(preview)
