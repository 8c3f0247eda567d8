"""One epoch of training, and one pass of prediction, for any of the networks."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Protocol

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from newsalpha.core.processes import process_count, process_rank
from newsalpha.models.networks.checkpoint import Quality
from newsalpha.models.networks.processes import mean_over_processes, without_averaging
from newsalpha.models.pytorch.devices import device_of, mixed_precision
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


def train_epoch(
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    inputs: Inputs,
    codes: np.ndarray,
    row_weights: np.ndarray,
    batches: Sequence[np.ndarray],
) -> Quality:
    """Take a step for each batch, and return the mean quality. Several processes take the steps that one would."""
    device = device_of(module)
    module.train()
    totals = torch.zeros(2, device=device)
    for batch in batches:
        optimizer.zero_grad()
        own_rows, scale = _own_share(batch)
        pieces = list(inputs.pieces(own_rows, device))
        for number, (rows, piece) in enumerate(pieces, start=1):
            truth = torch.as_tensor(codes[rows], device=device)
            weights = torch.as_tensor(row_weights[rows] * scale / len(batch), dtype=torch.float32, device=device)
            is_last = number == len(pieces)
            with nullcontext() if is_last else without_averaging(module):
                with mixed_precision(device):
                    scores = module(piece).float()
                loss = functional.cross_entropy(scores, truth, reduction="none") @ weights
                loss.backward()
            right = (scores.argmax(dim=1) == truth).sum() * scale
            totals += torch.stack([loss.detach(), right])
        optimizer.step()
    total_loss, total_right = mean_over_processes(totals)
    return Quality(loss=total_loss / len(batches), accuracy=total_right / sum(map(len, batches)))


def predict_scores(module: nn.Module, inputs: Inputs, documents: int, classes: int) -> np.ndarray:
    """Return the module's outputs, with a row for each document."""
    device = device_of(module)
    all_rows = np.arange(documents)
    scores = np.empty((documents, classes))
    module.eval()
    with torch.inference_mode(), mixed_precision(device):
        for batch in row_slices(documents, _PREDICTED_AT_ONCE):
            for rows, piece in inputs.pieces(all_rows[batch], device):
                scores[rows] = module(piece).float().cpu().numpy()
    return scores


def _own_share(batch: np.ndarray) -> tuple[np.ndarray, int]:
    """Return this process's rows of a batch, and the factor on their loss that makes the processes' mean a sum."""
    rows = batch[process_rank() :: process_count()]
    if len(rows) == 0:
        # The others wait for every process's backward pass, so this one runs a row that counts for nothing.
        return batch[:1], 0
    return rows, process_count()
