"""Sliding-window dedup, in linear time."""

import numpy as np

from newsalpha.core.kernels import kernel

_BASE = np.uint64(0x100000001B3)
_MIX = np.uint64(0x9E3779B97F4A7C15)


@kernel
def repeated(ids: np.ndarray, offsets: np.ndarray, window: int) -> np.ndarray:
    """Which words lie in a run of `window` words that has occurred, starting earlier, in the same text.

    A rolling hash only proposes an earlier run, which is then compared word by word. So the result is exact.
    """
    is_repeat = np.zeros(len(ids), np.bool_)
    longest = 1
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    slots = np.full(8 * longest, -1, np.int64)  # a start before the text's own is as good as empty
    leaving = np.uint64(1)
    for _ in range(window):
        leaving *= _BASE
    for text in range(len(offsets) - 1):
        first, end = offsets[text], offsets[text + 1]
        bits = 1
        while 1 << bits < 4 * (end - first):
            bits += 1
        rolling = np.uint64(0)
        for last in range(first, end):
            start = last - window + 1
            rolling = rolling * _BASE + np.uint64(ids[last])
            if start > first:
                rolling -= leaving * np.uint64(ids[start - 1])
            if start < first:
                continue
            slot = np.int64(rolling * _MIX >> np.uint64(64 - bits))
            while slots[slot] >= first:
                matched = 0
                while matched < window and ids[slots[slot] + matched] == ids[start + matched]:
                    matched += 1
                if matched == window:
                    for at in range(start, last + 1):
                        is_repeat[at] = True
                    break
                slot = (slot + 1) & ((1 << bits) - 1)
            else:
                slots[slot] = start
    return is_repeat
