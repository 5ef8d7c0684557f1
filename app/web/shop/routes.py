"""The shop's blueprints."""

from app.web.shop import (
    account,
    cart,
    cart_changes,
    cart_uploads,
    catalog,
    order_guide,
    orders,
    stays,
)
from app.web.standing_orders import forms as standing_order_forms
from app.web.standing_orders import pages as standing_order_pages

BLUEPRINTS = [
    account.blueprint,
    cart.blueprint,
    cart_changes.blueprint,
    cart_uploads.blueprint,
    catalog.blueprint,
    order_guide.blueprint,
    orders.buyer_blueprint,
    orders.guest_blueprint,
    standing_order_forms.shop_blueprint,
    standing_order_pages.shop_blueprint,
    stays.blueprint,
]
