"""The intraday trades, by delay, side, kind of price and measure."""

from typing import Any

import numpy as np
import pandas as pd

from newsalpha.stats.ratios import t_statistic

ONE_SIDED_T = 1.645
BEST = "best"


def t_test(mean: float, deviation: float, trades: int) -> dict[str, Any]:
    t = float(t_statistic(np.array(mean), np.array(deviation), trades))
    return {"trades": trades, "mean": mean, "deviation": deviation, "t": t, "significant": bool(t > ONE_SIDED_T)}


def intraday_figures(fills: pd.DataFrame) -> dict[str, Any]:
    best, done = fills[fills.preferred], fills[fills.plain.notna()]
    measures = {"plain": 0, "market": 1, "hedged": done.hedge_ratio.abs()}
    done = done.assign(
        **{f"net_{name}": done[name] - done.cost - done.hedge_cost * size for name, size in measures.items()}
    )
    sources = pd.concat([done[done.preferred].assign(source=BEST), done])
    rows = []
    for (source, side, delay), trades in pd.concat([sources.assign(side="both"), sources]).groupby(
        ["source", "side", "delay_seconds"]
    ):
        for measure in measures:
            if len(known := trades[measure].dropna()):
                keys = {"source": source, "side": side, "delay_seconds": delay, "measure": measure}
                more = {
                    "net_mean": trades[f"net_{measure}"].mean(),
                    "delay_within_bar": (trades.bar_seconds > delay).any(),
                }
                rows.append(keys | t_test(known.mean(), known.std(), len(known)) | more)
    measure = "hedged" if done.hedged.notna().any() else "plain"
    closed = done[done.preferred].assign(day=done.left_at.dt.tz_localize(None).dt.normalize())
    daily = closed.pivot_table(measure, "day", "delay_seconds", "sum", fill_value=0).cumsum()
    return {
        "signals": fills.signal_id.nunique(),
        "orders": best.status.value_counts().to_dict(),
        "without_hedge_price": int(closed.hedged.isna().sum()) if measure == "hedged" else 0,
        "filled_before_order": int((best.entered_at < best.ordered_at).sum()),
        "measure": measure,
        "results": rows,
        "curves": {"day": daily.index, "delays": {f"{delay:g}": daily[delay].round(6) for delay in daily}},
    }
