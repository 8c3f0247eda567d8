"""What a comparison finds. Users get it as plain values."""

from datetime import date

import msgspec

from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Record


class PairedTest(Record, frozen=True):
    """The daily means of the first run and another on what both have, and a test of the other less the first."""

    a: float | None
    b: float | None
    difference: float | None
    interval: Interval  # of this test alone, as `t` and `p` are
    t: float | None
    p: float | None  # two-sided
    p_corrected: float | None  # for all tests of the comparison


class PairedTests(Record, frozen=True):
    net_return_bps: PairedTest
    net_alpha_bps: PairedTest
    ic: PairedTest


class Pair(Record, frozen=True):
    """A run against the first."""

    run: str
    sessions: int  # that both have
    rows: int  # companies' sessions that both have scored
    tests: PairedTests


class Row(Record, frozen=True):
    """One run's own figures, its leads over the first run, and what follows from them."""

    name: str
    net_alpha_bps: float | None
    alpha_lead_bps: float | None
    alpha_p: float | None  # of the lead, corrected
    ic: float | None
    ic_lead: float | None
    ic_p: float | None
    wins: bool
    wins_on: str  # "net alpha", "IC", both or neither
    may_be_best: bool
    sharpe: float | None
    deflated_sharpe: float | None
    trials: int | None
    verdict: str | None
    caveat: str  # why it cannot win, if it cannot
    sessions: int
    out: str


class Comparison(Record, frozen=True, kw_only=True):
    """Each list has an entry for each run, in order, except `pairs`, which begins with the second."""

    runs: list[str]  # the output folders
    settings: dict[str, tuple[object, ...]]  # those that differ, by dotted key
    sessions: int  # that all have
    first_session: date | None = msgspec.field(name="from")
    last_session: date | None = msgspec.field(name="to")
    sharpe: list[float | None]  # net, on the common sessions
    forward_ic: list[float | None]  # as each run's report has it
    horizon: int  # the sessions of return that the IC of `pairs` and `table` is with
    pairs: list[Pair]
    table: list[Row]
    best: str | None  # the winner with the highest net alpha
    conclusion: str  # a sentence a line
    tests: PairedTests | None = None  # only of two runs: those of their pair
    ruined_on: list[date | None] | None = None  # only if any lost all of its capital
