"""The texts of a preview's fields, values and findings."""

from datetime import date, datetime
from decimal import Decimal
from hashlib import sha256

from app.catalog.pack_schemas import PackRequest, PackView
from app.core.errors import CellLocation, FieldError
from app.core.local_formats import format_grouped_number, format_local_date, format_local_number
from app.core.messages import _, join_messages, pgettext
from app.core.weekdays import Weekday
from app.spreadsheets.pack_lists import format_pack_list
from app.spreadsheets.previews import ImportPreview, RowAction
from app.web.pages.filters import format_timestamp
from app.web.pages.form_errors import format_error_message, format_field_label


def list_row_counts(preview: ImportPreview) -> list[tuple[str, str]]:
    """Return the label and the formatted number of each kind of row in `preview`."""
    counts = preview.row_counts
    removed_count = counts[RowAction.REMOVE]
    labeled_counts = [
        (pgettext("rows", "New"), counts[RowAction.CREATE]),
        (pgettext("rows", "Changed"), counts[RowAction.CHANGE]),
        *([(pgettext("rows", "Removed"), removed_count)] if removed_count else []),
        (pgettext("rows", "Unchanged"), counts[RowAction.KEEP]),
        (pgettext("rows", "Skipped"), preview.skipped_count),
        (_("Problems"), sum(error.code != "too_many" for error in preview.errors)),
    ]
    return [(label, format_grouped_number(count)) for label, count in labeled_counts]


def format_value(value: object) -> str:
    match value:
        case None | []:
            return "\N{EM DASH}"
        case bool():
            return _("Yes") if value else _("No")
        case Decimal():
            return format_local_number(value)
        case datetime():
            return format_timestamp(value)
        case date():
            return format_local_date(value)
        case [PackRequest(), *_rest]:
            return format_pack_list(
                PackView.model_validate(pack, from_attributes=True) for pack in value
            )
        case list():
            return join_messages(", ", (Weekday(day).full_name for day in value))
        case _:
            return str(value)


def format_finding(finding: FieldError) -> str:
    """Return the message of an error or a note, with labels instead of field names."""
    message = format_error_message(finding)
    return message[:1].upper() + message[1:]


def locate_finding(finding: FieldError, preview: ImportPreview) -> CellLocation | None:
    """Return the cell of `finding`. A field that has no column is named by its label."""
    match finding.location:
        case (CellLocation(column_title=title) as cell, *_rest):
            if any(
                each.field_name == title and each.column_index is None
                for each in preview.field_columns
            ):
                label = format_field_label(str(title))
                return CellLocation(cell.row_number, label, cell.sheet_title)
            return cell
        case _:
            return None


def hash_warning(warning: str) -> str:
    """Return a short identifier, by which an apply form says that `warning` was shown."""
    return sha256(warning.encode()).hexdigest()[:12]
