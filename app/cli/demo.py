"""Commands for the demo."""

import click

from app.cli.database import open_database_context
lazy from app.cli.demo_data.loader import load_demo_data
lazy from app.cli.demo_data.simulation import run_simulation
lazy from app.cli.demo_data.walkthrough import run_walkthrough


@click.group(name="demo", hidden=True)
def manage_demo() -> None:
    """Run one step of `up --demo`."""


@manage_demo.command(name="load")
def load_demo() -> None:
    """Load the demo data into an empty database."""
    with open_database_context():
        load_demo_data()


@manage_demo.command(name="show")
def show_demo() -> None:
    """Place a sample order, and print the demo's credentials."""
    with open_database_context():
        run_walkthrough()


@click.command(name="simulate")
@click.option("--buyers", type=click.IntRange(1, 200), default=20, show_default=True)
@click.option("--seconds", type=click.IntRange(1, 86400), default=60, show_default=True)
@click.option("--seed", default=1, show_default=True)
def simulate_buyers(buyers: int, seconds: int, seed: int) -> None:
    """Simulate concurrent buyers against a running demo."""
    with open_database_context():
        outcome_counts = run_simulation(buyer_count=buyers, duration_seconds=seconds, seed=seed)
    for outcome, count in sorted(outcome_counts.items()):
        click.echo(f"{count:6}  {outcome}")


COMMANDS: list[click.Command] = [manage_demo, simulate_buyers]
