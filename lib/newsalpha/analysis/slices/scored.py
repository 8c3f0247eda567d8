"""The table `scored`: each score of the test period, the return that followed, and what it can be grouped by."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.analysis.events.controls import Surroundings
from newsalpha.analysis.events.doubtful import meets_doubtful_move
from newsalpha.analysis.slices.standing import Standings
from newsalpha.core.instants import micros
from newsalpha.corpus.covariates.values import last_sources
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.identifiers import as_listed
from newsalpha.inputs.news.items import SOURCE_MARK
from newsalpha.storage.arrays import flatten_lists, gather_lists, list_column, nan_as_null
from newsalpha.storage.schemas import beside, padded

_OF_PREDICTIONS = ("document_id", "company", "session", "fold", "score", "forward_return")


def read_items(tables: Tables) -> pa.Table:
    """Read the selected model's test predictions, or else the signals, with `id`, `fold` and `known_at`."""
    if not tables.has("predictions"):
        signals = tables.read("signals").rename_columns({"signal_id": "id"})
        return signals.append_column("fold", pa.repeat(0, len(signals)))  # nothing is refitted

    is_tested = pc.field("headline") & (pc.field("part") == "test")
    predictions = tables.read("predictions", [*_OF_PREDICTIONS, "headline", "part"]).filter(is_tested)
    documents = tables.read("documents", ["document_id", "known_at"])
    documents = beside(documents, tables.read("topics", ["document_id", "last_topics", "other_columns"]))
    documents = beside(documents, tables.read("covariates", ["document_id", "novelty"]))
    items = beside(predictions.select(_OF_PREDICTIONS), documents).rename_columns({"document_id": "id"})
    topics = list_column(items, "last_topics")
    return items.append_column("source", last_sources(topics)).append_column("topics", _without_sources(topics))


def scored_table(items: pa.Table, around: Surroundings) -> pa.Table:
    """Make the rows for those of the items that have a forward return."""
    tables = around.tables
    sessions = tables.sessions()
    standings = Standings(tables, around.companies, around.numbers)
    columns = {name: items[name] for name in items.column_names}
    added: dict[str, pa.Array | pa.ChunkedArray] = {
        "number": pa.array(around.numbers),
        "is_doubtful": pa.array(meets_doubtful_move(around, horizon=1)),
        "size": nan_as_null(standings.by_size()),
        "liquidity": nan_as_null(standings.by_liquidity()),
        "sector": as_listed(around.companies, sessions.days[around.numbers], tables.read("companies"))["sector"],
        "in_hours": pa.array(sessions.is_trading(micros(items["known_at"]))),
    }
    if "forward_return" not in columns:
        added["forward_return"] = nan_as_null(around.forward(1))
    rows = padded(pa.table(columns | added), "scored")
    return rows.filter(rows["forward_return"].is_valid())


def _without_sources(topics: pa.ListArray) -> pa.ListArray:
    names, row_of_name = flatten_lists(topics)
    is_topic = ~np.asarray(pc.starts_with(names, SOURCE_MARK))
    return gather_lists(names.filter(is_topic), row_of_name[is_topic], len(topics))
