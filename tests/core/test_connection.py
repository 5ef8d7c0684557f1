"""Parameters, row types and planner settings of the two database paths."""

from typing import NamedTuple
from uuid import uuid4

import pytest

from app.core.db.reports import open_report_connection
from app.orders.models import OrderStatus


class StatusRow(NamedTuple):
    status: OrderStatus


def test_parameters_with_common_prefix_stay_distinct(environment):
    line, line2 = "first", "second"
    statement = t"SELECT {line}::text || ':line ' || {line2}::text"
    assert environment.connection.fetch_scalar(str, statement) == "first:line second"


@pytest.mark.parametrize(
    ("values", "element_type"),
    [
        ([], t"bigint"),
        ([1, 2**40], t"bigint"),
        ([1, None], t"bigint"),
        ([uuid4(), uuid4()], t"uuid"),
        (['a,"b"}', "NULL", "\\"], t"text"),
    ],
)
def test_list_parameter_round_trips(environment, values, element_type):
    statement = t"SELECT {values}::{element_type:q}[]"
    assert environment.connection.fetch_scalar(list, statement) == values


def test_enum_field_is_loaded_as_enum_member(environment):
    row = environment.connection.fetch_one(StatusRow, t"SELECT {OrderStatus.PAID}::text AS status")
    assert row.status is OrderStatus.PAID


def test_column_that_row_type_lacks_is_rejected(environment):
    with pytest.raises(TypeError, match="extra"):
        environment.connection.fetch_one(StatusRow, t"SELECT 'paid' AS status, 1 AS extra")


def test_scalar_of_wrong_type_is_rejected(environment):
    with pytest.raises(TypeError, match="expected int, got str"):
        environment.connection.fetch_scalar(int, t"SELECT 'text'")


def test_report_connection_has_default_planner_settings(environment):
    statement = t"""
        SELECT name::text FROM pg_settings
        WHERE (starts_with(name, 'enable_') OR name = 'plan_cache_mode') AND setting <> boot_val
    """
    with open_report_connection() as connection:
        assert connection.fetch_scalars(str, statement) == []
