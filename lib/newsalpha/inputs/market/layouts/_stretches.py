"""Reading a long table in stretches, so that its text is never in memory all at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from newsalpha.inputs.market.identifiers import strings
from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.table import read_batches, read_table
from newsalpha.settings import Source
from newsalpha.storage.shelves import Shelves

# Each stretch settles by itself how its dates and numbers are spelled, so none is shorter than this.
STRETCH_ROWS = 1 << 18


def read_stretches(source: Source, path: str, columns: Columns) -> Iterator[Cells]:
    """Read a file as `read_table` does, but hand on its rows in several tables if they are many."""
    full: list[Cells] = []  # it waits for the next, in case that one stays short
    filling: list[Cells] = []
    for batch in read_batches(source, path, columns):
        batch.refuse_broken()
        filling.append(batch)
        if sum(map(len, filling)) >= STRETCH_ROWS:
            if full:
                yield concatenate(full)
            full, filling = filling, []
    last = [*full, *filling]
    # Without rows, the reader's own error says why there are none.
    yield concatenate(last) if any(map(len, last)) else read_table(source, path, columns)


def regrouped(stretches: Iterable[tuple[int, Cells]], key: str) -> Iterator[dict[int, Cells]]:
    """Take in the stretches of numbered files, and hand on each file's rows for some values of `key` at a time."""
    blanks: dict[int, Cells] = {}  # of each file
    places: dict[str, int] = {}  # of each value of the key
    with Shelves("shelf") as shelves:
        for number, cells in stretches:
            columns = {name: pa.array([], column.type) for name, column in cells.columns.items()}
            blanks[number] = replace(cells, columns=columns, lines=np.empty(0, int))
            keys = cells.text(key).dictionary_encode()
            of_keys = np.array([places.setdefault(value, len(places)) for value in strings(keys.dictionary)], np.int32)
            own = {"shelf": of_keys[keys.indices.to_numpy()], "file": np.full(len(cells), number), "line": cells.lines}
            shelves.put(pa.table(own | {_shelved_name(*named): named[1] for named in cells.columns.items()}))

        for some_keys in shelves.ranges(STRETCH_ROWS):
            rows = shelves.take(some_keys).sort_by("file")
            numbers, starts, counts = np.unique(rows["file"].to_numpy(), return_index=True, return_counts=True)
            slices = zip(numbers.tolist(), map(rows.slice, starts, counts), strict=True)
            yield {number: _filled(blanks[number], own_rows) for number, own_rows in slices}


def _shelved_name(name: str, column: pa.Array) -> str:
    """One file may hold as numbers what another holds as text."""
    return f"{name} as {column.type}"


def _filled(blank: Cells, rows: pa.Table) -> Cells:
    columns = {name: rows[_shelved_name(name, column)].combine_chunks() for name, column in blank.columns.items()}
    return replace(blank, columns=columns, lines=rows["line"].to_numpy())
