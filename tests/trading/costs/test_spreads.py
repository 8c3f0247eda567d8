import bidask
import numpy as np
import pandas as pd
import pytest

from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.costs.price_columns import values_before
from newsalpha.trading.costs.spreads import Bars, spread_from_bars
from tests.benchmarks.spreads import stocks
from tests.helpers import needs_data, new_york, sessions_between
from tests.trading.costs.markets import bars_with_spread, market_with_edge, study_of

DAYS = sessions_between("2018-01-02", "2019-06-28")
BAR_COLUMNS = ["open", "high", "low", "close"]


def assert_agrees_with_bidask(bars):
    ours = spread_from_bars(Bars(*np.log(bars[BAR_COLUMNS].to_numpy().T.copy())), 0, len(bars)).estimate
    assert ours == pytest.approx(bidask.edge(bars.open, bars.high, bars.low, bars.close, sign=True), rel=1e-9)


@pytest.mark.parametrize("spread", [0, 0.002, 0.03])
def test_the_estimate_from_bars_agrees_with_bidask(spread):
    bars = bars_with_spread(np.random.default_rng(1), 126, spread)
    bars.iloc[50:53] = bars.close[49]  # days on which nothing moves
    assert_agrees_with_bidask(bars)


@needs_data
def test_it_agrees_with_bidask_on_real_bars():
    long_enough = [bars.tail(126) for _, bars in stocks() if len(bars) >= 126]
    assert len(long_enough) > 150
    for bars in long_enough:
        assert_agrees_with_bidask(bars)


def estimates_of(folder, prices, **settings):
    """Return each estimate as a frame by day and symbol, as it was known before that day."""
    study = study_of(folder, prices, [f"{DAYS[5]} 10:00,{prices.symbol.iloc[0]},1"], **settings).run("market")
    conditions = Conditions(study, study.settings.backtest)
    names = conditions.tables.read("companies")["company"].combine_chunks()
    numbers = new_york().number_of(np.array(DAYS, "datetime64[D]"))
    sessions, companies = (grid.ravel() for grid in np.meshgrid(numbers, np.arange(len(names)), indexing="ij"))
    spans = conditions.spans(names)
    return {
        kind: pd.DataFrame(
            values_before(values, spans, companies, sessions).reshape(len(DAYS), -1), DAYS, names.tolist()
        )
        for kind, values in conditions.estimates._asdict().items()
    }


def test_estimates_equal_a_slow_obvious_version(tmp_path):
    prices, _ = market_with_edge(0, dollars=1e6, edge=0, stocks=3, last_day=DAYS[-1])
    prices = prices.sample(frac=0.8, random_state=0).sort_values("date")
    ours = estimates_of(tmp_path, prices, backtest={"per_dollar": 8})
    for symbol, rows in prices.groupby("symbol"):
        rows = rows.set_index("date")
        places = pd.Series([DAYS.index(day) for day in rows.index], rows.index).rolling(20, min_periods=1)
        medians = (rows.close * rows.volume).rolling(20, min_periods=1).median()
        values = medians * places.count() / (places.max() - places.min() + 1)
        sizes = np.log(rows.close).diff().abs().rolling(60, min_periods=5).mean()
        volatilities = (sizes * np.sqrt(np.pi / 2)).clip(lower=0.01).fillna(0.03)
        halves = 1e4 * 23 * volatilities ** (2 / 3) / (values / 8) ** 0.4 / 2
        for kind, after in {"daily_values": values, "volatilities": volatilities, "half_spreads_bps": halves}.items():
            np.testing.assert_allclose(ours[kind][symbol], after.reindex(DAYS).ffill().shift(), rtol=1e-4)


def test_bars_overrule_the_traded_value_only_where_they_show_more_than_noise(tmp_path):
    rng = np.random.default_rng(0)
    cases = {"WIDE": (0.04, 1e8), "TIGHT": (0.0002, 1e9), "THIN": (0.0002, 1e3)}  # the spread, and dollars a day
    frames = []
    for symbol, (spread, dollars) in cases.items():
        bars = bars_with_spread(rng, len(DAYS), spread)
        frames.append(bars.assign(date=DAYS, symbol=symbol, volume=dollars / bars.close))
    halves = estimates_of(tmp_path, pd.concat(frames))["half_spreads_bps"].iloc[130:].mean()
    assert pytest.approx(200, rel=0.1) == halves.WIDE
    assert halves.TIGHT < 5
    assert 50 < halves.THIN < 70  # its trading alone says over 500, which the bars rule out


def test_neither_later_bars_nor_a_later_split_changes_an_estimate(tmp_path):
    rng = np.random.default_rng(0)
    prices = bars_with_spread(rng, len(DAYS), 0.02).assign(date=DAYS, symbol="ACME", volume=2000.0)
    cut = 200
    other = prices.copy()
    other.loc[cut:, BAR_COLUMNS] = bars_with_spread(rng, len(DAYS), 0.08).loc[cut:]
    other.loc[cut:, "volume"] = 10.0
    other[BAR_COLUMNS] /= 10
    other["volume"] *= 10
    before, after = estimates_of(tmp_path / "a", prices), estimates_of(tmp_path / "b", other)
    for kind in before:
        np.testing.assert_allclose(before[kind][: cut + 1], after[kind][: cut + 1], rtol=1e-4)
    assert after["half_spreads_bps"].ACME.iloc[-1] > 2 * before["half_spreads_bps"].ACME.iloc[-1]
