"""Saving, reading and listing customers."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import func, select

from app.accounts.models import CustomerRecord
from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.accounts.schemas import (
    CustomerQuery,
    CustomerRequest,
    CustomerView,
    FlatCustomerRequest,
)
from app.catalog.models import DEFAULT_WAREHOUSE_CODE, WarehouseRecord
from app.core.addresses import Address
from app.core.db.bulk_locks import lock_many_rows
from app.core.db.connection import Connection
from app.core.db.identifiers import (
    IdentifierKind,
    is_identifier_in_use,
    reserve_identifiers,
    resolve_identifier,
)
from app.core.db.locks import LockRank
from app.core.db.reports import build_search_filter, fetch_page
from app.core.db.sql import build_column_list, build_jsonb, join_sql
from app.core.db.versioned_rows import build_changed_names_sql
from app.core.errors import (
    FieldError,
    NotFoundError,
    build_unknown_reference_error,
    raise_if_errors,
)
from app.core.fields import Code, JsonObject, find_omitted_fields
from app.core.pagination import Page, PageQuery
from app.core.versions import MISSING_VERSION, UNCONDITIONAL, Precondition, check_item_versions
from app.events.edits import build_edit_aggregate_sql, record_aggregated_edits
from app.events.log import record_selected_events
from app.events.types import EventType

_SELECT_CUSTOMERS = select(CustomerRecord, WarehouseRecord.code.label("warehouse")).join(
    WarehouseRecord
)
_ADDRESS_FIELDS = tuple(Address.model_fields)
_EDITABLE_NAMES = [
    "warehouse_id" if name == "warehouse" else name
    for name in CustomerRequest.model_fields
    if name != "expected_version"
]
_EDITABLE_COLUMNS = build_column_list(_EDITABLE_NAMES)
# The row `customers` with the JSON `item` applied. `address_fields` is merged into the address.
_UPDATED_CUSTOMER_SQL = t"""jsonb_populate_record(customers, CASE
    WHEN item ? 'address_fields' THEN item || jsonb_build_object('address', nullif(
        jsonb_strip_nulls(coalesce(customers.address, '{{}}') || (item -> 'address_fields')), '{{}}'
    ))
    ELSE item
END)"""


class _KeyedId(NamedTuple):
    key: str
    id: int


class _KeyedVersion(NamedTuple):
    ref: str
    version: int


class _InsertResult(NamedTuple):
    refs: list[str]
    events: str | None


type CustomerRequests = Mapping[str, CustomerRequest | FlatCustomerRequest]


class _CustomerName(NamedTuple):
    ref: str
    name: str


def save_customers(
    connection: Connection, requests: CustomerRequests, precondition: Precondition = UNCONDITIONAL
) -> list[str]:
    """Create or update one customer per entry of `requests`, and return the updated ones' refs.

    An omitted field of an existing customer keeps its value. Checkout needs a customer's lock, so
    only the customers that change are locked, and only for the last statements. A transaction can
    call this only once.
    """
    warehouse_ids = check_customers(connection, requests, precondition)
    items = {ref: _build_item(ref, request, warehouse_ids) for ref, request in requests.items()}
    reserve_identifiers(connection, IdentifierKind.CUSTOMER, items)
    for ref in _insert_new_customers(connection, items, warehouse_ids[DEFAULT_WAREHOUSE_CODE]):
        del items[ref]
    # A table can be read under the locks much faster than JSON can be sent and compared.
    connection.execute(t"""
        CREATE TEMPORARY TABLE staged_customers (
            LIKE customers, event_data jsonb, PRIMARY KEY (id)
        ) ON COMMIT DROP
    """)
    if changed_ids := _stage_edits(connection, list(items.values())):
        lock_many_rows(connection, LockRank.CUSTOMERS, list(changed_ids.values()))
    if precondition.is_set or any(item.expected_version is not None for item in requests.values()):
        # The first check was made without locks. The inserted customers had no version before.
        versions = [
            version if ref in items else MISSING_VERSION
            for ref, version in zip(
                requests, fetch_customer_versions(connection, requests), strict=True
            )
        ]
        check_item_versions(requests.values(), versions, precondition)
    if changed_ids:
        _apply_staged_edits(connection, items)
    return list(changed_ids)


def check_customers(
    connection: Connection, requests: CustomerRequests, precondition: Precondition = UNCONDITIONAL
) -> dict[str, int]:
    """Validate `requests` without locking, and return the ids of all warehouses by code."""
    versions = fetch_customer_versions(connection, requests)
    check_item_versions(requests.values(), versions, precondition)
    warehouse_ids = dict(connection.fetch_all(_KeyedId, t"SELECT code AS key, id FROM warehouses"))
    errors: list[FieldError] = []
    for index, (ref, request) in enumerate(requests.items()):
        if versions[index] == MISSING_VERSION:
            errors += find_omitted_fields(request, f"ref {ref!r}", ("items", index))
        if request.warehouse and request.warehouse not in warehouse_ids:
            location = ("items", index, "warehouse")
            errors.append(build_unknown_reference_error(location, "warehouse", request.warehouse))
    raise_if_errors(errors)
    return warehouse_ids


def fetch_customer_versions(connection: Connection, refs: Collection[str]) -> list[int]:
    """Return the version of the customer of each of `refs`, or MISSING_VERSION."""
    select = t"SELECT ref, version FROM customers WHERE ref = ANY({list(refs)})"
    versions = dict(connection.fetch_all(_KeyedVersion, select))
    return [versions.get(ref, MISSING_VERSION) for ref in refs]


def fetch_customer_names(connection: Connection, refs: Collection[str]) -> dict[str, str]:
    """Return the name of each customer in `refs`, by ref."""
    select = t"SELECT ref, name FROM customers WHERE ref = ANY({list(refs)}::text[])"
    return dict(connection.fetch_all(_CustomerName, select))


def get_customer_id(connection: Connection, principal: Principal, ref: str) -> int:
    """Return the id of the customer `ref`. Raise a NotFoundError if `principal` has no access."""
    statement = t"SELECT id FROM customers WHERE ref = {ref}"
    customer_id = connection.fetch_optional_scalar(int, statement)
    if customer_id is None or not principal.can_access_customer(customer_id):
        raise NotFoundError("customer")
    return customer_id


def resolve_customer_ref(connection: Connection, principal: Principal, ref: str) -> str:
    """Return the stored spelling of `ref`, without revealing another customer's to a buyer."""
    if principal.role in BACK_OFFICE_ROLES:
        return resolve_identifier(connection, IdentifierKind.CUSTOMER, ref)
    statement = t"""
        SELECT ref FROM customers
        WHERE id = {principal.customer_id} AND fold_identifier(ref) = fold_identifier({ref})
            AND NOT EXISTS (SELECT FROM customers WHERE ref = {ref})
    """
    return connection.fetch_optional_scalar(str, statement) or ref


def is_customer_ref_in_use(connection: Connection, ref: str) -> bool:
    """Return whether a customer has `ref`, ignoring case."""
    return is_identifier_in_use(connection, IdentifierKind.CUSTOMER, ref)


def read_customer(connection: Connection, customer_id: int) -> CustomerView:
    statement = t"""
        SELECT customers.*, code AS warehouse
        FROM customers JOIN warehouses ON warehouses.id = warehouse_id
        WHERE customers.id = {customer_id}
    """
    return connection.fetch_one(CustomerView, statement)


def list_customers(query: CustomerQuery) -> Page[CustomerView]:
    statement = _SELECT_CUSTOMERS.where(
        build_search_filter(query.q, CustomerRecord.name, CustomerRecord.ref)
    )
    if query.vip is not None:
        statement = statement.where(CustomerRecord.vip == query.vip)
    return fetch_page(CustomerView, statement, CustomerRecord.ref.asc(), query)


def list_customers_without_delivery_weekday(
    warehouse_id: int, query: PageQuery[Code]
) -> Page[CustomerView]:
    """List the active customers of `warehouse_id` that share no delivery weekday with it."""
    statement = _SELECT_CUSTOMERS.where(
        WarehouseRecord.id == warehouse_id,
        CustomerRecord.active,
        func.cardinality(WarehouseRecord.delivery_weekdays) > 0,
        func.cardinality(CustomerRecord.delivery_weekdays) > 0,
        ~CustomerRecord.delivery_weekdays.overlap(WarehouseRecord.delivery_weekdays),
    )
    return fetch_page(CustomerView, statement, CustomerRecord.ref.asc(), query)


def _build_item(
    ref: str, request: CustomerRequest | FlatCustomerRequest, warehouse_ids: Mapping[str, int]
) -> JsonObject:
    """Return the columns that `request` sets, as `_UPDATED_CUSTOMER_SQL` reads them."""
    item = request.model_dump(mode="json", exclude_unset=True) | {"ref": ref}
    if request.warehouse:
        item["warehouse_id"] = warehouse_ids[request.warehouse]
    if address_fields := {name: item.pop(name) for name in _ADDRESS_FIELDS if name in item}:
        item["address_fields"] = address_fields
    return item


def _insert_new_customers(
    connection: Connection, items: Mapping[str, JsonObject], warehouse_id: int
) -> list[str]:
    """Insert those of `items` whose ref is not in use, and return their refs."""
    defaults = CustomerRequest(name="-").model_dump() | {"warehouse_id": warehouse_id}
    events = build_edit_aggregate_sql(t"{EventType.CUSTOMER_CREATED:l}", t"'ref', ref")
    statement = t"""
        WITH inserted AS (
            INSERT INTO customers (ref, {_EDITABLE_COLUMNS:q})
            SELECT ref, {_EDITABLE_COLUMNS:q} FROM (
                SELECT new.* FROM jsonb_array_elements({build_jsonb(list(items.values()))}) AS item,
                    jsonb_populate_record(NULL::customers, {build_jsonb(defaults)}) AS customers,
                    {_UPDATED_CUSTOMER_SQL:q} AS new
                WHERE NOT EXISTS (SELECT FROM customers WHERE ref = item ->> 'ref')
            ) AS new
            ORDER BY ref  -- so that two transactions with the same new refs cannot deadlock
            ON CONFLICT (ref) DO NOTHING RETURNING ref, version, ARRAY[]::text[] AS changed
        )
        SELECT coalesce(array_agg(ref), '{{}}') AS refs, {events:q} AS events FROM inserted
    """
    result = connection.fetch_one(_InsertResult, statement)
    record_aggregated_edits(connection, result.events)
    return result.refs


def _stage_edits(connection: Connection, items: list[JsonObject]) -> dict[str, int]:
    """Stage the edited row and the event of each customer that `items` change. Return their ids."""
    changed_names = build_changed_names_sql("customers", "edited", _EDITABLE_NAMES)
    statement = t"""
        INSERT INTO staged_customers
        SELECT edit.* FROM jsonb_array_elements({build_jsonb(items)}) AS item, LATERAL (
            SELECT edited.*, jsonb_build_object(
                'ref', edited.ref, 'version', edited.version + 1,
                'changed', array_replace({changed_names:q}, 'warehouse_id', 'warehouse')
            )
            FROM customers, {_UPDATED_CUSTOMER_SQL:q} AS edited
            WHERE customers.ref = item ->> 'ref' AND customers IS DISTINCT FROM edited
            OFFSET 0  -- it keeps this a lookup by key, whatever the table's statistics say
        ) AS edit
        RETURNING ref AS key, id
    """
    return dict(connection.fetch_all(_KeyedId, statement))


def _apply_staged_edits(connection: Connection, items: Mapping[str, JsonObject]) -> None:
    """Write the staged rows to their locked customers. One that was edited since is staged anew."""
    delete_outdated = t"""
        DELETE FROM staged_customers AS staged USING customers
        WHERE customers.id = staged.id AND customers.version <> staged.version RETURNING staged.ref
    """
    if outdated_refs := connection.fetch_scalars(str, delete_outdated):
        _stage_edits(connection, [items[ref] for ref in outdated_refs])
    assignments = join_sql(", ", (t"{name:i} = staged.{name:i}" for name in _EDITABLE_NAMES))
    connection.execute(t"""
        UPDATE customers SET version = staged.version + 1, {assignments:q}
        FROM staged_customers AS staged WHERE customers.id = staged.id
    """)
    events = t"""(
        SELECT {EventType.CUSTOMER_UPDATED:l} AS type, event_data AS data FROM staged_customers
    ) AS new"""
    record_selected_events(connection, events)
