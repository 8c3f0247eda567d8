"""Reading the Reuters Machine Readable News archive."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.core.kernels import kernel
from newsalpha.inputs.news.archive_lines import ArchiveLines
from newsalpha.inputs.news.archive_messages import messages_in
from newsalpha.inputs.news.archive_versions import versions_of
from newsalpha.inputs.news.items import Items, Reject
from newsalpha.inputs.news.scan import NEWLINE, SkippedRics, scan_lines, symbol_filter
from newsalpha.storage import filesystem

_BATCH_BYTES = 4 << 20
_UNMATCHED_A_BATCH = 200
_cached_filter = lru_cache(maxsize=1)(symbol_filter)


def read_archive(path: str, wanted: frozenset[str]) -> Iterator[Items]:
    """Stream the items that name a wanted RIC, and all withdrawals. Memory does not grow with the file."""
    with filesystem.open_unpacked(path) as stream:
        lines = ArchiveLines(path, stream)
        batch = _Batch(wanted, lines.first_line, lines.has_item_per_line)
        for chunk in lines:
            batch.add(chunk)
            if batch.is_full():
                yield batch.take()
    yield batch.take()


class _Batch:
    """Gathers the lines that the scan chooses until they are worth a parse, and counts the place in the file."""

    def __init__(self, wanted: frozenset[str], first_line: int, has_item_per_line: bool) -> None:
        self._wanted = pa.array(wanted, pa.string())
        self._filter = _cached_filter(wanted)
        self._has_item_per_line = has_item_per_line
        self._first_line = first_line  # of the next chunk
        self._items_seen = 0
        self._items_taken = 0
        self._skipped_rics = SkippedRics()
        self._content = np.empty(2 * _BATCH_BYTES, np.uint8)
        self._size = 0
        self._chosen: list[np.ndarray] = []  # as the scan gives them, with places in the content and in the file

    def add(self, chunk: np.ndarray) -> None:
        """Add a chunk's chosen lines."""
        chosen, item_count, line_count = scan_lines(chunk, self._filter, self._skipped_rics.table)
        if self._size + len(chunk) > len(self._content):
            self._content = np.resize(self._content, self._size + len(chunk))
        self._size = _copy_lines(chunk, chosen, self._content, self._size)
        self._chosen.append(chosen + np.array([0, 0, self._items_seen + 1, self._first_line]))
        self._items_seen += item_count
        self._first_line += line_count

    def is_full(self) -> bool:
        return self._size >= _BATCH_BYTES

    def take(self) -> Items:
        """Parse and hand on what has been added since the last time."""
        starts, ends, positions, line_numbers = np.concatenate([np.empty((0, 4), np.int64), *self._chosen]).T
        messages = messages_in(self._content[: self._size], ends + 1)

        numbering = _numbered(positions, messages.lines)
        versions = versions_of(messages.table, numbering.of_messages, self._wanted)

        def reject(line: int, position: int, cause: str) -> Reject:
            place = f"line {line_numbers[line]}" if self._has_item_per_line else f"item {position}"
            text = str(self._content[starts[line] : ends[line]].data, errors="replace")
            return Reject(int(position), place, cause, text)

        rejects = [reject(line, numbering.of_lines[line], cause) for line, cause in messages.broken.items()]
        rejects += [
            reject(messages.lines[row], numbering.of_messages[row], cause) for row, cause in versions.faults.items()
        ]
        versions.unmatched.update(self._skipped_rics.take(_UNMATCHED_A_BATCH))
        self._items_seen += numbering.further_items
        read = self._items_seen - self._items_taken
        self._items_taken = self._items_seen
        self._size = 0
        self._chosen = []
        return Items(versions.stories, sorted(rejects), read=read, unmatched=versions.unmatched)


class _Numbering(NamedTuple):
    """Positions in the file, counted in items from 1."""

    of_lines: np.ndarray
    of_messages: np.ndarray
    further_items: int  # that share a line with an earlier one


def _numbered(scanned_positions: np.ndarray, line_of_message: np.ndarray) -> _Numbering:
    """Correct the positions of the scan, which takes each line for one item. A line with more moves the later on."""
    further = np.bincount(line_of_message, minlength=len(scanned_positions)).clip(min=1) - 1
    of_lines = scanned_positions + further.cumsum() - further
    place_in_line = np.arange(len(line_of_message)) - np.searchsorted(line_of_message, line_of_message)
    return _Numbering(of_lines, of_lines[line_of_message] + place_in_line, int(further.sum()))


@kernel
def _copy_lines(chunk: np.ndarray, chosen: np.ndarray, content: np.ndarray, size: int) -> int:
    """Add the chosen lines to the content, each with a newline, and return its new size. Their bounds move along."""
    for line in range(len(chosen)):
        source = chunk[chosen[line, 0] : chosen[line, 1]]
        target = content[size:]
        for at in range(len(source)):
            target[at] = source[at]
        chosen[line, 0] = size
        size += len(source)
        chosen[line, 1] = size
        content[size] = NEWLINE
        size += 1
    return size
