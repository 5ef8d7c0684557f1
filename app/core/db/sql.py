"""Builders of SQL fragments and parameters."""

from collections.abc import Iterable
from string.templatelib import Template
from typing import Any

import pydantic_core
from psycopg.sql import SQL, Identifier, as_string
from psycopg.types.json import Jsonb
from sqlalchemy import ColumnElement


def build_jsonb(value: object) -> Jsonb:
    """Wrap dataclasses, models, lists or dicts as one parameter, which can carry many rows."""
    return Jsonb(value, dumps=pydantic_core.to_json)


def join_sql(separator: str, fragments: Iterable[Template]) -> Template:
    parts = [*(separator, *fragment) for fragment in fragments]
    return Template(*parts[1:])


def render_sql(fragment: Template) -> SQL:
    """Render a constant `fragment` once, with its values as literals, for use as `{name:q}`."""
    return SQL(as_string(fragment))


def render_expression(expression: ColumnElement[Any]) -> SQL:
    """Render a constant SQLAlchemy `expression` in parentheses, for use as `{name:q}`."""
    return SQL(f"({expression.compile(compile_kwargs={'literal_binds': True})})")


def render_value_list(values: Iterable[str]) -> SQL:
    """Render constant `values` as the right side of IN.

    A generic plan can use a partial index only if its condition has literals, not parameters.
    """
    return render_sql(t"({join_sql(', ', (t'{value:l}' for value in values)):q})")


def build_in_condition(column_name: str, values: Iterable[str]) -> str:
    """Build `column_name IN (values)` for a check constraint or a partial index."""
    return f"{column_name} IN {render_value_list(values).as_string()}"


def build_column_list(column_names: Iterable[str]) -> SQL:
    return SQL(", ".join(Identifier(name).as_string() for name in column_names))
