"""Photos, and the seller's name and logo."""

from flask import render_template, request

from app.accounts.principals import STAFF_ROLES
from app.catalog import seller
from app.catalog.image_files import ImageFiles, convert_image
from app.catalog.image_schemas import SellerRequest
from app.catalog.images import replace_product_photo
from app.core.messages import _
from app.core.versions import Precondition
from app.stays.units import replace_unit_photo
from app.web.console.product_settings import read_staff_product
from app.web.context import RequestContext
from app.web.pages.form_versions import check_form_version, get_form_precondition
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.parsing import read_uploaded_file

blueprint = PageBlueprint("console_images", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/seller")
def show_seller(context: RequestContext) -> str:
    return render_template("console/seller.html", SellerRequest=SellerRequest)


@blueprint.register_form("/seller")
def save_seller(context: RequestContext) -> FormResult:
    seller.save_seller(context.connection, parse_form(SellerRequest), get_form_precondition())
    return FormResult(_("The name is saved."))


@blueprint.register_form("/seller/logo", accepts_file=True)
def save_logo(context: RequestContext) -> FormResult:
    seller.replace_logo(context.connection, files := _read_image(), get_form_precondition())
    return _build_result(files)


@blueprint.register_form("/products/<code:sku>/photo", accepts_file=True)
def save_product_photo(context: RequestContext, sku: str) -> FormResult:
    files = _read_image()
    product = read_staff_product(context, sku)
    # The form's version is the photo's id, so that tuning or a new price does not refuse it.
    check_form_version(str(product.photo_id or "none"))
    replace_product_photo(context.connection, sku, files, Precondition([str(product.version)]))
    return _build_result(files)


@blueprint.register_form("/units/<code:code>/photo", accepts_file=True)
def save_unit_photo(context: RequestContext, code: str) -> FormResult:
    replace_unit_photo(context.connection, code, files := _read_image(), get_form_precondition())
    return _build_result(files)


def _read_image() -> ImageFiles | None:
    """Return the posted picture, or None if the form removes it."""
    return None if "remove" in request.form else convert_image(read_uploaded_file())


def _build_result(files: ImageFiles | None) -> FormResult:
    return FormResult(_("The picture is saved.") if files else _("The picture is removed."))
