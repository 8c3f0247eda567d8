"""One company's abnormal returns around its documents, under every measure. Arrays are by session number."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from newsalpha.core.schemas import CLASSES, MEASURES, conform
from newsalpha.core.sessions import Sessions, micros, session_numbers
from newsalpha.settings import Labels

# The sessions before the window that an estimate uses, and how many returns it needs among them.
MEAN, BETA, FACTOR_LOADINGS, VOLATILITY = (100, 20), (60, 30), (250, 120), (60, 20)
_FACTORS = {"ff3": ("market_excess", "smb", "hml"), "ff5": ("market_excess", "smb5", "hml", "rmw", "cma")}


def by_session(table: pa.Table, column: str, length: int) -> np.ndarray:
    values = np.full(length, np.nan)
    values[table["number"].to_numpy()] = table[column].to_numpy()
    return values


def session_returns(closes: np.ndarray) -> np.ndarray:
    """NaN on either side of a missing close, so that no return bridges a halt."""
    return np.append(np.nan, closes[1:] / closes[:-1] - 1)


def classify(values: np.ndarray, threshold: float) -> np.ndarray:
    """Places in CLASSES, or -1 for NaN. With no threshold there are two classes, and zero is down."""
    rounded = np.round(values, 12)  # 101 / 100 - 1 is a little over 0.01 in binary, and must still be stable
    is_down = rounded < -threshold if threshold else rounded <= 0
    return np.select([np.isnan(values), is_down, rounded > threshold], [-1, 0, 2], 1)


@dataclass(frozen=True)
class Benchmarks:
    sessions: Sessions
    market: np.ndarray
    risk_free: np.ndarray
    factors: dict[str, np.ndarray]  # by measure: a row for each session, a column for each factor

    @classmethod
    def of(cls, sessions: Sessions, index: pa.Table, factors: pa.Table) -> "Benchmarks":
        columns = {name: by_session(factors, name, len(sessions)) for name in factors.column_names[2:]}
        columns["smb"] = np.where(np.isnan(columns["smb"]), columns["smb5"], columns["smb"])
        models = {measure: np.column_stack([columns[name] for name in names]) for measure, names in _FACTORS.items()}
        given = {measure: values for measure, values in models.items() if not np.isnan(values).all(axis=0).any()}
        market = session_returns(by_session(index, "close", len(sessions)))
        return cls(sessions, market, np.nan_to_num(columns["risk_free"]), given)


def _past_sums(terms: np.ndarray, starts: np.ndarray, sessions: int) -> np.ndarray:
    running = np.concatenate([np.zeros((1, *terms.shape[1:])), np.cumsum(terms, axis=0)])
    return np.asarray(running[starts] - running[np.maximum(starts - sessions, 0)])


def _regress(y: np.ndarray, factors: np.ndarray, starts: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    """Intercept and slopes from the sessions before each start; NaN where there are too few."""
    rows = np.column_stack([np.ones(len(y)), factors, y])
    rows[np.isnan(rows).any(axis=1)] = 0
    sums = _past_sums(rows[:, :-1, None] * rows[:, None, :], starts, window[0])
    fits = np.full(sums.shape[:2], np.nan)
    is_enough = sums[:, 0, 0] >= window[1]
    # A factor that never moved gets a slope of zero, and not a singular matrix.
    ridge = 1e-18 * np.eye(sums.shape[1])
    fits[is_enough] = np.linalg.solve(sums[is_enough, :, :-1] + ridge, sums[is_enough, :, -1:])[..., 0]
    return fits


def _volatility(returns: np.ndarray, starts: np.ndarray) -> np.ndarray:
    known = np.nan_to_num(returns)
    count, total, squares = _past_sums(np.column_stack([~np.isnan(returns), known, known**2]), starts, VOLATILITY[0]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        deviation = np.sqrt((squares - total**2 / count) / (count - 1))
    return np.where((count >= VOLATILITY[1]) & (deviation > 1e-9), deviation, np.nan)


def label_company(documents: pa.Table, prices: pa.Table, benchmarks: Benchmarks, settings: Labels) -> pa.Table:
    """The rows of the labels table for one company's documents: those with every close that the label needs."""
    sessions, numbers = benchmarks.sessions, prices["number"].to_numpy()
    own = sessions.number_of(documents["session"].to_numpy())
    first_day = {"daily": own, "forward": own + 1}.get(settings.window)
    if first_day is None:  # the first close after the news; one at the very same instant counts as before it
        first_day = session_numbers(micros(documents["known_at"]), sessions.closes)
    length = settings.horizon + (settings.window == "daily")

    # From here on arrays cover only the company's priced span, and one session of NaN after it.
    span = slice(numbers.min(), min(numbers.max() + 2, len(sessions))) if len(numbers) else slice(0, 1)
    returns = session_returns(by_session(prices, "close", len(sessions))[span])
    market, risk_free = benchmarks.market[span], benchmarks.risk_free[span]
    days = np.clip(np.column_stack([own + 1, first_day[:, None] + np.arange(length)]) - span.start, 0, len(returns) - 1)
    # One estimate serves all of a document's days. With day t in the estimate for t + 1, news of t's move would seem
    # to predict the next.
    starts = np.clip(np.minimum(own, first_day) - span.start, 0, len(returns))

    abnormal = {"plain": returns[days], "market": returns[days] - market[days]}
    abnormal["rolling_mean"] = returns[days] - _regress(returns, np.empty((len(returns), 0)), starts, MEAN)
    models = {"jensen": (market - risk_free)[:, None]} | {
        name: values[span] for name, values in benchmarks.factors.items()
    }
    for measure, factors in models.items():
        slopes = _regress(returns - risk_free, factors, starts, BETA if measure == "jensen" else FACTOR_LOADINGS)[
            :, None, 1:
        ]
        residual = returns[days] - risk_free[days] - (slopes * factors[days]).sum(axis=2)
        abnormal[measure] = np.where(np.isnan(slopes[..., 0]), abnormal["market"], residual)

    divisor = (length if settings.window == "daily" else 1) * (_volatility(returns, starts) if settings.scale else 1)
    unknown = np.full(days.shape, np.nan)
    values = {measure: abnormal.get(measure, unknown)[:, 1:].sum(axis=1) / divisor for measure in MEASURES}
    value, forward = values[settings.baseline], abnormal.get(settings.baseline, unknown)[:, 0]
    columns = {
        "value": value,
        "forward_return": forward,
        **{f"value_{measure}": values[measure] for measure in MEASURES},
    }
    table = {name: pa.array(column, from_pandas=True) for name, column in columns.items()} | {
        "label": pa.array(CLASSES).take(np.maximum(classify(value, settings.threshold), 0)),
        "label_end": sessions.days[days.max(axis=1) + span.start],
        **{name: documents[name] for name in ("document_id", "company", "session")},
    }
    return conform(pa.table(table).filter(~np.isnan(value)), "labels")
