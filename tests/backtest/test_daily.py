import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsalpha.backtest.daily import run_daily
from newsalpha.backtest.kernels import MAX_HALT
from newsalpha.backtest.market import Market
from newsalpha.backtest.signals import to_signals
from newsalpha.core.schemas import padded
from newsalpha.market.identifiers import Identifiers
from newsalpha.settings import Backtest
from tests.helpers import sessions_between

DAYS = np.array(sessions_between("2016-01-04", "2019-12-31"), "datetime64[D]")
NAMES = list("ABCDEFGH")


def trade(closes, signals, index=None, risk_free=0.0, listed_for=None, **settings):
    """`signals` are (row of closes, company, strength)."""
    closes = np.array(closes, float).reshape(len(closes), -1)
    days, names = DAYS[: len(closes)], NAMES[: closes.shape[1]]
    identifiers = Identifiers(
        padded(pa.table({"company": names, "spellings": [[name] for name in names]}), "companies")
    )
    is_listed = np.broadcast_to((np.arange(len(days)) < (listed_for or len(days)))[:, None], closes.shape).copy()
    index = np.ones(len(days)) if index is None else index
    market = Market(days, identifiers, closes, is_listed, index, np.full(len(days), risk_free))
    frame = pd.DataFrame(
        [(days[t], company, strength) for t, company, strength in signals], columns=["session", "company", "strength"]
    )
    return run_daily(frame, market, days[0], days[-1], Backtest(**settings))


def holdings(portfolio):
    return [
        (int(np.searchsorted(DAYS, np.datetime64(row["session"]))), row["company"], np.sign(row["weight"]))
        for row in portfolio.positions.to_pylist()
    ]


def random_case(seed, sessions, gaps):
    rng = np.random.default_rng(seed)
    closes = 100 * np.cumprod(1 + rng.normal(0, 0.02, (sessions, len(NAMES))), axis=0)
    closes[1:][rng.random(closes[1:].shape) < gaps] = np.nan
    cells = np.argwhere(rng.random(closes.shape) < 0.3).tolist()
    return closes, [(t, NAMES[c], float(rng.choice([-3, -2, -1, 1, 2, 3]))) for t, c in cells]


def slowly(closes, signals, slots, hold):
    book, held = {}, []
    for t, row in enumerate(closes):
        priced = {name for name, close in zip(NAMES, row, strict=True) if not np.isnan(close)}
        stuck = {name: entry for name, entry in book.items() if name not in priced}
        rivals = {name: entry for name, entry in book.items() if name in priced and t - entry[1] < hold}
        rivals |= {name: (strength, t) for when, name, strength in signals if when == t and name in priced}
        book = stuck | dict(sorted(rivals.items(), key=lambda pair: (-abs(pair[1][0]), pair[0]))[: slots - len(stuck)])
        held += [(t, name, np.sign(book[name][0])) for name in sorted(book)]
    return held


@given(st.integers(0, 10_000), st.integers(1, 9), st.integers(1, 3))
def test_positions_equal_a_slow_obvious_version(seed, slots, hold):
    closes, signals = random_case(seed, 30, gaps=0.1)
    assert holdings(trade(closes, signals, max_positions=slots, hold=hold)) == slowly(closes, signals, slots, hold)


@pytest.mark.parametrize(("seed", "hold", "gaps"), [(0, 1, 0), (1, 3, 0), (2, 2, 0.05)])
def test_returns_and_costs_agree_with_vectorbt(seed, hold, gaps):
    import vectorbt

    closes, signals = random_case(seed, 250, gaps)
    ours = trade(closes, signals, max_positions=4, hold=hold, cost_bps=7, borrow_bps=0)
    prices = pd.DataFrame(closes, pd.DatetimeIndex(DAYS[:250]), NAMES).ffill()
    weights = ours.positions.to_pandas(date_as_object=False).pivot(index="session", columns="company", values="weight")
    weights = weights.reindex_like(prices).fillna(0)
    theirs = vectorbt.Portfolio.from_orders(
        prices,
        weights,
        size_type="targetpercent",
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        init_cash=1e6,
        freq="D",
    )
    orders = theirs.orders.records
    traded = np.bincount(orders.idx, orders["size"] * orders.price, 250) / theirs.value().to_numpy()
    np.testing.assert_allclose(ours.returns["gross"], theirs.returns(), rtol=0, atol=1e-10)
    np.testing.assert_allclose(ours.returns["net"], theirs.returns() - 7e-4 * traded, rtol=0, atol=1e-10)


def test_a_short_over_a_weekend_by_hand():
    closes = [100, 100, 100, 100, 100, 90]  # Monday to Monday
    portfolio = trade(closes, [(4, "A", -1)], risk_free=1e-4, max_positions=2, cost_bps=10, borrow_bps=360)
    gross = 0.05 + 1.5e-4
    closing = 0.45 / (1 + gross)
    assert portfolio.returns["gross"].to_pylist()[4:] == pytest.approx([1e-4, gross])
    assert portfolio.returns["net"].to_pylist()[4:] == pytest.approx(
        [1e-4 - 0.5e-3, gross - closing * 1e-3 - 0.5 * 3e-4]
    )
    assert portfolio.trades["gross_return"].to_pylist() == pytest.approx([1 - 90 / 100])


def test_a_halted_position_is_carried_and_takes_the_whole_loss():
    portfolio = trade([100, np.nan, np.nan, 40, 40], [(0, "A", 1)], max_positions=1)
    assert holdings(portfolio) == [(0, "A", 1), (1, "A", 1), (2, "A", 1)]
    assert portfolio.returns["gross"].to_pylist() == pytest.approx([0, 0, 0, -0.6, 0])


@pytest.mark.parametrize(("listed_for", "sessions_held"), [(2, 2), (None, MAX_HALT + 2)])
def test_a_position_that_is_never_priced_again_frees_its_slot(listed_for, sessions_held):
    portfolio = trade([100, 70, *[np.nan] * 80], [(0, "A", 1)], listed_for=listed_for, hold=5)
    assert len(portfolio.positions) == sessions_held
    assert portfolio.trades.select(["gross_return", "exit"]).to_pylist() == [
        {"gross_return": pytest.approx(-0.3), "exit": "no_price"}
    ]


def test_betas_use_the_two_years_up_to_the_close_and_need_sixty_sessions():
    rng = np.random.default_rng(0)
    market = rng.normal(0, 0.01, 900)
    stock = market * np.linspace(0.5, 2, 900) + rng.normal(0, 0.01, 900)
    portfolio = trade(
        np.cumprod(1 + stock), [(t, "A", 1) for t in (59, 60, 700)], np.cumprod(1 + market), max_positions=2
    )
    slopes = [np.polyfit(market[span], stock[span], 1)[0] for span in (slice(1, 61), slice(197, 701))]
    assert portfolio.positions["beta"].to_pylist() == pytest.approx([1, *slopes])
    assert portfolio.returns["beta"][701].as_py() == pytest.approx(slopes[1] / 2)
    assert portfolio.counts["positions_with_assumed_beta"] == 1


def test_no_signal_no_trade():
    portfolio = trade([100, 101], [])
    assert (len(portfolio.positions), len(portfolio.trades), portfolio.returns["net"].to_pylist()) == (0, 0, [0, 0])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"share": 0.3}, [-0.9, 0.75]),
        ({"share": 0.3, "side": "long"}, [0, 0.75]),
        ({"min_confidence": 0.9}, [-0.95]),
        ({"share": 1}, [-0.9, 0.75, 0.05]),
    ],
)
def test_the_bar_comes_from_validation_rows(settings, expected):
    scores = np.array([*np.linspace(0.1, 1, 10), -0.9, 0.75, 0.05, 0])
    parts = ["validation"] * 10 + ["test"] * 4
    columns = {
        "fold": 0,
        "session": DAYS[0],
        "company": list("ABCDEFGHIJKLMN"),
        "p_up": (1 + scores) / 2,
        "p_down": (1 - scores) / 2,
    }
    signals = to_signals(pd.DataFrame({"score": scores, "part": parts, **columns}), Backtest(**settings))
    assert signals.strength.tolist() == pytest.approx(expected)


def test_a_companys_stories_of_one_session_are_one_signal():
    rows = {
        "fold": 0,
        "part": "test",
        "session": DAYS[0],
        "company": "A",
        "score": [0.8, -0.2],
        "p_up": [0.9, 0.3],
        "p_down": [0.1, 0.5],
    }
    assert to_signals(pd.DataFrame(rows), Backtest(min_confidence=0.5)).strength.tolist() == pytest.approx([0.6])
