"""The constants of the spread's estimate, measured on the real prices that have highs and lows.

    python -m tests.benchmarks.spreads

The factor is measured on thinly traded stocks, whose daily bars show their spread. The noise is measured on heavily
traded ones, whose spread is a few basis points. The power of the traded value is the one that carries the thin
stocks' spreads to the real quotes of a few heavily traded ones.
"""

import numpy as np
import pandas as pd

from newsalpha.trading.costs.estimates import BAR_SESSIONS
from newsalpha.trading.costs.spreads import (
    NOISE_FACTOR,
    SPREAD_FACTOR,
    VALUE_POWER,
    Bars,
    spread_from_bars,
    spread_from_trading,
)
from tests.helpers import DATA

THIN, HEAVY = 1e6, 5e7  # dollars a day
KRONOR_PER_DOLLAR = 9
LEAN_UNIT = 10_000
BAR_COLUMNS = ["open", "high", "low", "close"]


def stocks():
    """Yield the name of a data set and one stock's bars, with `dollars` traded."""
    biotech = pd.read_csv(DATA / "biotech-press-releases/prices_2024.csv").sort_values("date")
    found = [("biotech", bars, 1) for _, bars in biotech.groupby("ticker")]
    found += [("stocknet", pd.read_csv(path), 1) for path in sorted(DATA.glob("stocknet/prices/*.csv"))]
    swedish = sorted(DATA.glob("omxs30-daily/prices/*.ST.csv"))
    found += [("omxs30", pd.read_csv(path), KRONOR_PER_DOLLAR) for path in swedish]
    for name, bars, per_dollar in found:
        bars = bars.rename(columns=str.lower).dropna(subset=BAR_COLUMNS).query("volume > 0")
        yield name, bars.assign(dollars=bars.close * bars.volume / per_dollar)


def measured(bars):
    logs = Bars(*np.log(bars[BAR_COLUMNS].to_numpy().T.copy()))
    volatility = max(np.abs(np.diff(logs.closes)).clip(max=0.25).mean() * np.sqrt(np.pi / 2), 0.01)
    from_bars = spread_from_bars(logs, 0, len(bars))
    dollars = bars.dollars.median()
    return {"dollars": dollars, "law": spread_from_trading(volatility, dollars), **from_bars._asdict()}


def half_years():
    rows = [
        {"set": name, **measured(bars.iloc[start : start + BAR_SESSIONS])}
        for name, bars in stocks()
        for start in range(0, len(bars) - BAR_SESSIONS + 10, BAR_SESSIONS)
    ]
    return pd.DataFrame(rows).dropna()


def quoted():
    """Yield a symbol, its median quoted spread in the last day's minutes, and the estimates from the days before."""
    for symbol in ("aapl", "aig", "goog", "ibm"):
        path = max(DATA.glob(f"intraday-lean/minute/{symbol}/*_quote.zip"))
        minutes = pd.read_csv(path, header=None)
        in_hours = minutes[minutes[0].between(9.5 * 3.6e6, 13 * 3.6e6 - 1)]
        spread = (in_hours[9] / in_hours[4] - 1).median()
        bars = pd.read_csv(DATA / f"intraday-lean/daily/{symbol}.zip", names=["day", *BAR_COLUMNS, "volume"])
        bars = bars[bars.day < path.name[:8]].tail(BAR_SESSIONS)
        yield symbol, spread, measured(bars.assign(dollars=bars.close * bars.volume / LEAN_UNIT))


def main():
    rows = half_years()
    thin = rows[rows.dollars < THIN]
    factors = SPREAD_FACTOR * thin.estimate / thin.law
    low, median, high = factors.quantile([0.25, 0.5, 0.75])
    print(
        f"Factor, on {len(thin)} thin half-years: {median:.1f}, quartiles {low:.1f} and {high:.1f}; ours {SPREAD_FACTOR}"
    )
    print(factors.groupby(thin.set).agg(["size", "median"]).round(1).to_string())

    heavy = rows[rows.dollars > HEAVY]
    noise_factors = NOISE_FACTOR * heavy.estimate * heavy.estimate.abs() / heavy.noise**2
    print(
        f"On {len(heavy)} heavy half-years, the median size of EDGE is {heavy.estimate.abs().median() * 1e4:.0f} bps."
    )
    print(f"99% stay under a noise factor of {noise_factors.quantile(0.99):.1f}; ours is {NOISE_FACTOR}.")
    for name, part in (("heavy", heavy), ("thin", thin)):
        print(f"The bars are believed in {(part.estimate > part.noise).mean():.1%} of the {name} ones.")

    powers = []
    for symbol, spread, ours in quoted():
        excess = np.log(ours["law"] / spread * median / SPREAD_FACTOR)
        powers.append(VALUE_POWER + excess / np.log(ours["dollars"] / thin.dollars.median()))
        law, edge = ours["law"] * 1e4, ours["estimate"] * 1e4
        print(f"{symbol}: quoted {spread * 1e4:.1f} bps, from trading {law:.1f}, EDGE {edge:.1f}")
    print(f"The power that fits these quotes: {np.median(powers):.2f}; ours is {VALUE_POWER}.")


if __name__ == "__main__":
    main()
