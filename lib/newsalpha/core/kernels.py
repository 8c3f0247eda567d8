"""Compilation of hot loops, and their view of Arrow strings."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
unsigned = np.uint64  # as an index, it spares a kernel the test for counting from the end


class _KernelCache(FunctionCache):
    """Loads a compiled kernel without first setting up the compiler, which would import SciPy and much of numba."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # a kernel's arrays need the runtime that counts references
        return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk where that is possible. Type checkers still see the function's signature."""
    compiled: Any = numba.njit(nogil=True, no_cfunc_wrapper=True)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError, OSError):  # there is no place for a cache
        cache = _KernelCache(function)
        is_zipped = not os.path.exists(function.__code__.co_filename)
        if is_zipped:  # numba would first try that cache's folder when the kernel is called, and fail there
            _require_writable(cache.cache_path)
        compiled._cache = cache
    return cast(Function, compiled)


def kernel_part(function: Function) -> Function:
    """Compile a function into the kernels that call it, which is quicker than making it a kernel of its own."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, forceinline=True)(function))


def _require_writable(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def string_buffers(texts: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """View strings as a kernel can read them. A null is an empty string.

    Returns all of their UTF-8 bytes, and the offset at which each string starts, with one more for the end of the last.
    """
    wide = texts.cast(pa.large_string()).fill_null("")
    joined = wide.combine_chunks() if isinstance(wide, pa.ChunkedArray) else wide
    buffers: list[Any] = joined.buffers()  # the stubs do not know that a Buffer is bytes-like
    _, offset_buffer, content_buffer = buffers
    content = np.frombuffer(content_buffer or b"", np.uint8)
    content.flags.writeable = False  # numba compiles apart for writable arrays, so all are made read-only
    offsets = np.frombuffer(offset_buffer, np.int64)[joined.offset : joined.offset + len(joined) + 1]
    return content, offsets.copy()


def strings_from(content: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    """Turn bytes and offsets, as `string_buffers` gives them, back into strings without copying."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.data), pa.py_buffer(content.data))
