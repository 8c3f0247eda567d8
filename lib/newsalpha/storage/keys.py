"""The keys by which a table's rows are replaced.

A key is a month such as `2019-03`, or the path of a source file. A table that is replaced whole has the one key "".
"""

import posixpath
from collections.abc import Collection
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BY_MONTH = (
    "story_words",
    "novelty",
    "mentions",
    "documents",
    "topics",
    "annotations",
    "labels",
    "outcomes",
    "covariates",
    "features",
    "entry_prices",  # a year's rows all have its first session
)
BY_SOURCE = ("stories", "rejects", "ticks")
# The column from which each table's keys are made.
KEY_COLUMNS = {**dict.fromkeys(BY_MONTH, "session"), **dict.fromkeys(BY_SOURCE, "source"), "corpus": "month"}

# Another tool may store the rows in any order. These columns bring back the order in which they were written.
_ORDERS = {
    **dict.fromkeys(BY_MONTH, ("session",)),  # unless a later line says more
    **dict.fromkeys(BY_SOURCE, ("position",)),
    **dict.fromkeys(("documents", "features", "entry_prices", "positions", "profits"), ("session", "company")),
    **dict.fromkeys(("labels", "outcomes", "annotations"), ("session", "document_id")),
    **dict.fromkeys(("prices", "market_values", "price_faults"), ("company", "session")),
    **dict.fromkeys(("sessions", "index", "factors", "returns", "signals"), ("session",)),
    "symbols": ("symbol",),
    "trades": ("entered_on", "company"),
}


def key_columns_of(table: str) -> list[str]:
    """List the one column from which a table's keys are made, or none if it is replaced whole."""
    return [KEY_COLUMNS[table]] if table in KEY_COLUMNS else []


def order_of(table: str) -> tuple[str, ...]:
    """Name the columns by which the rows of one key are sorted."""
    return _ORDERS.get(table, ())


def key_of(value: str | date) -> str:
    """Turn a value of a key's column into its key. A date's key is its month."""
    return value if isinstance(value, str) else f"{value:%Y-%m}"


def key_rank(key: str) -> tuple[str, str]:
    """Return what keys are sorted by. Source files go by their names first, so moving them leaves them in order."""
    return posixpath.basename(key), key


def keys_of(rows: pa.Table, table: str) -> pa.DictionaryArray:
    """Return each row's key. The dictionary holds each key once."""
    if table not in KEY_COLUMNS:
        return pa.repeat("", len(rows)).dictionary_encode()
    values = rows[KEY_COLUMNS[table]].combine_chunks().dictionary_encode()
    key_of_value = pa.array([key_of(value) for value in values.dictionary.to_pylist()], pa.string())
    keys = key_of_value.dictionary_encode()  # the sessions of a month share a key
    return pa.DictionaryArray.from_arrays(keys.indices.take(values.indices), keys.dictionary)


def with_keys(rows: pa.Table, table: str, wanted: Collection[str]) -> pa.Table:
    """Keep the rows whose key is wanted."""
    keys = keys_of(rows, table)
    is_key_wanted = np.array([key in wanted for key in keys.dictionary.to_pylist()], bool)
    if is_key_wanted.all():
        return rows
    return rows.filter(is_key_wanted[keys.indices.to_numpy()])


def in_order(rows: pa.Table, table: str) -> pa.Table:
    """Sort rows by key, and then by the table's order. They must have the columns of both."""
    keys = keys_of(rows, table)
    distinct_keys = keys.dictionary.to_pylist()
    rank_by_key = {key: rank for rank, key in enumerate(sorted(distinct_keys, key=key_rank))}
    ranks = pa.array([rank_by_key[key] for key in distinct_keys], pa.int64())
    sorted_by = pa.table({"key": ranks.take(keys.indices), **{name: rows[name] for name in order_of(table)}})
    return rows.take(pc.sort_indices(sorted_by, [(name, "ascending") for name in sorted_by.column_names]))
