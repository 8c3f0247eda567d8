"""What a kernel needs to look at many bytes at once. LLVM chooses the processor's own instructions for each.

None of these checks its bounds. The array must be contiguous, and must go on for as many bytes as are read.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

BLOCK = 64  # the bytes that `bits_where` compares
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)  # masks that keep so many of a word
_BYTE = ir.IntType(8)
_WORD = ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, BLOCK)


def _read(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """Load a value of this kind from the array and the place that are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.gep(array.data, [arguments[1]])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _bits_where(_typing: Any, data: Any, _at: Any, _byte: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _read(context, builder, signature, arguments, _BYTES)
        lane = ir.IntType(32)
        first_lane = builder.insert_element(_BYTES(None), arguments[2], lane(0))
        every_lane = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(lane, BLOCK)(None))
        return builder.bitcast(builder.icmp_unsigned("==", block, every_lane), _WORD)

    return types.uint64(data, types.int64, types.uint8), emit


def _word_at(_typing: Any, data: Any, _at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _read(context, builder, signature, arguments, _WORD)

    return types.uint64(data, types.int64), emit


def _lowest_bit(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


# `bits_where(data, at, byte)` has bit n set where `data[at + n] == byte`.
bits_where = cast(Callable[[np.ndarray, int, int], np.uint64], intrinsic(_bits_where))
# `word_at(data, at)` is the eight bytes from `at`, with the first as its lowest.
word_at = cast(Callable[[np.ndarray, int], np.uint64], intrinsic(_word_at))
# `lowest_bit(bits)` is the place of the lowest bit that is set, or 64 if none is.
lowest_bit = cast(Callable[[np.uint64], int], intrinsic(_lowest_bit))
