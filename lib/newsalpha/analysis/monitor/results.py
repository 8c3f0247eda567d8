"""What the monitor finds, as monitor.json holds it."""

from datetime import date
from typing import Literal

from newsalpha.analysis.report.plain import Record

Outcome = Literal["passed", "alarm", "untested"]


class Check(Record, frozen=True, kw_only=True):
    name: str
    outcome: Outcome
    detail: str
    raised_on: date | None = None  # the first session of the alarm


class Series(Record, frozen=True, kw_only=True):
    """A measure at each look, and the limits beyond which it raises an alarm."""

    title: str
    sessions: list[date]
    values: list[float | None]
    lows: list[float | None]
    highs: list[float | None]


class Difference(Record, frozen=True, kw_only=True):
    """A company and session for which the backtest says something other than the record."""

    session: date
    company: str
    cause: str
    recorded_score: float | None
    backtest_score: float | None
    recorded_weight: float
    backtest_weight: float
    return_bps: float  # what the record earned by it, over the backtest


class CauseTotal(Record, frozen=True, kw_only=True):
    cause: str
    meaning: str
    differences: int
    sessions: int
    return_bps: float


class Returns(Record, frozen=True, kw_only=True):
    """What each recorded session's positions earned by the next session, before costs."""

    sessions: list[date]
    record: list[float]
    backtest: list[float]


class Monitoring(Record, frozen=True, kw_only=True):
    name: str
    code_version: str
    verdict: str
    alarms: list[str]  # the names of the checks that raised one
    checks: list[Check]
    notes: list[str]
    yearly_false_alarm_rate: float
    sessions_recorded: int
    sessions_compared: int
    returns: Returns
    causes: list[CauseTotal]
    differences: list[Difference]
    series: dict[str, Series]
