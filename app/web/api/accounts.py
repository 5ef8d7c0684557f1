"""Endpoints for customers and API keys."""

from http import HTTPStatus

from app.accounts import customers
from app.accounts.api_keys import issue_api_key, list_api_keys, revoke_api_key
from app.accounts.principals import ACCOUNT_ROLES, BACK_OFFICE_ROLES, STAFF_ROLES, Role
from app.accounts.schemas import (
    ApiKeyRequest,
    ApiKeyView,
    BuyerKeyRequest,
    CustomerItem,
    CustomerQuery,
    CustomerRequest,
    CustomerView,
    NewApiKey,
)
from app.carts.relocation import save_customers_and_move_carts
from app.core.errors import find_duplicate_keys, raise_if_errors
from app.core.fields import Batch, Id
from app.core.pagination import Page, PageQuery
from app.core.versions import Precondition, VersionedBatchResult
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter
from app.web.preconditions import report_as_single_item, require_single_item

router = ApiRouter("Accounts")


@router.add_endpoint("PUT /customers", BACK_OFFICE_ROLES)
def put_customers(
    context: RequestContext, body: Batch[CustomerItem], precondition: Precondition
) -> VersionedBatchResult:
    """Create or update customers: all of them, or none.

    On an existing customer, an omitted field keeps its value; `null` clears it.
    """
    require_single_item(precondition, len(body.items))
    raise_if_errors(find_duplicate_keys((item.ref for item in body.items), "ref"))
    requests = {item.ref: item for item in body.items}
    save_customers_and_move_carts(context.connection, requests, precondition)
    versions = customers.fetch_customer_versions(context.connection, requests)
    return VersionedBatchResult(saved=len(requests), versions=versions)


@router.add_endpoint("PUT /customers/<code:ref>", BACK_OFFICE_ROLES)
def put_customer(
    context: RequestContext, ref: str, body: CustomerRequest, precondition: Precondition
) -> CustomerView:
    """Create or update a customer.

    An omitted field keeps its value; `null` clears it.
    """
    with report_as_single_item():
        save_customers_and_move_carts(context.connection, {ref: body}, precondition)
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    return customers.read_customer(context.connection, customer_id)


@router.add_endpoint("GET /customers/<code:ref>", ACCOUNT_ROLES)
def get_customer(context: RequestContext, ref: str) -> CustomerView:
    """Read a customer, with what they owe."""
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    return customers.read_customer(context.connection, customer_id)


@router.add_endpoint("GET /customers", BACK_OFFICE_ROLES)
def list_customers(context: RequestContext, query: CustomerQuery) -> Page[CustomerView]:
    """List customers by ref."""
    return customers.list_customers(query)


@router.add_endpoint(
    "POST /customers/<code:ref>/keys", BACK_OFFICE_ROLES, status=HTTPStatus.CREATED
)
def create_buyer_key(context: RequestContext, ref: str, body: BuyerKeyRequest) -> NewApiKey:
    """Issue a buyer's key."""
    context.principal.reject_access_token()
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    return issue_api_key(context.connection, Role.BUYER, body.name or ref, customer_id)


@router.add_endpoint("POST /keys", STAFF_ROLES, status=HTTPStatus.CREATED)
def create_key(context: RequestContext, body: ApiKeyRequest) -> NewApiKey:
    """Issue a staff or integration key."""
    context.principal.reject_access_token()
    return issue_api_key(context.connection, Role(body.role), body.name)


@router.add_endpoint("GET /keys", BACK_OFFICE_ROLES)
def list_keys(context: RequestContext, query: PageQuery[Id]) -> Page[ApiKeyView]:
    """List keys, without their secrets. An integration sees only buyers' keys."""
    return list_api_keys(context.principal, query)


@router.add_endpoint("DELETE /keys/<id:key_id>", BACK_OFFICE_ROLES)
def revoke_key(context: RequestContext, key_id: int) -> ApiKeyView:
    """Revoke a key, with effect from its next request."""
    return revoke_api_key(context.connection, context.principal, key_id)
