"""A table's other columns, which no stage needs but results can be grouped by. A row keeps them as `title=value`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.reading.columns import Columns, fold
from newsalpha.storage.schemas.columns import TEXTS

MOST_COLUMNS = 40  # unless the study names them
LONGEST_VALUE = 60  # in characters; anything longer is prose or an address, and no name of a group
TOO_LONG = "(long text)"  # stands for such a value
_GROUPING = ("source", "topic", "language")  # those of our own columns that are kept under the file's title too
_NEVER_GROUPING = ("time", "updated", "symbol", "headline", "body")  # nor is a second column of such a kind kept
_ROW_NUMBERS = re.compile(r"Unnamed: \d+|__index_level_\d+__")  # as pandas titles them


def other_places(titles: Sequence[str], found: Mapping[str, int], columns: Columns) -> list[int]:
    """Choose the places in a header of the other columns to keep. `found` has those of our own."""
    if columns.others == ():
        return []
    counts = Counter(titles)
    distinct = [(place, title) for place, title in enumerate(titles) if counts[title] == 1]
    if columns.others is not None:
        named = set(map(fold, columns.others))
        return [place for place, title in distinct if fold(title) in named]
    taken = {place for ours, place in found.items() if ours not in _GROUPING}
    useless = {"", *(fold(title) for ours in _NEVER_GROUPING for title in columns.usual.get(ours, ()))}
    places = [
        place
        for place, title in distinct
        if place not in taken and fold(title) not in useless and not _ROW_NUMBERS.fullmatch(title)
    ]
    return places[:MOST_COLUMNS]


def packed(others: Mapping[str, pa.Array], row_count: int) -> pa.ListArray:
    """List each row's cells as `title=value`. Empty cells are left out."""
    entries = [pa.array([], pa.string()), *(_entries(title, cells) for title, cells in others.items())]
    is_filled = np.zeros((row_count, len(others)), bool)
    for column, cells in enumerate(others.values()):
        is_filled[:, column] = pc.not_equal(cells, pa.scalar(""))
    rows, columns = np.nonzero(is_filled)
    offsets = np.append(0, np.cumsum(is_filled.sum(axis=1)))
    values = pa.concat_arrays(entries).take(columns * row_count + rows)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values, TEXTS)


def _entries(title: str, cells: pa.Array) -> pa.Array:
    is_long = pc.greater(pc.utf8_length(cast(pa.StringArray, cells.cast(pa.string()))), pa.scalar(LONGEST_VALUE))
    values = pc.if_else(is_long, pa.scalar(TOO_LONG), cells)
    return pc.call_function("binary_join_element_wise", [pa.scalar(title.replace("=", " ")), values, pa.scalar("=")])
