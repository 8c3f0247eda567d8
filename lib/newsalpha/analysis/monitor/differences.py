"""Where the backtest says something other than the record, and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from newsalpha.analysis.monitor.present import Present
from newsalpha.analysis.monitor.realised import Realised, places_in
from newsalpha.analysis.monitor.recorded import Recorded
from newsalpha.core.instants import MINUTE, to_micros
from newsalpha.engine.output import StudyOutput
from newsalpha.trading.backtest.execution import DUST
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import days_of
from newsalpha.trading.scoring.held import HEDGE
from newsalpha.trading.scoring.record import corpus_of, rule_of

# A difference counts under the first cause that applies.
CAUSES = {
    "settings": "The study's settings have changed since.",
    "revised_news": "News that was scored has since been changed or removed.",
    "late_news": "News is dated before the scoring, but had not come by then.",
    "after_scoring": "News came between the scoring and the cut-off.",
    "refit": "The backtest uses a model that was fitted later.",
    "revised_prices": "The past returns that the model saw have changed.",
    "no_price": "The order found no price, or the stock had none in the session before.",
    "own_move": "The rule trades part of the way from a weight that the session's own return has moved.",
    "unanswered": "A language model answered at only one of the two times.",
    "knock_on": "Another difference moved the centre or the threshold, or took or freed a slot.",
    "given_positions": "Scoring went on from `--positions`, which were not the backtest's.",
    "unexplained": "No cause was found. Volumes, market values or older news may have been revised.",
}
_KEYS = ["session", "company"]
_DELIVERY_TIME = 15 * MINUTE  # a story that is this much older than the scoring should have been there
_TOLERANCE = 1e-3  # of the scores' deviation, and of a weight; a network's sums depend on what shares its batch
_BPS = 1e4


@dataclass(frozen=True)
class Comparison:
    """Sets the record against the backtest on these `days`, which have targets and prices."""

    study: StudyOutput
    recorded: Recorded
    present: Present
    market: Market
    realised: Realised
    days: np.ndarray

    def differences(self) -> pd.DataFrame:
        """List each company and session that differs, with the fields of `Difference`."""
        rows = self._side_by_side()
        sessions, companies = places_in(self.market, rows)
        causes = self._causes(rows, sessions, companies)
        extra_weights = self.realised.held[sessions, companies] - rows.backtest_weight
        earned = extra_weights * self.realised.next_excess_returns(sessions, companies)
        return rows.assign(cause=causes, return_bps=_BPS * earned)[causes != ""]

    def _side_by_side(self) -> pd.DataFrame:
        stocks = self.recorded.rows[self.recorded.rows.company != HEDGE]
        rows = self._indexed(stocks).add_prefix("recorded_")
        of_backtest = [
            self._indexed(self.present.scores.rows[[*_KEYS, "score", "centre"]]),
            self._indexed(self.study.read("positions", [*_KEYS, "weight"]).to_pandas(date_as_object=False)),
        ]
        for part in of_backtest:
            rows = rows.join(part.add_prefix("backtest_"), how="outer")
        rows = rows.join(self._indexed(self.present.digests(self.days[0])).add_prefix("backtest_"), how="left")
        return rows.fillna({"recorded_weight": 0.0, "backtest_weight": 0.0}).sort_index().reset_index()

    def _indexed(self, rows: pd.DataFrame) -> pd.DataFrame:
        compared = rows[np.isin(days_of(rows), self.days)]
        return compared.astype({"session": "datetime64[s]", "company": object}).set_index(_KEYS)

    def _causes(self, rows: pd.DataFrame, sessions: np.ndarray, companies: np.ndarray) -> np.ndarray:
        """Name each row's cause, or leave it empty where nothing differs."""
        settings = self.study.settings
        headers = [self.recorded.headers[day] for day in self.days]
        day_of_row = np.searchsorted(self.days, days_of(rows))

        def of_days(marks: Iterable[bool]) -> np.ndarray:
            return np.array(list(marks), bool)[day_of_row]

        least_difference = _TOLERANCE * self.present.scores.rows.score.std(ddof=0)
        score_differs = _differs(rows, "score", least_difference)
        weight_differs = _differs(rows, "weight", _TOLERANCE * rows.backtest_weight.abs().to_numpy())
        # A company may join the study with its first price, so its news of that session was left out and not late.
        is_first_price = (sessions > 0) & (sessions == self.market.has_price.argmax(axis=0)[companies])
        is_new_listing = is_first_price & rows.recorded_score.isna().to_numpy()
        news = np.where(is_new_listing, "", self._changes_of_news(rows))
        news_differs = news != ""
        reads_otherwise = of_days(header.corpus != corpus_of(settings) for header in headers)
        trades_otherwise = of_days(header.rule != rule_of(settings) for header in headers)
        models = zip(headers, self.present.models(self.days), strict=True)
        is_refitted = of_days(header.model != model for header, model in models)
        had_price_before = self.market.has_price[np.maximum(sessions - 1, 0), companies]
        lacks_a_price = weight_differs & ~(self.market.has_price[sessions, companies] & had_price_before)

        has_both_scores = (rows.recorded_score.notna() & rows.backtest_score.notna()).to_numpy()
        centre_differs = has_both_scores & _differs(rows, "centre", least_difference * _TOLERANCE)
        is_disturbed = _within(sessions, score_differs | news_differs, self._reach())
        is_disturbed |= _within(sessions, lacks_a_price | centre_differs, reach=0)
        # Centred signals have the mean of earlier ones taken from the score itself.
        may_follow = ~score_differs | (settings.backtest.centre and not self.present.has_news)

        conditions = {
            "settings": reads_otherwise | (trades_otherwise & ~news_differs),
            **{cause: news == cause for cause in ("revised_news", "late_news", "after_scoring")},
            "refit": is_refitted & ~is_new_listing,
            "revised_prices": score_differs & has_both_scores & _differs(rows, "prices_digest", 0),
            "no_price": (lacks_a_price & ~score_differs) | is_new_listing,
            "own_move": ~score_differs & self._follows_from_own_move(rows, sessions, companies),
            "unanswered": ~has_both_scores & score_differs & any(model.name == "llm" for model in settings.models),
            "knock_on": is_disturbed & may_follow,
            "given_positions": ~score_differs & of_days(header.has_given_positions for header in headers),
        }
        causes = np.select(list(conditions.values()), list(conditions), "unexplained")
        return np.where(score_differs | weight_differs | news_differs, causes, "")

    def _follows_from_own_move(self, rows: pd.DataFrame, sessions: np.ndarray, companies: np.ndarray) -> np.ndarray:
        """Mark the weights that differ by no more than the session's return moved what was held."""
        rule = self.study.settings.backtest
        if not rule.trades_gradually:
            return np.zeros(len(rows), bool)
        market = self.market
        positions = self.study.read("positions").to_pandas(date_as_object=False)
        positions = positions[np.isin(days_of(positions), market.days)]
        held_into = np.zeros((len(market.days) + 1, len(market.names)))
        held_sessions, held_companies = places_in(market, positions)
        held_into[held_sessions + 1, held_companies] = positions.weight
        returns = self.study.read("returns", ["session", "gross"]).to_pandas(date_as_object=False)
        earned = returns.set_index("session").gross.reindex(rows.session, fill_value=0.0).to_numpy()
        growth = (1 + market.returns[sessions, companies]) / (1 + earned)
        move = np.abs(held_into[sessions, companies] * (growth - 1))
        # A move may take what is left of a position across the line below which it is closed.
        is_closed_in_one = ((rows.recorded_weight == 0) | (rows.backtest_weight == 0)).to_numpy()
        allowance = move * (1 + _TOLERANCE) + (is_closed_in_one & (move > 0)) * DUST / rule.max_positions
        return ~_differs(rows, "weight", allowance)

    def _reach(self) -> int:
        """Count the sessions for which a score bears on later positions, other than through the centre."""
        rule = self.study.settings.backtest
        has_moving_threshold = not self.present.has_news and (rule.centre or rule.share not in (None, 1))
        return len(self.market.days) if has_moving_threshold or rule.trades_gradually else rule.delay + rule.hold

    def _changes_of_news(self, rows: pd.DataFrame) -> np.ndarray:
        """Say for each row how its news has changed, if at all."""
        now: dict[tuple[object, str], dict[str, int]] = {}
        items = self.present.items[np.isin(days_of(self.present.items), self.days)]
        for day, company, item, known_at in zip(
            days_of(items), items.company, items["item"], items.known_at, strict=True
        ):
            now.setdefault((day, company), {})[item] = known_at
        superseded = self.present.superseded_items()
        changes = []
        for day, company, then in zip(days_of(rows), rows.company, rows.recorded_items, strict=True):
            due_by = to_micros(self.recorded.headers[day].known_until) - _DELIVERY_TIME
            seen = set(then) if isinstance(then, np.ndarray) else set()
            changes.append(_change(seen, now.get((day, company), {}), superseded, due_by))
        found = np.array(changes, str)
        return np.where((found == "") & _differs(rows, "content_digest", 0), "revised_news", found)


def _change(then: set[str], now: Mapping[str, int], superseded: set[str], due_by: int) -> str:
    """Compare the items that a score saw with those that the tables have, which come with their instants."""
    added = now.keys() - then
    gone = then - now.keys()
    is_late = any(now[item] < due_by for item in added)
    if gone - superseded or (gone and is_late):
        return "revised_news"
    if is_late:
        return "late_news"
    return "after_scoring" if added or gone else ""


def _differs(rows: pd.DataFrame, column: str, tolerance: float | np.ndarray) -> np.ndarray:
    """Mark the rows whose two values are further apart than the tolerance, or of which just one is missing."""
    recorded = rows[f"recorded_{column}"].to_numpy(float)
    backtest = rows[f"backtest_{column}"].to_numpy(float)
    return np.asarray(~np.isclose(recorded, backtest, rtol=0, atol=tolerance, equal_nan=True))


def _within(sessions: np.ndarray, is_marked: np.ndarray, reach: int) -> np.ndarray:
    """Find the rows that have a marked row in their session, or at most `reach` sessions before. Sessions ascend."""
    marked = sessions[is_marked]
    return np.asarray(np.searchsorted(marked, sessions, "right") > np.searchsorted(marked, sessions - reach))
