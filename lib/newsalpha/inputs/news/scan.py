"""Compiled passes over an archive's raw bytes. They decide what is worth parsing, and parse nothing."""

from collections.abc import Iterable

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.core.wide_steps import BLOCK, FIRST_BYTES, bits_where, lowest_bit, word_at

MARGIN = 2 * BLOCK  # bytes of any content that must follow a chunk, since the scan reads ahead
NEWLINE, SPACE, QUOTE, COMMA, COLON, BACKSLASH = b'\n ",:\\'
OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET = b"{}[]"
_R, _S, _M, _U, _CARET, _SEVEN = b"Rsmu^7"
_SUBJECTS, _MESSAGE_TYPE_HEAD, _MESSAGE_TYPE_TAIL = np.frombuffer(b'subjectsmessageTageType"', "<u8")
_RIC_START = len('"R:')
_STATUS_COLON = len('"stat')
_SUBJECTS_QUOTE = len('"subjects')
_MESSAGE_TYPE_QUOTE = len('"messageType')
_LIST_HAS_ENDED = -(1 << 40)  # a depth from which no brackets lead back to 0, so that what follows stays one line
_FILTER_BITS = 20
_TALLY_BITS = 16
_NAME_BYTES = 16  # of a RIC that are hashed and tallied; no company's is longer
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # odd, and with bits that look random
_ONE = np.uint64(1)


@kernel
def _hashed(head: np.uint64, tail: np.uint64) -> int:
    """Hash a RIC's first 16 bytes, which are given as two numbers, to a place in the symbol filter."""
    mixed = head * _MIXERS[0] + tail * _MIXERS[1]
    return np.int64(mixed >> np.uint64(64 - _FILTER_BITS))  # type: ignore[return-value]


def symbol_filter(symbols: Iterable[str]) -> np.ndarray:
    """Make a table of bits that is set at each wanted RIC's hash. A chance hit only costs a parse."""
    names = np.array([symbol.encode() for symbol in symbols], f"S{_NAME_BYTES}").view("<u8").reshape(-1, 2)
    table = np.zeros(1 << _FILTER_BITS, np.bool_)
    table[[_hashed(head, tail) for head, tail in names]] = True
    return np.packbits(table, bitorder="little")


class SkippedRics:
    """Counts the RICs of the lines that are not parsed, in a table of fixed size.

    RICs that share a place cancel each other's counts, so the commoner one stays, and no count is too high.
    """

    def __init__(self) -> None:
        self.table = np.zeros((1 << _TALLY_BITS, 3), "<u8")  # a RIC's bytes as two numbers, and its count

    def take(self, most: int) -> dict[str, int]:
        """Return the commonest, and start again."""
        counts = self.table[:, 2].astype(np.int64)
        common = np.flatnonzero(counts > 0)
        if len(common) > most:
            common = common[counts[common] >= np.partition(counts[common], -most)[-most]]
        places = common[np.argsort(-counts[common], kind="stable")[:most]]
        spelled = np.ascontiguousarray(self.table[places, :2]).view(f"S{_NAME_BYTES}").ravel()
        names = [name.decode(errors="replace") for name in spelled.tolist()]
        self.table[:, 2] = 0
        return dict(zip(names, counts[places].tolist(), strict=True))


@kernel_part
def _tally(rics: np.ndarray, table: np.ndarray) -> None:
    """Count these RICs, each a row of two numbers, in the table of a `SkippedRics`."""
    for ric in range(len(rics)):
        head, tail = rics[ric, 0], rics[ric, 1]
        place = _hashed(head, tail) >> (_FILTER_BITS - _TALLY_BITS)
        if table[place, 2] == 0:
            table[place, 0] = head
            table[place, 1] = tail
        if table[place, 0] == head and table[place, 1] == tail:
            table[place, 2] += _ONE
        else:
            table[place, 2] -= _ONE


@kernel_part
def _marked_places(data: np.ndarray) -> np.ndarray:
    """List the line ends, and the quotes that may open a RIC, an unusual status, "subjects" or "messageType".

    A branch for each block would be mispredicted. So the marks of every block are written down, and kept if any is set.
    """
    size = len(data) - MARGIN
    marks = np.empty(size // BLOCK + 1, np.uint64)
    bases = np.empty(len(marks), np.int64)
    kept = 0
    for at in range(0, size, BLOCK):
        like_ric = bits_where(data, at + 1, _R) & bits_where(data, at + 2, COLON)
        like_status = bits_where(data, at + _STATUS_COLON, COLON) & ~bits_where(data, at + _STATUS_COLON + 1, _U)
        like_subjects = bits_where(data, at + _SUBJECTS_QUOTE, QUOTE)
        like_type = bits_where(data, at + 1, _M) & bits_where(data, at + _MESSAGE_TYPE_QUOTE, QUOTE)
        like_any = like_ric | like_type | (bits_where(data, at + 1, _S) & (like_status | like_subjects))
        found = bits_where(data, at, NEWLINE) | (bits_where(data, at, QUOTE) & like_any)
        marks[np.uint64(kept)] = found
        bases[np.uint64(kept)] = at
        kept += found != 0
    places = np.empty(kept * BLOCK, np.int32)  # pages that are never touched cost nothing
    count = 0
    for block in range(kept):
        left = marks[block]
        while left:
            place = bases[block] + lowest_bit(left)
            places[np.uint64(count)] = place
            count += place < size
            left &= left - _ONE
    return places[:count]


@kernel_part
def _ric_at(data: np.ndarray, start: int) -> tuple[int, np.uint64, np.uint64]:
    """Return the length of the RIC that starts here, up to any escape, and its first 16 bytes as two numbers."""
    ends = bits_where(data, start, QUOTE) | bits_where(data, start, _CARET)
    length = lowest_bit(ends | bits_where(data, start, NEWLINE) | bits_where(data, start, BACKSLASH))
    named = min(length, _NAME_BYTES)
    head = word_at(data, start) & FIRST_BYTES[min(named, 8)]
    tail = word_at(data, start + 8) & FIRST_BYTES[max(named - 8, 0)]
    return length, head, tail


@kernel_part
def _may_withdraw(data: np.ndarray, at: int) -> bool:
    """Tell whether the quote at `at` opens any status but `usable`, or the message type of a deletion."""
    if data[at + 1] == _S:
        return bool(data[at + _STATUS_COLON] == COLON)
    end = at + _MESSAGE_TYPE_QUOTE
    if word_at(data, at + 1) != _MESSAGE_TYPE_HEAD or word_at(data, end - 7) != _MESSAGE_TYPE_TAIL:
        return False
    while data[end] == SPACE or data[end] == COLON or data[end] == QUOTE:
        end += 1
    return bool(data[end] == _SEVEN)


@kernel
def scan_lines(data: np.ndarray, wanted: np.ndarray, skipped_rics: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Choose the lines to parse, and return them with the numbers of items and of lines in `data`.

    `data` is whole lines, and then a `MARGIN`. A chosen line is a row of four numbers: its start, its end, the items
    before it and the lines before it. A line is skipped only if it is framed like one item, with braces around one list
    of subjects. Its RICs are then counted in the table of a `SkippedRics`.
    """
    places = _marked_places(data)
    chosen = np.empty((len(places), 4), np.int64)
    chosen_count = 0
    items = 0
    lines = 0
    rics = np.empty((len(places), 2), np.uint64)  # of the skipped lines, and of this one
    ric_count = 0
    # These four describe the line that is being walked.
    start = 0
    subject_lists = 0
    rics_before_line = 0
    must_parse = False
    for at in places:
        if data[at] == NEWLINE:
            end = at
            while start < end and (data[start] <= SPACE or data[start] == COMMA):
                start += 1
            while start < end and (data[end - 1] <= SPACE or data[end - 1] == COMMA):
                end -= 1
            is_framed = subject_lists == 1 and data[start] == OPEN_BRACE and data[end - 1] == CLOSE_BRACE
            if start < end and (must_parse or not is_framed):
                row = chosen[chosen_count]
                row[0], row[1], row[2], row[3] = start, end, items, lines
                chosen_count += 1
                ric_count = rics_before_line
            items += start < end
            lines += 1
            start = at + 1
            subject_lists = 0
            rics_before_line = ric_count
            must_parse = False
        elif data[at + 1] == _R:
            length, head, tail = _ric_at(data, at + _RIC_START)
            place = _hashed(head, tail)
            is_wanted = (wanted[place >> 3] >> (place & 7)) & 1 != 0
            is_escaped = data[at + _RIC_START + length] == BACKSLASH  # only a parser can tell what that spells
            must_parse |= is_wanted | is_escaped
            rics[ric_count, 0] = head
            rics[ric_count, 1] = tail
            ric_count += length <= _NAME_BYTES
        elif word_at(data, at + 1) == _SUBJECTS:
            subject_lists += data[at + _SUBJECTS_QUOTE] == QUOTE
        else:
            must_parse |= _may_withdraw(data, at)
    _tally(rics[:ric_count], skipped_rics)
    return chosen[:chosen_count], items, lines


def start_of_list() -> np.ndarray:
    """Make the state that `reflow` starts from: at depth 0, outside any string, and after no backslash."""
    return np.zeros(3, np.int64)


@kernel
def reflow(data: np.ndarray, state: np.ndarray) -> None:
    """Rewrite the inside of a JSON list, in place, to one element a line. `state` carries over between chunks."""
    depth, in_string, escaped = state
    for at in range(len(data)):
        byte = data[at]
        if byte == NEWLINE:
            data[at] = SPACE
        elif in_string:
            in_string = escaped or byte != QUOTE
            escaped = not escaped and byte == BACKSLASH
        elif byte == QUOTE:
            in_string = 1
        elif byte == OPEN_BRACE or byte == OPEN_BRACKET:  # noqa: SIM109 (numba)
            depth += 1
        elif byte == CLOSE_BRACE or byte == CLOSE_BRACKET:  # noqa: SIM109
            depth = depth - 1 if depth else _LIST_HAS_ENDED
        elif byte == COMMA and depth == 0:
            data[at] = NEWLINE
    state[0], state[1], state[2] = depth, in_string, escaped
