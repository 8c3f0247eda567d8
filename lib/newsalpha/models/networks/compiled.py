"""Training with little work for the host, which a GPU would wait for: rows on the device, fixed shapes, compiled steps.

It takes the same batches as the plain path, and so the same steps. All of it runs on a CPU too.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Protocol, cast, runtime_checkable

import numpy as np
import torch
from torch import nn

from newsalpha.core.processes import process_count
from newsalpha.errors import InputError
from newsalpha.models.networks.training import Inputs, Piece, loss_scale, own_share
from newsalpha.models.spool import row_slices

BACKEND = "inductor"

_LEAST_STEPS = 10_000  # fewer take a GPU less time than compiling would
_MOST_OF_MEMORY = 0.25  # the share of a GPU's memory that the rows may take
_NUMBERS_AT_ONCE = 1 << 26  # in the batches that are laid out together


class DeviceRows(Protocol):
    """All training rows, on the device. After the last comes an empty one, which fills short batches."""

    lengths: np.ndarray  # of each row, the empty one too
    width: int  # how many numbers a row has, once it is laid out

    def batches(self, rows: np.ndarray) -> Sequence[object]:
        """Lay out what the module takes. `rows` has a line for each batch, with its longest text first."""
        ...


@runtime_checkable
class Movable(Inputs, Protocol):
    """Inputs that can be kept on a device."""

    def on_device(self, device: torch.device) -> DeviceRows: ...


class DeviceFeed:
    """Keeps all rows on the device, and lays out many batches there at once, each with the same number of rows."""

    def __init__(self, inputs: Movable, targets: np.ndarray, device: torch.device, batch_size: int) -> None:
        self._rows = inputs.on_device(device)
        self._targets = np.pad(targets, ((0, 1), (0, 0)))
        self._empty_row = len(targets)
        self._device = device
        self._size = ceil(min(batch_size, len(targets)) / process_count())

    def steps(self, batches: Sequence[np.ndarray]) -> Iterator[list[Piece]]:
        at_once = ceil(_NUMBERS_AT_ONCE / (self._size * self._rows.width))
        for some in row_slices(len(batches), at_once):
            rows = self._filled(batches[some])
            scales = np.array([loss_scale(batch) for batch in batches[some]], np.float32)
            targets = sent(self._targets[rows] * scales[:, None, None], self._device)
            for inputs, of_batch in zip(self._rows.batches(rows), targets, strict=True):
                torch.compiler.cudagraph_mark_step_begin()
                yield [Piece(inputs, of_batch)]

    def _filled(self, batches: Sequence[np.ndarray]) -> np.ndarray:
        """Return a line for each batch: this process's rows, the longest first, and then the empty row."""
        rows = np.full((len(batches), self._size), self._empty_row)
        for line, batch in zip(rows, batches, strict=True):
            own_rows = own_share(batch)
            line[: len(own_rows)] = own_rows
        longest_first = np.argsort(-self._rows.lengths[rows], axis=1, kind="stable")
        return np.take_along_axis(rows, longest_first, axis=1)


def sent(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Copy an array to the device. On CUDA, that does not wait for the work that is queued there."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def pays_to_compile(inputs: Inputs, device: torch.device, steps: int) -> bool:
    """Say whether a fit is long enough, on a GPU with room for its rows. Other users of it play no part."""
    if device.type != "cuda" or steps < _LEAST_STEPS:
        return False
    room = _MOST_OF_MEMORY * torch.cuda.get_device_properties(device).total_memory
    return bool(sum(array.nbytes for array in inputs.arrays()) <= room)


@contextmanager
def compiled(objective: nn.Module) -> Iterator[nn.Module]:
    """Compile the forward and backward passes, once for each shape. On a GPU, each is replayed as a CUDA graph."""
    mode = "reduce-overhead" if BACKEND == "inductor" else None
    try:
        yield cast(nn.Module, torch.compile(objective, fullgraph=True, dynamic=False, backend=BACKEND, mode=mode))
    except torch._dynamo.exc.TorchDynamoException as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"compile: torch cannot compile this network here, so set it to false: {cause}") from error
    finally:
        # torch compiles a function for only eight shapes, and each fold of a study has its own.
        torch.compiler.reset()
