"""Postal addresses of customers, orders and warehouses."""

from typing import Self

from pydantic import model_validator

from app.core.fields import Code, Name, RequestModel
from app.core.messages import _


class AddressFields(RequestModel):
    street: Name | None = None
    """The street, with the house number."""
    postal_code: Code | None = None
    """The postal code."""
    city: Code | None = None
    """The city or town."""
    country: Code | None = None
    """The country's name or code."""


class Address(AddressFields):
    """A postal address. At least one field has a value."""

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not any(dict(self).values()):
            raise ValueError(_("an address needs a street, postal_code, city or country"))
        return self
