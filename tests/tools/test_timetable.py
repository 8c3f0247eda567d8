from datetime import UTC, datetime

import exchange_calendars
import pandas as pd
import pytest

from newsalpha import InputError
from newsalpha.tools.cluster.timetable import cron_schedules, starts_from
from tests.helpers import small_study


def fires(cron, instant):
    fields = cron.split()
    values = (instant.minute, instant.hour, instant.day, instant.month, instant.strftime("%w"))
    assert "*" in (fields[2], fields[4])  # given both a date and a weekday, cron takes either
    return all(field == "*" or str(value) in field.split(",") for field, value in zip(fields, values, strict=True))


@pytest.mark.parametrize(
    ("settings", "after", "start"),
    [
        ({}, "2019-11-27T15:30:00-05:00", "2019-11-27T15:30:00-05:00"),
        ({}, "2019-11-27T15:30:01-05:00", "2019-11-29T12:30:00-05:00"),  # Thanksgiving, and the early close after it
        ({}, "2019-03-08T16:00:00-05:00", "2019-03-11T15:30:00-04:00"),  # the clocks change
        ({"entry": "open"}, "2019-11-28T00:00:00Z", "2019-11-29T09:00:00-05:00"),
        ({"documents": {"cutoff_minutes": 0.5}}, "2019-11-27T00:00:00Z", "2019-11-27T15:44:00-05:00"),
        ({"exchange": "XSAU"}, "2023-03-09T16:00:00+03:00", "2023-03-12T14:30:00+03:00"),  # Thursday, then Sunday
    ],
)
def test_the_next_start(tmp_path, settings, after, start):
    settings = small_study(tmp_path, **settings).settings
    assert starts_from(settings, datetime.fromisoformat(after))[0].isoformat() == start


@pytest.mark.parametrize("exchange", ["XNYS", "XTAE"])
def test_the_crons_fire_before_every_close(tmp_path, exchange):
    crons = cron_schedules(small_study(tmp_path, exchange=exchange).settings, datetime(2026, 6, 1, tzinfo=UTC))
    calendar = exchange_calendars.get_calendar(exchange, "2017-01-01", "2028-12-31")
    starts = calendar.closes.dt.tz_convert(calendar.tz) - pd.Timedelta(minutes=30)
    assert [start for start in starts if not any(fires(cron, start) for cron in crons)] == []
    if exchange == "XNYS":
        times = pd.date_range("2026-01-01", "2027-01-01", freq="30min")
        assert sum(any(fires(cron, time) for cron in crons) for time in times) < 251 + 25


def test_a_calendar_that_has_ended_is_an_error_and_not_an_empty_schedule(tmp_path):
    with pytest.raises(InputError, match="the calendar of XNYS ends on 2045-12-29"):
        cron_schedules(small_study(tmp_path).settings, datetime(2060, 1, 1, tzinfo=UTC))
