"""Database access for commands."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy import psycopg
lazy from sqlalchemy.exc import DBAPIError, ProgrammingError

from app.core.settings import SetupError
lazy from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS, create_database_app
lazy from app.core.logging import configure_logging


@contextmanager
def open_database_context() -> Iterator[None]:
    """Configure logging, and run the block in an application context that has the database.

    An unavailable database or a missing schema is raised as a SetupError.
    """
    configure_logging()
    try:
        with create_database_app().app_context():
            yield
    except DATABASE_UNAVAILABLE_ERRORS as error:
        raise build_unavailable_error(error) from None
    except (psycopg.ProgrammingError, ProgrammingError) as error:
        if not isinstance(_get_driver_error(error), psycopg.errors.UndefinedTable):
            raise
        raise SetupError("The database has no schema yet. Run `earmark migrate`.") from None


def build_unavailable_error(error: Exception) -> SetupError:
    """Build a one-line SetupError from the database connection error `error`."""
    first_line, _, _ = str(_get_driver_error(error)).partition("\n")
    return SetupError(f"The database is not available: {first_line}")


def _get_driver_error(error: Exception) -> BaseException:
    """Return the psycopg error that `error` wraps, or `error` itself if it wraps none."""
    if isinstance(error, DBAPIError) and error.orig:
        return error.orig
    return error
