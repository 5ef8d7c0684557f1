"""The column titles that each kind of import accepts, and those that reveal another kind."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.core.messages import Message, _

# Groups of column titles, in order of preference. The titles of one group are equally plausible.
type TitleGroups = Sequence[Sequence[str]]


class KindMarker(NamedTuple):
    """An unmapped column with one of `titles` shows that a file is `description`."""

    description: Message
    titles: Sequence[str]
    # The marker does not apply to a file that has a column with one of these titles.
    unless_titles: Sequence[str] = ()


class FileLayout(NamedTuple):
    description: Message
    # A field that is not listed accepts only its own name.
    titles_by_field: Mapping[str, TitleGroups]
    markers: Sequence[KindMarker]
    key_field: str = "sku"
    # A row is skipped if this field's cell is empty.
    value_field: str | None = None


_SKU = (
    ("SKU", "Variant SKU"),
    ("Product code", "Item code", "Stock code", "Item number", "Item no", "Kod produktu"),
    ("Code", "Kod", "Indeks", "Symbol"),
)
_PRODUCT_NAME = (("Name", "Product name", "Title", "Nazwa"), ("Item name", "Product"))
_PRICE = (
    "Price",
    "Variant Price",
    "Regular price",
    "Unit price",
    "Net price",
    "Cena",
    "Cena netto",
)
_CUSTOMER = ("Customer", "Customer ID", "Customer code", "Customer ref", "Klient")
_WEAK_CUSTOMER = ("Ref", "Account")
_QUANTITY = ("Quantity", "Qty", "Ilość")
_ORDERED = (
    *("Order", "Ordered", "To order", "Order qty", "Order quantity", "Qty ordered"),
    *("Quantity ordered", "Qty to order", "Quantity to order", "Zamówienie"),
)
_COUNTED = ("Counted", "Count", "Counted quantity", "Qty counted", "Physical count", "Spis")
_ON_HAND = (
    *("On hand", "Qty on hand", "Quantity on hand", "Stock", "Units in stock", "Stan"),
    *("Variant Inventory Qty", "Inventory quantity"),
)
_UNIT = (("Unit", "UoM", "Unit of measure", "Jednostka", "JM"),)
_WAREHOUSE = (("Warehouse", "Magazyn"), ("Location",))
_ACTIVE = (("Active",), ("Status",))
_LOT = ("Lot", "Lot code", "Lot number", "Lot no", "Partia")
_BATCH = ("Batch", "Batch code", "Batch number", "Batch no")
_EXPIRY = ("Expires on", "Expiry date", "Expiry", "Expires", "Expiration date", "Data ważności")

_PRICE_LIST = _("a list of customers' prices")
_ORDER_LIST = _("an order list")
_STOCKTAKE = _("a stocktake")

PRODUCT_LAYOUT = FileLayout(
    _("a list of products"),
    {
        "sku": _SKU,
        "name": _PRODUCT_NAME,
        "price": (_PRICE,),
        "tax_rate": (("Tax rate", "VAT rate", "Stawka VAT"), ("VAT",)),
        "unit": _UNIT,
        "active": _ACTIVE,
    },
    [
        KindMarker(_PRICE_LIST, _CUSTOMER),
        KindMarker(_PRICE_LIST, _WEAK_CUSTOMER, unless_titles=_PRODUCT_NAME[0]),
        KindMarker(_ORDER_LIST, _ORDERED),
        KindMarker(_STOCKTAKE, _COUNTED, unless_titles=_PRICE),
        KindMarker(_("a stocktake or an order list"), _QUANTITY, unless_titles=_PRICE),
    ],
)
PRICE_LAYOUT = FileLayout(
    _PRICE_LIST,
    {"customer": (_CUSTOMER, _WEAK_CUSTOMER), "sku": _SKU, "price": (_PRICE,)},
    [KindMarker(_ORDER_LIST, (*_ORDERED, "Order ID"))],
    value_field="price",
)
CUSTOMER_LAYOUT = FileLayout(
    _("a list of customers"),
    {
        "ref": (("Ref",), _CUSTOMER[1:-1], ("Account",), ("Customer", "Klient")),
        "name": (("Name", "Customer name", "Company name", "Company", "Nazwa"), ("Title",)),
        "email": (("E-mail", "E-mail address"),),
        "tax_id": (("Tax ID", "VAT number", "VAT ID", "VAT no", "Tax number", "NIP"),),
        "phone": (("Phone", "Phone number", "Telephone", "Tel", "Telefon"),),
        "street": (("Street", "Street address", "Address line 1", "Address 1"), ("Address",)),
        "postal_code": (("Postal code", "Postcode", "ZIP", "ZIP code"),),
        "city": (("City", "Town"),),
        "country": (("Country",), ("Country code",)),
        "delivery_weekdays": (("Delivery weekdays", "Delivery days"),),
        "warehouse": _WAREHOUSE,
        "active": _ACTIVE,
    },
    [KindMarker(_PRICE_LIST, (*_SKU[0], *_SKU[1]))],
    key_field="ref",
)
COUNT_LAYOUT = FileLayout(
    _STOCKTAKE,
    {
        "sku": _SKU,
        "quantity": ((*_QUANTITY, *_COUNTED, "On hand (new)"), _ON_HAND),
        "expected_on_hand": (("Expected on hand", "Expected", "On hand (current)"), ("On hand",)),
        "warehouse": _WAREHOUSE,
        "lot": ((*_LOT, *_BATCH),),
        "expires_on": (_EXPIRY, ("Use by", "Use by date"), ("Best before", "Best before date")),
        "unit": _UNIT,
    },
    [
        KindMarker(_ORDER_LIST, (*_ORDERED, *_CUSTOMER, "On shortage"), unless_titles=_COUNTED),
        KindMarker(_("a list of stock movements or orders"), ("Order ID", "Outstanding")),
    ],
    value_field="quantity",
)
# The lines of a cart or of a purchase order.
ORDER_LAYOUT = FileLayout(
    _ORDER_LIST,
    {"sku": _SKU, "quantity": ((*_QUANTITY, *_ORDERED),), "unit": _UNIT},
    [KindMarker(_STOCKTAKE, ("Expected on hand", "Counted"), unless_titles=_ORDERED)],
    value_field="quantity",
)
PURCHASING_SETTINGS_LAYOUT = FileLayout(
    _("a list of purchasing settings"),
    {"sku": _SKU, "supplier": (("Supplier", "Dostawca"), ("Vendor",))},
    [KindMarker(_ORDER_LIST, (*_ORDERED, "Outstanding"))],
)
