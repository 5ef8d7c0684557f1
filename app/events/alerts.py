"""Alerts, each of which describes a condition that is true now.

An alert is identified by its type, its subject and its cause, and is *active* while its condition
lasts. Staff may resolve an active alert; it reopens only if its parameters change. The open alerts
with the same type and cause are a group.
"""

from collections.abc import Collection, Mapping
from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, select

from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.db.sql import build_jsonb
from app.core.errors import require_found
from app.core.fields import Id, JsonObject
from app.core.pagination import Page, PageQuery
from app.events.alert_messages import format_alert_message
from app.events.log import record_event
from app.events.models import AlertRecord
from app.events.payloads.administration import AlertRaised, AlertResolved, AlertUpdated
from app.events.schemas import AlertGroupView, AlertQuery, AlertView
from app.events.types import AlertType

type AlertSubject = UUID | str | int


class _ChangedAlert(NamedTuple):
    id: int
    subject: str
    was_open: bool


def raise_alert(
    connection: Connection,
    alert_type: AlertType,
    subject: AlertSubject,
    *,
    cause: str | None = None,
    **parameters: object,
) -> None:
    """Raise an alert, or update its `parameters`. The default `cause` is `subject` itself."""
    raise_alert_group(connection, alert_type, cause or str(subject), {subject: parameters})


def raise_alert_group(
    connection: Connection,
    alert_type: AlertType,
    cause: str,
    parameters_by_subject: Mapping[AlertSubject, JsonObject],
    *,
    reopen: bool = True,
) -> None:
    """Raise or update one alert per entry of `parameters_by_subject`, in one statement.

    If `reopen` is false, an active alert that staff have resolved is left unchanged.
    """
    subjects = {str(subject): subject for subject in parameters_by_subject}
    new_alerts = {text: parameters_by_subject[subject] for text, subject in subjects.items()}
    changed_alerts = connection.fetch_all(
        _ChangedAlert,
        t"""
        INSERT INTO alerts (type, subject, cause, parameters)
        SELECT {alert_type}, key, {cause}, value FROM jsonb_each({build_jsonb(new_alerts)})
        ON CONFLICT (type, subject, cause) WHERE is_active DO UPDATE
        SET parameters = excluded.parameters, updated_at = clock_timestamp(),
            resolved_at = NULL, resolved_by = NULL, resolution = NULL
        WHERE alerts.parameters <> excluded.parameters AND ({reopen} OR alerts.resolved_at IS NULL)
        RETURNING id, subject, EXISTS (
            SELECT FROM alerts AS previous WHERE previous.id = alerts.id AND resolved_at IS NULL
        ) AS was_open
        """,
    )
    raised_count = sum(not alert.was_open for alert in changed_alerts)
    group_size = _count_open_alerts(connection, alert_type, cause) if raised_count else 0
    is_new_group = group_size == raised_count
    for alert_id, subject, was_open in changed_alerts:
        message = format_alert_message(alert_type, new_alerts[subject])
        if was_open:
            record_event(connection, AlertUpdated(alert_id=alert_id, message=message))
            continue
        event = AlertRaised(
            alert_id=alert_id,
            alert=alert_type,
            subject=subjects[subject],
            message=message,
            cause=cause,
            group_size=group_size,
            is_first_in_group=is_new_group,
        )
        record_event(connection, event)
        is_new_group = False


def clear_alert(
    connection: Connection,
    alert_type: AlertType,
    subject: AlertSubject,
    resolution: str,
    *,
    cause: str | None = None,
) -> None:
    """End the alerts of `alert_type` about `subject`: the one with `cause`, or else all."""
    clear_alerts(connection, [alert_type], [subject], resolution, cause=cause)


def clear_alerts(
    connection: Connection,
    alert_types: Collection[AlertType],
    subjects: Collection[AlertSubject],
    resolution: str,
    *,
    cause: str | None = None,
) -> None:
    """End the alerts of `alert_types` about `subjects`, because their conditions have ended."""
    statement = t"""
        UPDATE alerts SET is_active = false
        WHERE is_active AND type = ANY({list(alert_types)}) AND cause = coalesce({cause}, cause)
          AND subject = ANY({[str(subject) for subject in subjects]})
        RETURNING id
    """
    if alert_ids := connection.fetch_scalars(int, statement):
        _resolve_alerts(connection, t"id = ANY({alert_ids})", "earmark", resolution)


def resolve_alert(connection: Connection, alert_id: int, actor: str, resolution: str) -> AlertView:
    """Resolve an alert on behalf of `actor`. An alert that is already resolved is unchanged."""
    _resolve_alerts(connection, t"id = {alert_id}", actor, resolution)
    return lock_alert(connection, alert_id)


def lock_alert(connection: Connection, alert_id: int) -> AlertView:
    statement = t"SELECT * FROM alerts WHERE id = {alert_id} FOR NO KEY UPDATE"
    return require_found(connection.fetch_optional(AlertView, statement), "alert")


def find_newest_open_id(connection: Connection, alert_id: int) -> int | None:
    """Return the id of the newest open alert in the group of `alert_id`."""
    statement = t"""
        SELECT id FROM alerts WHERE resolved_at IS NULL
        AND (type, cause) = (SELECT type, cause FROM alerts WHERE id = {alert_id})
        ORDER BY id DESC LIMIT 1
    """
    return connection.fetch_optional_scalar(int, statement)


def resolve_alert_group(connection: Connection, alert_id: int, actor: str, resolution: str) -> int:
    """Resolve every open alert in the group of `alert_id`, and return how many there were."""
    alert = connection.fetch_optional(AlertView, t"SELECT * FROM alerts WHERE id = {alert_id}")
    alert = require_found(alert, "alert")
    condition = t"type = {alert.type} AND cause = {alert.cause}"
    return _resolve_alerts(connection, condition, actor, resolution)


def list_alerts(query: AlertQuery) -> Page[AlertView]:
    resolved_at = AlertRecord.resolved_at
    condition = resolved_at.is_(None) if query.state == "open" else resolved_at.is_not(None)
    filters = query.model_dump(include={"type", "cause"}, exclude_none=True)
    statement = select(AlertRecord).where(condition).filter_by(**filters)
    return fetch_page(AlertView, statement, AlertRecord.id.desc(), query)


def list_alert_groups(query: PageQuery[Id]) -> Page[AlertGroupView]:
    """Return the newest open alert of each group, with the size of the group."""
    groups = (
        select(func.max(AlertRecord.id).label("newest_id"), func.count().label("group_size"))
        .where(AlertRecord.resolved_at.is_(None))
        .group_by(AlertRecord.type, AlertRecord.cause)
        .subquery()
    )
    statement = select(AlertRecord, groups.c.group_size).join(
        groups, groups.c.newest_id == AlertRecord.id
    )
    return fetch_page(AlertGroupView, statement, AlertRecord.id.desc(), query)


def _count_open_alerts(connection: Connection, alert_type: AlertType, cause: str) -> int:
    statement = t"""
        SELECT count(*) FROM alerts
        WHERE type = {alert_type} AND cause = {cause} AND resolved_at IS NULL
    """
    return connection.fetch_scalar(int, statement)


def _resolve_alerts(
    connection: Connection, condition: Template, actor: str, resolution: str
) -> int:
    statement = t"""
        UPDATE alerts
        SET resolved_at = clock_timestamp(), resolved_by = {actor}, resolution = {resolution}
        WHERE {condition:q} AND resolved_at IS NULL RETURNING id
    """
    alert_ids = connection.fetch_scalars(int, statement)
    for alert_id in alert_ids:
        record_event(connection, AlertResolved(alert_id=alert_id, by=actor, resolution=resolution))
    return len(alert_ids)
