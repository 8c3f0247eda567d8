"""An archive file as chunks of whole lines, one item a line, without the JSON envelope around them."""

import mmap
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BufferedIOBase
from typing import IO, cast

import msgspec
import numpy as np

from newsalpha.errors import InputError
from newsalpha.inputs.news.scan import MARGIN, reflow, start_of_list

CHUNK_BYTES = 512 << 10  # so that it is still in the cache when it is scanned
_CHUNKS_JUDGED = 4  # the start of a file, which shows how it is laid out
MAX_ITEM_BYTES = 64 << 20
_TAIL_BYTES = 4096  # held back from each chunk, in case it is the end of the envelope
_OPENING = re.compile(rb'\s*\[|\s*\{.{0,65536}?"Items"\s*:\s*\[', re.DOTALL | re.IGNORECASE)
_CLOSING = re.compile(rb'\]\s*(,\s*"[^\[\]]*)?\}?\s*\Z')
_LINES_JUDGED = 100  # more than one, since the first may be broken


def _is_item(line: bytes) -> bool:
    """Tell whether a line is one whole item."""
    text = line.strip(b" \t\r,").decode(errors="replace")
    try:
        keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return False
    return "data" in keys or "versionCreated" in keys  # the live feed's items have no `data` around their fields


class ArchiveLines:
    """The items of an open archive. A file that is laid out otherwise is rewritten to one item a line as it is read."""

    def __init__(self, path: str, stream: IO[bytes]) -> None:
        self._path = path
        self._stream = cast(BufferedIOBase, stream)  # typing's IO lacks `readinto`, which every binary file has
        head = stream.read(_CHUNKS_JUDGED * CHUNK_BYTES).removeprefix(BOM_UTF8)
        if not head.strip():
            raise InputError(f"{path}: the file is empty.")
        opening = _OPENING.match(head)
        items_start = opening.end() if opening else 0
        self._has_envelope = opening is not None
        self._head = head[items_start:]
        self.first_line = 1 + head.count(b"\n", 0, items_start)  # the line of the file on which the items start
        first_lines = self._head.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED]
        self.has_item_per_line = any(map(_is_item, first_lines))
        if not (self._has_envelope or self.has_item_per_line):
            raise InputError(
                f'{path}: not a Reuters archive: it does not open with {{..., "Items":[. For a table of news, '
                "leave out `format: mrn`."
            )

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield chunks of whole lines, followed by the scan's `MARGIN`. Each is overwritten by the next."""
        # Room for the longest item, of which only the pages that are written to take memory.
        buffer = mmap.mmap(-1, MAX_ITEM_BYTES + CHUNK_BYTES, access=mmap.ACCESS_COPY)
        buffer[: len(self._head)] = self._head
        reflow_state = start_of_list()
        held = 0  # the bytes at the start of the buffer that are not yet handed on
        arrived = len(self._head)  # the bytes just read, which follow those
        while arrived:
            data = np.frombuffer(buffer, np.uint8)
            if not self.has_item_per_line:
                reflow(data[held : held + arrived], reflow_state)
            held += arrived
            chunk_end = buffer.rfind(b"\n", 0, max(held - _TAIL_BYTES, 0)) + 1
            if chunk_end:
                yield data[: chunk_end + MARGIN]  # which the tail that is held back fills
                held -= chunk_end
                data[:held] = data[chunk_end : chunk_end + held]
            if held > MAX_ITEM_BYTES:
                raise InputError(
                    f"{self._path}: an item is longer than {MAX_ITEM_BYTES >> 20} MB, or a quote is never closed."
                )
            arrived = self._stream.readinto(memoryview(buffer)[held : held + CHUNK_BYTES])
        last_lines = self._without_closing(buffer[:held])
        yield np.frombuffer(bytearray(last_lines + b"\n" + bytes(MARGIN)), np.uint8)

    def _without_closing(self, tail: bytes) -> bytes:
        """Cut the end of the envelope off the file's last bytes, and refuse a file that lacks it."""
        if not self._has_envelope:
            return tail
        if closing := _CLOSING.search(tail):
            items = tail[: closing.start()]
            last_line = items.rpartition(b"\n")[2]
            # A file that was cut after some inner list ends the same way, but not after a whole item.
            if not last_line.strip() or _is_item(last_line):
                return items
        raise InputError(f"{self._path}: the file is truncated: the closing ]}} is missing. Copy or download it again.")
