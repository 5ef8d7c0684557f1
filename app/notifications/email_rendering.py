"""Rendering an e-mail's template in its recipient's language, signed with the seller's name."""

from datetime import date
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.accounts.reasons import build_reason_parser
from app.catalog.seller import read_seller
from app.core.db.connection import Connection
from app.core.fields import JsonObject
from app.core.languages import Language, current_language, find_language
from app.core.local_formats import format_local_date, format_local_money
from app.core.messages import attach_unit, ngettext
from app.core.settings import get_settings
from app.core.stored_messages import parse_message
from app.core.translation import install_translation
from app.events.alert_messages import describe_alert
from app.events.alert_titles import get_alert_title
from app.notifications.schemas import EmailContent
from app.orders.failure_descriptions import describe_failure, find_product, parse_failure_message
from app.orders.payment_summary import summarize_payment
from app.stays.schemas import StayOrderLineView


def _describe_stay(stay: StayOrderLineView) -> str:
    return ngettext(
        "{name}, {check_in} to {check_out}, for {count} guest",
        "{name}, {check_in} to {check_out}, for {count} guests",
        stay.guests,
        name=stay.name,
        check_in=stay.check_in,
        check_out=stay.check_out,
    )


_ENVIRONMENT = Environment(
    loader=PackageLoader("app.notifications"), undefined=StrictUndefined, trim_blocks=True
)
install_translation(_ENVIRONMENT)
_ENVIRONMENT.globals.update(
    describe_stay=_describe_stay, parse_failure_message=parse_failure_message
)
_ENVIRONMENT.filters.update(
    attach_unit=attach_unit,
    describe_alert=describe_alert,
    describe_failure=describe_failure,
    find_product=find_product,
    format_alert_type=get_alert_title,
    format_date=partial(format_local_date, pattern="EEEE, d MMMM y"),
    format_money=format_local_money,
    parse_date=date.fromisoformat,
    parse_decimal=Decimal,
    parse_message=parse_message,
    summarize_payment=summarize_payment,
)


class Recipient(NamedTuple):
    address: str
    # What is known of their language, in order of precedence. The first supported one is used.
    locales: list[str | None]

    @property
    def language(self) -> Language:
        return find_language(self.locales) or get_settings().mail_language


class EmailRenderer:
    """Renders any number of e-mails with one read of the seller."""

    def __init__(self, connection: Connection) -> None:
        self._seller_name = read_seller(connection).name or "Earmark"
        self._parse_reason = build_reason_parser(connection)

    def render_email(
        self, template_name: str, recipient: Recipient, **variables: object
    ) -> JsonObject:
        """Render `template_name` with `variables`. The first line of the result is the subject."""
        template, language = _ENVIRONMENT.get_template(f"{template_name}.txt"), recipient.language
        with current_language.set(language):
            text = template.render(
                variables, seller_name=self._seller_name, parse_reason=self._parse_reason
            )
        # With ordinary spaces, an English text can stay ASCII, which is sent without encoding.
        subject, _separator, body = text.replace("\N{NO-BREAK SPACE}", " ").partition("\n")
        return EmailContent(
            to=recipient.address,
            subject=subject,
            body=f"{body.strip()}\n\n-- \n{self._seller_name}\n",
            sender_name=self._seller_name,
            language=language,
        ).model_dump()
