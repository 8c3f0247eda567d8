"""Numbering n-grams without spelling them out.

The n-grams of one length are a level. An n-gram's key is one integer: its last symbol in the high half, and in the low
half the number of its prefix in the level below. A hash table, `slots`, leads from a key to the n-gram's own number.

`numbers` holds, for each place in a piece of the texts, the number of the n-gram that starts there, or -1. Each level
reads the numbers of the level below from it, and writes its own in their place.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part, unsigned
from newsalpha.core.wide_steps import prefetch
from newsalpha.models.spool import Spool
from newsalpha.models.vectorizers.sequences import Sequences

_PREFIX_BITS = 32
_PREFIX_MASK = (1 << _PREFIX_BITS) - 1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing
_AHEAD = 8  # places
_CACHED_SLOTS = 1 << 16

# The columns of the counts while a level is counted.
_TOTAL = 0
_DOCUMENTS = 1
_LAST_TEXT = 2  # the last text that had the n-gram, numbered from 1


class Level(NamedTuple):
    """The n-grams of one length, in the order of their first appearance."""

    keys: np.ndarray
    totals: np.ndarray  # how often each occurs
    documents: np.ndarray  # in how many texts
    numbers: np.ndarray  # for each place in all the texts


def prefixes_of(keys: np.ndarray) -> np.ndarray:
    return keys & _PREFIX_MASK


def last_symbols_of(keys: np.ndarray) -> np.ndarray:
    return keys >> _PREFIX_BITS


def keys_from(prefixes: np.ndarray, last_symbols: np.ndarray) -> np.ndarray:
    return last_symbols << _PREFIX_BITS | prefixes


def count_level(texts: Sequences, prefixes: Iterable[np.ndarray], length: int) -> Level:
    """Number and count the n-grams of this length. `prefixes` are the `numbers` of the level below, for each piece."""
    all_numbers = Spool(np.int32)
    keys = np.empty(0, np.int64)
    counts = np.empty((0, 3), np.uint32)
    slots = np.empty(0, np.int32)
    size = 0
    first_text = 0
    for offsets, numbers in zip(texts.pieces(), prefixes, strict=True):
        most_needed = size + int(offsets[-1] - offsets[0])  # if every place brought a new n-gram
        if most_needed >= len(keys):
            room = 1 << most_needed.bit_length()
            keys = _grown(keys[:size], room)
            counts = _grown(counts[:size], room)
            slots = _hash_table(keys[:size], 2 * room)
        size = _count(
            texts.symbols_in(offsets), offsets - offsets[0], numbers, length, slots, keys, counts, size, first_text
        )
        all_numbers.append(numbers)
        first_text += len(offsets) - 1
    return Level(
        keys[:size].copy(), counts[:size, _TOTAL].copy(), counts[:size, _DOCUMENTS].copy(), all_numbers.array()
    )


def find_levels(texts: Sequences, keys_by_level: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Yield for each piece the `numbers` of each level, which are places in its keys."""
    tables = [_hash_table(keys, 2 << len(keys).bit_length()) for keys in keys_by_level]
    for offsets, numbers in zip(texts.pieces(), empty_prefixes(texts), strict=True):
        found = []
        for length, (keys, slots) in enumerate(zip(keys_by_level, tables, strict=True), start=1):
            _find(texts.symbols_in(offsets), offsets - offsets[0], numbers, length, slots, keys)
            found.append(numbers.copy())
        yield found


def empty_prefixes(texts: Sequences) -> Iterator[np.ndarray]:
    """Yield for each piece the `numbers` below the first level."""
    return (np.zeros(offsets[-1] - offsets[0], np.int32) for offsets in texts.pieces())


def kept_prefixes(texts: Sequences, numbers: np.ndarray, is_kept: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for each piece a level's `numbers`, with -1 for the n-grams that are not to be continued."""
    own_numbers = np.where(is_kept, np.arange(len(is_kept), dtype=np.int32), np.int32(-1))
    return (renumbered(numbers[offsets[0] : offsets[-1]], own_numbers) for offsets in texts.pieces())


@kernel
def renumbered(numbers: np.ndarray, new_numbers: np.ndarray) -> np.ndarray:
    """Give the n-gram at each place its new number."""
    found = np.empty(len(numbers), np.int32)
    for place in range(len(numbers)):
        found[place] = new_numbers[unsigned(numbers[place])] if numbers[place] >= 0 else -1
    return found


def _grown(values: np.ndarray, rows: int) -> np.ndarray:
    larger = np.empty((rows, *values.shape[1:]), values.dtype)
    larger[: len(values)] = values
    return larger


@kernel_part
def _key(prefix: int, last_symbol: int) -> np.int64:
    return np.int64(last_symbol) << _PREFIX_BITS | prefix


@kernel_part
def _first_slot(key: np.int64, slots: np.ndarray) -> int:
    return int(np.int64(np.uint64(key) * _GOLDEN_RATIO >> np.uint64(32)) & (len(slots) - 1))


@kernel_part
def _look_ahead(
    place: int, symbols: np.ndarray, numbers: np.ndarray, length: int, slots: np.ndarray, keys: np.ndarray
) -> None:
    """Send for the slot of a later place, and for the key of a nearer one. A large table is mostly waited for."""
    far, near = place + 2 * _AHEAD, place + _AHEAD
    if len(slots) > _CACHED_SLOTS and far + length <= len(symbols):
        prefetch(slots, _first_slot(_key(numbers[far], symbols[far + length - 1]), slots))
        prefetch(keys, slots[_first_slot(_key(numbers[near], symbols[near + length - 1]), slots)])


@kernel_part
def _slot(key: np.int64, slots: np.ndarray, keys: np.ndarray) -> int:
    """Return the slot where the key's number is, or belongs. The number of slots is a power of two."""
    mask = len(slots) - 1
    slot = _first_slot(key, slots)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _hash_table(keys: np.ndarray, size: int) -> np.ndarray:
    slots = np.full(size, -1, np.int32)
    for number in range(len(keys)):
        slots[_slot(keys[number], slots, keys)] = number
    return slots


@kernel
def _count(
    symbols: np.ndarray,
    offsets: np.ndarray,
    numbers: np.ndarray,
    length: int,
    slots: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    size: int,
    first_text: int,
) -> int:
    """Add some texts' n-grams to the `size` that are known, and return how many are known then."""
    for text in range(len(offsets) - 1):
        text_number = first_text + text + 1
        end = offsets[text + 1]
        for place in range(offsets[text], end):
            _look_ahead(place, symbols, numbers, length, slots, keys)
            if numbers[place] < 0 or place + length > end:
                numbers[place] = -1
                continue
            key = _key(numbers[place], symbols[place + length - 1])
            slot = _slot(key, slots, keys)
            number = slots[slot]
            if number < 0:
                number = size
                size += 1
                slots[slot] = number
                keys[number] = key
                counts[number, _TOTAL] = 0
                counts[number, _DOCUMENTS] = 0
                counts[number, _LAST_TEXT] = 0
            numbers[place] = number
            is_first_in_text = counts[number, _LAST_TEXT] != text_number
            counts[number, _TOTAL] += 1
            counts[number, _DOCUMENTS] += is_first_in_text  # no branch, which the processor could not predict
            counts[number, _LAST_TEXT] = text_number
    return size


@kernel
def _find(
    symbols: np.ndarray, offsets: np.ndarray, numbers: np.ndarray, length: int, slots: np.ndarray, keys: np.ndarray
) -> None:
    for text in range(len(offsets) - 1):
        end = offsets[text + 1]
        for place in range(offsets[text], end):
            _look_ahead(place, symbols, numbers, length, slots, keys)
            last = place + length - 1
            if numbers[place] < 0 or last >= end or symbols[last] < 0:
                numbers[place] = -1
            else:
                key = _key(numbers[place], symbols[last])
                numbers[place] = slots[_slot(key, slots, keys)]
