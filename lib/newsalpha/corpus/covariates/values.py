"""The rows of the covariates table. Prices end a session early, since its own are not known at its cut-off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.corpus.text.figures import figures_of
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.history import SPANS, History
from newsalpha.inputs.market.panel import by_session
from newsalpha.inputs.news.items import SOURCE_MARK
from newsalpha.storage.arrays import flatten_lists, joined, list_column, nan_as_null, take_or_null
from newsalpha.storage.schemas import conform
from newsalpha.storage.sessions import Sessions

DOCUMENT_COLUMNS = ("document_id", "company", "session", "known_at", "readable", "versions")
_MICROS_PER_HOUR = 3_600_000_000


@dataclass(frozen=True)
class Covariates:
    """Works out what was known beside each document's words: past returns, its timing, figures and source."""

    sessions: Sessions
    history: History
    entry: str

    @classmethod
    def of(cls, tables: Tables, entry: str) -> Self:
        sessions = tables.sessions()
        index = by_session(tables.read("index"), entry, len(sessions))
        return cls(sessions, History(entry_prices(tables, entry), index), entry)

    def table(self, documents: pa.Table, novelty: pa.Table | None) -> pa.Table:
        """Make the rows for documents that have their `topics` too. `novelty` holds their stories' scores, if any."""
        sessions = self.sessions
        known_at = micros(documents["known_at"])
        numbers = sessions.number_of(documents["session"].to_numpy())
        owners = self.history.prices.owners(documents["company"])
        last_priced = numbers - 1
        reals = {
            **{name: self.history.move(owners, last_priced - span, last_priced) for name, span in SPANS.items()},
            "volatility": self.history.volatility(owners, numbers),
            "hours_to_entry": (sessions.entries(self.entry)[numbers] - known_at) / _MICROS_PER_HOUR,
            **figures_of(documents["readable"]),
        }
        columns: dict[str, pa.Array | pa.ChunkedArray] = {
            "document_id": documents["document_id"],
            "session": documents["session"],
            "in_hours": pa.array(sessions.is_trading(known_at)),
            "stories": pc.list_value_length(documents["versions"]),
            "source": last_sources(list_column(documents, "topics")),
            "novelty": _last_novelty(documents, novelty),
            **{name: nan_as_null(values) for name, values in reals.items()},
        }
        return conform(pa.table(columns), "covariates")


def last_sources(topics: pa.ListArray) -> pa.Array:
    """Find the last of each document's topics that names a source, and take the mark off it."""
    names, document_of_name = flatten_lists(topics)
    sources = np.flatnonzero(pc.starts_with(names, SOURCE_MARK))
    last_source = np.full(len(topics), -1)
    np.maximum.at(last_source, document_of_name[sources], sources)
    return pc.utf8_slice_codeunits(take_or_null(names, last_source), len(SOURCE_MARK))


def _last_novelty(documents: pa.Table, novelty: pa.Table | None) -> pa.Array | pa.ChunkedArray:
    """Look up the novelty of each document's last story, which became known when the document did."""
    if novelty is None:
        return pa.nulls(len(documents), pa.float64())
    return novelty["novelty"].take(pc.index_in(_company_and_time(documents), _company_and_time(novelty)))


def _company_and_time(rows: pa.Table) -> pa.StringArray:
    return joined(rows["company"], rows["known_at"].cast(pa.int64()))
