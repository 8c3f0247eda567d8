"""The sweep's rules, and where the study's own stands among them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from newsalpha.analysis.report.choices import RuleChoices
from newsalpha.analysis.report.plain import Record, records

MOST_ROWS = 5000  # in the summary; the table has them all
SETTINGS = ("hold", "max_positions", "side", "cost_bps")  # of a rule, beside its threshold


class Rule(NamedTuple):
    """What a sweep can vary. The threshold is either a share or a least confidence."""

    share: float | None
    min_confidence: float | None
    hold: int
    max_positions: int
    side: str
    cost_bps: float

    @classmethod
    def own(cls, choices: RuleChoices, cost_bps: float) -> "Rule":
        return cls(choices.share, choices.min_confidence, choices.hold, choices.max_positions, choices.side, cost_bps)


class SweepRow(Record, frozen=True):
    """One rule of the sweep, and its net figures."""

    share: float | None
    min_confidence: float | None
    max_positions: int
    hold: int
    side: str
    cost_bps: float
    trades: int
    turnover: float | None
    total_return: float | None
    annual_return: float | None
    volatility: float | None
    sharpe: float | None
    max_drawdown: float | None
    alpha_bps: float | None
    alpha_t: float | None
    beta: float | None = None  # the mean
    mean_size: float | None = None  # of a position

    @property
    def rule(self) -> Rule:
        return Rule._make(getattr(self, name) for name in Rule._fields)

    @property
    def is_ruined(self) -> bool:
        return self.total_return == -1

    @property
    def sharpe_shown(self) -> float | None:
        """A rule that lost all capital gets no figure, since its mean return may still be positive."""
        return None if self.is_ruined else self.sharpe


def sweep_rows(sweep: pd.DataFrame, own: Rule) -> list[SweepRow]:
    """List the rules. Of a very large sweep, keep those that differ least from the study's own or from the best."""
    rows = records(sweep, SweepRow)
    if len(rows) <= MOST_ROWS:
        return rows
    best = best_row(rows, own)
    centres = [own, best.rule] if best else [own]
    distances = [min(distance(row.rule, centre, Rule._fields) for centre in centres) for row in rows]
    nearest = sorted(range(len(rows)), key=distances.__getitem__)[:MOST_ROWS]
    return [rows[number] for number in sorted(nearest)]


def best_row(rows: Sequence[SweepRow], own: Rule) -> SweepRow | None:
    """Find the highest Sharpe ratio at the cost nearest to the study's, since a lower cost is nobody's choice."""
    known = [row for row in rows if row.sharpe_shown is not None]
    return min(known, key=lambda row: (abs(row.cost_bps - own.cost_bps), -(row.sharpe or 0)), default=None)


def distance(rule: Rule, other: Rule, settings: Sequence[str]) -> int:
    """Count those of these settings in which two rules differ."""
    return sum(getattr(rule, setting) != getattr(other, setting) for setting in settings)
