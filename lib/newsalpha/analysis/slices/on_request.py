"""A slice that the report does not have: of any column, in other bands, or over another horizon."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.analysis.slices import standard
from newsalpha.analysis.slices.figures import OUTCOME_COLUMNS, figures_by, outcomes_of
from newsalpha.analysis.slices.grouping import UNKNOWN, Bins, Grouping
from newsalpha.analysis.slices.other_columns import OtherColumns, by_column
from newsalpha.analysis.slices.standard import STANDARD, Read, kind_of
from newsalpha.core.statistics.groups import ScoredRows
from newsalpha.engine.output import StudyOutput
from newsalpha.errors import InputError, did_you_mean
from newsalpha.inputs.news.news_table import COLUMNS
from newsalpha.inputs.reading.columns import fold
from newsalpha.storage.arrays import string_column

_NEEDS = {
    "size": "a column 'market_value', 'shares_outstanding' or 'volume' in the prices",
    "liquidity": "a column 'volume' in the prices",
    "sector": "a column 'sector' in the companies file",
    "novelty": "the text of news, or a column of that name",
    "topic": "a column 'topic' in the news",
    "source": "a column 'source' in the news",
}


def measure_slice(study: StudyOutput, name: str, bins: Bins | None, horizon: int) -> pd.DataFrame:
    """Group the table `scored`, of which only the columns that are needed are read."""
    source = study.source("scored")

    @cache
    def read(column: str) -> pa.ChunkedArray:
        return source.read("scored", [column])[column]

    name, grouping = _grouping(study, name, read, bins)
    outcomes = outcomes_of(source.read("scored", OUTCOME_COLUMNS))
    if horizon > 1:
        outcomes = _with_returns_over(horizon, outcomes, study)
    return figures_by(grouping, outcomes, horizon).rename_axis(name)


def _grouping(study: StudyOutput, name: str, read: Read, bins: Bins | None) -> tuple[str, Grouping]:
    """Find what a name means: a standard slice, or else a column, or else what can stand in for that slice."""
    kind = kind_of(name)
    if kind in STANDARD and (grouping := STANDARD[kind](read, bins)):
        return kind, grouping
    others = OtherColumns(read)
    if grouping := _by_other_column(study, name, others, read, bins):
        return name, grouping
    if kind == "size" and (grouping := STANDARD["liquidity"](read, bins)):
        return "liquidity", grouping._replace(note="The prices have no market values, so the value traded stands in.")
    if kind == "novelty" and study.has("documents") and (grouping := _by_novelty_of_documents(study, read, bins)):
        return kind, grouping
    if kind in _NEEDS:
        raise InputError(f"A slice by {kind} needs {_NEEDS[kind]}.")
    hint = did_you_mean(name, dict.fromkeys([*STANDARD, *others.titles()]))
    raise InputError(" ".join([f"There is no slice or column '{name}'. {hint}", *_advice(study, name, others)]))


def _by_other_column(
    study: StudyOutput, name: str, others: OtherColumns, read: Read, bins: Bins | None
) -> Grouping | None:
    values = others.values(name)
    is_source = fold(name) in _titles_of_source(study)  # which even stories without their other columns have
    if is_source and values is None:
        values = read("source")
    elif is_source and others.rows_without:
        values = pc.call_function("if_else", [read("other_columns").is_null(), read("source"), values])
    if values is None or values.null_count == len(values):
        return None
    grouping = by_column(values, read, bins)
    if grouping is None:
        raise InputError(f"bins: the column '{name}' holds texts that are not numbers.")
    if others.rows_without and not is_source:
        note = f"{others.rows_without:,} documents are {UNKNOWN}, since their stories have no other columns."
        return grouping._replace(note=" ".join([grouping.note, note, *_advice(study, name, others)]).strip())
    return grouping


def _titles_of_source(study: StudyOutput) -> set[str]:
    named = [source.columns["source"] for source in study.settings.news if "source" in source.columns]
    return set(map(fold, [*COLUMNS.usual["source"], *named]))


def _advice(study: StudyOutput, name: str, others: OtherColumns) -> Iterator[str]:
    """Say how to get a column that a table of news may have, and that was not stored."""
    if not any(source.format == "table" for source in study.settings.news):
        return
    if others.rows_without:
        yield "Stories that newsalpha 0.3.0 or earlier stored lack their files' other columns."
    yield (
        f"If the news has this column, name it as `keep_columns: [{name}]` in its entry under `news`, beside any "
        "others that you want, and run the study. The files that still exist are then read again."
    )


def _by_novelty_of_documents(study: StudyOutput, read: Read, bins: Bins | None) -> Grouping | None:
    from newsalpha.analysis.slices.novelty import novelty_of_documents  # slow to import

    values = novelty_of_documents(study, read("id"))
    grouping = standard.novelty(lambda column: values if column == "novelty" else read(column), bins)
    note = "The study has no key `novelty`, so whole documents were compared, and not their stories."
    return grouping and grouping._replace(note=f"{grouping.note} {note}".strip())


def _with_returns_over(horizon: int, outcomes: ScoredRows, study: StudyOutput) -> ScoredRows:
    """Put the return over the index in so many sessions in place of the forward return."""
    from newsalpha.analysis.events.controls import Surroundings
    from newsalpha.analysis.events.doubtful import meets_doubtful_move

    numbers = outcomes.numbers
    companies = string_column(study.read("scored", ["company"]), "company")
    around = Surroundings(tables=study, entry=study.settings.entry, companies=companies, numbers=numbers)
    has_ended = numbers + horizon <= around.history.prices.lasts.max()
    returns = np.where(has_ended, around.forward(horizon), np.nan)
    return outcomes._replace(returns=returns, is_doubtful=meets_doubtful_move(around, horizon))
