"""A table of time, identifier and score."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import to_micros
from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.membership import member_spells
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.clock import known_times, with_date_joined
from newsalpha.inputs.reading.others import packed
from newsalpha.inputs.reading.times import TimeParser
from newsalpha.inputs.signals.facts import SignalsFacts
from newsalpha.settings import Settings
from newsalpha.settings.inputs import SignalSource
from newsalpha.storage.schemas import conform
from newsalpha.storage.schemas.columns import INSTANT
from newsalpha.storage.sessions import Sessions, session_numbers

# Why a row is dropped. It counts under the first reason that applies.
REASONS = {
    "filtered_out": "is left out by the input's row filter",
    "error_reply": "is a vendor's error message, saved in place of a reply",
    "no_score": "has no score",
    "after_as_of": "became known after as_of",
    "outside_calendar": "lies outside the exchange's calendar",
    "unlisted_symbol": "names no company that was listed on that day",
    "not_in_index": "is about a company outside the index, or not yet priced",
    "duplicate": "scores the same article and company as an earlier row",
}


def read_signals(
    files: Sequence[Cells], settings: Settings, sessions: Sessions, companies: pa.Table, membership: pa.Table
) -> tuple[pa.Table, SignalsFacts]:
    """Make the signals table, and count what became of each row."""
    source = settings.signals
    assert source
    known_at = np.concatenate([_known_at(cells, sessions.zone) for cells in files])
    scores = np.concatenate([_scores(cells) for cells in files])
    symbols = pa.concat_arrays([cells.text("symbol") for cells in files])
    articles = pa.concat_arrays([cells.text("id") for cells in files])

    cutoffs = settings.cutoffs(sessions)
    last_session = len(sessions) - 1
    days = sessions.days[np.minimum(session_numbers(known_at, cutoffs), last_session)]
    identifiers = Identifiers(companies)
    local_days = sessions.local_days(pa.array(known_at, INSTANT))
    owners = identifiers.company_on(symbols, local_days)[0]
    as_of = to_micros(settings.as_of) if settings.as_of else np.inf
    faults = {
        "no_score": np.isnan(scores),
        "after_as_of": known_at > as_of,
        "outside_calendar": (known_at < sessions.opens[0]) | (known_at >= cutoffs[-1]),
        "unlisted_symbol": owners < 0,
        "not_in_index": member_spells(membership, identifiers).find(owners, days) < 0,
    }
    is_usable = ~np.any(list(faults.values()), axis=0)
    faults["duplicate"] = _is_repeat(articles, owners, known_at, is_usable)
    is_kept = is_usable & ~faults["duplicate"]
    counts = {
        "filtered_out": sum(cells.filtered for cells in files),
        "error_reply": sum(len(cells.broken) for cells in files),
        **_count_by_first_fault(faults, len(scores)),
    }
    dropped = {reason: count for reason, count in counts.items() if count}
    if not is_kept.any():
        reasons = "; ".join(f"{count:,} {reason} (each {REASONS[reason]})" for reason, count in dropped.items())
        raise InputError(f"{source.path}: the result is empty: no signal is left. Rows dropped: {reasons or 0}.")

    columns = {"company": identifiers.names(owners), "session": days, "known_at": known_at, "score": scores}
    columns["other_columns"] = pa.concat_arrays([packed(cells.others, len(cells)) for cells in files])
    rows = _numbered_in_time(pa.table(columns).filter(is_kept))
    facts = SignalsFacts(files=len(files), read=len(rows) + sum(dropped.values()), kept=len(rows), dropped=dropped)
    return conform(rows, "signals"), facts


def _known_at(cells: Cells, exchange_zone: str) -> np.ndarray:
    """Read one file's times as microseconds in UTC. A row without a time is an error."""
    source = cells.source
    assert isinstance(source, SignalSource)
    cells = with_date_joined(cells)
    parser = TimeParser(source.date_order, source.time_format)
    known_at, has_time = known_times(cells, "time", parser, source.timezone, exchange_zone)
    cells.refuse(~has_time, "time", "is not a time.")
    if "updated" in cells:
        updated_at, was_updated = known_times(cells, "updated", parser, source.timezone, exchange_zone)
        cells.refuse(~was_updated, "updated", "is not a time.")
        known_at = np.maximum(known_at, updated_at)
    return known_at


def _scores(cells: Cells) -> np.ndarray:
    """Read one file's scores. A score without a symbol is an error."""
    scores = cells.numbers("score")
    cells.where(~np.isnan(scores)).filled("symbol")
    return scores


def _is_repeat(articles: pa.Array, owners: np.ndarray, known_at: np.ndarray, is_usable: np.ndarray) -> np.ndarray:
    """Mark the usable rows whose article and company an earlier one has, as where saved pages overlap."""
    rows = np.flatnonzero(is_usable & np.asarray(pc.not_equal(articles, pa.scalar(""))))
    rows = rows[np.argsort(known_at[rows], kind="stable")]
    article_numbers = articles.take(rows).dictionary_encode().indices.to_numpy()
    _, firsts = np.unique(np.column_stack([article_numbers, owners[rows]]), axis=0, return_index=True)
    is_repeat = np.zeros(len(owners), bool)
    is_repeat[np.delete(rows, firsts)] = True
    return is_repeat


def _count_by_first_fault(faults: Mapping[str, np.ndarray], row_count: int) -> dict[str, int]:
    counts = {}
    is_counted = np.zeros(row_count, bool)
    for reason, is_faulty in faults.items():
        counts[reason] = int((is_faulty & ~is_counted).sum())
        is_counted |= is_faulty
    return counts


def _numbered_in_time(rows: pa.Table) -> pa.Table:
    """Give the signals their ids in order of time, so that later rows change no earlier id."""
    rows = rows.sort_by([("known_at", "ascending"), ("company", "ascending"), ("score", "ascending")])
    return rows.append_column("signal_id", pa.array(np.arange(len(rows))).cast(pa.string()))
