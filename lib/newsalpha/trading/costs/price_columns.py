"""The prices table as panels that hold only some companies and sessions, and the look-up of what was known by a day."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.panel import Panel


def has_volume(tables: Tables) -> bool:
    volumes = tables.read("prices", ["volume"])["volume"]
    return volumes.null_count < len(volumes)


class PriceColumns:
    """Reads one column at a time, so that the whole table is never in memory. All of its panels have one layout."""

    def __init__(self, tables: Tables, companies: pa.StringArray | None = None, first_session: int = 0) -> None:
        """Keep the rows of these companies, or of all, from the session of this number on."""
        self._tables = tables
        rows = tables.read("prices", ["company", "number"])
        is_kept = rows["number"].to_numpy() >= first_session
        if companies is not None:
            is_kept &= pc.is_in(rows["company"], companies).to_numpy()
        if not is_kept.all():
            rows = rows.filter(is_kept)
        places = Panel.of(rows, np.flatnonzero(is_kept))
        self.layout = replace(places, values=np.empty(0))
        self._rows = np.nan_to_num(places.values, nan=-1, copy=False).astype(np.int32)

    def values(self, column: str, kind: type[np.floating] = np.float64) -> np.ndarray:
        """Lay a column out as the `values` of a panel."""
        cells = self._tables.read("prices", [column])[column]
        if cells.null_count == len(cells):
            return np.full(len(self._rows), np.nan, kind)
        laid_out: np.ndarray = cells.to_numpy().astype(kind, copy=False)[self._rows]
        laid_out[self._rows < 0] = np.nan
        return laid_out

    def traded_closes(self, kind: type[np.floating] = np.float64) -> np.ndarray:
        """Lay out the closes as they were traded, where the file gives that."""
        closes = self.values("traded_close", kind)
        np.copyto(closes, self.values("close", kind), where=np.isnan(closes))
        return closes

    def panel(self, values: np.ndarray) -> Panel:
        return replace(self.layout, values=values)


class Spans(NamedTuple):
    """Where some companies' sessions lie in a panel's values. The fields are as in `Panel`, in the caller's order."""

    firsts: np.ndarray
    lasts: np.ndarray
    offsets: np.ndarray


def spans_of(panel: Panel, companies: pa.StringArray) -> Spans:
    owners = panel.owners(companies)
    return Spans(firsts=panel.firsts[owners], lasts=panel.lasts[owners], offsets=panel.offsets[owners])


@kernel_part
def place_before(spans: Spans, company: int, session: int) -> int:
    """Find the place of a company's latest value before a session. Before its first, that is the gap ahead of it."""
    latest = min(max(session - 1, spans.firsts[company] - 1), spans.lasts[company])
    return int(spans.offsets[company] + latest)


@kernel
def values_before(values: np.ndarray, spans: Spans, companies: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Look up each company's latest value before its session."""
    found = np.empty(len(companies))
    for row in range(len(companies)):
        found[row] = values[place_before(spans, companies[row], sessions[row])]
    return found
