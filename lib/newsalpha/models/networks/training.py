"""One epoch of training, and one pass of prediction, for any of the networks."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import nn

from newsalpha.core.processes import process_count, process_rank
from newsalpha.models.networks.checkpoint import Quality
from newsalpha.models.networks.processes import sum_over_processes, without_averaging
from newsalpha.models.pytorch.devices import as_current, device_of, exact_convolutions, mixed_precision
from newsalpha.models.spool import row_slices

_PREDICTED_AT_ONCE = 256  # rows


class Inputs(Protocol):
    """Documents in the form that one kind of network reads."""

    def arrays(self) -> tuple[np.ndarray, ...]:
        """Return the arrays that hold all of it, for a digest."""
        ...

    def pieces(self, rows: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, object]]:
        """Yield a batch in pieces: each one's rows, in the order of its outputs, and what the module takes for them."""
        ...


class Piece(NamedTuple):
    """The rows of one pass through a module."""

    inputs: object
    targets: torch.Tensor  # each row's weight in the loss, in the column of its class; a row of zeros does not count


class Feed(Protocol):
    """Brings the training rows to the device."""

    def steps(self, batches: Sequence[np.ndarray]) -> Iterator[list[Piece]]:
        """Yield this process's share of each batch."""
        ...


@dataclass(frozen=True)
class HostFeed:
    """Builds each batch in the host's memory, in whatever shape takes the least arithmetic."""

    inputs: Inputs
    targets: np.ndarray
    device: torch.device

    def steps(self, batches: Sequence[np.ndarray]) -> Iterator[list[Piece]]:
        for batch in batches:
            own_rows = own_share(batch)
            scale = loss_scale(batch)
            if len(own_rows) == 0:
                # The others wait for every process's backward pass, so this one runs a row that counts for nothing.
                own_rows = batch[:1]
                scale = 0.0
            yield [
                Piece(piece, torch.as_tensor(self.targets[rows] * scale, device=self.device))
                for rows, piece in self.inputs.pieces(own_rows, self.device)
            ]


class Objective(nn.Module):
    """A module with its loss, so that the two are compiled and shared among processes as one."""

    def __init__(self, module: nn.Module, in_bfloat16: bool) -> None:
        super().__init__()
        self.module = module
        self.in_bfloat16 = in_bfloat16

    def forward(self, inputs: object, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the weighted cross entropy, and for the record the same beside the count of rows that are right."""
        with mixed_precision(targets.device, self.in_bfloat16):
            scores = self.module(inputs).float()
        loss = -(scores.log_softmax(dim=1) * targets).sum()
        is_right = targets.gather(1, scores.argmax(dim=1, keepdim=True)) > 0
        return loss, torch.stack([loss.detach(), is_right.float().sum()])


def targets_of(codes: np.ndarray, row_weights: np.ndarray, classes: int) -> np.ndarray:
    targets = np.zeros((len(codes), classes), np.float32)
    targets[np.arange(len(codes)), codes] = row_weights
    return targets


def own_share(batch: np.ndarray) -> np.ndarray:
    """Return this process's rows of a batch."""
    return batch[process_rank() :: process_count()]


def loss_scale(batch: np.ndarray) -> float:
    """Return the factor on each row's loss, by which the processes' mean gradient is that of the batch's mean loss."""
    return process_count() / len(batch)


def train_epoch(
    objective: nn.Module, optimizer: torch.optim.Optimizer, feed: Feed, batches: Sequence[np.ndarray]
) -> Quality:
    """Take a step for each batch, and return the mean quality. Several processes take the steps that one would."""
    objective.train()
    totals = torch.zeros(2, device=device_of(objective))  # read only at the end, since reading waits for a GPU
    for pieces in feed.steps(batches):
        optimizer.zero_grad()
        for number, piece in enumerate(pieces, start=1):
            is_last = number == len(pieces)
            with nullcontext() if is_last else without_averaging(objective):
                loss, record = objective(piece.inputs, piece.targets)
                totals += record
                loss.backward()
        optimizer.step()
    total_loss, total_right = sum_over_processes(totals)
    return Quality(loss=total_loss / process_count() / len(batches), accuracy=total_right / sum(map(len, batches)))


def predict_scores(
    module: nn.Module, inputs: Inputs, documents: int, classes: int, in_bfloat16: bool = False
) -> np.ndarray:
    """Return the module's outputs, with a row for each document.

    In bfloat16 a row's third digit depends on the others in its batch, so that is only for comparing epochs.
    """
    device = device_of(module)
    all_rows = np.arange(documents)
    order = []
    outputs = []
    module.eval()
    with torch.no_grad(), as_current(device), exact_convolutions(), mixed_precision(device, in_bfloat16):
        for batch in row_slices(documents, _PREDICTED_AT_ONCE):
            for rows, piece in inputs.pieces(all_rows[batch], device):
                order.append(rows)
                outputs.append(module(piece))
    scores = np.empty((documents, classes))
    scores[np.concatenate(order)] = torch.cat(outputs).float().cpu().numpy()
    return scores
