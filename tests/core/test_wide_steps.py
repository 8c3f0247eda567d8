import numpy as np
from numba import njit

from newsalpha.core.wide_steps import BLOCK, bits_where, lowest_bit, word_at


@njit
def read(data, at, byte):
    bits = bits_where(data, at, byte)
    return bits, lowest_bit(bits), word_at(data, at)


def test_wide_reads_agree_with_a_byte_at_a_time():
    data = np.random.default_rng(0).choice(np.array([0, 34, 200, 255], np.uint8), 200)
    for at in range(len(data) - BLOCK + 1):
        for byte in (34, 200, 7):
            places = np.flatnonzero(data[at : at + BLOCK] == byte).tolist()
            word = int.from_bytes(data[at : at + 8].tobytes(), "little")
            assert read(data, at, byte) == (sum(1 << place for place in places), min(places, default=BLOCK), word)
