"""What a kernel needs to work on many bytes or numbers at once. LLVM chooses the processor's own instructions for each.

None of these checks its bounds. The array must be contiguous, and must go on for as many bytes as are read.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # the bytes that `bits_where` compares
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)  # masks that keep so many of a word
LANES = 16  # the numbers that `add_scaled` works on
_BYTE = ir.IntType(8)
_WORD = ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, BLOCK)
_REALS = ir.VectorType(ir.FloatType(), LANES)


def _read(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """Load a value of this kind from the array and the place that are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.gep(array.data, [arguments[1]])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _in_every_lane(builder: Any, value: Any, kind: Any) -> Any:
    lane = ir.IntType(32)
    in_first = builder.insert_element(kind(None), value, lane(0))
    return builder.shuffle_vector(in_first, in_first, ir.VectorType(lane, kind.count)(None))


def _bits_where(_typing: Any, data: Any, _at: Any, _byte: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _read(context, builder, signature, arguments, _BYTES)
        every_lane = _in_every_lane(builder, arguments[2], _BYTES)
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


def _add_scaled(_typing: Any, target: Any, _row: Any, _factor: Any, source: Any, _source_row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            return builder.gep(builder.bitcast(array.data, _REALS.as_pointer()), [arguments[place + 1]])

        scaled = builder.fmul(_in_every_lane(builder, arguments[2], _REALS), builder.load(address(3), align=4))
        builder.store(builder.fadd(builder.load(address(0), align=4), scaled), address(0), align=4)

    if not target == source == types.float32[:, ::1]:
        return None
    return types.void(target, types.int64, types.float32, source, types.int64), emit


def _prefetch(_typing: Any, values: Any, _at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), _BYTE.as_pointer())
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]  # for reading, into every cache, of data
        kind = ir.FunctionType(ir.VoidType(), [given.type for given in (address, *options)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *options])

    return types.void(values, types.int64), emit


# `bits_where(data, at, byte)` has bit n set where `data[at + n] == byte`.
bits_where = cast(Callable[[np.ndarray, int, int], np.uint64], intrinsic(_bits_where))
# `word_at(data, at)` is the eight bytes from `at`, with the first as its lowest.
word_at = cast(Callable[[np.ndarray, int], np.uint64], intrinsic(_word_at))
# `lowest_bit(bits)` is the place of the lowest bit that is set, or 64 if none is.
lowest_bit = cast(Callable[[np.uint64], int], intrinsic(_lowest_bit))
# `add_scaled(target, row, factor, source, source_row)` does `target[row] += factor * source[source_row]`.
# Both are arrays of float32 with `LANES` columns.
add_scaled = cast(Callable[[np.ndarray, int, float, np.ndarray, int], None], intrinsic(_add_scaled))
# `prefetch(values, at)` starts to bring a value from memory, and does not wait for it.
prefetch = cast(Callable[[np.ndarray, int], None], intrinsic(_prefetch))
