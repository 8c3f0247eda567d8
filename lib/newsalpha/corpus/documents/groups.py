"""Grouping rows with NumPy. A group is a number from zero up, and `groups` holds one for each row."""

import numpy as np
import pyarrow as pa

_WIDEST_SPAN = 1 << 31  # so that two codes fit in one number


def group_numbers(*keys: np.ndarray | pa.Array) -> np.ndarray:
    """Number the distinct combinations of the keys, in order of first appearance."""
    if len(keys) == 1:
        return _numbered(keys[0])
    groups = _codes(keys[0])
    for key in keys[1:]:
        codes = _codes(key)
        groups = _numbered(groups * (codes.max(initial=0) + 1) + codes)
    return groups


def _codes(key: np.ndarray | pa.Array) -> np.ndarray:
    """Give each distinct value a small number from zero up. Small whole numbers need no hashing for that."""
    if isinstance(key, np.ndarray) and key.dtype.kind in "bi" and len(key):
        least = int(key.min())
        if int(key.max()) - least < _WIDEST_SPAN:
            return key.astype(np.int64) - least
    return _numbered(key)


def _numbered(key: np.ndarray | pa.Array) -> np.ndarray:
    """Number the distinct values in order of first appearance."""
    values = pa.array(key) if isinstance(key, np.ndarray) else key
    encoded = values.dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.int64)


def is_first(*keys: np.ndarray | pa.Array) -> np.ndarray:
    """Mark the first row of each distinct combination of the keys."""
    highest_so_far = np.maximum.accumulate(group_numbers(*keys))
    return np.diff(highest_so_far, prepend=-1) > 0


def group_max(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give each row the largest value of its group. No value may be under -1."""
    largest = np.full(len(groups), -1)
    np.maximum.at(largest, groups, values)
    return largest[groups]


def is_followed_by(groups: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """Mark the rows whose group has an event in a later row."""
    rows = np.arange(len(groups))
    last_event = group_max(groups, np.where(is_event, rows, -1))
    return last_event > rows
