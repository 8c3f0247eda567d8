"""How much capital the study's rule can hold."""

import numpy as np
import pandas as pd

from newsalpha.analysis.report.plain import Record, records


class CapacityRow(Record, frozen=True):
    """The rule's net figures with so much capital. A capital of 0 has no impact and no cap."""

    capital: float
    invested: float  # the mean share of capital in stocks, long or short
    turnover: float
    cost_bps: float  # the mean rate paid
    alpha_bps: float | None
    alpha_t: float | None
    sharpe: float | None
    annual_profit: float | None


class Capacity(Record, frozen=True):
    """Both capitals are 0 where there is no net alpha to lose, and None where they lie beyond the largest one tried."""

    capital: float | None  # at which net alpha has fallen to half of that without impact and caps
    break_even_capital: float | None  # at which it has fallen to zero
    by_capital: list[CapacityRow]


def capacity(rows: pd.DataFrame) -> Capacity | None:
    """State the capacity from the table of that name, which is empty where the prices have no volume."""
    if rows.empty:
        return None
    capitals = rows.capital.to_numpy()
    alphas = rows.alpha_bps.to_numpy()
    has_alpha = alphas[0] > 0
    return Capacity(
        capital=_capital_at(alphas[0] / 2, capitals, alphas) if has_alpha else 0.0,
        break_even_capital=_capital_at(0, capitals, alphas) if has_alpha else 0.0,
        by_capital=records(rows, CapacityRow),
    )


def _capital_at(alpha: float, capitals: np.ndarray, alphas: np.ndarray) -> float | None:
    """Find where the alphas first fall so far, to two digits. Impact is a straight line in the root of capital."""
    has_fallen = alphas <= alpha
    if not has_fallen.any():
        return None
    after = int(has_fallen.argmax())
    ends = [after, after - 1]
    root = np.interp(alpha, alphas[ends], np.sqrt(capitals[ends]))
    return float(f"{root**2:.2g}")
