"""Compiled passes over an archive's raw bytes. They decide what is worth parsing, and parse nothing."""

from collections.abc import Iterable

import numpy as np

from newsalpha.core.kernels import kernel

NEWLINE, SPACE, QUOTE, COMMA, COLON, BACKSLASH = b'\n ",:\\'
OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET = b"{}[]"
_R, _T, _S, _P, _E, _U, _CARET, _SEVEN = b"Rtspeu^7"
_SUBJECTS = np.frombuffer(b'"subjects"', np.uint8)
_MESSAGE_TYPE = np.frombuffer(b'"messageType"', np.uint8)
_STATUS = np.frombuffer(b'"stat:', np.uint8)
_FILTER_SIZE = 1 << 20
_HASH_MULTIPLIER = 1_000_003
_MARKS_A_WORD = 8  # marks are rare, so they are looked at a 64-bit word at a time
_LIST_HAS_ENDED = -(1 << 40)  # a depth from which no brackets lead back to 0, so that what follows stays one line
_TALLY_SIZE = 1 << 16
_TALLIED_BYTES = 16  # of a RIC; no company's is longer
_WINDOW = 1 << 14  # marked and then listed while it is still in the first-level cache


@kernel
def _slot(data: np.ndarray, start: int, end: int) -> int:
    """Hash these bytes to a place in the symbol filter."""
    value = 0
    for at in range(start, end):
        value = (value * _HASH_MULTIPLIER + data[at]) & 0xFFFFFFFF
    return (value ^ (value >> 13)) % _FILTER_SIZE


def symbol_filter(symbols: Iterable[str]) -> np.ndarray:
    """Make a table that is true at each wanted RIC's hash. A chance hit only costs a parse."""
    table = np.zeros(_FILTER_SIZE, np.bool_)
    for symbol in symbols:
        spelled = np.frombuffer(bytearray(symbol.encode()), np.uint8)
        table[_slot(spelled, 0, len(spelled))] = True
    return table


class SkippedRics:
    """Counts the RICs of the lines that are not parsed, in a table of fixed size.

    RICs that share a place cancel each other's counts, so the commoner one stays, and no count is too high.
    """

    def __init__(self) -> None:
        self.counts = np.zeros(_TALLY_SIZE, np.int32)
        self.names = np.zeros((_TALLY_SIZE, 2), "<u8")  # each RIC's bytes, as two numbers that are quick to compare

    def take(self, most: int) -> dict[str, int]:
        """Return the commonest, and start again."""
        used = np.flatnonzero(self.counts > 0)
        places = used[np.argsort(-self.counts[used], kind="stable")[:most]]
        names = [name.decode(errors="replace") for name in self.names[places].view("S16").ravel().tolist()]
        counts = self.counts[places].tolist()
        self.counts[:] = 0
        return dict(zip(names, counts, strict=True))


@kernel
def _tally(data: np.ndarray, starts: np.ndarray, counts: np.ndarray, names: np.ndarray) -> None:
    """Count the RICs that start at these places in the arrays of a `SkippedRics`."""
    for start in starts:
        head = np.uint64(0)
        tail = np.uint64(0)
        for length in range(_TALLIED_BYTES + 1):
            byte = data[start + length]
            if byte == QUOTE or byte == _CARET or byte == NEWLINE:  # noqa: SIM109 (numba)
                break
            shifted = np.uint64(byte) << np.uint64(8 * (length % 8))
            if length < 8:
                head |= shifted
            else:
                tail |= shifted
        else:
            continue  # it is too long
        place = _slot(data, start, start + length) % _TALLY_SIZE
        if counts[place] == 0:
            names[place, 0] = head
            names[place, 1] = tail
        counts[place] += 1 if names[place, 0] == head and names[place, 1] == tail else -1


@kernel
def _mark(data: np.ndarray, marks: np.ndarray) -> None:
    """Flag each line end, and each byte that may end `R:`, `stat:`, `"subjects"` or `"messageType"`.

    `marks[n]` is the flag of `data[n + 2]`. The loop has no branches, so that it is vectorised.
    """
    for at in range(len(data) - 2):
        first, second, third = data[at], data[at + 1], data[at + 2]
        ends_prefix = (third == COLON) & ((second == _R) | (second == _T))
        ends_like_subjects = (first == _T) & (second == _S)
        ends_like_type = (first == _P) & (second == _E)
        ends_key = (third == QUOTE) & (ends_like_subjects | ends_like_type)
        marks[at] = (third == NEWLINE) | ends_prefix | ends_key


@kernel
def _marked_places(data: np.ndarray) -> np.ndarray:
    """List the places of the bytes that `_mark` flags.

    A branch on each mark would be mispredicted, so every candidate is written down, and only a marked one is counted.
    """
    places = np.empty(len(data) + _MARKS_A_WORD, np.int32)  # pages that are never touched cost nothing
    words = np.zeros(_WINDOW // _MARKS_A_WORD + 1, np.uint64)
    marks = words.view(np.uint8)
    marked_words = np.empty(len(words), np.uint32)
    count = np.uint64(0)
    for base in range(0, len(data) - 2, _WINDOW):
        size = min(_WINDOW, len(data) - 2 - base)
        _mark(data[base : base + size + 2], marks)
        marks[size : size + _MARKS_A_WORD] = 0
        word_count = np.uint64(0)
        for word in range((size + _MARKS_A_WORD - 1) // _MARKS_A_WORD):
            marked_words[word_count] = word
            word_count += np.uint64(words[word] != 0)
        for word in marked_words[:word_count]:
            for step in range(_MARKS_A_WORD):
                offset = word * _MARKS_A_WORD + step
                places[count] = base + offset + 2
                count += marks[offset]
    return places[:count]


@kernel
def _ends_with(data: np.ndarray, at: int, text: np.ndarray) -> bool:
    """Tell whether `text` is in `data` with its last byte at `at`."""
    start = at + 1 - len(text)
    for offset in range(len(text)):  # noqa: SIM110 (numba)
        if start < 0 or data[start + offset] != text[offset]:
            return False
    return True


@kernel
def _asks_for_parse(data: np.ndarray, at: int, wanted: np.ndarray) -> bool:
    """Tell whether the mark at `at` starts a wanted RIC, or shows that the item is a withdrawal."""
    end = at + 1
    starts_ric = data[at] == COLON and data[at - 1] == _R and data[at - 2] == QUOTE
    if starts_ric:
        while data[end] != QUOTE and data[end] != _CARET and data[end] != NEWLINE:
            if data[end] == BACKSLASH:  # only a parser can tell which RIC an escape spells
                return True
            end += 1
        return bool(wanted[_slot(data, at + 1, end)])
    if _ends_with(data, at, _STATUS):
        return bool(data[end] != _U)  # any status but `usable`
    if _ends_with(data, at, _MESSAGE_TYPE):
        while data[end] == SPACE or data[end] == COLON or data[end] == QUOTE:
            end += 1
        return bool(data[end] == _SEVEN)  # a deletion
    return False


@kernel
def _trimmed(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Narrow a line's bounds so that they leave out the white space and commas at its ends."""
    while start < end and (data[start] <= SPACE or data[start] == COMMA):
        start += 1
    while start < end and (data[end - 1] <= SPACE or data[end - 1] == COMMA):
        end -= 1
    return start, end


@kernel
def scan_lines(
    data: np.ndarray, wanted: np.ndarray, ric_counts: np.ndarray, ric_names: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """Choose the lines to parse, and return them with the numbers of items and of lines in `data`.

    A chosen line is a row of four numbers: its start, its end, the items before it and the lines before it.
    A line is skipped only if it is framed like one item, with braces around one list of subjects. Its RICs are
    then counted in the arrays of a `SkippedRics`.
    """
    places = _marked_places(data)
    chosen = np.empty((1024, 4), np.int64)
    chosen_count = 0
    items = 0
    lines = 0
    ric_starts = np.empty(len(places), np.int64)  # of the skipped lines, and of this one
    rics = 0
    # These four describe the line that is being walked.
    line_start = 0
    subject_lists = 0
    rics_before_line = 0
    must_parse = False
    for at in range(min(2, len(data))):  # before the first mark: no item is this short
        if data[at] == NEWLINE and data[0] <= SPACE:
            line_start = at + 1
            lines += 1
    for at in places:
        if data[at] != NEWLINE:
            if _ends_with(data, at, _SUBJECTS):
                subject_lists += 1
            elif not must_parse:
                must_parse = _asks_for_parse(data, at, wanted)
                if data[at - 1] == _R and data[at - 2] == QUOTE:
                    ric_starts[rics] = at + 1
                    rics += 1
            continue
        start, end = _trimmed(data, line_start, at)
        if start < end:
            is_framed = subject_lists == 1 and data[start] == OPEN_BRACE and data[end - 1] == CLOSE_BRACE
            if must_parse or not is_framed:
                if chosen_count == len(chosen):
                    chosen = np.concatenate((chosen, chosen))
                chosen[chosen_count] = start, end, items, lines
                chosen_count += 1
                rics = rics_before_line
            items += 1
        lines += 1
        line_start = at + 1
        subject_lists = 0
        rics_before_line = rics
        must_parse = False
    _tally(data, ric_starts[:rics], ric_counts, ric_names)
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
