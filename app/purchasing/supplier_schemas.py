from decimal import Decimal
from typing import Annotated

from pydantic import Field

from app.core import limits
from app.core.addresses import Address
from app.core.fields import Code, Email, Name, Number, Quantity, RequestModel, build_omittable_field
from app.core.messages import _
from app.core.pagination import PageQuery
from app.core.versions import VersionedItem, VersionedView

_DayCount = Annotated[int, Field(ge=0, le=limits.MAX_PLANNING_DAYS, strict=True)]


class SupplierRequest(RequestModel):
    name: Name = build_omittable_field()
    """The supplier's name. A new supplier requires it."""
    contact_name: Name | None = None
    """The person who takes orders."""
    email: Email | None = None
    """The supplier's e-mail address."""
    phone: Code | None = None
    """The supplier's telephone number."""
    address: Address | None = Field(None, description="Replaces the whole address.")
    lead_days: _DayCount = Field(1, description=_("The number of days from ordering to delivery."))
    review_days: _DayCount = Field(7, description=_("The number of days between two orders."))
    active: bool = Field(True, description=_("Whether new purchase orders are allowed."))


class SupplierView(VersionedView):
    ref: str
    """The supplier's unique reference, which you choose."""
    name: str
    """The supplier's name."""
    contact_name: str | None
    """The person who takes orders."""
    email: str | None
    """The supplier's e-mail address."""
    phone: str | None
    """The supplier's telephone number."""
    address: Address | None
    """The supplier's postal address."""
    lead_days: int
    """The number of days from ordering to delivery."""
    review_days: int
    """The number of days between two orders."""
    active: bool
    """Whether new purchase orders are allowed."""


class SupplierQuery(PageQuery[Code]):
    q: Code | None = Field(None, description="Part of the name or the ref.")
    active: bool | None = None
    """Only the suppliers that are active, or only the others."""


class PurchasingSettingsRequest(VersionedItem):
    sku: Code
    supplier: Code | None = Field(
        None, description="The supplier's ref. `null` means no reorder suggestions."
    )
    case_quantity: Annotated[Quantity, Field(gt=0)] | None = Field(
        None, description=_("A suggestion is rounded up to a multiple of this quantity.")
    )
    safety_stock: Quantity = Field(
        Decimal(0), description=_("The quantity to keep in addition to the forecast demand.")
    )


class PurchasingSettingsView(VersionedView):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities."""
    supplier: str | None
    """The supplier's ref. With `null`, the product gets no reorder suggestions."""
    case_quantity: Number | None
    """A suggestion is rounded up to a multiple of this quantity."""
    safety_stock: Number
    """The quantity to keep in addition to the forecast demand."""


class PurchasingSettingsQuery(PageQuery[Name]):
    supplier: Code | None = None
