"""What to enter in each form of `page_scenario`, so that it is accepted."""

from tests.support.builders import build_dates, get_date
from tests.support.forms import PASSWORD
from tests.support.images import build_picture


def build_inputs_by_rule():
    """Return the edits for each URL rule. They do not replace a form's hidden values."""
    picture = {"file": build_picture((8, 8))}
    lines_file = {"file": "sku,quantity\nCOD,3"}
    day, next_day = str(get_date(10)), str(get_date(11))
    nights = {"first_night": str(get_date(100)), "last_night": str(get_date(101))}
    inputs_by_shared_rule = {
        "/orders/*/backorders": {"quantity": "1"},
        "/orders/*/amend": {"quantity:COD": "2"},
        "/standing-orders/*/edit": {"name": "Weekly"},
        "/standing-orders/*/skip": {"delivery_date": next_day},
        "/standing-orders/new": {"weekday": "mon", "quantity:COD": "1"},
    }
    return {
        **inputs_by_shared_rule,
        **{f"/ops{rule}": edits for rule, edits in inputs_by_shared_rule.items()},
        "/account/password": {"current_password": PASSWORD, "password": "another password"},
        "/cart/import": lines_file,
        "/cart/quantities": {"quantity.COD": "3"},
        "/ops/categories": {"name": "Meat", "ttl_seconds": "600"},
        "/ops/counts": {"quantity": "90"},
        "/ops/customers": {"ref": "cafe", "name": "Cafe"},
        "/ops/customers/*/orders": {"sku": ["COD"], "quantity": ["1"], "pack": [""]},
        "/ops/imports": {"kind": "products", "file": "sku,name,price\nTEA,Tea,1"},
        "/ops/keys": {"name": "erp"},
        "/ops/lots/*/expiry": {"expires_on": day},
        "/ops/movements": {"quantity": "1"},
        "/ops/orders/*/payments": {"amount": "1"},
        "/ops/orders/*/refunds": {"amount": "1"},
        "/ops/orders/*/returns": {"returned:COD": "1"},
        "/ops/prices": {"sku": "COD", "price": "8"},
        "/ops/products": {"sku": "TEA", "name": "Tea", "price": "1"},
        "/ops/products/*/photo": picture,
        "/ops/products/*/settings": {"name": "Renamed"},
        "/ops/purchase-orders": {"expected_on": day, "sku:new": "COD", "quantity:new": "1"},
        "/ops/purchase-orders/*/edit": {"reference": "A1"},
        "/ops/purchase-orders/*/import": lines_file,
        "/ops/purchase-orders/*/receipts": {"quantity:COD": "1"},
        "/ops/purchasing-settings": {"safety_stock": "3"},
        "/ops/purchasing-settings/import": {"file": "sku,supplier\nCOD,fishery"},
        "/ops/receiving": {"sku:0": "COD", "quantity:0": "1"},
        "/ops/receiving/*": {"quantity:COD": "1"},
        "/ops/seller": {"name": "Fish & Co"},
        "/ops/seller/logo": picture,
        "/ops/suppliers": {"ref": "farm", "name": "Farm"},
        "/ops/suppliers/*/products": {"sku": "COD"},
        "/ops/units": {"code": "hill", "name": "Hill", "nightly_rate": "90", "max_guests": "2"},
        "/ops/units/*/blocks": nights,
        "/ops/units/*/bookings": {
            **build_dates(110, 112),
            "name": "Guest",
            "email": "g@example.com",
        },
        "/ops/units/*/cancellation": {"days_before": "30", "refund": "1"},
        "/ops/units/*/deposit": {"balance_days_before": "3"},
        "/ops/units/*/feeds": {"name": "other"},
        "/ops/units/*/feeds/*": {"repeats_exports": "true"},
        "/ops/units/*/photo": picture,
        "/ops/units/*/seasons": {**nights, "nightly_rate": "120"},
        "/ops/users": {"email": "new@example.com", "role": "staff"},
        "/ops/users/*/role": {"role": "staff", "customer": ""},
        "/ops/warehouses": {"code": "north", "name": "North", "seller_name": "Fish & Co"},
        "/ops/warehouses/*/calendar": {"booking_horizon_days": "300"},
        "/ops/warehouses/*/close": {"first_date": str(get_date(61))},
        "/ops/webhooks": {"url": "https://erp.example/hook"},
        "/ops/webhooks/*": {"types": "order.*"},
        "/password": {"email": "staff@example.com"},
        "/password/*": {"password": PASSWORD},
        "/sign-in": {"email": "staff@example.com", "password": PASSWORD},
    }
