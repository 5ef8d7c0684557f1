"""Three simulated channels, with random sales, blocks, cancellations and polling delays.

It uses only the HTTP API, and checks three properties:

1. After a sync, a night that the channel sold is exported to the others, or named in an open alert.
2. Nights reopen everywhere without the owner's help, although channels repeat the exports.
3. A booking that a channel only repeats does not keep raising alerts.
"""

import os
import re
from dataclasses import dataclass, field
from datetime import date
from itertools import batched, product
from random import Random

import pytest
from werkzeug import Response

from app.stays.channels import closures
from app.stays.channels.conflict_rules import find_conflicts
from app.stays.channels.ical_export import export_calendar
from tests.support.builders import build_stay, get_date
from tests.support.channels import (
    RESERVED,
    build_labelled_calendar,
    create_block,
    fetch_exported_nights,
)

NIGHTS = range(3, 28)
STEP_COUNT = 150
SEED_COUNT = int(os.environ.get("CHANNEL_SEEDS", "3"))
# Whether each of the three channels labels reservations, and whether it repeats the export.
BEHAVIORS = [
    [(True, True), (False, True), (False, False)],
    [(False, True), (False, True), (False, True)],
    [(True, False), (False, True), (False, True)],
]


@dataclass
class Channel:
    name: str
    has_labels: bool
    repeats_export: bool
    sales: list = field(default_factory=list)
    imported_nights: set = field(default_factory=set)
    # The calendar that it serves, which may be older than its state, and that calendar's sales.
    published_spans: list = field(default_factory=list)
    published_sales: set = field(default_factory=set)
    synced_sales: set = field(default_factory=set)
    synced_nights: set = field(default_factory=set)
    feed: dict | None = None

    @property
    def sold_nights(self):
        return {night for span in self.sales for night in range(*span)}

    def publish_calendar(self):
        """Rebuild the calendar. Adjacent closures without a label are merged into one event."""
        nights = set(self.imported_nights) if self.repeats_export else set()
        nights = nights - self.sold_nights if self.has_labels else nights | self.sold_nights
        starts = sorted(night for night in nights if night - 1 not in nights)
        ends = sorted(night + 1 for night in nights if night + 1 not in nights)
        self.published_spans = [*zip(starts, ends, strict=True), (-9, -8)]
        if self.has_labels:
            self.published_spans += [(*span, RESERVED) for span in self.sales]
        self.published_sales = self.sold_nights


class Simulation:
    def __init__(self, environment, http_server, seed):
        self.environment, self.http_server, self.random = environment, http_server, Random(seed)
        self.buyer = environment.create_buyer()
        self.cancel_functions = []
        self.channels = [
            Channel(f"channel-{index}", *behavior)
            for index, behavior in enumerate(BEHAVIORS[seed % len(BEHAVIORS)])
        ]
        environment.create_unit()
        for channel in self.channels:
            path = f"/units/lake/feeds/{channel.name}"
            channel.feed = environment.staff.put(path, {"url": http_server.url})

    def run_random_step(self):
        channel, first_night = self.random.choice(self.channels), self.random.choice(NIGHTS)
        span = (first_night, first_night + self.random.randint(1, 4))
        actions = {
            lambda: self.sell_on_channel(channel, span): 4,
            lambda: self.book_directly(span): 2,
            lambda: self.block_nights(span): 1,
            self.cancel_random_booking: 3,
            lambda: self.poll_export(channel): 6,
            lambda: self.sync_channel(channel, is_cached=self.random.random() < 0.2): 8,
            lambda: self.environment.advance_time(minutes=self.random.randint(15, 180)): 1,
        }
        self.random.choices(list(actions), list(actions.values()))[0]()

    def sell_on_channel(self, channel, span):
        if not set(range(*span)) & (channel.sold_nights | channel.imported_nights):
            channel.sales.append(span)
            self.cancel_functions.append(lambda: channel.sales.remove(span))

    def book_directly(self, span):
        order = self.environment.complete_order(self.buyer.book_lines(build_stay(*span)))
        if order["status"] == "confirmed":
            self.cancel_functions.append(lambda: self.environment.staff.cancel_order(order))

    def block_nights(self, span):
        path = create_block(self.environment, *span)
        self.cancel_functions.append(lambda: self.environment.staff.delete(path))

    def cancel_random_booking(self):
        if self.cancel_functions:
            self.cancel_functions.pop(self.random.randrange(len(self.cancel_functions)))()

    def poll_export(self, channel):
        channel.imported_nights = set(fetch_exported_nights(channel.feed))

    def sync_channel(self, channel, is_cached=False):
        if not (is_cached and channel.published_spans):
            channel.publish_calendar()
        self.http_server.response = Response(build_labelled_calendar(*channel.published_spans))
        self.environment.staff.post(f"/units/lake/feeds/{channel.name}/sync")
        self.environment.drain_queues()
        channel.synced_sales = channel.published_sales
        channel.synced_nights = {*range(*span[:2]) for span in channel.published_spans}

    def poll_and_sync_all(self, round_count):
        for _ in range(round_count):
            actions = list(product([self.poll_export, self.sync_channel], self.channels))
            for action, channel in self.random.sample(actions, len(actions)):
                action(channel)

    def find_withheld_nights(self):
        """Return the sold nights that no alert names, and that a channel could still sell."""
        alerted_nights = set()
        for alert in self.environment.staff.get("/alerts")["items"]:
            dates = re.findall(r"\d{4}-\d\d-\d\d", alert["message"])
            alerted_nights |= set(
                range(*((date.fromisoformat(d) - get_date(0)).days for d in dates))
            )
        sold_nights = {*channel.synced_sales for channel in self.channels} - alerted_nights
        exports = [self.preview_export(channel) for channel in self.channels]
        withheld_nights = set()
        for index, channel in enumerate(self.channels):
            # Earmark cannot tell this channel's closure from a sale of its own, and exports it to
            # the others. If the channel reopens the night, its next sync raises the alert.
            attributed_nights = channel.synced_nights.intersection(
                *exports[:index], *exports[index + 1 :]
            )
            withheld_nights |= (
                sold_nights - exports[index] - channel.synced_sales - attributed_nights
            )
        return withheld_nights

    def preview_export(self, channel):
        """Return the nights that `channel` would fetch now, without recording a fetch."""
        connection = self.environment.connection
        with connection.driver.transaction(force_rollback=True):
            text = export_calendar(connection, channel.feed["export_url"][:-4].rpartition("/")[2])
        days = [
            (date.fromisoformat(d) - get_date(0)).days
            for d in re.findall(r"DATE:(\d+)", text.decode())
        ]
        return {*range(*span) for span in batched(days, 2, strict=True)}

    def count_raised_alerts(self):
        return len(self.environment.get_events("alert.raised"))


def run_random_steps(simulation):
    """Run the steps, and return the first nights that violate property 1."""
    for _ in range(STEP_COUNT):
        simulation.run_random_step()
        if withheld_nights := simulation.find_withheld_nights():
            return withheld_nights
    return set()


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_three_channels_keep_the_calendar_properties(environment, http_server, seed):
    simulation = Simulation(environment, http_server, seed)
    assert run_random_steps(simulation) == set()

    while simulation.cancel_functions:
        simulation.cancel_random_booking()
    simulation.poll_and_sync_all(round_count=6)
    assert environment.get_nights() == {}
    assert [channel.imported_nights for channel in simulation.channels] == [set()] * 3
    assert environment.get_alert_types() == []

    alert_count = simulation.count_raised_alerts()
    simulation.book_directly((5, 8))
    simulation.poll_and_sync_all(round_count=2)
    for index, channel in enumerate(simulation.channels):
        simulation.sell_on_channel(channel, (8 + 2 * index, 10 + 2 * index))
        simulation.poll_and_sync_all(round_count=3)
    assert list(environment.get_nights()) == list(range(5, 14))
    assert simulation.count_raised_alerts() == alert_count


def test_judging_each_night_without_an_alert_withholds_sold_nights(
    environment, http_server, monkeypatch
):
    """The control: with the rule of release 0.1.0, the simulation finds a violation."""

    def find_exported_nights(behavior, snapshot, held_nights):
        nights = {export.night for export in snapshot.exports}
        return {night for night in nights if snapshot.was_echo_by_night.get(night, True)}

    def find_clashes(*arguments):
        return (entry for entry in find_conflicts(*arguments) if len(entry[0].parties) == 2)

    monkeypatch.setattr(closures, "find_echo_nights", find_exported_nights)
    monkeypatch.setattr("app.stays.channels.conflicts.find_conflicts", find_clashes)
    assert run_random_steps(Simulation(environment, http_server, seed=1))
