"""Recognition of a channel's booking window and notice period."""

from datetime import date, timedelta

import pytest

from app.stays.channels.rules import CalendarEvent
from app.stays.channels.windows import observe_edges


@pytest.mark.parametrize(
    ("spans_by_day", "expected_starts"),
    [
        pytest.param([(180, 366), (181, 367), (182, 368)], [180, 181, 182], id="six-month window"),
        pytest.param([(365, 366), (366, 367)], [365, 366], id="one night at the horizon"),
        pytest.param([(90, 200), (91, 200), (91, 200)], [None, 91, 91], id="moving start"),
        pytest.param([(30, 366), (31, 367), (32, 368)], [None, None, 32], id="one-month window"),
        pytest.param([(0, 2), (1, 3), (2, 4), (3, 5)], [None, None, 2, 3], id="notice period"),
        pytest.param(
            [(0, 2), (1, 3), (2, 4), (3, 6)], [None, None, 2, None], id="notice reaches a block"
        ),
        pytest.param([(300, 366)] * 4, [300, 300, 300, None], id="block at the horizon"),
        pytest.param(
            [(120, 366 + day) for day in range(5)],
            [120, 120, 120, None, None],
            id="open-ended block",
        ),
        pytest.param(
            [(180, 366), (181, 367), *((150, 366 + day) for day in range(2, 7))],
            range(180, 187),
            id="block merges with the window",
        ),
        pytest.param(
            [(180, 366), (181, 367), *((190, 366 + day) for day in range(2, 7))],
            [180, 181, *[190] * 5],
            id="window reaches a reservation",
        ),
        pytest.param([(180, 366), (90, 367), (91, 368)], [180, 181, 91], id="window is changed"),
        pytest.param([(0, 5), (1, 5), (2, 5), (3, 6)], [None] * 4, id="extended current block"),
        pytest.param([(10, 14), (11, 15)], [None] * 2, id="short block that is moved"),
        pytest.param([(10, 60), (10, 61), (10, 62)], [None] * 3, id="long block that is extended"),
    ],
)
def test_closure_is_a_window_while_its_edge_moves_with_the_date(spans_by_day, expected_starts):
    days = [date(2027, 1, 1) + timedelta(offset) for offset in range(400)]
    observations, starts = [], []
    for today, (first, end) in zip(days, spans_by_day, strict=False):
        observations = observe_edges([CalendarEvent(days[first], days[end])], observations, today)
        starts.append(next((observation.window_start for observation in observations), None))
    assert starts == [None if index is None else days[index] for index in expected_starts]
