"""Reading a long table in stretches, so that its text is never in memory all at once."""

from collections.abc import Iterator

from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.table import read_batches, read_table
from newsalpha.settings import Source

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
