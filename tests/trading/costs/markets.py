"""Synthetic markets whose spreads and edge are known."""

import numpy as np
import pandas as pd

from tests.helpers import sessions_between, signal_study

TRADES_A_DAY = 40


def bars_with_spread(rng, sessions, spread, volatility=0.02):
    """Make daily bars from trades that fall on the bid or the ask by chance."""
    steps = rng.normal(0, volatility / np.sqrt(TRADES_A_DAY), sessions * TRADES_A_DAY)
    sides = rng.choice([-1, 1], len(steps))
    trades = (50 * np.exp(np.cumsum(steps) + sides * spread / 2)).reshape(sessions, TRADES_A_DAY)
    return pd.DataFrame({"open": trades[:, 0], "high": trades.max(1), "low": trades.min(1), "close": trades[:, -1]})


def study_of(folder, prices, signals, files=(), **settings):
    """Make a study from a frame of prices with `date` and `symbol`, and lines of time, symbol and score."""
    rng = np.random.default_rng(0)
    days = prices.date.unique()
    index = pd.DataFrame({"date": days, "close": 2000 * np.exp(np.cumsum(rng.normal(0, 0.005, len(days))))})
    inputs = {
        "prices.csv": prices.to_csv(index=False),
        "index.csv": index.to_csv(index=False),
        "companies.csv": "symbol,name\n" + "".join(f"{name},{name} Corp\n" for name in prices.symbol.unique()),
    }
    settings = {"prices": {"path": "prices.csv", "dividends": True}} | settings
    return signal_study(folder, signals, inputs | dict(files), **settings)


def market_with_edge(seed, dollars, edge, lasts=1, stocks=30, last_day="2019-12-31"):
    """Make prices and signals. A signal's sign adds `edge` to each of the next `lasts` returns."""
    rng = np.random.default_rng(seed)
    days = sessions_between("2018-01-02", last_day)
    names = [f"S{number:02}" for number in range(stocks)]
    scores = rng.normal(size=(len(days), stocks)) * (rng.random((len(days), stocks)) < 0.3)
    drift = pd.DataFrame(np.sign(scores)).rolling(lasts, min_periods=1).sum().shift(fill_value=0).to_numpy()
    closes = 40 * np.cumprod(1 + edge * drift + rng.normal(0, 0.015, scores.shape), axis=0)
    volumes = dollars * rng.lognormal(0, 0.3, scores.shape) / closes
    columns = {"close": closes.ravel(), "volume": volumes.ravel()}
    prices = pd.DataFrame({"date": np.repeat(days, stocks), "symbol": names * len(days), **columns})
    return prices, [f"{days[t]} 10:00,{names[stock]},{scores[t, stock]}" for t, stock in np.argwhere(scores)]
