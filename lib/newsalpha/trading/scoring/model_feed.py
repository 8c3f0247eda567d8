"""The scores of a study's model: those that are stored, and new ones for the news that has come since."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.models.training.facts import FoldFacts, TrainingFacts, fold_of
from newsalpha.settings import Settings
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.sessions import session_numbers
from newsalpha.trading.backtest.scores import Scores, days_of, selected_predictions
from newsalpha.trading.scoring.evidence import MENTION_COLUMNS, digests_of_news, items_of_news
from newsalpha.trading.scoring.feed import Scored
from newsalpha.trading.scoring.news import News
from newsalpha.trading.scoring.predict import Built, documents_of, predict

_MOST_UNANSWERED = 0.5  # of a session's documents; beyond that, the book would be emptied by mistake
_ALWAYS_ALLOWED_UNANSWERED = 2
_USUAL_MONTHS = 8  # enough to hold the sessions by which scarce news is judged


class ModelFeed:
    """Scores news with the saved models. `trusted` names the types of a user's own estimator."""

    def __init__(self, tables: Tables, settings: Settings, news: News, trusted: Sequence[str]) -> None:
        self._tables = tables
        self._settings = settings
        self._news = news
        self._trusted = trusted
        self._folds = tables.facts_of("predictions", TrainingFacts).folds
        self._sessions = tables.sessions()
        self._cutoffs = settings.cutoffs(self._sessions)
        self._test_start = int(self._sessions.on_or_after(np.datetime64(self._folds[0].test.first_session)))
        self.latest = news.latest

    def score(self, number: int) -> Scored:
        day = self._sessions.days[number]
        if number < self._test_start:
            first_day = self._sessions.days[self._test_start]
            raise InputError(f"{day} lies before the test period, which starts on {first_day}: the model has seen it.")

        stored = selected_predictions(self._tables)
        first = self._first_to_predict(number, stored)
        first_day = self._sessions.days[first]
        stories = self._news.between(int(self._cutoffs[first - 1]), int(self._cutoffs[number]))
        built = documents_of(self._tables, self._settings, stories)
        fresh = predict(self._tables, built.documents, self._trusted)
        is_answered = fresh.score.notna().to_numpy()
        still_holds = (stored.part == "validation") | (days_of(stored) < first_day)
        predictions = pd.concat([stored[still_holds][fresh.columns], fresh[is_answered]], ignore_index=True)

        today = built.documents.filter(pc.field("session") == day.item())
        unanswered_count = int((~is_answered & (days_of(fresh) == day)).sum())
        failure = f"The model failed to answer {unanswered_count:,} of the {len(today):,} documents of {day}."
        has_failed = unanswered_count > max(_MOST_UNANSWERED * len(today), _ALWAYS_ALLOWED_UNANSWERED)
        notes = self._notes(day, built)
        if unanswered_count and not has_failed:
            notes.append(failure)
        return Scored(
            scores=Scores.of_predictions(predictions, centre=self._settings.backtest.centre),
            items=pd.concat([items_of_news(self._mentions_before(first_day)), items_of_news(built.mentions)]),
            digests=digests_of_news(today),
            headlines={
                row["company"]: row["headlines"][-1] for row in today.select(["company", "headlines"]).to_pylist()
            },
            model=model_on(self._folds, day),
            notes=notes,
            fault=failure if has_failed else None,
        )

    def _first_to_predict(self, number: int, stored: pd.DataFrame) -> int:
        """Find the first session whose stored predictions cannot be used."""
        entered_today = number - self._settings.backtest.delay
        # The last session that was predicted may have had only a part of its news.
        last_predicted = int(self._sessions.number_of(days_of(stored).max()))
        first = min(entered_today, last_predicted)
        if self._news.first_change is not None:
            first = min(first, int(session_numbers(np.array(self._news.first_change), self._cutoffs)))
        return max(first, self._test_start)

    def _mentions_before(self, day: np.datetime64) -> pa.Table:
        """Read the stored mentions of the last months that have any."""
        months = months_of(self._tables, "mentions", first=self._sessions.days[0], last=day)
        mentions = read_pieces("mentions", months[-_USUAL_MONTHS:], MENTION_COLUMNS)
        return mentions.filter(pc.field("session") < day.item())

    def _notes(self, day: np.datetime64, built: Built) -> list[str]:
        notes = list(self._news.notes())
        if error_count := int((built.error_page_sessions == day).sum()):
            notes.append(f'Error pages such as "403 Forbidden" in this session\'s news, not scored: {error_count:,}.')
        refit_on = self._folds[-1].refit_on
        if refit_on and np.datetime64(refit_on) <= day:
            notes.append(f"The study refits its model on {refit_on}. Until `newsalpha run`, the old one scores.")
        return notes


def model_on(folds: Sequence[FoldFacts], day: np.datetime64) -> str:
    """Name the fit that scores a session, in a way that differs after a refit."""
    fit = folds[fold_of(folds, day.astype(date))].selected_fit
    return f"{fit.file} {fit.key}"


def months_of(tables: Tables, table: str, first: np.datetime64, last: np.datetime64) -> list[Piece]:
    """Open a table's months in order, from that of one day to that of another."""
    source = tables.source(table)
    first_month, last_month = (str(day.astype("datetime64[M]")) for day in (first, last))
    parts = {part.key: part for part in source.parts(table) if first_month <= part.key <= last_month}
    return [source.piece(parts[month]) for month in sorted(parts)]
