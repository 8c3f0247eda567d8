"""How each pretrained model does on the time that it may know and on the time after, with names and without."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd

from newsalpha.analysis.events.exposure import last_exposed_session
from newsalpha.analysis.report.evaluation import forward_correlation
from newsalpha.analysis.report.plain import Record
from newsalpha.core.statistics.estimates import LEAST_DAYS, LEVEL, Estimate
from newsalpha.core.statistics.ranks import daily_ic
from newsalpha.core.statistics.slopes import error_of_sum
from newsalpha.models.training.facts import FoldFacts


class NameGap(Record, frozen=True):
    """The IC with the company named and with its name masked, on the same documents."""

    named: float
    masked: float
    gap: float
    t: float | None  # Newey and West's, of the daily differences


class Stretch(Record, frozen=True):
    """One model's figures in one part of the test period."""

    documents: int
    forward_ic: Estimate
    names: NameGap | None  # None for a model that is not also scored the other way


class Hindsight(Record, frozen=True):
    model: str
    sources: list[str]  # what it takes from elsewhere
    last_exposed: date | None  # the last session whose outcome it may know
    exposed: Stretch | None
    after: Stretch | None


def hindsight(predictions: pd.DataFrame, folds: Sequence[FoldFacts], seed: int) -> Iterator[Hindsight]:
    """Split the test period of each model that builds on something made elsewhere."""
    for title, last_fit in folds[-1].models.items():
        sources = sorted({source.name for fold in folds for source in fold.models[title].pretrained})
        if not sources:
            continue
        rows = predictions[(predictions.model == title) & (predictions.part == "test")]
        last_exposed = last_exposed_session(rows, folds, title)
        is_exposed = rows.session <= pd.Timestamp(last_exposed or date.min)
        yield Hindsight(
            model=title,
            sources=sources,
            last_exposed=last_exposed,
            exposed=_stretch(rows[is_exposed], last_fit.is_masked, seed),
            after=_stretch(rows[~is_exposed], last_fit.is_masked, seed),
        )


def _stretch(rows: pd.DataFrame, is_masked: bool, seed: int) -> Stretch | None:
    if rows.empty:
        return None
    return Stretch(
        documents=len(rows), forward_ic=forward_correlation(rows, seed, LEVEL), names=name_gap(rows, is_masked)
    )


def name_gap(rows: pd.DataFrame, is_masked: bool) -> NameGap | None:
    """Compare each score with its `twin_score`, which is the masked one unless the model itself is masked."""
    rows = rows[rows.twin_score.notna() & rows.forward_return.notna()]
    if rows.empty:
        return None
    days, returns, folds = (rows[column].to_numpy() for column in ("session", "forward_return", "fold"))
    own = daily_ic(days, rows.score.to_numpy(), returns, folds).pooled
    twin = daily_ic(days, rows.twin_score.to_numpy(), returns, folds).pooled
    named, masked = (twin, own) if is_masked else (own, twin)
    gaps = named - masked
    if np.isnan(gaps).any():  # a constant score has no IC
        return None
    error = error_of_sum(gaps, np.arange(len(gaps))).error if len(gaps) >= LEAST_DAYS else 0
    return NameGap(
        named=float(named.mean()),
        masked=float(masked.mean()),
        gap=float(gaps.mean()),
        t=float(gaps.sum() / error) if error else None,
    )
