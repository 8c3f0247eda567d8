"""Dropout for a CPU, on which torch's own can cost more than the layers around it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from newsalpha.core.kernels import kernel

_DRAWS = 1 << 32  # the values that a draw can take
_BITS_OF_WIDTH = {2: torch.int16, 4: torch.int32, 8: torch.int64}
_MIXERS = np.array([0x21F0AAAD, 0x735A2D97], np.uint32)  # two rounds of these mix 32 bits well
_MASKED = -1e30  # a score that gets no weight, and stays finite in bfloat16
_SCORES_AT_ONCE = 1 << 21  # which stay in the processor's cache from one step of attention to the next


class Dropout(nn.Dropout):
    """torch's layer, with quicker draws on a CPU."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.p and input.is_cpu) or torch.compiler.is_compiling():
            return super().forward(input)
        return _thinned(input, self.p) * (1 / (1 - self.p))


class QuickAttentionDropout(TorchFunctionMode):
    """While this is entered, attention with dropout on a CPU uses these draws, and stays in the inputs' precision."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        chosen = _attention if func is functional.scaled_dot_product_attention else func
        return chosen(*args, **(kwargs or {}))


def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """Do what `scaled_dot_product_attention` does. What is not an encoder's dropout on a CPU is left to it."""
    if not (dropout_p and query.is_cpu and query.dim() == 4) or is_causal or enable_gqa:
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    texts, heads, length, width = query.shape
    query = query * (width**-0.5 if scale is None else scale)
    at_once = max(_SCORES_AT_ONCE // (heads * length * key.shape[2]), 1)
    queries, keys, values = (rows.split(at_once) for rows in (query, key, value))
    biases = None if attn_mask is None else _bias_of(attn_mask, query.dtype).expand(texts, -1, -1, -1).split(at_once)
    outputs = []
    for part in range(len(queries)):
        scores = queries[part] @ keys[part].transpose(2, 3)
        if biases:
            scores += biases[part]
        outputs.append(_thinned(scores.softmax(dim=-1), dropout_p) @ values[part])
    return torch.cat(outputs) * (1 / (1 - dropout_p))


def _bias_of(mask: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Turn a mask into four dimensions of numbers that are added to the scores."""
    if mask.dtype == torch.bool:
        mask = torch.zeros(mask.shape, dtype=dtype).masked_fill_(~mask, _MASKED)
    return mask.clamp(min=_MASKED)[(None,) * (4 - mask.dim())]


def _thinned(values: torch.Tensor, share: float) -> torch.Tensor:
    """Set a random share of the values to zero. The draws follow torch's seed."""
    seeds = torch.randint(_DRAWS, (2,)).numpy().astype(np.uint32)
    thinned: torch.Tensor = _Thinning.apply(values, seeds, np.uint32(share * (_DRAWS - 1)))
    return thinned


class _Thinning(torch.autograd.Function):
    """Keeps no mask, since the same seeds give the gradient the same draws."""

    @staticmethod
    def forward(ctx: Any, values: torch.Tensor, seeds: np.ndarray, least_kept: np.uint32) -> torch.Tensor:
        ctx.draws = seeds, least_kept
        return _thinned_by(values, seeds, least_kept)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _thinned_by(gradient, *ctx.draws), None, None


def _thinned_by(values: torch.Tensor, seeds: np.ndarray, least_kept: np.uint32) -> torch.Tensor:
    thinned = torch.empty(values.shape, dtype=values.dtype)
    as_bits = _BITS_OF_WIDTH[values.element_size()]  # NumPy has no bfloat16, and a zero is all zeros in any format
    source, target = (tensor.detach().contiguous().view(-1).view(as_bits).numpy() for tensor in (values, thinned))
    _thin(source, target, seeds, least_kept)
    return thinned


@kernel
def _thin(source: np.ndarray, target: np.ndarray, seeds: np.ndarray, least_kept: np.uint32) -> None:
    """Copy the values whose draws reach `least_kept`. A draw is a hash of its place, so many are made at once."""
    first_seed, second_seed = seeds[0], seeds[1]
    for place in range(len(source)):
        draw = np.uint32(np.uint32(place) + first_seed)
        draw = np.uint32(np.uint32(draw ^ (draw >> np.uint32(16))) * _MIXERS[0])
        draw = np.uint32(np.uint32(draw ^ (draw >> np.uint32(15)) ^ second_seed) * _MIXERS[1])
        draw = np.uint32(draw ^ (draw >> np.uint32(15)))
        target[place] = source[place] * (draw >= least_kept)
