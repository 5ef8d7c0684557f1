"""Mapping the columns of a header to fields."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from app.core.errors import ErrorCode, FieldError, InvalidRequestError
from app.core.messages import Message, _, build_api_message
from app.spreadsheets.layouts import FileLayout, TitleGroups

# The column that the user has chosen for each field: a title, `#3` for the third, or "" for none.
type ColumnChoices = Mapping[str, str]

_COLUMN_NUMBER_PATTERN = re.compile(r"#([1-9][0-9]{0,4})")
_TITLE_NOISE_PATTERN = re.compile(r"[\W_]")
_MAX_LISTED_TITLES = 20
_MAX_LISTED_TITLE_LENGTH = 30


class ColumnMapping:
    """The column of each of `titles_by_field` among `titles`. No two fields share a column.

    `errors` has what the user must decide before the rows can be read.
    """

    def __init__(
        self,
        titles: Sequence[str],
        titles_by_field: Mapping[str, TitleGroups],
        choices: ColumnChoices,
        required_fields: Collection[str],
    ) -> None:
        self.titles = titles
        self.field_names = list(titles_by_field)
        self.indexes: dict[str, int] = {}
        self.errors: list[FieldError] = []
        self.is_ambiguous = False
        self._normalized_titles = [normalize_title(title) for title in titles]
        for name in sorted(titles_by_field, key=lambda name: name not in choices):
            if name in choices:
                matches = self._find_chosen_columns(choices[name])
            else:
                matches = next(filter(None, map(self._find_columns, titles_by_field[name])), [])
            self._assign_column(name, matches, name in required_fields or bool(choices.get(name)))

    def get_title(self, field_name: str) -> str:
        """Return the title of the column of `field_name`, or `field_name` if it has none."""
        index = self.indexes.get(field_name)
        return field_name if index is None else self.titles[index] or f"#{index + 1}"

    def list_ignored_titles(self) -> list[str]:
        mapped_indexes = set(self.indexes.values())
        return [
            title
            for index, title in enumerate(self.titles)
            if title and index not in mapped_indexes
        ]

    def find_other_kind(self, layout: FileLayout) -> Iterator[FieldError]:
        """Yield an error for each column that shows that the file is not of the kind `layout`."""
        for marker in layout.markers:
            if set(map(normalize_title, marker.unless_titles)).isdisjoint(self._normalized_titles):
                for index in self._find_columns(marker.titles):
                    message = _(
                        "the column {title!r} shows that the file is {actual}, not {expected}; "
                        "import it as that, or remove the column",
                        title=self.titles[index],
                        actual=marker.description,
                        expected=layout.description,
                    )
                    yield build_file_error(message)

    def _find_columns(self, accepted_titles: Sequence[str]) -> list[int]:
        """Return the indexes of the unassigned columns that have one of `accepted_titles`."""
        accepted = set(map(normalize_title, accepted_titles))
        return [
            index
            for index, title in enumerate(self._normalized_titles)
            if title in accepted and index not in self.indexes.values()
        ]

    def _find_chosen_columns(self, choice: str) -> list[int]:
        if match := _COLUMN_NUMBER_PATTERN.fullmatch(choice):
            index = int(match[1]) - 1
            return [index] if index < len(self.titles) else []
        if not choice:
            return []
        key = normalize_title(choice)
        return [index for index, title in enumerate(self._normalized_titles) if title == key]

    def _assign_column(self, field_name: str, matches: list[int], is_required: bool) -> None:
        if len(matches) > 1:
            self.is_ambiguous = True
            message = _("two columns could be {field_name}; choose one of {titles}")
            titles = _format_titles([f"{self.titles[index]} (#{index + 1})" for index in matches])
        elif matches and matches[0] in self.indexes.values():
            message = _("the column {titles} is chosen for {field_name} and for another field")
            titles = _format_titles([self.titles[matches[0]]])
        elif matches:
            self.indexes[field_name] = matches[0]
            return
        elif is_required:
            message = _("the file has no column for {field_name}; map one of these to it: {titles}")
            titles = _format_titles(self.titles)
        else:
            return
        message = message.with_parameters(field_name=field_name, titles=titles)
        self.errors.append(build_file_error(message))


def normalize_title(title: object) -> str:
    """Return `title` without letter case, spacing and punctuation, for comparison."""
    return _TITLE_NOISE_PATTERN.sub("", str(title).casefold())


def parse_column_choices(text: str | None, field_names: Collection[str]) -> dict[str, str]:
    """Parse a `text` such as `sku=Item no,price=#3,pack=`, or raise an InvalidRequestError."""
    entries = (entry.partition("=") for entry in (text.split(",") if text else ()))
    choices = {name.strip(): title.strip() for name, _separator, title in entries}
    if unknown_names := choices.keys() - field_names:
        error = FieldError(
            ("columns",),
            "unknown_field",
            build_api_message(
                "{name!r} is not one of {field_names}",
                name=min(unknown_names),
                field_names=", ".join(field_names),
            ),
        )
        raise InvalidRequestError(error)
    return choices


def build_file_error(message: Message) -> FieldError:
    return FieldError(("file",), ErrorCode.UNREADABLE_FILE, message)


def _format_titles(titles: Sequence[str]) -> str:
    return ", ".join(title[:_MAX_LISTED_TITLE_LENGTH] for title in titles[:_MAX_LISTED_TITLES])
