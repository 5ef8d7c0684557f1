"""Tuning TTLs and VIP minimums from the last seven days of events, and reverting a change."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import select

from app.catalog.models import ProductRecord
from app.catalog.products import (
    IS_TTL_PINNED_SQL,
    TunedSetting,
    TunedValue,
    build_ttl_sql,
    fetch_tuned_value,
    normalize_sku,
    set_tuned_values,
)
from app.core.db.connection import Connection
from app.core.db.locks import lock_catalog
from app.core.db.reports import fetch_page, open_report_transaction
from app.core.db.sql import build_jsonb
from app.core.errors import ConflictError, ErrorCode, require_found
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import format_decimal
from app.core.pagination import Page
from app.core.settings import get_settings
from app.events.log import record_event
from app.events.payloads.administration import TuningChanged, TuningReverted
from app.events.types import EventType
from app.inventory.models import TuningChangeRecord
from app.inventory.products import fill_waiting_backorders
from app.inventory.schemas import TuningChangeView, TuningQuery
from app.inventory.tuning_rules import (
    MIN_OBSERVATIONS,
    VipMinimum,
    calculate_tuned_minimum,
    calculate_tuned_ttl,
)

_CURRENT_WEEK_SQL = t"date_trunc('week', now() AT TIME ZONE 'UTC')::date"


class _ProductEvidence(NamedTuple):
    product_id: int
    expired_count: int
    ordered_count: int
    vip_request_count: int
    vip_short_count: int
    peak_use: Decimal
    ttl_seconds: int
    is_ttl_pinned: bool
    step: Decimal
    vip_minimum: Decimal
    vip_minimum_floor: Decimal
    vip_minimum_ceiling: Decimal | None
    vip_minimum_pinned: bool
    recently_tuned_settings: list[str]


@dataclass
class _Proposal:
    product_id: int
    setting: TunedSetting
    before: Decimal
    after: Decimal
    evidence: JsonObject


def tune_if_due() -> None:
    """Tune once per week. Beat calls this hourly, so a missed run happens when beat restarts."""
    if get_settings().tuning:
        with open_report_transaction() as connection:
            if connection.execute(t"""
                INSERT INTO tuning_runs (week) VALUES ({_CURRENT_WEEK_SQL:q}) ON CONFLICT DO NOTHING
            """):
                tune_products(connection)


def tune_products(connection: Connection) -> list[TuningChangeView]:
    """Apply and return this week's changes. It scans `events`, so use a report connection."""
    lock_catalog(connection)
    proposals = [
        proposal
        for evidence in _fetch_evidence(connection)
        for proposal in _propose_changes(evidence)
        if proposal.after != proposal.before
        and proposal.setting not in evidence.recently_tuned_settings
    ]
    set_tuned_values(
        connection,
        [
            TunedValue(proposal.product_id, proposal.setting, proposal.after)
            for proposal in proposals
        ],
    )
    changes = connection.fetch_all(
        TuningChangeView,
        t"""
        WITH inserted AS (
            INSERT INTO tuning_changes (week, product_id, setting, before, after, evidence)
            SELECT {_CURRENT_WEEK_SQL:q}, product_id, setting, before, after, evidence
            FROM jsonb_populate_recordset(NULL::tuning_changes, {build_jsonb(proposals)})
            RETURNING *
        )
        SELECT inserted.*, sku FROM inserted JOIN products ON products.id = product_id
        ORDER BY inserted.id
        """,
    )
    for change in changes:
        event = TuningChanged(sku=change.sku, setting=change.setting, after=change.after)
        record_event(connection, event)
    fill_waiting_backorders(connection)
    return changes


def revert_tuning_change(connection: Connection, change_id: int, actor: str) -> TuningChangeView:
    """Restore the value from before a change, unless it has been changed again since."""
    lock_catalog(connection)
    change = _read_change(connection, change_id)
    if change.reverted_at:
        return change
    product_id = connection.fetch_scalar(
        int,
        t"""
        UPDATE tuning_changes SET reverted_at = now() WHERE id = {change_id} RETURNING product_id
        """,
    )
    if fetch_tuned_value(connection, product_id, change.setting) != change.after:
        detail = _(
            "{setting} of {sku} has been changed again since it was tuned.",
            setting=change.setting,
            sku=change.sku,
        )
        raise ConflictError(ErrorCode.CHANGED_SINCE, detail)
    set_tuned_values(connection, [TunedValue(product_id, change.setting, change.before)])
    record_event(connection, TuningReverted(sku=change.sku, setting=change.setting, by=actor))
    fill_waiting_backorders(connection)
    return _read_change(connection, change_id)


def list_tuning_changes(query: TuningQuery) -> Page[TuningChangeView]:
    statement = select(TuningChangeRecord, ProductRecord.sku).join(ProductRecord)
    if query.sku:
        statement = statement.where(ProductRecord.sku_key == normalize_sku(query.sku))
    return fetch_page(TuningChangeView, statement, TuningChangeRecord.id.desc(), query)


def _read_change(connection: Connection, change_id: int) -> TuningChangeView:
    statement = t"""
        SELECT tuning_changes.*, sku FROM tuning_changes JOIN products ON products.id = product_id
        WHERE tuning_changes.id = {change_id}
    """
    return require_found(connection.fetch_optional(TuningChangeView, statement), "tuning change")


def _fetch_evidence(connection: Connection) -> list[_ProductEvidence]:
    expired, ordered = EventType.HOLD_EXPIRED, EventType.HOLD_ORDERED
    return connection.fetch_all(
        _ProductEvidence,
        t"""
        WITH counts AS (
            SELECT data ->> 'sku' AS sku,
                   count(*) FILTER (WHERE type = {expired:l}) AS expired_count,
                   count(*) FILTER (WHERE type = {ordered:l}) AS ordered_count,
                   count(*) FILTER (WHERE data -> 'vip' = 'true') AS vip_request_count,
                   count(*) FILTER (WHERE data -> 'vip' = 'true' AND data -> 'short' = 'true')
                       AS vip_short_count,
                   coalesce(max((data ->> 'pool_used')::numeric), 0) AS peak_use
            FROM events
            WHERE at > now() - interval '7 days'
              AND type IN ({expired:l}, {ordered:l}, {EventType.HOLD_REQUESTED:l})
            GROUP BY 1 HAVING count(*) >= {MIN_OBSERVATIONS:l}
        )
        SELECT id AS product_id, expired_count, ordered_count, vip_request_count, vip_short_count,
               peak_use, {build_ttl_sql():q} AS ttl_seconds, {IS_TTL_PINNED_SQL:q} AS is_ttl_pinned,
               step, vip_minimum, vip_minimum_floor, vip_minimum_ceiling, vip_minimum_pinned,
               -- After a late run, the next week's run must not use the same events again.
               ARRAY(
                   SELECT setting FROM tuning_changes WHERE product_id = products.id
                      AND (week = {_CURRENT_WEEK_SQL:q} OR at > now() - interval '6 days')
               ) AS recently_tuned_settings
        FROM counts JOIN products USING (sku) ORDER BY sku
        """,
    )


def _propose_changes(product: _ProductEvidence) -> Iterator[_Proposal]:
    """Yield the tuned value of each setting that is not pinned, even if it is unchanged."""
    if not product.is_ttl_pinned:
        ttl_seconds = calculate_tuned_ttl(
            product.ttl_seconds,
            expired_count=product.expired_count,
            ordered_count=product.ordered_count,
        )
        yield _Proposal(
            product.product_id,
            "ttl_seconds",
            before=Decimal(product.ttl_seconds),
            after=Decimal(ttl_seconds),
            evidence={"expired": product.expired_count, "ordered": product.ordered_count},
        )
    if not product.vip_minimum_pinned:
        minimum = VipMinimum(
            product.vip_minimum,
            product.step,
            product.vip_minimum_floor,
            product.vip_minimum_ceiling,
        )
        quantity = calculate_tuned_minimum(
            minimum,
            request_count=product.vip_request_count,
            short_count=product.vip_short_count,
            peak_use=product.peak_use,
        )
        yield _Proposal(
            product.product_id,
            "vip_minimum",
            before=product.vip_minimum,
            after=quantity,
            evidence={
                "requests": product.vip_request_count,
                "short": product.vip_short_count,
                "peak_use": format_decimal(product.peak_use),
            },
        )
