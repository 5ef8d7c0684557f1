"""The alert that Stripe rejects the configured API key."""

from app.core.db.connection import Connection
from app.core.messages import _
from app.events.alerts import clear_alert, raise_alert
from app.events.types import AlertType

# The cause of the alerts that an outage of Stripe raises together.
STRIPE_CAUSE = "Stripe"


def raise_key_alert(connection: Connection) -> None:
    raise_alert(connection, AlertType.STRIPE_KEY_REJECTED, STRIPE_CAUSE)


def clear_key_alert(connection: Connection) -> None:
    clear_alert(
        connection, AlertType.STRIPE_KEY_REJECTED, STRIPE_CAUSE, _("Stripe accepted the key.")
    )
