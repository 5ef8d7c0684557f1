"""Photos of products and units, and the seller's name and logo."""

import io
from urllib.parse import urlsplit

import pytest
import requests
from PIL import ExifTags, Image

from tests.support.images import build_picture


def download_image(environment, url):
    return requests.get(environment.url + urlsplit(url).path)


@pytest.mark.parametrize("path", ["/products/COD", "/units/lake"])
def test_photo_is_resized_replaced_and_removed(environment, path):
    environment.create_product("COD")
    environment.create_unit()
    staff, exif = environment.staff, Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Phone"})
    first = staff.put(f"{path}/photo", data=build_picture(exif=exif))
    shown = environment.create_buyer().get(path)
    for name, expected_size in (("photo_url", (600, 1200)), ("thumbnail_url", (200, 400))):
        image = Image.open(io.BytesIO(download_image(environment, shown[name]).content))
        assert (image.format, image.size, dict(image.getexif())) == ("WEBP", expected_size, {})

    picture = build_picture((40, 40), "PNG", "LA")
    staff.put(f"{path}/photo", data=picture, headers={"If-Match": '"1"'}, expected_status=412)
    staff.put(f"{path}/photo", data=picture)
    assert download_image(environment, first["photo_url"]).status_code == 404
    assert staff.delete(f"{path}/photo") == {"version": 4, "photo_url": None, "thumbnail_url": None}
    assert environment.fetch_value("SELECT count(*) FROM images") == 0


def test_invalid_picture_is_refused_with_its_cause(environment):
    environment.create_product("COD")
    for data, expected_error in (
        (b"<svg onload='alert(1)'/>", "not a JPEG, PNG or WebP"),
        (build_picture()[:2000], "not a JPEG, PNG or WebP"),
        (build_picture((6000, 5000), "PNG", "1"), "over 25 megapixels"),
        (bytes(15 * 2**20 + 1), "over 15 MB"),
    ):
        error = environment.staff.put("/products/COD/photo", data=data, expected_status=422)
        assert expected_error in error["detail"]
    environment.staff.put("/products/HAM/photo", data=build_picture(), expected_status=404)
    assert environment.fetch_value("SELECT count(*) FROM images") == 0


def test_pages_show_the_sellers_name_and_logo(environment):
    environment.staff.put("/seller", {"name": "Fish & <Co>"})
    seller = environment.staff.put("/seller/logo", data=build_picture((80, 40), "PNG", "RGBA"))
    page = requests.get(f"{environment.url}/catalogue").text
    assert "· Fish &amp; &lt;Co&gt;</title>" in page
    assert urlsplit(seller["logo_url"]).path in page
