from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.core import limits
from app.core.addresses import Address, AddressFields
from app.core.fields import (
    Code,
    Email,
    LocaleName,
    Money,
    Name,
    RequestModel,
    Total,
    build_omittable_field,
)
from app.core.messages import _
from app.core.pagination import PageQuery
from app.core.versions import VersionedItem, VersionedView
from app.core.weekdays import Weekday, WeekdayList


class _CustomerFields(VersionedItem):
    name: Name = build_omittable_field()
    """The customer's name. A new customer requires it."""
    email: Email | None = None
    """The address that receives e-mail about orders."""
    vip: bool = False
    """Whether the customer may use the VIP minimum, and ranks first in a shortage."""
    active: bool = True
    """Whether the account is open. A closed account cannot order."""
    credit_limit: Total | None = Field(None, description=_("`null` means no limit."))
    warehouse: Code | None = Field(None, description="A new customer defaults to `main`.")
    tax_id: Code | None = None
    """The customer's tax identification number."""
    phone: Code | None = None
    """The customer's telephone number."""
    payment_terms_days: int = Field(
        0,
        ge=0,
        le=limits.MAX_PAYMENT_TERMS_DAYS,
        strict=True,
        description=_("The number of days from delivery until payment is due."),
    )
    min_shelf_life_days: int = Field(
        0,
        ge=0,
        le=limits.MAX_SHELF_LIFE_DAYS,
        strict=True,
        description=_("The number of days after delivery for which goods must still be usable."),
    )
    delivery_weekdays: WeekdayList = Field(
        [],
        description=_("The weekdays on which the customer accepts deliveries. With none, on all."),
    )
    locale: LocaleName | None = Field(None, description=_("For example, `de` or `en_GB`."))


class CustomerRequest(_CustomerFields):
    address: Address | None = Field(None, description="Replaces the whole address.")


class CustomerItem(CustomerRequest):
    ref: Code = Field(description="The identifier that you have chosen for the customer.")


class FlatCustomerRequest(AddressFields, _CustomerFields):
    """A customer in a form or a file, where each field of the address is set separately."""


class CustomerView(VersionedView):
    ref: str
    """The customer's unique reference, which you choose."""
    name: str
    """The customer's name."""
    email: str | None
    """The address that receives e-mail about orders."""
    vip: bool
    """Whether the customer may use the VIP minimum, and ranks first in a shortage."""
    active: bool
    """Whether the account is open. A closed account cannot order."""
    warehouse: str
    """The code of the warehouse that supplies the customer."""
    credit_limit: Money | None
    """The highest `exposure` that is allowed. `null` is no limit."""
    exposure: Money
    """The unpaid amount that counts against the credit limit."""
    tax_id: str | None
    """The customer's tax identification number."""
    phone: str | None
    """The customer's telephone number."""
    address: Address | None
    """The default delivery address."""
    payment_terms_days: int
    """The number of days from delivery until payment is due."""
    min_shelf_life_days: int
    """The number of days after delivery for which goods must still be usable."""
    delivery_weekdays: list[Weekday]
    """The weekdays on which the customer accepts deliveries. With none, on all."""
    locale: str | None
    """The customer's locale, such as `de` or `en_GB`."""


class CustomerQuery(PageQuery[Code]):
    q: Code | None = Field(None, description="Part of the name or the ref.")
    vip: bool | None = None
    """Selects only VIPs, or only other customers."""


class ApiKeyRequest(RequestModel):
    role: Literal["staff", "integration", "picker"]
    """What the key may do."""
    name: Name
    """The key's name, which records show as the actor."""


class BuyerKeyRequest(RequestModel):
    name: Name | None = None
    """The key's name, which records show as the actor."""


class NewApiKey(BaseModel):
    id: int
    """The key's id."""
    key: str = Field(description="The key is shown only once.")


class ApiKeyView(BaseModel):
    id: int
    """The key's id."""
    name: str
    """The key's name, which records show as the actor."""
    role: str
    """What the key may do."""
    customer: str | None
    """The customer's ref, for a buyer's key."""
    created_at: datetime
    revoked_at: datetime | None
    """When the key was revoked, if it was."""


class RoleRequest(RequestModel):
    role: Literal["staff", "picker", "buyer"]
    customer: Code | None = Field(
        None, description=_("The ref of the customer that a buyer orders for. Others have none.")
    )


class InvitationRequest(RequestModel):
    """Without `role`, a new user is a buyer if `customer` is set, and otherwise staff."""

    email: Email
    role: Literal["staff", "picker", "buyer"] | None = None
    customer: Code | None = Field(None, description=_("The customer that a buyer orders for."))


class UserRequest(InvitationRequest):
    """An invitation that names its role."""

    role: Literal["staff", "picker", "buyer"]


class UserView(BaseModel):
    id: int
    email: str
    role: str
    customer: str | None
    has_password: bool

    @property
    def role_version(self) -> str:
        return f"{self.role}:{self.customer or ''}"


class NewPasswordRequest(RequestModel):
    password: str = Field(
        min_length=10,
        max_length=200,
        description=_("The new password needs 10 characters or more."),
    )


class PasswordLinkRequest(RequestModel):
    email: Email


class SignInRequest(RequestModel):
    email: Email
    """The e-mail address of the user."""
    password: str = Field(max_length=200)
    """The password of the user."""


class PasswordChangeRequest(NewPasswordRequest):
    current_password: str = Field(max_length=200)
