"""How often a year of daily looks raises a false alarm, and how soon a real change raises a true one.

    python -m tests.benchmarks.false_alarms [SEEDS]

The feeds are synthetic. Their volume has earnings seasons, a summer lull, weekdays, holidays, slow swings and bursts,
their words and scores follow the seasons, and their returns have fat tails, a common factor and volatile spells.
The public data sets, where they are present, are looked at in the same way on every session.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.signal import lfilter

from newsalpha.analysis.monitor import decay, drift
from newsalpha.analysis.monitor.alarms import YEARLY_FALSE_ALARM_RATE
from newsalpha.storage.sessions import session_numbers
from newsalpha.trading.scoring.quiet_sessions import is_quiet
from newsalpha.trading.scoring.scarcity import Scarcity
from tests.helpers import DATA, new_york

SESSIONS = new_york()
CUTOFFS = SESSIONS.cutoffs(15)
IS_QUIET = is_quiet(SESSIONS)
YEAR = 252
WORDS = np.array([f"w{first}{second}" for first in "abcdefghijklmnopqrst" for second in "abcdefghijklmnopqrst"], object)


@dataclass(frozen=True)
class Kind:
    companies: int
    items: float  # a session
    past: int  # sessions before the year that is watched
    edge: float  # in deviations of a return, for a score of one


KINDS = {
    "5 stocks, 1 item a day": Kind(5, 1, 400, 0.05),
    "30 stocks, 15 a day": Kind(30, 15, 400, 0.2),
    "30 stocks, half a year's past": Kind(30, 15, 120, 0.0),
    "300 stocks, 80 a day": Kind(300, 80, 400, 0.03),
}


def swings(random, length, memory, deviation):
    return lfilter([deviation * np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=length))


def feed(kind, seed, change=None):
    """A row for each item. `change` sets in with the year that is watched."""
    random = np.random.default_rng(seed)
    numbers = (
        int(SESSIONS.on_or_after(np.datetime64("2010-01-01"))) + random.integers(YEAR) + np.arange(kind.past + YEAR)
    )
    dates = pd.DatetimeIndex(SESSIONS.days[numbers])
    season = np.exp(-(((dates.day_of_year.to_numpy() % 91.3 - 30) / 12) ** 2))
    bursts = 1 + (random.random(len(dates)) < 0.02) * random.pareto(2, len(dates)).clip(0, 10) * 2
    rate = kind.items * (0.75 + season) * bursts * np.exp(swings(random, len(dates), 0.9, 0.15))
    rate *= np.array([1.1, 1.15, 1.05, 1.05, 0.65])[dates.day_of_week] * np.where(dates.month == 8, 0.8, 1)
    rate *= np.where(IS_QUIET[numbers], random.uniform(0.1, 0.9, len(dates)), random.gamma(25, 1 / 25, len(dates)))
    places = np.repeat(np.arange(len(dates)), random.poisson(rate))

    popularity = 1 / np.arange(3, kind.companies + 3)
    companies = random.choice(kind.companies, len(places), p=popularity / popularity.sum())
    is_changed = places >= kind.past
    is_earnings = random.random(len(places)) < 0.05 + 0.35 * season[places]
    first_word = 100 * is_earnings + 200 * (is_changed & (change == "other words"))
    words = WORDS[(first_word[:, None] + (200 * random.random((len(places), 8)) ** 2).astype(int)) % len(WORDS)]
    mood = swings(random, len(dates), 0.9, 0.1)[places]
    items = pd.DataFrame(
        {
            "session": SESSIONS.days[numbers[places]],
            "company": companies.astype(str),
            "known_at": CUTOFFS[numbers[places]] - random.integers(1, 20 * 3600 * 10**6, len(places)),
            "text": list(map(" ".join, words)),
            "strength": random.standard_t(5, len(places)) * (1 + 0.5 * is_earnings) + mood,
        }
    )
    is_lost = {"half the companies": companies % 2 == 0, "a quarter of the volume": random.random(len(places)) > 0.25}
    return numbers, items[~(is_changed & is_lost.get(change, False))]


def market_of(kind, seed, numbers, scores, change):
    random = np.random.default_rng([seed, 1])
    days = SESSIONS.days[numbers]
    loadings = random.normal(0, 0.4, kind.companies)  # on a factor that the index does not hold
    noise = random.standard_t(4, (len(days), kind.companies)) + random.standard_t(4, (len(days), 1)) * loadings
    strengths = np.zeros(noise.shape)
    strengths[np.searchsorted(days, scores.session), scores.company.astype(int)] = scores.strength
    edges = np.full(len(days), kind.edge)
    edges[kind.past :] *= {"reversed": -1, "no edge left": 0}.get(change, 1)
    noise[1:] += np.sqrt(2) * edges[:-1, None] * strengths[:-1]
    return SimpleNamespace(
        days=days,
        names=pa.array(np.arange(kind.companies).astype(str)),
        returns=0.01 * noise * np.exp(swings(random, len(days), 0.97, 0.35))[:, None],
        has_price=np.ones(noise.shape, bool),
        betas=np.ones((len(days) + 1, kind.companies)),
        index_returns=np.zeros(len(days)),
    )


def drift_alarms(numbers, items):
    """The days on which each test of drift is beyond its limits."""
    days = SESSIONS.days[numbers[~IS_QUIET[numbers]]]
    measured = dict(drift.measure_news(days, items))
    if "text" in items:
        texts = pa.table(
            {"session": items.session.to_numpy("datetime64[D]"), "text": pa.array(items.text, pa.string())}
        )
        months = (texts.slice(start, 4000) for start in range(0, len(texts), 4000))
        measured["vocabulary"] = drift.measure_vocabulary(days, months)
        measured |= drift.measure_scores(days, items)
    return {
        name: days[drift.limits_of(values, drift.TESTS[name]).are_passed_by(values)]
        for name, values in measured.items()
    }


def refusals(numbers, known_at):
    scarcity = Scarcity(known_at, SESSIONS, CUTOFFS)
    return SESSIONS.days[[number for number in numbers if scarcity.shortfall(number, CUTOFFS[number])]]


def sessions_to_alarms(kind, seed, change=None):
    """For each test that raises an alarm in the year, the sessions until it does."""
    numbers, items = feed(kind, seed, change)
    alarms = drift_alarms(numbers, items)
    scores = items.groupby(["session", "company"], as_index=False).strength.mean()
    gains = np.array(decay.gains_of(scores, market_of(kind, seed, numbers, scores, change), delay=0, horizon=1))
    evidence = decay.log_evidence(decay.Gains(*gains[:, : kind.past]), decay.Gains(*gains[:, kind.past :]))
    year = SESSIONS.days[numbers[kind.past :]]
    alarms["decay"] = year[evidence >= decay.LOG_LIMIT]
    if change is None:
        alarms["refusal"] = refusals(numbers[kind.past :], items.known_at.to_numpy())
    is_raised = {name: np.isin(year, days) for name, days in alarms.items()}
    return {name: int(raised.argmax()) + 1 for name, raised in is_raised.items() if raised.any()}


def sessions_to_refusal(known_at, last_alive):
    """Stop a feed after a session, and count the sessions until scoring refuses."""
    scarcity = Scarcity(known_at[known_at < CUTOFFS[last_alive]], SESSIONS, CUTOFFS)
    later = range(last_alive + 1, last_alive + YEAR)
    return next((number - last_alive for number in later if scarcity.shortfall(number, CUTOFFS[number])), np.inf)


def synthetic(seeds):
    print(f"Years with a false alarm, of {seeds}; at most {YEARLY_FALSE_ALARM_RATE:.0%} are promised")
    for title, kind in KINDS.items():
        years = [sessions_to_alarms(kind, seed) for seed in range(seeds)]
        of_monitor = sum(bool(year.keys() - {"refusal"}) for year in years)
        print(f"  {title:32}{of_monitor / seeds:6.1%}  {dict(Counter(name for year in years for name in year))}")
    print("Median sessions to the right alarm, over 20 seeds (inf: not within the year)")
    right = {
        "a quarter of the volume": "volume",
        "half the companies": "coverage",
        "other words": "vocabulary",
        "reversed": "decay",
        "no edge left": "decay",
    }
    for title, kind in KINDS.items():
        waits = {
            change: np.median([sessions_to_alarms(kind, seed, change).get(name, np.inf) for seed in range(20)])
            for change, name in right.items()
        }
        feeds = (feed(kind, seed) for seed in range(20))
        stopped = [sessions_to_refusal(items.known_at.to_numpy(), numbers[kind.past]) for numbers, items in feeds]
        waits["stopped"] = np.median(stopped)
        print(f"  {title:32}" + ", ".join(f"{change} {wait:g}" for change, wait in waits.items()))


def reuters():
    """Look at the real headlines from 2009 on, of all stocks and of random baskets. The source grew late in 2007."""
    news = pd.read_parquet(DATA / "reuters-headlines/news.parquet")
    times = news.published.dt.tz_localize("America/New_York", ambiguous=False, nonexistent="shift_forward")
    known_at = times.dt.as_unit("us").astype("int64").to_numpy()
    items = pd.DataFrame(
        {"session": SESSIONS.days[session_numbers(known_at, CUTOFFS)], "company": news.symbol, "known_at": known_at}
    )
    numbers = np.arange(*SESSIONS.on_or_after(np.array(["2008-01-02", "2013-01-01"], "datetime64[D]")))
    watched = numbers[YEAR:]
    print("Reuters headlines, 2009 to 2012: years with an alarm, and median sessions to refuse a stopped feed")
    random = np.random.default_rng(0)
    for size, baskets in ((3, 25), (30, 25), (300, 10), (items.company.nunique(), 1)):
        years = Counter()
        waits = []
        for _ in range(baskets):
            basket = items[items.company.isin(random.choice(items.company.unique(), size, replace=False))]
            alarms = drift_alarms(numbers, basket) | {"refusal": refusals(watched, basket.known_at.to_numpy())}
            for name, days in alarms.items():
                years[name] += len(np.unique(days[days >= SESSIONS.days[watched[0]]].astype("datetime64[Y]")))
            waits += [sessions_to_refusal(basket.known_at.to_numpy(), last) for last in random.choice(watched, 5)]
        print(f"  {size:5} stocks, {4 * baskets:3} years: {dict(years)}, stopped {np.median(waits):g}")


if __name__ == "__main__":
    synthetic(seeds=int(sys.argv[1]) if len(sys.argv) > 1 else 500)
    if DATA.exists():
        reuters()
