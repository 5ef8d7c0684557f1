"""Reading and updating the single row of the `installation` table."""

from functools import cache
from typing import TypedDict, Unpack

from app.core.db.connection import Connection, open_connection
from app.core.db.sql import join_sql


class InstallationValues(TypedDict, total=False):
    currency: str
    is_demo: bool
    database_identity: str
    retention_cursor: str
    counted_position: int


@cache
def get_signing_secret() -> str:
    with open_connection() as connection:
        return connection.fetch_scalar(str, t"SELECT secret FROM installation")


def update_installation(connection: Connection, **values: Unpack[InstallationValues]) -> None:
    assignments = join_sql(", ", (t"{name:i} = {value}" for name, value in values.items()))
    connection.execute(t"UPDATE installation SET {assignments:q}")
