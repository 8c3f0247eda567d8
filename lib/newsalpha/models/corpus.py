"""Documents as models get them: small columns in memory, and texts streamed from the hand-off's shards."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.models.language.answers import Answers
from newsalpha.models.language.masking import CompanyNames
from newsalpha.models.spool import row_slices
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import batched

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Corpus:
    """A choice of rows from a table of documents."""

    table: pa.Table
    rows: np.ndarray  # of the table, ascending; one may be repeated
    shards: Sequence[Piece] = ()  # hold the columns that the table lacks, in the same order
    shard_ends: Sequence[int] = ()  # the row after each shard's last
    # A study gives these to the models that ask a pretrained one.
    names: CompanyNames | None = None
    answers: Answers | None = None
    is_twin: bool = False  # whether such a model sees masked what it would see named, and the other way round

    @classmethod
    def of(cls, documents: "Documents") -> "Corpus":
        """Take a list of texts, or a table with `tokens` (or `text`) and whatever else the model uses."""
        if isinstance(documents, Corpus):
            return documents
        table = _as_table(documents)
        if "tokens" not in table.column_names:
            table = table.rename_columns({"text": "tokens"})
        if "readable" not in table.column_names:
            table = table.append_column("readable", table["tokens"])
        return cls(table, np.arange(len(table)))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: np.ndarray | slice) -> "Corpus":
        """Choose among these documents, without copying any."""
        return replace(self, rows=self.rows[places])

    def has(self, name: str) -> bool:
        """Say whether this column is in memory."""
        return name in self.table.column_names

    def column(self, name: str) -> np.ndarray | None:
        """Return a column that is in memory, or None if there is no such column."""
        if not self.has(name):
            return None
        return np.asarray(self.table[name].take(self.rows))

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as floats: NaN where a value, or the whole column, is missing."""
        if not self.has(name):
            return np.full(len(self), np.nan)
        return np.asarray(self.table[name].take(self.rows).cast(pa.float64()))

    def batches(self, name: str) -> Iterator[pa.ChunkedArray]:
        """Yield a column's values in order, some megabytes at a time."""
        is_in_shards = bool(self.shards) and not self.has(name)
        pieces = self._from_shards(name) if is_in_shards else self._from_memory(name)
        for batch in batched(pa.table({name: piece}) for piece in pieces):
            yield batch[name]

    def texts(self, name: str) -> Iterator[str]:
        """Yield a column's texts one by one. A missing one is empty."""
        for batch in self.batches(name):
            for text in batch.to_pylist():
                yield text or ""

    def _from_memory(self, name: str) -> Iterator[pa.ChunkedArray]:
        column = self.table[name]
        for some in row_slices(len(self), _ROWS_AT_ONCE):
            yield column.take(self.rows[some])

    def _from_shards(self, name: str) -> Iterator[pa.ChunkedArray]:
        bounds = pairwise([0, *self.shard_ends])
        for shard, (start, end) in zip(self.shards, bounds, strict=True):
            first, last = np.searchsorted(self.rows, [start, end])
            if first < last:
                yield from shard.take(name, self.rows[first:last] - start)


Documents = Corpus | pd.DataFrame | pa.Table | Iterable[str]


def _as_table(documents: pd.DataFrame | pa.Table | Iterable[str]) -> pa.Table:
    if isinstance(documents, str):
        raise TypeError("expected a list of texts, not one text")
    if isinstance(documents, pd.DataFrame):
        return pa.Table.from_pandas(documents, preserve_index=False)
    if isinstance(documents, pa.Table):
        return documents
    return pa.table({"tokens": pa.array(list(documents), pa.large_string())})
