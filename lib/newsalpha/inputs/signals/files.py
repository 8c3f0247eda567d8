"""Reading the files of signals: tables of them, or a vendor's replies that score each ticker."""

from dataclasses import replace

import numpy as np

from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import SYMBOL, Columns
from newsalpha.inputs.reading.envelopes import is_vendors_message
from newsalpha.inputs.reading.table import files_of, read_batches, read_table
from newsalpha.inputs.replies.reader import Opening, Replies
from newsalpha.settings.inputs import SignalSource
from newsalpha.storage.filesystem import Found

COLUMNS = Columns(
    {
        "time": ("known at", "time", "timestamp", "datetime", "published at", "date"),
        "date": ("date",),
        "updated": ("crawl date",),  # if later than `time`, the score counts as known then
        "symbol": (*SYMBOL, "identifier", "company", "permno", "id"),
        "score": ("score", "signal", "sentiment", "alpha", "value"),
        "id": (),  # of the article that was scored, which counts once however often it was saved
    },
    required=[["time"], ["symbol"], ["score"]],
    others=None,
)


def read_signal_files(source: SignalSource | None, found: Found) -> list[Cells]:
    """Read each file whole. Its `source` has its time zone, and its `broken` rows are a vendor's error messages."""
    return [_read_file(source, path) for source, path in files_of(source, found)]


def _read_file(source: SignalSource, path: str) -> Cells:
    opening = Opening.of(source, path)
    if replies := Replies.recognise(source, path, opening):
        batches = list(replies.scores(replies.with_zone(source), path, COLUMNS))
    elif opening.json:  # which may be an empty page or an error message, and then has no rows
        batches = list(read_batches(source, path, COLUMNS))
    else:
        return read_table(source, path, COLUMNS)
    if not batches:
        return Cells(source=source, path=path, columns={}, lines=np.empty(0, np.int64), titles={})
    cells = concatenate(batches)
    damaged = [row for row in cells.broken if not is_vendors_message(row.cause)]
    replace(cells, broken=damaged).refuse_broken()
    return cells
