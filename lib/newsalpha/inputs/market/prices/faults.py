"""The `price_faults` table: the prices that were removed, and what looks wrong in those that are left."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.doubtful import INDEX
from newsalpha.inputs.market.facts import STALE_SESSIONS, FaultCount
from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.prices.jumps import Moves, index_jumps, stock_jumps
from newsalpha.storage.schemas import conform
from newsalpha.storage.sessions import Sessions

_FOUND = pa.schema({"owner": pa.int64(), "number": pa.int64(), "fault": pa.string(), "size": pa.float64()})


def stock_faults(prices: pd.DataFrame, removed: list[pd.DataFrame]) -> pa.Table:
    """List the faults of some stocks: the prices that were `removed`, and those among the `prices` that are left."""
    if prices.empty:
        return _joined(removed)
    moves = Moves.of(prices)
    return _joined([*removed, _gaps(moves, removed), _stale_closes(moves), *stock_jumps(moves)])


def index_faults(levels: pd.DataFrame, removed: list[pd.DataFrame]) -> pa.Table:
    return _joined([*removed, *index_jumps(Moves.of(levels))])


def _joined(found: list[pd.DataFrame]) -> pa.Table:
    tables = [pa.table({name: one[name].to_numpy() for name in _FOUND.names}).cast(_FOUND) for one in found if len(one)]
    return pa.concat_tables([_FOUND.empty_table(), *tables])


def fault_table(found: list[pa.Table], identifiers: Identifiers, sessions: Sessions) -> pa.Table:
    """Put the faults of the stocks and of the index in order of company and session.

    A fault's `size` is the sessions missing before this one, those repeated from this one on, or a ratio of prices.
    """
    faults = pa.concat_tables(found)
    faults = faults.append_column("company", identifiers.names(faults["owner"].to_numpy()).fill_null(INDEX))
    faults = faults.append_column("session", pa.array(sessions.days[faults["number"].to_numpy()]))
    return conform(faults, "price_faults").sort_by([("company", "ascending"), ("session", "ascending")])


def count_faults(faults: pa.Table) -> dict[str, FaultCount]:
    """Count each kind of fault, and name the first of that kind."""
    counts = {}
    for kind in sorted(strings(faults["fault"].unique())):
        rows = faults.filter(pc.field("fault") == kind)
        counts[kind] = FaultCount(count=len(rows), first=f"{rows['company'][0]} on {rows['session'][0]}")
    return counts


def _gaps(moves: Moves, removed: list[pd.DataFrame]) -> pd.DataFrame:
    """Find where sessions are missing. One whose close was removed is listed already, and makes no gap of its own."""
    missing_sessions = np.diff(moves.prices.number.to_numpy(), prepend=0) - 1
    rows = np.flatnonzero((missing_sessions > 0) & ~moves.starts_series)
    gaps = moves.faults("gap", rows, missing_sessions[rows])
    if not removed:
        return gaps
    closes = pd.concat(removed).query("fault == 'gross'")
    is_removed = pd.MultiIndex.from_arrays([gaps.owner, gaps.number - 1]).isin(
        pd.MultiIndex.from_arrays([closes.owner, closes.number])
    )
    return gaps[~(is_removed & (gaps["size"] == 1))]


def _stale_closes(moves: Moves) -> pd.DataFrame:
    """Find each new close that many of the following rows repeat."""
    changes = np.flatnonzero(moves.ratios != 1)
    repeats = np.diff(changes, append=len(moves.ratios)) - 1
    is_stale = repeats >= STALE_SESSIONS
    return moves.faults("stale", changes[is_stale], repeats[is_stale])
