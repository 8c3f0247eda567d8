"""Numbering the distinct words in a buffer of bytes, with a hash table and without a copy of any word."""

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.core.wide_steps import FIRST_BYTES, word_at

_FIRST_TABLE_BITS = 16
_EMPTY = -1

# A word of up to eight bytes is its own key. A longer one is hashed, and compared in full.
_KEY_BYTES = 8
HASH_BASE = np.uint64(0x100000001B3)  # FNV's prime
_HASHED = np.uint64(0xFF << 56)  # no UTF-8 byte is FF, so no short word has such a key
SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads keys evenly over the slots


def number_words(content: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each word an id, counted in order of first use. Also return the first word that has each id."""
    ids = np.empty(len(starts), np.int32)
    first_uses = np.empty(0, np.int64)
    done = 0
    table_bits = _FIRST_TABLE_BITS
    while done < len(starts):
        done, first_uses = _fill_table(content, starts, lengths, ids, known=first_uses, done=done, bits=table_bits)
        table_bits += 2
    return ids, first_uses


@kernel
def _fill_table(
    content: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    ids: np.ndarray,
    known: np.ndarray,
    done: int,
    bits: int,
) -> tuple[int, np.ndarray]:
    """Set `ids` from word `done` on, until a table of 2**bits slots is half full.

    `known` holds the first uses so far. Returns how many words are then done, and the first uses among them.
    """
    slot_count = 1 << bits
    slot_keys = np.zeros(slot_count, np.uint64)
    slot_ids = np.full(slot_count, _EMPTY, np.int32)
    first_uses = np.empty(slot_count // 2, np.int64)
    count = 0
    last_whole_key = len(content) - _KEY_BYTES  # the last place from which a key can be read at once
    replay_start = done - len(known)
    for step in range(replay_start, len(starts)):
        # The known words go in first, in their order, and so keep their ids.
        word = known[step - replay_start] if step < done else step
        if count == len(first_uses):
            return word, first_uses

        start = np.uint64(starts[word])
        length = np.uint64(lengths[word])
        if length <= _KEY_BYTES and starts[word] <= last_whole_key:
            key = word_at(content, starts[word]) & FIRST_BYTES[length]
        else:
            key = _key_by_byte(content, start, length)

        slot = (key * SCATTER) >> np.uint64(64 - bits)
        while slot_ids[slot] != _EMPTY:
            if slot_keys[slot] == key:
                if length <= _KEY_BYTES:
                    break
                other = first_uses[slot_ids[slot]]
                is_same = lengths[other] == lengths[word]
                if is_same:
                    other_start = np.uint64(starts[other])
                    for at in range(length):
                        is_same &= content[start + at] == content[other_start + at]
                if is_same:
                    break
            slot = (slot + np.uint64(1)) & np.uint64(slot_count - 1)

        if slot_ids[slot] == _EMPTY:
            slot_keys[slot] = key
            slot_ids[slot] = count
            first_uses[count] = word
            count += 1
        ids[word] = slot_ids[slot]
    return len(starts), first_uses[:count]


@kernel_part
def _key_by_byte(content: np.ndarray, start: np.uint64, length: np.uint64) -> np.uint64:
    key = np.uint64(0)
    if length <= _KEY_BYTES:
        for at in range(length):
            key |= np.uint64(content[start + at]) << np.uint64(8 * at)
        return key
    for at in range(start, start + length):
        key = key * HASH_BASE + np.uint64(content[at])
    return key | _HASHED
