"""A network's progress, and the file from which an interrupted fit goes on."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import safetensors.torch
import torch
from torch import nn

from newsalpha.core.processes import is_first_process
from newsalpha.storage import filesystem

Tensors = dict[str, torch.Tensor]

_LEAST_SECONDS_APART = 30  # writing a large network with its optimizer can take as long as a short epoch


class Quality(NamedTuple):
    """How well a network does on some rows."""

    loss: float
    accuracy: float


@dataclass
class Progress:
    """What the epochs so far have come to."""

    validation: list[Quality] = field(default_factory=list)  # zeros without validation rows
    training: list[Quality] = field(default_factory=list)
    best_weights: Tensors = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return len(self.validation)

    @property
    def validation_losses(self) -> list[float]:
        return [epoch.loss for epoch in self.validation]


@dataclass
class Checkpoint:
    path: str | None  # none for a fit that keeps no checkpoint
    module: nn.Module
    optimizer: torch.optim.Optimizer
    _saved_at: float = field(default_factory=time.monotonic)

    def resume(self) -> Progress:
        """Put the module and the optimizer into the saved state, if there is one."""
        if self.path is None or not filesystem.exists(self.path):
            return Progress()
        saved = safetensors.torch.load(filesystem.read_bytes(self.path))
        latest_weights = _under("now/", saved)
        if latest_weights:
            self.module.load_state_dict(latest_weights)
            self._restore_optimizer(saved)
        return Progress(
            validation=[Quality(*epoch) for epoch in saved["validation"].tolist()],
            training=[Quality(*epoch) for epoch in saved["training"].tolist()],
            best_weights=_under("best/", saved),
        )

    def save(self, progress: Progress, is_done: bool) -> None:
        """Write the file, if enough work is at stake. A fit that is done needs only its losses and best weights."""
        is_due = is_done or time.monotonic() - self._saved_at >= _LEAST_SECONDS_APART
        if self.path is None or not is_due or not is_first_process():
            return
        tensors = {
            "validation": torch.tensor(progress.validation, dtype=torch.float64),
            "training": torch.tensor(progress.training, dtype=torch.float64),
            **_prefixed("best/", progress.best_weights),
        }
        if not is_done:
            tensors |= _prefixed("now/", self.module.state_dict())
            for number, moments in self.optimizer.state_dict()["state"].items():
                tensors |= _prefixed(f"adam/{number}/", moments)
        on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        filesystem.write_atomically(self.path, safetensors.torch.save(on_cpu))
        self._saved_at = time.monotonic()

    def _restore_optimizer(self, saved: Tensors) -> None:
        state = {}
        for number, _ in enumerate(self.module.parameters()):
            moments = _under(f"adam/{number}/", saved)
            if moments:
                state[number] = moments
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})


def _prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
