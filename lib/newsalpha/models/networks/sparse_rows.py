"""Texts as rows of n-gram weights, for the dense networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from newsalpha.models.networks.compiled import sent


@dataclass(frozen=True)
class SparseRows:
    """A feature matrix as a network's inputs."""

    matrix: sparse.csr_array

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.matrix.data, self.matrix.indices, self.matrix.indptr

    def pieces(self, rows: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, "SparseRows"]]:
        yield rows, SparseRows(self.matrix[rows])

    def on_device(self, device: torch.device) -> "DeviceSparseRows":
        return DeviceSparseRows(self.matrix, device)

    def __matmul__(self, weight: torch.Tensor) -> torch.Tensor:
        """Sum the weights of each text's n-grams, which is the dense product without its zeros."""
        if weight.is_cpu:
            return _ProductOnCpu.apply(self, weight)
        return _sum_of_weights(self, weight)


def _sum_of_weights(rows: SparseRows, weight: torch.Tensor) -> torch.Tensor:
    values, columns, row_ends = (sent(array, weight.device) for array in rows.arrays())
    return functional.embedding_bag(
        columns, weight, row_ends, mode="sum", per_sample_weights=values, include_last_offset=True
    )


class _ProductOnCpu(torch.autograd.Function):
    """The gradient is as large as the weights, and NumPy gets that much fresh memory far faster than torch does."""

    @staticmethod
    def forward(context: Any, rows: SparseRows, weight: torch.Tensor) -> torch.Tensor:
        context.matrix = rows.matrix
        return _sum_of_weights(rows, weight.detach())

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, torch.from_numpy(context.matrix.T @ gradients[0].numpy())


class DeviceSparseRows:
    """Sparse rows on a device, which are laid out with their zeros. So a batch has one shape, which suits a GPU."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.lengths = np.append(np.diff(matrix.indptr), 0).astype(np.int64)
        self.width = matrix.shape[1]
        self._starts = matrix.indptr
        self._values = sent(matrix.data, device)
        self._columns = sent(matrix.indices, device)

    def batches(self, rows: np.ndarray) -> Sequence[torch.Tensor]:
        device = self._values.device
        lengths = self.lengths[rows.ravel()]
        total = int(lengths.sum())
        starts_when_joined = np.cumsum(lengths) - lengths
        shifts = sent(self._starts[rows.ravel()] - starts_when_joined, device)

        lines = torch.repeat_interleave(sent(lengths, device), output_size=total)  # of each value
        places = torch.arange(total, device=device) + shifts[lines]
        dense = torch.zeros((rows.size, self.width), device=device)
        dense[lines, self._columns[places]] = self._values[places]
        return dense.view(*rows.shape, self.width).unbind()
