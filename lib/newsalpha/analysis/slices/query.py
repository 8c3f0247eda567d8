"""What `Study.by` and `Study.decay` do."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.analysis.slices import standard
from newsalpha.analysis.slices.figures import OUTCOME_COLUMNS, Outcomes
from newsalpha.analysis.slices.grouping import UNKNOWN, Bins, Grouping
from newsalpha.analysis.slices.other_columns import OtherColumns, by_column
from newsalpha.analysis.slices.standard import STANDARD, Read
from newsalpha.engine.output import StudyOutput
from newsalpha.errors import InputError, did_you_mean
from newsalpha.inputs.news.news_table import COLUMNS
from newsalpha.inputs.reading.columns import fold

_MOST_BANDS = 100
_SYNONYMS = {"overnight": "hours", "inhours": "hours", "tradinghours": "hours", "topics": "topic"}
_NEEDS = {
    "size": "a column 'market_value', 'shares_outstanding' or 'volume' in the prices",
    "liquidity": "a column 'volume' in the prices",
    "sector": "a column 'sector' in the companies file",
    "novelty": "the text of news, or a column of that name",
    "topic": "a column 'topic' in the news",
    "source": "a column 'source' in the news",
}


def slice_study(study: StudyOutput, name: str, bins: Bins | None, horizon: int) -> pd.DataFrame:
    """Measure the score in each group of a slice."""
    bins = _checked(bins)
    if not (isinstance(horizon, int | np.integer) and horizon >= 1):
        raise InputError(f"horizon: {horizon!r} is not a whole number of sessions, from 1.")
    study.require_current("scored")
    source = study.source("scored")

    @cache
    def read(column: str) -> pa.ChunkedArray:
        return source.read("scored", [column])[column]

    scored = source.read("scored", OUTCOME_COLUMNS)
    if not len(scored):
        raise InputError(f"{study.out}: no score of the test period has a forward return yet.")
    name, grouping = _grouping(study, str(name), read, bins)
    if horizon > 1:
        scored = _with_returns_over(horizon, scored, study, read)
    frame = Outcomes(scored, horizon).by(grouping, name)
    frame.attrs["notes"] = [grouping.note] if grouping.note else []
    return frame


def decay_of(study: StudyOutput) -> pd.DataFrame:
    """Read the cumulative effect, indexed by day."""
    study.require_current("cumulative_effect")
    return study.frame("cumulative_effect").set_index("day").sort_index()


def _checked(bins: Bins | None) -> Bins | None:
    if bins is None:
        return None
    given = np.asarray(bins)
    if given.ndim == 0 and given.dtype.kind in "iu" and 0 <= given <= _MOST_BANDS:
        return int(given)
    are_numbers = given.ndim == 1 and given.size and given.dtype.kind in "iuf" and np.isfinite(given).all()
    if are_numbers and all(low < high for low, high in pairwise(given)):
        return tuple(given.tolist())
    raise InputError(f"bins: give a number of bands up to {_MOST_BANDS}, or the ascending values at which they meet.")


def _grouping(study: StudyOutput, name: str, read: Read, bins: Bins | None) -> tuple[str, Grouping]:
    """Find what a name means: a standard slice, or else a column, or else what can stand in for that slice."""
    kind = _SYNONYMS.get(fold(name), fold(name))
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
    is_source = others.rows_without and fold(name) in _titles_of_source(study)
    if is_source:  # which even stories without their other columns have
        of_older = pc.if_else(read("other_columns").is_null(), read("source"), pa.scalar(None, pa.string()))
        values = of_older if values is None else pc.coalesce(values, of_older)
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


def _with_returns_over(horizon: int, scored: pa.Table, study: StudyOutput, read: Read) -> pa.Table:
    """Put the return over the index in so many sessions in place of the forward return."""
    from newsalpha.analysis.events.controls import Surroundings
    from newsalpha.analysis.events.doubtful import meets_doubtful_move

    numbers = scored["number"].to_numpy()
    companies = read("company").combine_chunks()
    around = Surroundings(tables=study, entry=study.settings.entry, companies=companies, numbers=numbers)
    has_ended = numbers + horizon <= around.history.prices.lasts.max()
    columns = {name: scored[name] for name in scored.column_names}
    changed = {
        "forward_return": pa.array(np.where(has_ended, around.forward(horizon), np.nan)),
        "is_doubtful": pa.array(meets_doubtful_move(around, horizon)),
    }
    return pa.table(columns | changed)
