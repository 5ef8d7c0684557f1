"""Template filters that format values for display."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

import structlog
from babel import dates
from markupsafe import Markup, escape

from app.catalog.pack_schemas import PackView
from app.core.languages import current_language
from app.core.local_formats import format_local_money, format_local_number
from app.core.messages import Message, _
from app.core.translation import translate_message
from app.web.pages.labels import VALUE_LABELS

logger = structlog.get_logger()


def format_money(amount: Decimal | None) -> str:
    return "" if amount is None else format_local_money(amount)


def format_timestamp(timestamp: datetime | None) -> Markup:
    """Render `timestamp` as a <time> element in UTC. site.js converts it to the local time zone."""
    if timestamp is None:
        return escape(translate_message(_("never")))
    text = dates.format_datetime(timestamp, "dd MMM HH:mm 'UTC'", UTC, current_language.get())
    return Markup('<time datetime="{}">{}</time>').format(timestamp.isoformat(), text)


def format_label(value: str) -> str:
    return translate_label(VALUE_LABELS, value)


def translate_label(labels: Mapping[str, Message], name: str) -> str:
    """Return the label of `name`. One that is missing is logged, but does not break its page."""
    if name in labels:
        return translate_message(labels[name])
    logger.warning("label.missing", name=name)
    return name.replace("_", " ").capitalize()


def format_packed_quantity(quantity: Decimal, unit: str, pack: PackView | None) -> str:
    """Format `quantity` with the whole packs in it, such as `2 case (10 kg)`."""
    total = f"{format_local_number(quantity)} {unit}"
    if not (pack and (pack_count := pack.count_whole_packs(quantity))):
        return total
    remainder = quantity % pack.quantity
    loose_part = f" + {format_local_number(remainder)} {unit}" if remainder else ""
    return f"{pack_count:,} {pack.code}{loose_part} ({total})"
