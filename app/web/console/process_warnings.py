"""The console's banner about stopped processes. Upkeep raises alerts, so none could report it."""

from typing import NamedTuple

from flask import Blueprint

from app.core.db.base import db
from app.core.db.connection import open_connection
from app.core.messages import _
from app.operations.health import find_stalled_queues

blueprint = Blueprint("console_process_warnings", __name__)


class ProcessWarning(NamedTuple):
    title: str
    consequence: str


_UPKEEP_WARNING = ProcessWarning(
    _("Beat, the upkeep worker or the broker is down."),
    _("Interrupted orders are not retried, and alerts may be missing or out of date."),
)
_WARNING_BY_QUEUE = {
    "checkout": ProcessWarning(
        _("The checkout worker is down or overloaded."), _("New orders are not being confirmed.")
    ),
    "payments": ProcessWarning(
        _("The payments worker is down or overloaded."), _("Card payments and refunds are waiting.")
    ),
    "outbound": ProcessWarning(
        _("The outbound worker is down or overloaded."),
        _("E-mail, webhooks and calendars are waiting."),
    ),
}


@blueprint.app_template_global()
def list_process_warnings() -> list[ProcessWarning]:
    # The page's handler already holds a connection of the pool for transactions.
    with open_connection(db.engine) as connection:
        stalled_queues = find_stalled_queues(connection)
    if "upkeep" in stalled_queues:
        return [_UPKEEP_WARNING]  # no heartbeats are sent, so the other workers' state is unknown
    return [warning for queue, warning in _WARNING_BY_QUEUE.items() if queue in stalled_queues]
