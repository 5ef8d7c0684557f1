"""The root command group and its error reporting."""

from typing import override

import click

from app import __version__
from app.cli import admin, backup, demo, files, processes
from app.core.errors import ApiError, InvalidRequestError
from app.core.memory import tune_gc_for_startup
from app.core.settings import SetupError


class ErrorReportingGroup(click.Group):
    """A command group that prints an expected error as a message, without a traceback."""

    @override
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InvalidRequestError as error:
            raise click.ClickException("\n".join(map(str, error.field_errors))) from None
        except (SetupError, ApiError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=ErrorReportingGroup,
    commands=[
        *processes.COMMANDS,
        *admin.COMMANDS,
        *files.COMMANDS,
        *backup.COMMANDS,
        *demo.COMMANDS,
    ],
)
@click.version_option(__version__)
def main() -> None:
    """Earmark holds stock and nights from the cart onward, and turns carts into orders."""
    tune_gc_for_startup()
