"""The sheets and cells that the readers of text files and workbooks produce."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from app.core.errors import ErrorCode, FieldError, InvalidRequestError
from app.core.messages import Message
from app.core.money import format_decimal


class NumberCell(NamedTuple):
    value: Decimal
    # An Excel format code, such as `0.00`.
    number_format: str
    is_formula: bool

    def __str__(self) -> str:
        return format_decimal(self.value)


class DateCell(NamedTuple):
    iso_text: str

    def __str__(self) -> str:
        return self.iso_text


class ErrorCell(NamedTuple):
    """A formula that failed with `code`, such as #N/A, or whose result is not in the file."""

    code: str | None

    def __str__(self) -> str:
        return self.code or "="


# An empty cell is "". Every cell of a text file is a str.
type Cell = str | NumberCell | DateCell | ErrorCell
type NumberedRow = tuple[int, Sequence[Cell]]


class Sheet(NamedTuple):
    """One way to read a file: a worksheet, or a text file with one delimiter."""

    description: str
    # Yields the rows that are not empty.
    iterate_rows: Callable[[], Iterator[NumberedRow]]
    estimated_row_count: int | None
    # None for a worksheet.
    delimiter: str | None = None
    # None for a text file.
    title: str | None = None
    is_hidden: bool = False


class UnreadableFileError(InvalidRequestError):
    """The file as a whole cannot be imported."""

    def __init__(self, message: Message) -> None:
        code = ErrorCode.UNREADABLE_FILE
        super().__init__(FieldError(("file",), code, message), code=code)
