"""Abnormal returns around documents, under every measure. Market series are indexed by session number."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from newsalpha.core.instants import micros
from newsalpha.inputs.market.history import volatility_before
from newsalpha.inputs.market.panel import Panel, by_session, session_returns
from newsalpha.settings import Labels
from newsalpha.storage.arrays import nan_as_null, take_or_null
from newsalpha.storage.schemas.columns import CLASSES, MEASURES
from newsalpha.storage.sessions import Sessions, session_numbers


class Lookback(NamedTuple):
    """The sessions before a label's window that an estimate uses."""

    sessions: int
    fewest_returns: int  # that must be known among them


MEAN = Lookback(sessions=100, fewest_returns=20)
BETA = Lookback(sessions=60, fewest_returns=30)
FACTOR_LOADINGS = Lookback(sessions=250, fewest_returns=120)

_FIVE_FACTORS = ("market_excess", "smb5", "hml", "rmw", "cma")
FACTOR_MODELS = {"ff3": ("market_excess", "smb", "hml"), "ff5": _FIVE_FACTORS, "ff6": (*_FIVE_FACTORS, "mom")}

NO_CLASS = -1
_DOWN, _STABLE, _UP = map(CLASSES.index, ("down", "stable", "up"))

# Each document has a row of sessions, whose columns are its own session, the next one, and then the label's window.
_OWN = 0
_NEXT = 1
_WINDOW = slice(2, None)


def classify(values: np.ndarray, threshold: float) -> np.ndarray:
    """Find each value's place in CLASSES, or NO_CLASS for NaN. With no threshold, zero is down and none is stable."""
    rounded = np.round(values, 12)  # 101 / 100 - 1 is a little over 0.01 in binary, and must still be stable
    is_down = (rounded < -threshold) if threshold else (rounded <= 0)
    return np.select([np.isnan(values), is_down, rounded > threshold], [NO_CLASS, _DOWN, _UP], default=_STABLE)


def factor_models(factors: pa.Table, length: int, entry: str) -> dict[str, np.ndarray]:
    """Lay out the models whose factors are all given, with a row for each session and a column for each factor."""
    if entry != "close":  # French's factors run from close to close
        return {}
    names = [name for name in factors.column_names if name not in ("session", "number")]
    series = {name: by_session(factors, name, length) for name in names}
    series["smb"] = np.where(np.isnan(series["smb"]), series["smb5"], series["smb"])
    models = {}
    for model, needed in FACTOR_MODELS.items():
        lacks_a_factor = any(np.isnan(series[name]).all() for name in needed)
        if not lacks_a_factor:
            models[model] = np.column_stack([series[name] for name in needed])
    return models


@dataclass(frozen=True)
class Benchmarks:
    """The returns that a stock's own are measured against."""

    sessions: Sessions
    market: np.ndarray
    risk_free: np.ndarray
    factors: dict[str, np.ndarray]  # by measure
    entry: str = "close"

    @classmethod
    def of(cls, sessions: Sessions, index: pa.Table, factors: pa.Table, entry: str = "close") -> Self:
        models = factor_models(factors, len(sessions), entry)
        return cls(
            sessions=sessions,
            market=session_returns(by_session(index, entry, len(sessions))),
            risk_free=np.nan_to_num(by_session(factors, "risk_free", len(sessions))),
            factors={name: models[name] for name in MEASURES if name in models},
            entry=entry,
        )

    @property
    def history(self) -> int:
        """How many returns before its window a label depends on."""
        return FACTOR_LOADINGS.sessions if self.factors else MEAN.sessions


class _Returns(NamedTuple):
    """A row of a stock's returns for each document, and the number of each return's session."""

    values: np.ndarray
    sessions: np.ndarray


def label_documents(documents: pa.Table, prices: Panel, benchmarks: Benchmarks, settings: Labels) -> pa.Table:
    """Make the columns of `labels` and `outcomes`, for the documents that have every price that their label needs."""
    sessions = benchmarks.sessions
    owners = prices.owners(documents["company"])
    own_session = sessions.number_of(documents["session"].to_numpy())
    window_start = _window_starts(documents, own_session, benchmarks, settings)
    window_length = settings.horizon + 1 if settings.window == "daily" else settings.horizon

    numbers = np.column_stack([own_session, own_session + 1, window_start[:, None] + np.arange(window_length)])
    numbers = np.minimum(numbers, len(sessions) - 1)
    own_and_next = prices.returns(owners, own_session, 2)
    in_window = prices.returns(owners, window_start, window_length)
    around = _Returns(np.column_stack([own_and_next, in_window]), numbers)

    # One estimate serves all of a document's days. With day t in the estimate for t + 1, news of t's move would seem
    # to predict the next.
    past_end = np.minimum(own_session, window_start)
    past_start = past_end - benchmarks.history
    past_numbers = np.maximum(past_start[:, None] + np.arange(benchmarks.history), 0)
    past = _Returns(prices.returns(owners, past_start, benchmarks.history), past_numbers)
    abnormal = _abnormal_returns(around, past, benchmarks)

    divisor = volatility_before(prices, owners, past_end) if settings.scale else 1
    if settings.window == "daily":  # its value is a mean, and the others' a sum
        divisor = window_length * divisor
    values = {measure: abnormal[measure][:, _WINDOW].sum(axis=1) / divisor for measure in MEASURES}

    value = values[settings.baseline]
    chosen = abnormal[settings.baseline]
    is_after_next = numbers[:, _WINDOW] > numbers[:, [_NEXT]]
    reals = {
        "value": value,
        "same_day_return": chosen[:, _OWN],
        "forward_return": chosen[:, _NEXT],
        "horizon_return": chosen[:, _NEXT] + (chosen[:, _WINDOW] * is_after_next).sum(axis=1),
        **{f"value_{measure}": values[measure] for measure in MEASURES},
    }
    columns: dict[str, pa.Array | pa.ChunkedArray] = {
        **{name: nan_as_null(column) for name, column in reals.items()},
        "label": take_or_null(pa.array(CLASSES), classify(value, settings.threshold)),
        "label_end": pa.array(sessions.days[numbers.max(axis=1)]),
        **{name: documents[name] for name in ("document_id", "company", "session")},
    }
    return pa.table(columns).filter(~np.isnan(value))


def _window_starts(
    documents: pa.Table, own_session: np.ndarray, benchmarks: Benchmarks, settings: Labels
) -> np.ndarray:
    """Find the first session whose return counts in each document's label."""
    if settings.window == "daily":
        return own_session
    if settings.window == "forward":
        return own_session + 1
    # That of the first price after the news. One at the very same instant counts as before it.
    return session_numbers(micros(documents["known_at"]), benchmarks.sessions.entries(benchmarks.entry))


def _abnormal_returns(around: _Returns, past: _Returns, benchmarks: Benchmarks) -> dict[str, np.ndarray]:
    """Take off the returns around each document what each measure expects. One whose factors are missing is NaN."""
    risk_free = benchmarks.risk_free
    abnormal: dict[str, np.ndarray] = dict.fromkeys(MEASURES, np.full(around.values.shape, np.nan))
    abnormal["plain"] = around.values
    abnormal["market"] = around.values - benchmarks.market[around.sessions]
    abnormal["rolling_mean"] = around.values - _mean_returns(past.values, MEAN)[:, None]

    past_excess = past.values - risk_free[past.sessions]
    excess = around.values - risk_free[around.sessions]
    market_factor = (benchmarks.market - risk_free)[:, None]
    for measure, factors in {"jensen": market_factor, **benchmarks.factors}.items():
        lookback = BETA if measure == "jensen" else FACTOR_LOADINGS
        fits = regress(past_excess, factors[past.sessions], lookback)
        slopes = fits[:, None, 1:]  # the intercept is not subtracted
        expected = (slopes * factors[around.sessions]).sum(axis=2)
        has_no_fit = np.isnan(slopes[..., 0])
        abnormal[measure] = np.where(has_no_fit, abnormal["market"], excess - expected)
    return abnormal


def _mean_returns(returns: np.ndarray, lookback: Lookback) -> np.ndarray:
    """Average each row's last sessions. The mean is NaN where too few are known."""
    recent = returns[:, -lookback.sessions :]
    is_known = ~np.isnan(recent)
    counts = is_known.sum(axis=1)
    return recent.sum(axis=1, where=is_known) / np.where(counts >= lookback.fewest_returns, counts, np.nan)


def regress(returns: np.ndarray, factors: np.ndarray, lookback: Lookback) -> np.ndarray:
    """Fit each row's last sessions by least squares, all rows at once.

    `returns` is indexed by row and session, and `factors` by row, session and factor. A row of the result holds the
    intercept and then the slopes, and is NaN where too few returns are known.
    """
    targets = returns[:, -lookback.sessions :, None]
    factors = factors[:, -lookback.sessions :]
    observations = np.concatenate([np.ones_like(targets), factors, targets], axis=2)
    is_incomplete = np.isnan(targets[..., 0] + factors.sum(axis=2))
    observations[is_incomplete] = 0

    # The normal equations: X'X, with X'y as a last column. The first cell counts the complete sessions.
    equations = observations[..., :-1].transpose(0, 2, 1) @ observations
    has_enough = equations[:, 0, 0] >= lookback.fewest_returns
    # A factor that never moved gets a slope of zero, and not a singular matrix.
    ridge = 1e-18 * np.eye(equations.shape[1])
    solved = np.linalg.solve(equations[has_enough, :, :-1] + ridge, equations[has_enough, :, -1:])
    fits = np.full(equations.shape[:2], np.nan)
    fits[has_enough] = solved[..., 0]
    return fits
