"""Previewing and applying a buyer's order list."""

from functools import partial
from uuid import UUID

from flask import request

from app.accounts.principals import Role
from app.carts.changes import restart_hold_period
from app.core import limits
from app.core.messages import _
from app.spreadsheets.comparisons import compare_cart_lines
from app.spreadsheets.import_targets import build_cart_import_target
from app.spreadsheets.imports import import_file
from app.spreadsheets.previews import ImportPreview, preview_file
from app.spreadsheets.schemas import CartImportOptions
from app.spreadsheets.uploads import Upload
from app.web.context import RequestContext
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.messages import join_message_lines
from app.web.pages.preview_labels import hash_warning
from app.web.pages.uploads import UploadFlow, describe_import, register_upload_routes
from app.web.shop.shoppers import get_shopper, lock_or_create_cart, render_shop_page

blueprint = PageBlueprint("shop_cart_import", __name__, {Role.BUYER})


def preview_order_list(
    context: RequestContext, upload: Upload, options: CartImportOptions
) -> ImportPreview:
    def build_preview(cart_id: UUID) -> ImportPreview:
        restart_period = partial(restart_hold_period, context.connection)  # as applying it does
        target = build_cart_import_target(context.principal, cart_id, restart_period)
        compare_rows = partial(compare_cart_lines, context.principal, cart_id)
        return preview_file(context.connection, target, compare_rows, upload.data, options)

    if cart_id := get_shopper(context).cart_id:
        return build_preview(cart_id)
    with context.connection.open_dry_run_transaction():
        return build_preview(_get_or_create_cart_id(context))


def apply_order_list(
    context: RequestContext, upload: Upload, options: CartImportOptions
) -> FormResult:
    """Set the lines, and list those that were lowered: first any that the preview did not show."""
    with context.connection.open_transaction():
        cart_id = _get_or_create_cart_id(context)
    target = build_cart_import_target(context.principal, cart_id)
    report = import_file(context.connection, target, upload.data, options, upload_id=upload.id)

    previewed_hashes = set(request.form.get("previewed_warnings", "").split())
    expected = [each for each in target.warnings if hash_warning(each) in previewed_hashes]
    unexpected = [each for each in target.warnings if hash_warning(each) not in previewed_hashes]
    lines: list[str] = [describe_import(report)]
    if unexpected:
        lines.append(
            _("The cart changed after the preview, so these lines were lowered or removed:")
        )
        lines += unexpected
    if expected:
        lines += [_("These lines were lowered or removed, as the preview showed:"), *expected]
    return FormResult(join_message_lines(lines))


def _get_or_create_cart_id(context: RequestContext) -> UUID:
    cart = lock_or_create_cart(context)
    context.connection.flush_changes()
    return cart.id


register_upload_routes(
    blueprint,
    "/cart/import",
    UploadFlow(
        "shop/import_preview.html",
        "/cart",
        limits.MAX_CART_IMPORT_BYTES,
        preview_order_list,
        apply_order_list,
        CartImportOptions,
        render_shop_page,
    ),
)
