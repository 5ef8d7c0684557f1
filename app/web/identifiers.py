"""Rewriting the refs and codes in a request to their stored spelling, before a handler runs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from flask import request
from pydantic import BaseModel

from app.accounts.customers import resolve_customer_ref
from app.accounts.principals import BACK_OFFICE_ROLES
from app.carts.schemas import CartRequest
from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.core.db.identifiers import IdentifierKind, match_identifiers, resolve_identifier
from app.core.errors import FieldError, Location, raise_if_errors
from app.core.messages import _
from app.orders.schemas import OrderRequest
from app.web.context import RequestContext

_KIND_BY_FIELD_NAME = {
    "customer": IdentifierKind.CUSTOMER,
    "supplier": IdentifierKind.SUPPLIER,
    "warehouse": IdentifierKind.WAREHOUSE,
    "to_warehouse": IdentifierKind.WAREHOUSE,
}
# Opening a cart resolves `customer` only if there is no exact match, which saves a statement.
_CHECKOUT_MODELS = (CartRequest, OrderRequest)


class _Reference(NamedTuple):
    model: BaseModel
    field_name: str
    location: Location
    value: str


def resolve_path_arguments(
    context: RequestContext, arguments: dict[str, object]
) -> dict[str, object]:
    """Return `arguments` with the stored spelling of the identifier in the request's path."""
    for kind in IdentifierKind:
        table, name = kind.value
        if f"/{table}/<code:{name}>" in str(request.url_rule):
            value = str(arguments[name])
            if kind is IdentifierKind.CUSTOMER:
                value = resolve_customer_ref(context.connection, context.principal, value)
            else:
                value = resolve_identifier(context.connection, kind, value)
            return arguments | {name: value}
    return arguments


def resolve_model_identifiers(context: RequestContext, model: BaseModel) -> None:
    """Rewrite the identifiers of `model` and of its `items`, with one statement for each kind."""
    if isinstance(model, _CHECKOUT_MODELS):
        return
    connection, principal = context.connection, context.principal
    references_by_kind = defaultdict(list)
    for kind, reference in _iterate_references(model, ()):
        references_by_kind[kind].append(reference)
    errors = []
    for kind, references in references_by_kind.items():
        if kind is IdentifierKind.CUSTOMER and principal.role not in BACK_OFFICE_ROLES:
            for owner, name, _location, value in references:
                setattr(owner, name, resolve_customer_ref(connection, principal, value))
            continue
        matches = match_identifiers(connection, kind, (item.value for item in references))
        for owner, name, location, value in references:
            setattr(owner, name, matches[value].spelling)
            if error := matches[value].find_ambiguity(location):
                errors.append(error)
    for owner, _name, location, _value in references_by_kind[IdentifierKind.WAREHOUSE]:
        # The model's validator has compared only the given spellings.
        if getattr(owner, "to_warehouse", None) == getattr(owner, "warehouse", ""):
            message = _("a transfer needs two different warehouses")
            errors.append(FieldError(location, "value_error", message))
    raise_if_errors(errors)


def _iterate_references(
    model: BaseModel, location: Location
) -> Iterator[tuple[IdentifierKind, _Reference]]:
    for name, value in model:
        kind = _KIND_BY_FIELD_NAME.get(name)
        if name == "ref" and location and request.path.endswith("/customers"):
            kind = IdentifierKind.CUSTOMER
        if kind is IdentifierKind.WAREHOUSE and value == DEFAULT_WAREHOUSE_CODE:
            continue  # it always exists
        if kind and value and isinstance(value, str):
            yield kind, _Reference(model, name, (*location, name), value)
        elif name == "items" and isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, BaseModel):
                    yield from _iterate_references(item, (*location, name, index))
