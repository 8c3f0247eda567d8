"""Studies in which there can be nothing to find, and where the real one stands among them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from newsalpha.audit.findings import Finding
from newsalpha.backtest.daily import Trader
from newsalpha.backtest.market import Market
from newsalpha.backtest.scores import Scores, read_scores
from newsalpha.settings import ModelSpec
from newsalpha.stats.intervals import rank_correlation
from newsalpha.stats.ratios import deviation, t_statistic
from newsalpha.study import Study

MOVES, LEAST_MOVE = 99, 15  # sessions
TOO_GOOD = 0.5  # a rank correlation with the next session's return


class Placebos:
    def __init__(self, study: Study) -> None:
        self._study, self._scores, self._rng = study, read_scores(study), np.random.default_rng(study.settings.seed)
        self._market = market = Market.of(study, study.settings.entry, self._scores.rows)
        self._forward = np.full((len(market.days) + 1, len(market.names)), np.nan)
        is_priced = market.has_price[:-1] & market.has_price[1:]
        self._forward[:-2] = np.where(is_priced, market.returns[1:] - market.index_returns[1:, None], np.nan)
        trader = Trader(self._scores, market)
        known = self._scores.rows.assign(forward=self._forward[trader.sessions, trader.companies]).dropna(
            subset="forward"
        )
        self._estimate = rank_correlation(known.session, known.score, known.forward, study.settings.seed, 0.99)
        self._pairs = len(known)
        self.distributions: dict[str, Any] = {}

    def findings(self, shuffles: int) -> Iterator[Finding]:
        value, low = self._estimate["value"], self._estimate["low"]
        if self._study.has("signals") and value is not None:
            detail = f"its rank correlation with the next session's return is {value:+.2f}"
            luck = 4 / np.sqrt(self._pairs - 1) if low is None else value - low + TOO_GOOD / 2
            fault = f"{detail}: it seems to know that return." if abs(value) > max(TOO_GOOD, luck) else None
            yield Finding.of("Too good a signal", fault, f"{detail}, which could be had honestly.")
        if value is None or low is None:
            yield Finding("Placebos", "note", "the test period is too short for them.")
            return
        if shuffles and self._study.has("predictions"):
            check, headline = "Labels shuffled within days", self._headline()
            if any(model.name == "tone" for model in (headline, *headline.of)):
                yield Finding(check, "note", "a word list needs no labels, so shuffling them would show nothing.")
            else:
                yield self._judged(check, list(self._shuffled(headline, shuffles)), value - low)
        yield self._judged("News moved in time", list(self._moved()), value - low)

    def _outcome(self, scores: Scores) -> tuple[float, float]:
        """The forward correlation, and the net alpha in basis points a day."""
        trader, rule = Trader(scores, self._market), self._study.settings.trading()
        book, forward = trader.trade(rule), pd.Series(self._forward[trader.sessions, trader.companies])
        correlation = forward.corr(scores.rows.score, "spearman") if scores.rows.score.nunique() > 1 else 0
        return float(np.nan_to_num(correlation)), float((book.net(rule.cost_bps) - book.expected()).mean() * 1e4)

    def _judged(self, check: str, draws: list[tuple[float, float]], reach: float) -> Finding:
        """Draws share their returns, so their mean counts as an edge only beyond the sampling error of those, too."""
        values, real = np.array(draws), np.array(self._outcome(self._scores))
        chances = (1 + (values >= real).sum(axis=0)) / (1 + len(values))
        self.distributions[check] = {
            name: {"real": real[n], "draws": values[:, n], "p": chances[n]}
            for n, name in enumerate(("forward_ic", "alpha_bps"))
        }
        mean = values[:, 0].mean()
        detail = (
            f"{len(values)} placebos have a mean forward correlation of {mean:+.3f} and net alpha of "
            f"{values[:, 1].mean():+.1f} bps"
        )
        has_edge = mean > reach and is_above_zero(values[:, 0])
        return Finding.of(
            check,
            f"{detail}: there is an edge where none can be." if has_edge else None,
            f"{detail}. The real {real[0]:+.3f} has p = {chances[0]:.2f}, and the real {real[1]:+.1f} bps p = "
            f"{chances[1]:.2f}.",
        )

    def _moved(self) -> Iterator[tuple[float, float]]:
        """Each company's scores in their own order, shifted round the test period."""
        rows, days = self._scores.rows, self._market.days
        sessions = Trader(self._scores, self._market).sessions
        rows, sessions = rows[sessions < len(days)], sessions[sessions < len(days)]
        span = sessions[-1] + 1
        for move in self._rng.permutation(np.arange(LEAST_MOVE, span - LEAST_MOVE + 1))[:MOVES]:
            moved = rows.assign(session=days[(sessions + move) % span]).sort_values(
                "session", kind="stable", ignore_index=True
            )
            yield self._outcome(replace(self._scores, rows=moved))

    def _headline(self) -> ModelSpec:
        title = self._study.source("predictions").manifest.facts["folds"][-1]["headline"]
        return next(model for model in self._study.settings.models if model.title == title)

    def _shuffled(self, model: ModelSpec, count: int) -> Iterator[tuple[float, float]]:
        """The model, trained anew each time."""
        from newsalpha.train.protocol import Protocol
        from newsalpha.train.stage import hand_off

        study, corpus = self._study, hand_off(self._study)
        settings = study.settings.model_copy(update={"models": (model,)})
        names = [
            name
            for name in corpus.table.column_names
            if name.startswith("value") or name in ("label", "forward_return")
        ]
        for _ in range(count):
            donors = other_labels(corpus.table, self._rng)
            table = pa.table(
                {
                    name: values.take(donors) if name in names else values
                    for name, values in zip(corpus.table.column_names, corpus.table.columns, strict=True)
                }
            )
            predictions = Protocol(replace(corpus, table=table), study.sessions(), settings).run().predictions
            yield self._outcome(
                Scores.of_predictions(predictions.filter(pc.field("headline")).to_pandas(date_as_object=False))
            )


def is_above_zero(draws: np.ndarray) -> bool:
    """By Student's t at 0.1%. A model of shuffled labels leans one way or the other, and a few may lean alike."""
    count = len(draws)
    return count > 2 and bool(t_statistic(draws.mean(), deviation(draws), count) > special.stdtrit(count - 1, 0.999))


def other_labels(rows: pa.Table, rng: np.random.Generator) -> np.ndarray:
    """For each labelled row, a row of another company in the same session.

    A plain shuffle would leave many labels in place on quiet days. A session with one company is joined to the next.
    """
    labelled, donors = np.flatnonzero(rows["label"].is_valid()), np.arange(len(rows))
    keys = rows.select(["session", "company"]).take(labelled).to_pandas(date_as_object=False)
    units = keys.groupby(["session", "company"]).ngroup().to_numpy()
    firsts = np.unique(units, return_index=True)[1]
    ends, groups = np.cumsum(np.unique(keys.session.to_numpy()[firsts], return_counts=True)[1]).tolist(), [0]
    for end in ends:
        groups += [end] * (end - groups[-1] > 1 and ends[-1] - end != 1)
    following = np.arange(len(firsts))
    for start, end in zip(groups, groups[1:], strict=False):
        circle = start + rng.permutation(end - start)
        following[circle] = np.roll(circle, 1)
    donors[labelled] = labelled[firsts[following[units]]]
    return donors
