"""What the events stage records in its manifest: above all, the evidence that the verdict rests on."""

from datetime import date
from typing import Literal, TypedDict

import msgspec

from newsalpha.core.statistics.estimates import Estimate

Finding = Literal["too_short", "too_good", "predicts", "opposite", "prices", "company", "nothing"]
DeathsOutcome = Literal["enough", "unclear", "too_few"]


class Correlation(TypedDict):
    """A rank correlation and its confidence interval. Each is None where there is too little data."""

    value: float | None
    low: float | None
    high: float | None


class Effect(msgspec.Struct, frozen=True):
    """The return that goes with one standard deviation more in the score, and the test of it."""

    deviations: float  # of the return; for a small effect this is about a correlation
    bps: float
    t: float
    t_needed: float
    smallest_found: float  # the true effect, in deviations, that the test would find four times in five

    @property
    def sign(self) -> int:
        """1 or -1 for a significant effect in that direction, and otherwise 0."""
        if self.t > self.t_needed:
            return 1
        if self.t < -self.t_needed:
            return -1
        return 0


class DoubtfulEvents(msgspec.Struct, frozen=True):
    """The events that the tests leave out, since a doubtful move of the prices bears on their return."""

    rows: int
    finding_with_them: Finding


class Evidence(msgspec.Struct, frozen=True):
    """The results of the verdict's tests. An effect is None where it could not be estimated."""

    finding: Finding
    horizon: int
    rows: int
    sessions: int
    sessions_needed: int
    rank_correlation: Correlation  # with the next return or the horizon's, whichever is the larger
    alone: Effect | None  # without controls
    beside: Effect | None  # with controls for prices, the sector and the company
    level: Literal["company", "day"]  # whether the score tells companies apart, or only days
    same_day: Effect | None
    open_to_close: Effect | None  # of news that came before the open, where the study enters at the close
    is_blurred: bool = False  # the controls leave much of the effect, but too little data to be sure of it
    doubtful: DoubtfulEvents | msgspec.UnsetType = msgspec.UNSET


class Deaths(msgspec.Struct, frozen=True):
    """How many members' prices end early, and whether that is plausible without survivorship bias."""

    count: int
    members: int
    company_years: float
    chance: float  # of so few, at the assumed rate
    outcome: DeathsOutcome


class DecayDay(msgspec.Struct, frozen=True):
    """The score's rank correlation with the return over the index on one later day, and its confidence interval."""

    day: int
    sessions: int
    value: float | None
    low: float | None
    high: float | None


class AfterCutoff(msgspec.Struct, frozen=True):
    """The verdict's tests on the time after the last session that the model may know the outcome of."""

    last_exposed: date
    evidence: Evidence | None  # None if the test period ends with that session


class Addition(msgspec.Struct, frozen=True):
    """One of two rival scores on its own events. Both effects are beside prices, the sector and the company."""

    events: int = 0
    ic: Estimate = Estimate()
    without: Effect | None = None  # without the other score
    beside: Effect | None = None  # with the other among the controls


class HeadToHead(msgspec.Struct, frozen=True):
    """The rank correlations with the forward return, on the events that both scores have."""

    events: int = 0
    model_ic: Estimate = Estimate()
    signal_ic: Estimate = Estimate()
    lead: Estimate = Estimate()  # the model's less the signal's
    agreement: float | None = None  # the rank correlation of the two scores


class Rivalry(msgspec.Struct, frozen=True):
    """The model beside the user's signal, in a study that has both."""

    model: Addition
    signal: Addition
    shared: HeadToHead


class EventsFacts(msgspec.Struct, frozen=True):
    events: int
    without_history: int  # events with too few earlier returns for the market model
    decay: list[DecayDay]
    evidence: Evidence = msgspec.field(name="added_value")
    deaths: Deaths
    after_cutoff: AfterCutoff | None = None  # only where the model may know some of the test period
    rivalry: Rivalry | None = None
