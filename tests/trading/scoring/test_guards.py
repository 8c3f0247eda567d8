"""A dead feed and stale prices stop the scoring. Holidays, early hours and small studies do not."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from newsalpha import InputError
from newsalpha.inputs.market.panel import Panel
from newsalpha.trading.scoring import targets
from newsalpha.trading.scoring.quiet_sessions import is_quiet
from newsalpha.trading.scoring.scarcity import Scarcity
from newsalpha.trading.scoring.stale_prices import stale_prices
from tests.helpers import new_york, sessions_between, signal_study

SESSIONS = new_york()
CUTOFFS = SESSIONS.cutoffs(15)
HOUR = 3600 * 10**6


def number(day):
    return int(SESSIONS.number_of(np.datetime64(day)))


def shortfall(day, usual, latest, hours_early=0):
    """Judge a day after a year with these counts in turn, and then the `latest`. News comes in the last six hours."""
    counts = [*np.resize(usual, 250), *latest]
    numbers = np.repeat(np.arange(number(day) + 1 - len(counts), number(day) + 1), counts)
    known_at = CUTOFFS[numbers] - np.random.default_rng(0).integers(1, 6 * HOUR, len(numbers))
    return Scarcity(known_at, SESSIONS, CUTOFFS).shortfall(number(day), CUTOFFS[number(day)] - hours_early * HOUR)


def test_the_quiet_sessions_are_those_of_the_exchanges_own_list():
    quiet = SESSIONS.days[is_quiet(SESSIONS)].astype(str)
    of_late_2019 = [day[5:] for day in quiet if "2019-07-01" <= day <= "2020-01-10"]
    assert " ".join(of_late_2019) == "07-03 07-05 08-30 09-03 11-27 11-29 12-24 12-26 12-27 12-30 12-31 01-02"


@pytest.mark.parametrize(
    ("day", "usual", "latest", "hours_early", "is_scarce"),
    [
        ("2019-10-16", [150, 200, 250], [0], 0, True),
        ("2019-10-16", [150, 200, 250], [12], 0, True),
        ("2019-10-16", [150, 200, 250], [70], 0, False),
        ("2019-11-29", [150, 200, 250], [12], 0, False),  # a half day
        ("2019-11-29", [150, 200, 250], [0], 0, True),
        ("2019-10-16", [150, 200, 250], [0], 7, False),  # before the day's news begins
        ("2019-10-16", [150, 200, 250], [0, 0], 7, True),
        ("2019-10-16", [150, 200, 250], [0, 0, 200], 0, False),  # the feed is back
        ("2019-10-16", [150, 200, 250], [0] * 200, 0, True),  # silence never becomes usual
        ("2019-10-16", [*[200] * 49, 20_000], [0], 0, True),  # nor does a burst excuse it
        ("2019-10-16", [0, 1, 0, 2], [0] * 5, 0, False),
        ("2019-10-16", [0, 1, 0, 2], [0] * 30, 0, True),
        ("2019-10-16", [500, 0, 0, 0, 0], [0], 0, False),  # weekly scores
    ],
)
def test_scarcity_is_judged_by_the_studys_own_past(day, usual, latest, hours_early, is_scarce):
    assert bool(shortfall(day, usual, latest, hours_early)) == is_scarce


def fault(change, stocks=40, hours_early=0):
    """Check, for 16 October, prices that end on the session before and have been changed in place."""
    today = number("2019-10-16")
    levels = 100 + np.random.default_rng(0).normal(size=(60, stocks))
    change(levels)
    sessions, companies = np.nonzero(~np.isnan(levels))
    rows = pa.table({"company": companies.astype(str), "number": today - 60 + sessions})
    prices = Panel.of(rows, levels[sessions, companies])
    return stale_prices(prices, SESSIONS, today, CUTOFFS[today] - hours_early * HOUR)


def test_prices_that_are_missing_partial_or_repeated_are_stale():
    assert fault(lambda levels: None) is None
    assert "end on 2019-10-14, and those of 2019-10-15" in fault(lambda levels: levels[-1].fill(np.nan))
    assert "Only 3 stocks have a price on 2019-10-15" in fault(lambda levels: levels[-1, 3:].fill(np.nan))
    assert "repeat those of the session before" in fault(lambda levels: np.copyto(levels[-1], levels[-2]))


def test_halts_a_small_study_at_rest_and_the_evening_before_are_not():
    assert fault(lambda levels: levels[-1, :10].fill(np.nan)) is None
    assert fault(lambda levels: levels[-1, :1].fill(np.nan), stocks=2) is None
    assert fault(lambda levels: np.copyto(levels[-1], levels[-2]), stocks=2) is None
    assert fault(lambda levels: levels[-1].fill(np.nan), hours_early=22) is None


def steady_signals(last):
    days = sessions_between("2019-01-03", last)
    return [f"{day} 12:{minute},ACME.O,1" for day in days for minute in range(10, 50)]


def test_stale_stocks_are_refused_though_the_index_is_fresh_and_force_goes_on(tmp_path):
    study = signal_study(tmp_path, steady_signals("2019-03-20"))
    prices = pd.read_csv(tmp_path / "prices.csv")
    prices[prices.date <= "2019-03-14"].to_csv(tmp_path / "prices.csv", index=False)
    study.run("market")
    with pytest.raises(InputError, match="prices end on 2019-03-14"):
        study.score(to=tmp_path / "targets")
    assert not list(tmp_path.glob("targets/*.csv"))
    assert "are due" in study.score(force=True).attrs["notes"][-1]


def test_without_as_of_the_clock_shows_that_the_latest_news_is_old(tmp_path, monkeypatch):
    study = signal_study(tmp_path, steady_signals("2019-04-25")).run("market")
    assert study.score().attrs["session"] == "2019-04-25"  # years later, it is an archive

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2019, 4, 26, 19, 30, tzinfo=UTC)

    monkeypatch.setattr(targets, "datetime", Clock)
    with pytest.raises(InputError, match="implausibly scarce for 2019-04-26"):
        study.score()
