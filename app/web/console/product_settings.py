"""Saving the settings form of a product's page, without undoing another edit.

Tuning and a photo raise the product's own version too, so the form has a narrower one.
"""

from flask import request

from app.accounts.principals import STAFF_ROLES
from app.catalog.schemas import ProductRequest
from app.core.messages import _
from app.core.money import format_decimal
from app.core.versions import Precondition
from app.inventory.product_queries import read_product
from app.inventory.product_schemas import BackOfficeProductView
from app.inventory.products import save_products
from app.inventory.schemas import AvailabilityQuery
from app.web.context import RequestContext
from app.web.pages.form_versions import check_form_version, compute_version
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint

# Tuning changes `vip_minimum`, so it is checked only if the form sets it.
_VERSIONED_FIELD_NAMES = set(ProductRequest.model_fields) - {"vip_minimum"}

blueprint = PageBlueprint("console_product_settings", __name__, STAFF_ROLES, "/ops")


@blueprint.register_form("/products/<code:sku>/settings")
def save_product_settings(context: RequestContext, sku: str) -> FormResult:
    product = read_staff_product(context, sku)
    check_form_version(calculate_settings_version(product))
    form = parse_form(ProductRequest, sku=product.sku)
    shown_minimum = request.form.get("shown_vip_minimum", "")
    if _is_vip_minimum_set(form, product, shown_minimum):
        Precondition([shown_minimum]).check_version(format_decimal(product.vip_minimum))
    else:
        form.model_fields_set.discard("vip_minimum")
    # Under its lock, the use case checks that the product is still the one that was compared.
    save_products(context.connection, [form], Precondition([str(product.version)]))
    is_changed = read_staff_product(context, sku).version != product.version
    return FormResult(_("The product is saved.") if is_changed else _("Nothing was changed."))


def read_staff_product(context: RequestContext, sku: str) -> BackOfficeProductView:
    product = read_product(context.connection, context.principal, sku, AvailabilityQuery())
    assert isinstance(product, BackOfficeProductView)
    return product


def calculate_settings_version(product: BackOfficeProductView) -> str:
    return compute_version(product.model_dump_json(include=_VERSIONED_FIELD_NAMES))


def _is_vip_minimum_set(
    form: ProductRequest, product: BackOfficeProductView, shown_minimum: str
) -> bool:
    """Return whether `form` changes the VIP minimum from `shown_minimum`, or pins that value."""
    if "vip_minimum" not in form.model_fields_set:
        return False
    is_newly_pinned = form.vip_minimum_pinned and not product.vip_minimum_pinned
    return is_newly_pinned or format_decimal(form.vip_minimum) != shown_minimum
