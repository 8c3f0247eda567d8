"""How long a score predicts, and whether it says more than the price and the sector already did."""

from typing import Any

import numpy as np
import pandas as pd

from newsalpha.labels.measures import volatility
from newsalpha.stats.intervals import finite, rank_correlation
from newsalpha.stats.regression import newey_west

HORIZON = 10
CONTROLS = ("same_day_return", "momentum", "volatility")
_SKIPPED_MONTH = 21


def outcomes_of(stock: np.ndarray, market: np.ndarray) -> pd.DataFrame:
    """From a row of returns for each score, which ends HORIZON sessions after its own."""
    abnormal, own = stock - market, stock.shape[1] - HORIZON - 1
    controls = (
        abnormal[:, own],
        np.nansum(np.log1p(stock[:, : own - _SKIPPED_MONTH]), axis=1),
        volatility(stock[:, :own]),
    )
    later = {f"day_{day}": abnormal[:, own + day] for day in range(1, HORIZON + 1)}
    return pd.DataFrame(later | dict(zip(CONTROLS, controls, strict=True)))


def decay(rows: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """The information coefficient: the score's rank correlation with each later session's return over the index."""
    found = []
    for day in range(1, HORIZON + 1):
        known = rows.loc[rows[f"day_{day}"].notna(), ["session", "score", f"day_{day}"]]
        estimate = rank_correlation(known.session, known.score, known[f"day_{day}"], seed)
        found.append({"day": day, "sessions": known.session.nunique(), **estimate})
    return found


def design(rows: pd.DataFrame) -> pd.DataFrame:
    """Ranks with a deviation of about 1, so that no outlier decides; an unknown control is middling."""
    ranks = rows[["score", *CONTROLS]].rank()
    standard = ((ranks - ranks.mean()) / ranks.std()).fillna(0)
    return standard.join(pd.get_dummies(rows.sector.fillna(""), prefix="sector", drop_first=True, dtype=float))


def added_value(rows: pd.DataFrame) -> dict[str, Any] | None:
    """The next session's return over the index, regressed on the score alone and beside the controls."""
    rows = rows[rows.day_1.notna()]
    x, y, days = design(rows), rows.day_1.to_numpy() * 1e4, rows.session.to_numpy()
    alone, beside = (newey_west(y, columns.to_numpy(), days=days) for columns in (x[["score"]], x))
    if alone is None or beside is None:
        return None
    names = ("score", *CONTROLS)
    return {
        "rows": alone.rows,
        "sectors": rows.sector.nunique(),
        "alone": {"bps": finite(alone.coefficients[1]), "t": finite(alone.t[1])},
        "beside": {
            name: {"bps": finite(beside.coefficients[n]), "t": finite(beside.t[n])} for n, name in enumerate(names, 1)
        },
    }
