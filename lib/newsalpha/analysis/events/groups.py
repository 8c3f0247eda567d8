"""The groups of events that the event study tests apart. An item is a document or a signal, and is part of an event."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.tables import Tables
from newsalpha.storage.files import read_pieces
from newsalpha.storage.schemas.columns import CLASSES
from newsalpha.trading.backtest.scores import days_of

CATEGORIES = 10  # the commonest topic codes are groups
_LARGEST_CATEGORY_SHARE = 0.9  # a code that more items have, such as their language, is no category


def event_groups(
    tables: Tables, signals: pd.DataFrame, items: pd.DataFrame, event_of_item: np.ndarray
) -> dict[str, np.ndarray]:
    """Say for each group, by its name, which events belong to it. `signals` are indexed by their events' rows."""
    event_count = event_of_item.max(initial=-1) + 1

    def marked(events: np.ndarray) -> np.ndarray:
        return np.bincount(events, minlength=event_count) > 0

    groups = {
        "all": np.ones(event_count, bool),
        "signal: long": marked(signals.index[signals.strength > 0].to_numpy()),
        "signal: short": marked(signals.index[signals.strength < 0].to_numpy()),
    }
    if not tables.has("predictions"):
        return groups

    item_groups = {f"predicted: {name}": np.flatnonzero(items.predicted == name) for name in CLASSES}
    item_groups |= {f"category: {code}": rows for code, rows in _items_by_category(tables, items).items()}
    return groups | {name: marked(event_of_item[rows]) for name, rows in item_groups.items()}


def events_of(items: pd.DataFrame, events: pd.DataFrame) -> np.ndarray:
    """Find the row of each item's event, which is the one of the same session and company."""
    key = ["session", "company"]
    return np.asarray(pd.MultiIndex.from_frame(events[key]).get_indexer(pd.MultiIndex.from_frame(items[key])))


def _items_by_category(tables: Tables, items: pd.DataFrame) -> dict[str, np.ndarray]:
    """Find the rows of the items that have each of the commonest topic codes."""
    source = tables.source("topics")
    first_month = str(days_of(items).min().astype("datetime64[M]"))
    pieces = [source.piece(part) for part in source.parts("topics") if part.key >= first_month]
    topics = read_pieces("topics", pieces, ["document_id", "topics"])
    rows = pc.index_in(pa.array(items.id, pa.string()), topics["document_id"].combine_chunks())
    code_lists = topics["topics"].take(rows)

    # There is a mention for each code in each item's list.
    mentions = pc.list_flatten(code_lists).combine_chunks().dictionary_encode()
    item_of_mention = pc.list_parent_indices(code_lists).to_numpy()
    code_of_mention = mentions.indices.to_numpy()
    counts = np.bincount(code_of_mention, minlength=len(mentions.dictionary))
    commonest_first = np.argsort(-counts, kind="stable")
    is_category = counts[commonest_first] <= _LARGEST_CATEGORY_SHARE * len(items)
    return {
        mentions.dictionary[code].as_py(): item_of_mention[code_of_mention == code]
        for code in commonest_first[is_category][:CATEGORIES]
    }
