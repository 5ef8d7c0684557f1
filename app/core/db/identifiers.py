"""Matching customer refs, supplier refs and warehouse codes in any letter case.

An exact match wins, because stored identifiers may differ only in case. The SQL function
`fold_identifier` defines the comparison, and does not depend on the database's locale.
"""

from collections.abc import Collection, Iterable
from enum import Enum
from typing import NamedTuple

from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError, Location
from app.core.messages import _, join_with_word


class IdentifierKind(Enum):
    """The value is the table and the column."""

    CUSTOMER = ("customers", "ref")
    SUPPLIER = ("suppliers", "ref")
    WAREHOUSE = ("warehouses", "code")


class IdentifierMatch(NamedTuple):
    input: str
    # Of the values matched together, the first that equals `input` if case is ignored.
    first_input: str
    stored: list[str]

    @property
    def spelling(self) -> str:
        """The stored spelling or, for an identifier that is not stored, the first input."""
        if self.input in self.stored:
            return self.input
        return self.stored[0] if self.stored else self.first_input

    def find_ambiguity(self, location: Location) -> FieldError | None:
        if len(self.stored) < 2 or self.input in self.stored:
            return None
        matches = join_with_word(_("and"), (_("{value!r}", value=each) for each in self.stored))
        message = _(
            "{value!r} matches {matches}; write one of them exactly",
            value=self.input,
            matches=matches,
        )
        return FieldError(location, "ambiguous_reference", message)


def match_identifiers(
    connection: Connection, kind: IdentifierKind, values: Iterable[str]
) -> dict[str, IdentifierMatch]:
    """Return the match of each of `values`, in at most one statement."""
    if not (distinct_values := list(dict.fromkeys(values))):
        return {}
    table, column = kind.value
    statement = t"""
        SELECT input, first_value(input) OVER (PARTITION BY folded ORDER BY index) AS first_input,
               ARRAY(
                   SELECT {column:i} FROM {table:i} WHERE fold_identifier({column:i}) = folded
                   ORDER BY {column:i} COLLATE "C"
               ) AS stored
        FROM unnest({distinct_values}::text[]) WITH ORDINALITY AS inputs (input, index),
            fold_identifier(input) AS folded
    """
    return {match.input: match for match in connection.fetch_all(IdentifierMatch, statement)}


def resolve_identifier(connection: Connection, kind: IdentifierKind, value: str) -> str:
    """Return the stored spelling of `value`, or `value` if there is none. Raise if ambiguous."""
    match = match_identifiers(connection, kind, [value])[value]
    if error := match.find_ambiguity((kind.name.lower(),)):
        raise InvalidRequestError(error)
    return match.spelling


def is_identifier_in_use(connection: Connection, kind: IdentifierKind, value: str) -> bool:
    return bool(match_identifiers(connection, kind, [value])[value].stored)


def reserve_identifiers(
    connection: Connection, kind: IdentifierKind, values: Collection[str]
) -> None:
    """Call this before inserting `values`. Raise an error if one exists in another letter case.

    An advisory lock serializes the creators, since stored data may violate a unique index.
    """
    table, column = kind.value
    new_values = connection.fetch_scalars(
        str,
        t"""
        SELECT input FROM unnest({list(values)}::text[]) AS input
        WHERE NOT EXISTS (SELECT FROM {table:i} WHERE {column:i} = input)
        """,
    )
    if not new_values:
        return
    connection.execute(t"SELECT pg_advisory_xact_lock(hashtext({f'earmark.{table}'}))")
    for match in match_identifiers(connection, kind, new_values).values():
        if match.spelling != match.input:
            message = _(
                "{value!r} is already in use as {spelling!r}",
                value=match.input,
                spelling=match.spelling,
            )
            raise InvalidRequestError(FieldError((column,), "duplicate", message))
