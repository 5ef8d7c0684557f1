"""The psycopg row factory that builds typed rows."""

import sys
from collections.abc import Callable, Sequence
from enum import EnumType
from functools import cache
from typing import Any, get_type_hints

from psycopg import Cursor
from psycopg.rows import RowFactory, RowMaker, no_result
from pydantic import BaseModel


def build_row_factory[T](row_type: type[T]) -> RowFactory[T]:
    """Return a factory that passes each column to `row_type` as a keyword argument."""

    def get_row_maker(cursor: Cursor[Any]) -> RowMaker[T]:
        if not (result := cursor.pgresult):
            return no_result
        return _build_row_maker(row_type, *map(result.fname, range(result.nfields)))  # type: ignore[arg-type]

    return get_row_maker


@cache
def _build_row_maker[T](row_type: type[T], *column_names: bytes) -> Callable[[Sequence[Any]], T]:
    """Return a function from a row's values to a `row_type`, which also converts enum fields."""
    # Python matches an interned keyword by identity, and any other by comparing strings.
    names = [sys.intern(name.decode()) for name in column_names]
    hints = {} if issubclass(row_type, BaseModel) else get_type_hints(row_type)
    enum_types = [(name, hints[name]) for name in names if isinstance(hints.get(name), EnumType)]

    def build_row(values: Sequence[Any]) -> T:
        arguments = dict(zip(names, values, strict=True))
        for name, enum_type in enum_types:
            arguments[name] = enum_type(arguments[name])
        return row_type(**arguments)

    return build_row
