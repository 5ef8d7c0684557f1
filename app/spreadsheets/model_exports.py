"""Exporting a query whose rows an API model describes, so that both have the same columns."""

from decimal import Decimal
from string.templatelib import Template
from typing import get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from app.core.db.sql import join_sql
from app.core.fields import Money, has_field_type
from app.core.money import get_decimal_places
from app.spreadsheets.exports import escape_formula


def build_model_export_query(row_model: type[BaseModel], query: Template) -> Template:
    """Build a query with the rows of `query`, and the fields of `row_model`."""
    columns = (
        t"{_build_column(name, field):q} AS {name:i}"
        for name, field in row_model.model_fields.items()
    )
    return t"SELECT {join_sql(', ', columns):q} FROM ({query:q}) AS report"


def _build_column(name: str, field: FieldInfo) -> Template:
    if has_field_type(field, str):
        return escape_formula(t"{name:i}")
    if get_args(Money)[1] in field.metadata:
        return t"round({name:i}, {get_decimal_places():l})"
    return t"trim_scale({name:i})" if has_field_type(field, Decimal) else t"{name:i}"
