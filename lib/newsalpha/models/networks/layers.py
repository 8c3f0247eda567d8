"""The dense layers with which the networks end."""

from collections.abc import Sequence

from torch import nn

from newsalpha.models.networks.dropout import Dropout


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
