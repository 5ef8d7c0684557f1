"""The labels of form fields and of enumerated values."""

from app.core.messages import Message, _

# By input name.
FIELD_LABELS: dict[str, Message] = {
    "email": _("E-mail"),
    "language": _("Language"),
    "password": _("Password"),
    "reason": _("Reason"),
}

# By value, such as a status, a payment method or a choice.
VALUE_LABELS: dict[str, Message] = {
    "confirmed": _("Confirmed"),
}
