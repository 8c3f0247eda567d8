"""A study's model beside the signal that the user has already: which is better, and what each adds to the other."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from newsalpha.analysis.events.controls import FAULT, Surroundings, clipped, standardised
from newsalpha.analysis.events.doubtful import meets_doubtful_move
from newsalpha.analysis.events.evidence import ScoreTests
from newsalpha.analysis.events.facts import Addition, HeadToHead, Rivalry
from newsalpha.core.statistics.estimates import LEAST_ROWS, Estimate, centred_ranks, mean_estimate, rank_correlation

Surround = Callable[[pd.DataFrame], Surroundings]  # finds the prices around some events

_KEY = ["session", "company"]


def weigh_rivalry(
    model: pd.DataFrame, signal: pd.DataFrame, *, validation: pd.DataFrame, surround: Surround, horizon: int, seed: int
) -> Rivalry:
    """Test each score on its own events with the other among the controls, and rank both on the events they share.

    Both are events as `weigh_evidence` takes them, and `validation` holds the model's earlier scores.
    """
    of_model = _Side(model, signal, validation, surround(model), horizon)
    if signal.empty:
        return Rivalry(model=of_model.addition(seed), signal=Addition(), shared=HeadToHead())
    of_signal = _Side(signal, model, signal[:0], surround(signal), horizon)
    return Rivalry(model=of_model.addition(seed), signal=of_signal.addition(seed), shared=of_model.head_to_head(seed))


class _Side:
    """One of the two scores, with the other's value at each of its events."""

    def __init__(
        self, events: pd.DataFrame, others: pd.DataFrame, validation: pd.DataFrame, around: Surroundings, horizon: int
    ) -> None:
        self._events = events
        is_doubtful = meets_doubtful_move(around, horizon)
        self._tests = ScoreTests(events, validation=validation, around=around, horizon=horizon, is_left_out=is_doubtful)
        self._forward = pd.Series(np.where(is_doubtful, np.nan, around.forward(horizon)), events.index)
        self._horizon = horizon
        forms = others[_KEY].assign(
            size=clipped(standardised(others.score, others.fold), FAULT),
            rank=centred_ranks(others.score, others.fold),
            sign=np.sign(others.score),
        )
        self._other = events[_KEY].merge(forms, how="left", on=_KEY).set_index(events.index).drop(columns=_KEY)

    def addition(self, seed: int) -> Addition:
        """Test the score without the other and beside it.

        The other enters by its size, its rank and its sign, so that a copy of it on another scale adds nothing.
        """
        is_missing = self._other["size"].isna()
        controls = np.column_stack([self._other.fillna(0), is_missing]).astype(float)
        correlation = self._tests.rank_correlation(self._horizon, seed)
        return Addition(
            events=int(self._tests.has_return.sum()),
            ic=Estimate(**correlation),
            without=self._tests.beside(),
            beside=self._tests.beside(controls),
        )

    def head_to_head(self, seed: int) -> HeadToHead:
        """Compare the rank correlations with the forward return, where both have a score. This side is the model."""
        is_shared = self._other["size"].notna() & self._forward.notna()
        rows = self._events[is_shared]
        if len(rows) < LEAST_ROWS:
            return HeadToHead(events=len(rows))
        signal = self._other["size"][is_shared]
        forward = self._forward[is_shared]

        def correlation(one: pd.Series, other: pd.Series) -> Estimate:
            return rank_correlation(rows.session, one, other, seed, folds=rows.fold)

        def unit_ranks(values: pd.Series) -> np.ndarray:
            ranks = centred_ranks(values, rows.fold)
            return np.asarray(ranks / (ranks.std() or 1))

        leads = (unit_ranks(rows.score) - unit_ranks(signal)) * unit_ranks(forward)
        return HeadToHead(
            events=len(rows),
            model_ic=correlation(rows.score, forward),
            signal_ic=correlation(signal, forward),
            lead=mean_estimate(rows.session.to_numpy(), leads, seed),
            agreement=correlation(rows.score, signal).value,
        )
