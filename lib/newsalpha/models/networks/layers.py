"""The dense layers with which the networks end."""

from collections.abc import Sequence

import torch
from torch import nn

_DRAWS = 1 << 16  # the values that 16 random bits can take


class Dropout(nn.Dropout):
    """Dropout that cuts each 64 random bits into four draws. On a CPU, torch's own can cost more than a layer."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.p and input.is_cpu) or torch.compiler.is_compiling():
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(1 << 63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        is_kept = draws >= int(self.p * _DRAWS) - _DRAWS // 2
        return input * is_kept.view(torch.uint8).to(input.dtype) * (1 / (1 - self.p))


def head(layers: Sequence[int], dropouts: Sequence[float], classes: int) -> nn.Sequential:
    """Make what follows a network's first layer: for each layer ReLU, dropout, and the next layer or the output."""
    steps: list[nn.Module] = []
    next_widths = (*layers[1:], classes)
    for width, next_width, dropout in zip(layers, next_widths, dropouts, strict=True):
        linear = nn.Linear(width, next_width)
        # He's scale. With torch's default, the signal dies away in seven layers.
        nn.init.kaiming_normal_(linear.weight, nonlinearity="relu")
        steps += [nn.ReLU(), Dropout(dropout), linear]
    return nn.Sequential(*steps)


def dropout_per_layer(dropout: float | Sequence[float], layers: Sequence[int]) -> list[float]:
    """Take one rate for all layers, or a rate for each, with none after the list ends."""
    if isinstance(dropout, int | float):
        return [dropout] * len(layers)
    rates = list(dropout[: len(layers)])
    return rates + [0.0] * (len(layers) - len(rates))
