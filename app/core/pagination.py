"""Keyset pagination: the last page costs the same as the first."""

from collections.abc import Callable, Sequence
from typing import Any, override

from pydantic import BaseModel, Field

from app.core.fields import PageLimit, RequestModel


class PageQuery[Cursor](RequestModel):
    after: Cursor | None = Field(None, description="The `next` value of the previous page.")
    limit: PageLimit = 100


class Page[T](BaseModel):
    items: list[T]
    """The items of this page."""
    next: str | None = Field(description="Pass it as `after`. Null on the last page.")

    @override
    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__.removesuffix('View')}Page"


def get_next_cursor[T](rows: Sequence[T], limit: int, get_key: Callable[[T], object]) -> str | None:
    """Return the next page's cursor, given `rows` that were read with a limit of `limit` + 1."""
    return str(get_key(rows[limit - 1])) if len(rows) > limit else None
