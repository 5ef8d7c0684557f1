"""Guarantee: no buyer is charged twice. Every sum on an order equals its payment rows."""

from app.core.db.sql import render_value_list
from app.events.types import AlertType
from app.orders.models import (
    NOT_YET_OVERDUE_STAGES,
    PROVIDER_METHODS,
    UNBILLED_STATUSES,
    OrderStatus,
    build_installment_sum_sql,
)
from app.payments.models import DisputeStatus, EntryKind, RefundStatus

BALANCE_SQL = t"""
    CASE WHEN orders.status IN {render_value_list(UNBILLED_STATUSES):q} THEN 0 ELSE net + tax END
    - orders.paid
"""
_CHARGE_SUMS = t"""
    SELECT charges.*, refunds.*, disputes.* FROM charges, LATERAL (
        SELECT coalesce(sum(amount) FILTER (WHERE status = {RefundStatus.SUCCEEDED:l}), 0),
               coalesce(sum(amount) FILTER (WHERE status = {RefundStatus.PENDING:l}), 0)
        FROM refunds WHERE charge_id = charges.id
    ) AS refunds (refunded, refund_pending), LATERAL (
        SELECT coalesce(sum(amount) FILTER (WHERE status = {DisputeStatus.OPEN:l}), 0),
               coalesce(sum(amount) FILTER (WHERE status = {DisputeStatus.LOST:l}), 0)
        FROM disputes WHERE charge_id = charges.id
    ) AS disputes (disputed, lost)
"""
_REFUND_ALERT_TYPES = render_value_list((AlertType.REFUND_DUE, AlertType.REFUND_FAILED))

PAYMENT_CHECKS = {
    "an order's paid, refunded and disputed amounts are the sums of its payment rows": t"""
        WITH entries (order_id, paid, refunded, refund_pending, disputed) AS (
            SELECT order_id, amount - refunded - refund_pending - lost, refunded, refund_pending,
                   disputed
            FROM ({_CHARGE_SUMS:q}) AS charge WHERE payment_id IS NOT NULL
            UNION ALL
            SELECT order_id, amount, 0, 0, 0 FROM manual_payments WHERE kind = {EntryKind.PAYMENT:l}
            UNION ALL
            SELECT order_id, -amount, amount, 0, 0 FROM manual_payments
            WHERE kind = {EntryKind.REFUND:l}
            UNION ALL
            SELECT id, -paid, -refunded, -refund_pending, -disputed FROM orders
        )
        SELECT order_id FROM entries GROUP BY 1
        HAVING (sum(paid), sum(refunded), sum(refund_pending), sum(disputed)) <> (0, 0, 0, 0)
    """,
    "an order paid by card has a charge": t"""
        SELECT id FROM orders JOIN payments USING (id)
        WHERE orders.method IN {render_value_list(PROVIDER_METHODS):q} AND net + tax > 0
          AND (status = {OrderStatus.PAID:l} OR confirmed_at IS NOT NULL)
          AND NOT EXISTS (SELECT FROM charges WHERE payment_id = orders.id)
    """,
    "a charge belongs to a payment of its amount, is refunded, or has an alert": t"""
        SELECT charge.id FROM ({_CHARGE_SUMS:q}) AS charge
        LEFT JOIN payments ON payments.id = payment_id
        WHERE CASE
            WHEN payment_id IS NOT NULL
            THEN (charge.order_id, charge.amount) <> (payments.order_id, payments.amount)
            ELSE refunded + refund_pending + disputed + lost < charge.amount
                 AND NOT EXISTS (SELECT FROM alerts WHERE cause = charge.id)
                 AND NOT EXISTS (SELECT FROM alerts WHERE subject = charge.id)
        END
    """,
    "no more is refunded than was charged": t"""
        SELECT id FROM ({_CHARGE_SUMS:q}) AS charge WHERE refunded + refund_pending > amount
    """,
    "a pending refund or an open dispute is scheduled for a retry": t"""
        SELECT id::text FROM refunds WHERE status = {RefundStatus.PENDING:l} AND due_at IS NULL
        UNION ALL
        SELECT id FROM disputes WHERE status = {DisputeStatus.OPEN:l} AND due_at IS NULL
    """,
    "money owed to a buyer has an alert, and a balance alert states the current balance": t"""
        SELECT orders.id FROM orders LEFT JOIN alerts
        ON is_active AND (subject, cause) = (orders.id::text, orders.id::text)
           AND (type IN {_REFUND_ALERT_TYPES:q} OR type = {AlertType.BALANCE_DUE:l})
        WHERE {BALANCE_SQL:q} <> CASE
            WHEN alerts.id IS NULL THEN greatest(0, {BALANCE_SQL:q})
            WHEN type = {AlertType.BALANCE_DUE:l} THEN (parameters ->> 'amount')::numeric
                + {build_installment_sum_sql(NOT_YET_OVERDUE_STAGES):q}
            ELSE -(parameters ->> 'amount')::numeric
        END
    """,
}
