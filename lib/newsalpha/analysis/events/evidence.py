"""The tests that the verdict rests on. They are of mean returns: a rank can be predicted where nothing is earned."""

from functools import partial

import msgspec
import numpy as np
import pandas as pd

from newsalpha.analysis.events.controls import FAULT, Surroundings, clipped, standardised, usual_scores
from newsalpha.analysis.events.decay import score_correlation
from newsalpha.analysis.events.doubtful import meets_doubtful_move
from newsalpha.analysis.events.facts import Correlation, DoubtfulEvents, Effect, Evidence, Finding
from newsalpha.core.statistics.estimates import LEAST_DAYS
from newsalpha.core.statistics.ratios import BASIS_POINTS
from newsalpha.core.statistics.slopes import slope_of

# The chance that luck passes a test, in each direction. The first two leave room under 2.5% for controls that fit
# imperfectly.
CHANCE = 0.01
CHANCE_BESIDE = 0.015  # with the controls
_CHANCE_OF_HINT = 0.005  # for the return from the open

TOO_GOOD = 0.5  # a rank correlation with the forward return
_LEAST_HORIZONS = 4  # that the test period must be long
_CLEAR_T = 2  # an effect within days and sectors that reaches this belongs to the company
_FAINT_T = 1  # an effect that stays under this is not even a hint


def weigh_evidence(
    events: pd.DataFrame, *, validation: pd.DataFrame, around: Surroundings, horizon: int, seed: int
) -> Evidence:
    """Test whether the score predicts the return over `horizon` sessions, alone and beside what was known anyway.

    `events` are in time order, with `fold`, `score`, `tone`, `sector` and `is_before_open`. `validation` holds the
    scores of each fold's validation period. Events that meet a doubtful move are left out, and what would have been
    found with them is recorded.
    """
    is_doubtful = meets_doubtful_move(around, horizon)
    tests = partial(ScoreTests, events, validation=validation, around=around, horizon=horizon)
    evidence = _weigh(tests(is_left_out=is_doubtful), seed)
    if not is_doubtful.any():
        return evidence
    with_them = _weigh(tests(is_left_out=np.zeros_like(is_doubtful)), seed)
    doubtful = DoubtfulEvents(rows=int(is_doubtful.sum()), finding_with_them=with_them.finding)
    return msgspec.structs.replace(evidence, doubtful=doubtful)


def _weigh(tests: "ScoreTests", seed: int) -> Evidence:
    horizon = tests.horizon
    alone = tests.alone()
    beside = tests.beside()
    correlations = [tests.rank_correlation(days, seed) for days in sorted({1, horizon})]
    correlation = max(correlations, key=lambda one: abs(one["value"] or 0))
    session_count = tests.session_count()
    sessions_needed = max(LEAST_DAYS, _LEAST_HORIZONS * horizon)

    finding: Finding
    if session_count < sessions_needed:
        finding = "too_short"
    elif _is_too_good(correlation):
        finding = "too_good"
    elif alone is None or alone.sign == 0:
        finding = "nothing"
    elif beside is not None and beside.sign == alone.sign:
        finding = "predicts" if alone.sign > 0 else "opposite"
    else:
        finding = tests.explanation_of(alone)

    is_of_the_day = finding == "predicts" and tests.fades_among_peers(beside)
    is_explained = finding in ("prices", "company")
    return Evidence(
        finding=finding,
        horizon=horizon,
        rows=int(tests.has_return.sum()),
        sessions=session_count,
        sessions_needed=sessions_needed,
        rank_correlation=correlation,
        alone=alone,
        beside=beside,
        level="day" if is_of_the_day else "company",
        same_day=tests.same_day(),
        open_to_close=tests.open_to_close(),
        is_blurred=is_explained and _keeps_half(alone, beside),
    )


class ScoreTests:
    """Regressions of returns on the score, both in standard deviations."""

    def __init__(
        self,
        events: pd.DataFrame,
        *,
        validation: pd.DataFrame,
        around: Surroundings,
        horizon: int,
        is_left_out: np.ndarray,
    ) -> None:
        self._is_left_out = is_left_out
        self._events = events
        self._around = around
        self.horizon = horizon
        self._scores = standardised(events.score.mask(is_left_out), events.fold)
        self._tones = standardised(events.tone.mask(is_left_out), events.fold)
        self._sectors = events.sector.fillna("")
        self._typical_volatility = float(np.median(around.volatility))

        forward = self._kept(around.forward(horizon))
        self.has_return = ~np.isnan(forward)
        self._returns = forward / around.volatility / np.sqrt(horizon)

        sector_dummies = pd.get_dummies(self._sectors, drop_first=True, dtype=float).to_numpy()
        usual = usual_scores(events, validation)
        self._company_controls = np.column_stack([sector_dummies, around.track_record(), usual])
        self._price_controls = around.price_controls()
        self._all_controls = np.column_stack([self._price_controls, self._company_controls])

    def _kept(self, returns: np.ndarray) -> np.ndarray:
        return np.where(self._is_left_out, np.nan, returns)

    def session_count(self) -> int:
        return len(np.unique(self._around.numbers[self.has_return]))

    def rank_correlation(self, days: int, seed: int) -> Correlation:
        """Correlate the score with the return of the next so many sessions."""
        return score_correlation(self._events, self._kept(self._around.forward(days)), seed)

    def alone(self) -> Effect | None:
        """Test the score without controls, and clip only faults.

        Clipping makes a test keener, but moves the mean of a skewed return. So the score must pass without it too.
        """
        return self._effect(self._scores, clipped(self._returns, FAULT), horizon=self.horizon)

    def beside(self, *more_controls: np.ndarray) -> Effect | None:
        """Test the score beside all controls, and these."""
        controls = np.column_stack([self._all_controls, *more_controls]) if more_controls else self._all_controls
        return self._controlled(self._scores, controls, chance=CHANCE_BESIDE)

    def explanation_of(self, alone: Effect) -> Finding:
        """Name the controls that leave the least of an effect."""
        left_by_prices = _t_of(self._controlled(self._scores, self._price_controls)) / alone.t
        left_by_company = _t_of(self._controlled(self._scores, self._company_controls)) / alone.t
        return "prices" if left_by_prices < left_by_company else "company"

    def fades_among_peers(self, beside: Effect | None) -> bool:
        """Say whether most of an effect is gone when a score is compared only with those of its day and sector."""
        peers = pd.Series(self._scores).groupby([self._around.numbers, self._sectors.to_numpy()])
        share_with_peers = (peers.transform("size") > 1).mean()
        if share_with_peers <= 1 / 2:
            return False
        among_peers = self._controlled(self._scores - peers.transform("mean").to_numpy(), self._all_controls)
        return _t_of(among_peers) < min(_CLEAR_T, _t_of(beside) / 2)

    def same_day(self) -> Effect | None:
        """Test whether the tone goes with the move up to the entry, which is too late to trade on."""
        return self._effect(self._tones, clipped(self._around.same_day), horizon=1)

    def open_to_close(self) -> Effect | None:
        """Test whether the tone of news from before the open predicts the rest of its session."""
        around = self._around
        if around.entry != "close":
            return None
        moves = around.open_to_close(around.numbers) / around.volatility
        returns = np.where(self._events.is_before_open, clipped(moves), np.nan)
        return self._effect(self._tones, returns, horizon=1, chance=_CHANCE_OF_HINT)

    def _controlled(self, scores: np.ndarray, controls: np.ndarray, chance: float = CHANCE) -> Effect | None:
        return self._effect(scores, clipped(self._returns), horizon=self.horizon, controls=controls, chance=chance)

    def _effect(
        self,
        scores: np.ndarray,
        returns: np.ndarray,
        *,
        horizon: int,
        controls: np.ndarray | None = None,
        chance: float = CHANCE,
    ) -> Effect | None:
        slope = slope_of(scores, self._kept(returns), self._around.numbers, horizon=horizon, controls=controls)
        if slope is None:
            return None
        return Effect(
            deviations=slope.value,
            bps=float(slope.value * self._typical_volatility * np.sqrt(horizon) * BASIS_POINTS),
            t=slope.t,
            t_needed=slope.t_needed(chance),
            smallest_found=slope.smallest_found(chance),
        )


def _is_too_good(correlation: Correlation) -> bool:
    """Say whether the whole interval lies beyond what an honest score could reach."""
    low, high = correlation["low"], correlation["high"]
    if low is None or high is None:
        return False
    return low > TOO_GOOD or high < -TOO_GOOD


def _keeps_half(alone: Effect | None, beside: Effect | None) -> bool:
    """Say whether the controls leave over half of an effect, and at least a hint of significance."""
    if alone is None or beside is None:
        return False
    return beside.deviations / alone.deviations > 1 / 2 and abs(beside.t) > _FAINT_T


def _t_of(effect: Effect | None) -> float:
    return effect.t if effect else 0.0
