"""Studies in which there can be nothing to find, and where the real one stands among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import special

from newsalpha.analysis.audit.results import Distribution, Finding, PlaceboDistributions
from newsalpha.analysis.audit.shuffles import Shuffle, labels_of_any_day, labels_of_other_companies, with_labels_from
from newsalpha.core.statistics.estimates import Estimate, centred_ranks, rank_correlation
from newsalpha.core.statistics.ratios import BASIS_POINTS, deviation, t_statistic
from newsalpha.engine.runner import Runner
from newsalpha.models.training.facts import TrainingFacts
from newsalpha.settings import ModelSpec
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import Scores, read_scores
from newsalpha.trading.backtest.setup import trader_and_costs

MOVES = 99
LEAST_MOVE = 15  # sessions
_SAMPLING_LEVEL = 0.99  # of the interval round the real correlation
_EDGE_LEVEL = 0.999  # of the one-sided test of the placebos' mean


class _Outcome(NamedTuple):
    """What trading on one set of scores comes to."""

    forward_ic: float  # the scores' rank correlation with the forward return
    alpha_bps: float  # net of costs, a day


class Placebos:
    """Runs a study's placebos. Once `findings` has been gone through, `distributions` holds their results."""

    def __init__(self, study: Runner) -> None:
        self._study = study
        self._rng = np.random.default_rng(study.settings.seed)
        self._scores = read_scores(study, centre=study.settings.backtest.centre)
        self._trader, self._costs = trader_and_costs(study.settings, study, self._scores)
        self._market = self._trader.market
        self._forward_returns = _forward_returns(self._market)
        self._real_correlation = self._estimate_real_correlation()
        self.distributions: dict[str, PlaceboDistributions] = {}

    def findings(self, shuffles: int) -> Iterator[Finding]:
        if self._real_correlation.low is None:
            yield Finding("Placebos", "note", "the test period is too short for them, or the score does not vary.")
            return
        if shuffles and self._study.has("predictions"):
            yield self._check_shuffled_labels(shuffles)
        yield self._check_moved_news()

    def _check_shuffled_labels(self, count: int) -> Finding:
        check = "Labels shuffled within days"
        model = self._selected_model()
        if any(member.name == "tone" for member in (model, *model.of)):
            return Finding(check, "note", "a word list needs no labels, so shuffling them would show nothing.")
        if any(member.name in ("pretrained", "llm") for member in (model, *model.of)):
            return Finding(check, "note", "the model needs no labels, so shuffling them would show nothing.")
        draws = list(self._trained_on_shuffled(model, labels_of_other_companies, count))
        found = self.distributions[check] = self._place_real_among(draws)
        means = _describe_means(found)
        if not self._have_edge(draws):
            return Finding(check, "passed", f"{means}. {_describe_real(found)}")
        # A day's labels still hold what all of that day's news says. Those of other days hold nothing.
        draws_across_days = list(self._trained_on_shuffled(model, labels_of_any_day, count))
        if self._have_edge(draws_across_days):
            return Finding(check, "failed", f"{means}: there is an edge where none can be, with any day's labels too.")
        return Finding(
            check, "passed", f"{means}. With other days' labels that is gone, so the signal belongs to the day."
        )

    def _check_moved_news(self) -> Finding:
        """This places the result among placebos, and cannot show look-ahead: a lasting trait survives any move."""
        check = "News moved in time"
        draws = [self._outcome(scores) for scores in self._moved_scores()]
        found = self.distributions[check] = self._place_real_among(draws)
        means = _describe_means(found)
        if self._have_edge(draws):
            return Finding(check, "note", f"{means}: so much of the signal belongs to the company, and not to the day.")
        return Finding(check, "passed", f"{means}. {_describe_real(found)}")

    def _moved_scores(self) -> Iterator[Scores]:
        """Shift all scores round the test period, by another number of sessions each time."""
        days = self._market.days
        sessions = self._trader.sessions
        is_in_period = sessions < len(days)
        rows = self._scores.rows[is_in_period]
        sessions = sessions[is_in_period]
        period = sessions[-1] + 1
        possible_moves = np.arange(LEAST_MOVE, period - LEAST_MOVE + 1)
        for move in self._rng.permutation(possible_moves)[:MOVES]:
            moved = rows.assign(session=days[(sessions + move) % period])
            yield replace(self._scores, rows=moved.sort_values("session", kind="stable", ignore_index=True))

    def _selected_model(self) -> ModelSpec:
        title = self._study.facts_of("predictions", TrainingFacts).folds[-1].selected
        return next(model for model in self._study.settings.models if model.title == title)

    def _trained_on_shuffled(self, model: ModelSpec, shuffle: Shuffle, count: int) -> Iterator[_Outcome]:
        """Train the model anew on shuffled labels, `count` times, and trade on its predictions."""
        # Imported here, since a study of signals needs none of the libraries behind training.
        from newsalpha.models.training.protocol import Protocol
        from newsalpha.models.training.stage import hand_off

        corpus = hand_off(self._study)
        settings = self._study.settings.model_copy(update={"models": (model,)})
        for _ in range(count):
            donors = shuffle(corpus.table, self._rng)
            shuffled = replace(corpus, table=with_labels_from(corpus.table, donors))
            predictions = Protocol(shuffled, self._study.sessions(), settings).run().predictions
            selected = predictions.filter(pc.field("headline")).to_pandas(date_as_object=False)
            yield self._outcome(Scores.of_predictions(selected, centre=settings.backtest.centre))

    def _outcome(self, scores: Scores) -> _Outcome:
        trader = self._trader.with_scores(scores)
        book = trader.trade(self._study.settings.backtest, self._costs)
        daily_alpha = book.net_returns(self._costs) - book.expected()

        rows = self._with_forward_returns(scores, trader)
        score_ranks = centred_ranks(rows.score, self._folds(rows))
        forward_ranks = centred_ranks(rows.forward, self._folds(rows))
        spread = np.sqrt((score_ranks @ score_ranks) * (forward_ranks @ forward_ranks))
        correlation = score_ranks @ forward_ranks / spread if spread else 0
        return _Outcome(forward_ic=float(correlation), alpha_bps=float(daily_alpha.mean() * BASIS_POINTS))

    def _estimate_real_correlation(self) -> Estimate:
        rows = self._with_forward_returns(self._scores, self._trader)
        seed = self._study.settings.seed
        return rank_correlation(rows.session, rows.score, rows.forward, seed, _SAMPLING_LEVEL, self._folds(rows))

    def _with_forward_returns(self, scores: Scores, trader: Trader) -> pd.DataFrame:
        """Return the scores whose forward return is known, with that return."""
        forward = self._forward_returns[trader.sessions, trader.companies]
        return scores.rows[["session", "fold", "score"]].assign(forward=forward).dropna()

    def _folds(self, rows: pd.DataFrame) -> pd.Series | None:
        """A model's scores are ranked within each fold, and a user's signals all together."""
        return rows.fold if self._study.has("predictions") else None

    def _have_edge(self, draws: Sequence[_Outcome]) -> bool:
        """Draws share their returns, so their mean counts as an edge only beyond the sampling error of those, too."""
        correlations = np.array([draw.forward_ic for draw in draws])
        sampling_error = (self._real_correlation.value or 0) - (self._real_correlation.low or 0)
        return bool(correlations.mean() > sampling_error) and is_above_zero(correlations)

    def _place_real_among(self, draws: Sequence[_Outcome]) -> PlaceboDistributions:
        real = self._outcome(self._scores)
        return PlaceboDistributions(
            forward_ic=_distribution(real.forward_ic, [draw.forward_ic for draw in draws]),
            alpha_bps=_distribution(real.alpha_bps, [draw.alpha_bps for draw in draws]),
        )


def is_above_zero(draws: np.ndarray) -> bool:
    """Test the draws' mean by Student's t.

    The level is strict, since a model of shuffled labels leans one way or the other, and a few may lean alike.
    """
    count = len(draws)
    if count <= 2:
        return False
    t = t_statistic(draws.mean(), deviation(draws), count)
    return bool(t > special.stdtrit(count - 1, _EDGE_LEVEL))


def _forward_returns(market: Market) -> np.ndarray:
    """Return each company's return over the index in the next session, by session and company.

    It is NaN where a price is missing. A last row of NaN is for the scores that come after the last session.
    """
    forward = np.full((len(market.days) + 1, len(market.names)), np.nan)
    is_priced = market.has_price[:-1] & market.has_price[1:]
    over_index = market.returns[1:] - market.index_returns[1:, None]
    forward[:-2] = np.where(is_priced, over_index, np.nan)
    return forward


def _distribution(real: float, draws: list[float]) -> Distribution:
    as_good = sum(draw >= real for draw in draws)
    return Distribution(real=real, draws=draws, p=(1 + as_good) / (1 + len(draws)))


def _describe_means(found: PlaceboDistributions) -> str:
    correlations, alphas = found.forward_ic.draws, found.alpha_bps.draws
    return (
        f"{len(correlations)} placebos have a mean forward correlation of {np.mean(correlations):+.3f} and net alpha "
        f"of {np.mean(alphas):+.1f} bps"
    )


def _describe_real(found: PlaceboDistributions) -> str:
    correlation, alpha = found.forward_ic, found.alpha_bps
    return (
        f"The real {correlation.real:+.3f} has p = {correlation.p:.2f}, "
        f"and the real {alpha.real:+.1f} bps p = {alpha.p:.2f}."
    )
