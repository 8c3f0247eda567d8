"""An embedding's lookup that keeps torch's own gradient when it is compiled.

The compiler's deterministic gradient adds up the uses of an id one by one, and most of a batch may be padding.
"""

from typing import Any

import torch
from torch import nn

from newsalpha.models.networks.token_rows import PADDING_ID


def look_up(embedding: nn.Embedding, ids: torch.Tensor) -> torch.Tensor:
    """Return each id's vector."""
    return _Lookup.apply(embedding.weight, ids) if torch.compiler.is_compiling() else embedding(ids)


@torch.library.custom_op("newsalpha::embedding_gradient", mutates_args=())
def _embedding_gradient(gradient: torch.Tensor, ids: torch.Tensor, words: int) -> torch.Tensor:
    return torch.ops.aten.embedding_dense_backward(gradient, ids, words, PADDING_ID, False)


@_embedding_gradient.register_fake
def _shape_of_gradient(gradient: torch.Tensor, ids: torch.Tensor, words: int) -> torch.Tensor:
    return gradient.new_empty(words, gradient.shape[-1])


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(ids)
        context.words = len(weight)
        return torch.embedding(weight, ids)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        [ids] = context.saved_tensors
        return _embedding_gradient(gradients[0], ids, context.words), None
