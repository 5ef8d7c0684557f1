"""The name of each alert type, for people."""

from app.core.messages import Message, _
from app.events.types import AlertType

_TITLES = {
    AlertType.BALANCE_DUE: _("Unpaid balance"),
    AlertType.CALENDAR_CLASH: _("Calendar clash"),
    AlertType.CLOSURE_UNCONFIRMED: _("Unconfirmed closure"),
    AlertType.DELAYED_ORDER: _("Delayed order"),
    AlertType.DISPUTE: _("Disputed payment"),
    AlertType.EXPIRED_STOCK: _("Expired stock"),
    AlertType.EXPIRING_STOCK: _("Expiring stock"),
    AlertType.FEED_STALE: _("Calendar not synced"),
    AlertType.INSTALLATION_RESTORED: _("Database restored"),
    AlertType.OLD_BACKORDER: _("Old backorder"),
    AlertType.ORDER_ERRORS: _("Checkout errors"),
    AlertType.ORDER_ON_CLOSED_DATE: _("Order on a closed date"),
    AlertType.OUTLET_FAILING: _("Messages not delivered"),
    AlertType.PAYMENT_UNKNOWN: _("Unknown payment result"),
    AlertType.PURCHASE_ORDER_OVERDUE: _("Overdue purchase order"),
    AlertType.REFUND_DUE: _("Refund to be paid"),
    AlertType.REFUND_FAILED: _("Failed refund"),
    AlertType.REFUND_UNKNOWN: _("Unknown refund result"),
    AlertType.SHORT_ORDER: _("Short order"),
    AlertType.STANDING_ORDER_FAILED: _("Failed standing order"),
    AlertType.STANDING_ORDER_MISSED: _("Missed standing order"),
    AlertType.STRAY_CHARGE: _("Payment without an order"),
    AlertType.STRIPE_KEY_REJECTED: _("Stripe key rejected"),
    AlertType.WEBHOOK_DISABLED: _("Webhook disabled"),
    AlertType.WRONG_CHARGE: _("Unexpected payment"),
}


def get_alert_title(alert_type: AlertType) -> Message:
    return _TITLES.get(alert_type) or _("Metric over its threshold")
