"""Comparing two subjects in alternating rounds."""

from collections.abc import Iterable, Iterator

import click

duration_option = click.option(
    "--seconds",
    "duration_seconds",
    type=click.IntRange(min=1),
    default=10,
    help="Duration of each throughput run.",
)
round_count_option = click.option(
    "--rounds",
    "round_count",
    type=click.IntRange(min=1),
    default=4,
    help="Runs of each measurement. An even number balances which one runs first.",
)


def iterate_rounds(names: Iterable[str], round_count: int) -> Iterator[list[str]]:
    """Yield `names` once for each round, and print the progress.

    Their order reverses every round, so that drift in the machine's speed affects all of them.
    """
    ordered_names = list(names)
    for round_number in range(1, round_count + 1):
        click.echo(f"Round {round_number} of {round_count}", err=True)
        yield ordered_names
        ordered_names = ordered_names[::-1]
