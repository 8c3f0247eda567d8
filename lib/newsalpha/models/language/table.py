"""The answers table: Parquet files that are only ever added, in a folder for each question.

It has no log, so executors and other studies can add to it at once, and a killed run leaves only whole files.
"""

import hashlib
import re
import time
import uuid
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsalpha.errors import InputError
from newsalpha.models.language.question import Question, Replies
from newsalpha.storage import filesystem

_KEY_BYTES = 16
_KEY = np.dtype(f"S{_KEY_BYTES}")
_FILE_NAME = re.compile(r"\d{20}-[0-9a-f]{12}\.parquet")


def keys_of(texts: Iterable[str]) -> np.ndarray:
    """Hash each text. The table holds these digests, and never the news itself."""
    digests = (hashlib.blake2b(text.encode(), digest_size=_KEY_BYTES).digest() for text in texts)
    return np.frombuffer(b"".join(digests), _KEY)


def store(folder: str, question: Question, replies: Replies) -> None:
    """Add one file to the table in `folder`. Its name starts with the time, so that names sort by age."""
    count, width = replies.values.shape
    if count == 0:
        return
    keys = pa.py_buffer(keys_of(replies.texts).tobytes())
    values = pa.array(replies.values.astype(np.float32).ravel())
    columns = {
        "model": pa.repeat(question.model_name, count),
        "text_digest": pa.Array.from_buffers(pa.binary(_KEY_BYTES), count, [None, keys]),
        "values": pa.ListArray.from_arrays(pa.array(np.arange(count + 1) * width, pa.int32()), values),
        "failure": pa.array(replies.failures, pa.string()),
    }
    content = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), content, use_dictionary=["model", "failure"])
    name = f"{time.time_ns():020}-{uuid.uuid4().hex[:12]}.parquet"
    filesystem.write_atomically(filesystem.join(_folder_of(folder, question), name), content.getvalue().to_pybytes())


def _folder_of(folder: str, question: Question) -> str:
    return filesystem.join(folder, f"question={question.digest}")


class StoredAnswers:
    """One question's rows. Only an index is in memory. Where a text has two answers, the older one counts."""

    def __init__(self, folder: str, question: Question) -> None:
        self._folder = _folder_of(folder, question)
        self._files: list[str] = []
        self._file_starts = [0]  # rows are numbered through all files
        self._has_failed = np.empty(0, bool)  # by row
        self._sorted_keys = np.empty(0, _KEY)
        self._row_of_key = np.empty(0, int)

    def refresh(self) -> None:
        """Index the files that have come since the last call."""
        new_files = sorted(filter(_FILE_NAME.fullmatch, filesystem.names_in(self._folder) - set(self._files)))
        if not new_files:
            return
        parts = [self._read(name, ["text_digest", "failure"]) for name in new_files]
        new = pa.concat_tables(parts)
        new_keys = np.frombuffer(b"".join(new["text_digest"].to_pylist()), _KEY)
        keys = np.append(self._sorted_keys, new_keys)
        order = np.argsort(keys, kind="stable")
        self._sorted_keys = keys[order]
        self._row_of_key = np.append(self._row_of_key, self._file_starts[-1] + np.arange(len(new)))[order]
        self._has_failed = np.append(self._has_failed, new["failure"].is_valid())
        self._files += new_files
        for part in parts:
            self._file_starts.append(self._file_starts[-1] + len(part))

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """Find each key's row, or -1."""
        if len(self._sorted_keys) == 0:
            return np.full(len(keys), -1)
        places = np.searchsorted(self._sorted_keys, keys).clip(max=len(self._sorted_keys) - 1)
        return np.where(self._sorted_keys[places] == keys, self._row_of_key[places], -1)

    def count_failed(self, rows: np.ndarray) -> int:
        """Count the rows among these that hold a failure."""
        return int(self._has_failed[rows].sum())

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Read the values of these rows, of which there is at least one."""
        files = np.searchsorted(self._file_starts, rows, side="right") - 1
        by_file = np.argsort(files, kind="stable")
        numbers, starts = np.unique(files[by_file], return_index=True)
        pieces = []
        for number, wanted in zip(numbers, np.split(rows[by_file], starts[1:]), strict=True):
            lists = self._read(self._files[number], ["values"])["values"]
            matrix = np.asarray(pc.list_flatten(lists)).reshape(len(lists), -1)
            pieces.append(matrix[wanted - self._file_starts[number]])
        return np.concatenate(pieces)[np.argsort(by_file)]

    def _read(self, name: str, columns: list[str]) -> pa.Table:
        path = filesystem.join(self._folder, name)
        try:
            with filesystem.open_seekable(path) as file:
                return pq.ParquetFile(file).read(columns)
        except pa.ArrowInvalid:
            raise InputError(f"{path}: the file is damaged. Delete it, and its texts are asked again.") from None
