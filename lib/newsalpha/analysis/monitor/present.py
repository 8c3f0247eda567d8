"""What the study's tables say today, of the recorded sessions and of those before them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.output import StudyOutput
from newsalpha.models.training.facts import TrainingFacts
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.schemas import beside
from newsalpha.trading.backtest.scores import read_scores
from newsalpha.trading.scoring import evidence
from newsalpha.trading.scoring.model_feed import model_on, months_of

_SUPERSEDED = ("withdrawn", "replaced")


class Present:
    """Reads the months from the day `start` to the day `last`. Frames of evidence are as in scoring/evidence.py."""

    def __init__(self, study: StudyOutput, start: np.datetime64, last: np.datetime64) -> None:
        self._study = study
        self._start = start
        self._last = last
        self.has_news = bool(study.settings.news)
        self.scores = read_scores(study, centre=study.settings.backtest.centre)

    @cached_property
    def items(self) -> pd.DataFrame:
        if self.has_news:
            return evidence.items_of_news(self._mentions)
        return evidence.items_of_signals(self._signals)

    def superseded_items(self) -> set[str]:
        """Name the story versions that a later one of their session replaced or withdrew."""
        if not self.has_news:
            return set()
        return set(self._mentions.filter(pc.field("reason").isin(_SUPERSEDED))["version_id"].to_numpy())

    def digests(self, first: np.datetime64) -> pd.DataFrame:
        """Hash what the scores rest on, from the month of a day on."""
        if not self.has_news:
            return evidence.digests_of_signals(self._signals.filter(pc.field("session") >= first.item()))
        covariates = self._read("covariates", first, ["document_id", *evidence.PRICE_COVARIATES])
        columns = ["document_id", "session", "company", "readable"]
        months = (read_pieces("documents", [month], columns) for month in self._months("documents", first))
        of_none = read_pieces("documents", [], columns)
        return pd.concat(evidence.digests_of_news(beside(rows, covariates)) for rows in chain([of_none], months))

    def models(self, days: np.ndarray) -> list[str | None]:
        """Name the fit by which the backtest scores each of these days."""
        if not self.has_news:
            return [None] * len(days)
        folds = self._study.facts_of("predictions", TrainingFacts).folds
        return [model_on(folds, day) for day in days]

    def texts(self) -> Iterator[pa.Table]:
        """Yield each month's documents, with their `session` and cleaned `text`."""
        for month in self._months("documents", self._start):
            yield read_pieces("documents", [month], ["session", "text"])

    @cached_property
    def _mentions(self) -> pa.Table:
        return self._read("mentions", self._start, evidence.MENTION_COLUMNS)

    @cached_property
    def _signals(self) -> pa.Table:
        return self._study.read("signals").filter(pc.field("session") >= self._start.item())

    def _read(self, table: str, first: np.datetime64, columns: Sequence[str]) -> pa.Table:
        return read_pieces(table, self._months(table, first), columns)

    def _months(self, table: str, first: np.datetime64) -> list[Piece]:
        return months_of(self._study, table, first, self._last)
