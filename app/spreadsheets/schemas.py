import re
from datetime import date
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, field_validator

from app.accounts.schemas import FlatCustomerRequest
from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.core.fields import Code, Name, Note, Quantity, RequestModel, validate_date_range
from app.core.messages import build_api_message
from app.core.weekdays import parse_weekdays
from app.inventory.schedule import NO_EXPIRY
from app.inventory.schemas import MovementKind
from app.spreadsheets.dates import DateOrder

ImportKind = Literal["products", "counts", "customers", "prices"]
ExportKind = Literal[
    "orders", "stock", "ledger", "payments", "shipments", "returns", "lots", "stocktake", "products"
]
Encoding = Literal["utf_8", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1257", "mac_roman"]

_MAX_IGNORED_TITLES_LENGTH = 500


def _validate_column_choices(text: str) -> str:
    if not re.fullmatch(r"[^=,]+=[^=,]*(,[^=,]+=[^=,]*)*", text):
        raise ValueError(
            build_api_message("write each choice as field=title, with commas between them")
        )
    return text


class ImportOptions(RequestModel):
    dry_run: bool = Field(False, description="Validate the file, and change nothing.")
    columns: Annotated[Note, AfterValidator(_validate_column_choices)] | None = Field(
        None, description="Chooses columns by title or number: `sku=Item no,price=#3,pack=`."
    )
    sheet: Name | None = Field(None, description="The title of the only worksheet to read.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="Needed only if it cannot be inferred from the file."
    )
    date_order: DateOrder | None = Field(
        None, description="Needed only if the file does not show what 01/02/2027 means."
    )
    encoding: Encoding | None = Field(
        None, description="Needed only if characters are decoded incorrectly."
    )
    overwrite: bool = Field(False, description="Accept counts that have no `expected_on_hand`.")


class KindImportOptions(ImportOptions):
    kind: ImportKind


class CartImportOptions(ImportOptions):
    skip_invalid_rows: bool = Field(
        False, description="Set the valid rows, and list the others' errors in `rejected`."
    )


class ImportReport(BaseModel):
    rows: int
    """The number of rows that were imported, or in a dry run would be."""
    skipped: int = Field(description="The number of rows with nothing to import, such as images.")
    dry_run: bool
    """Whether the file was only validated."""
    read_as: str
    """The format that was detected."""
    columns: dict[str, str] = Field(description="The column that each field was read from.")
    ignored: list[str]
    """The titles of the columns that were not used."""
    notes: list[str]
    """What was derived, corrected or left out, with the row or worksheet that it concerns.

    For a cart, it starts with each line that is lowered or removed.
    """
    rejected: list[str]
    """The errors of the rows that `skip_invalid_rows` left out."""

    def format_summary(self) -> str:
        action = "Nothing was changed. Would import" if self.dry_run else "Imported"
        row_count = "1 row" if self.rows == 1 else f"{self.rows:,} rows"
        skipped_clause = f", and skipped {self.skipped:,}" if self.skipped else ""
        mapping = ", ".join(f"{field} from {title!r}" for field, title in self.columns.items())
        lines = [f"{action} {row_count}{skipped_clause}.", f"Read as {self.read_as}: {mapping}."]
        if self.ignored:
            lines.append(f"Ignored: {', '.join(self.ignored)[:_MAX_IGNORED_TITLES_LENGTH]}.")
        return "\n".join([*lines, *(f"Note: {note}." for note in self.notes)])


class ExportQuery(RequestModel):
    since: AwareDatetime | None = Field(
        None, description="Applies to every export but `products`, `stock`, `lots` and `stocktake`."
    )


def _validate_expiry_date(value: date) -> date:
    return value if value == NO_EXPIRY else validate_date_range(value)


class CustomerRow(FlatCustomerRequest):
    ref: Code

    @field_validator("delivery_weekdays", mode="before")
    @classmethod
    def _parse_weekday_cell(cls, value: object) -> object:
        return parse_weekdays(value) if isinstance(value, str) else value


class CountRow(RequestModel):
    """Implements `Movement`."""

    kind: ClassVar[MovementKind] = "count"
    to_warehouse: ClassVar[None] = None
    reason: ClassVar[str] = "Import"

    sku: Code
    quantity: Quantity
    expected_on_hand: Quantity | None = None
    warehouse: Code = DEFAULT_WAREHOUSE_CODE
    lot: Code | None = None
    expires_on: Annotated[date, AfterValidator(_validate_expiry_date)] | None = None
