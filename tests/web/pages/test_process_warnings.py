"""The console's banner about stopped processes."""

import pytest

from app.core.broker import QUEUES
from tests.web.pages.support import read_page_text


@pytest.mark.parametrize("path", ["/ops", "/ops/orders", "/ops/settings"])
def test_banner_is_shown_while_beat_or_upkeep_is_down(environment, staff_session, path):
    environment.record_heartbeat()
    assert "is down" not in read_page_text(staff_session, path)
    environment.advance_time(seconds=11)
    text = read_page_text(staff_session, path)
    assert "Beat, the upkeep worker or the broker is down." in text
    assert text.count("is down") == 1


@pytest.mark.parametrize("queue", ["checkout", "payments", "outbound"])
def test_banner_names_stopped_worker(environment, staff_session, queue):
    environment.run_job("redrive")
    environment.drain_queues(*(set(QUEUES) - {queue}))
    text = read_page_text(staff_session, "/ops")
    assert f"The {queue} worker is down" in text
    assert text.count("is down") == 1
