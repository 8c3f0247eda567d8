"""A convolutional network on word ids."""

from collections.abc import Sequence
from math import ceil
from typing import cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from newsalpha.models.base import FitData
from newsalpha.models.networks.embedded import START_DEVIATION, EmbeddingNetwork
from newsalpha.models.networks.layers import dropout_per_layer, head
from newsalpha.models.networks.lookup import look_up
from newsalpha.models.networks.token_rows import PaddedBatch, block_spans
from newsalpha.models.parameters import ConvolutionParameters
from newsalpha.models.vectorizers.sequences import Sequences

_SECOND_WIDTH = 5


class ConvolutionalModule(nn.Module):
    """Convolutions of several widths, pooled and put end to end; a second convolution, pooled; and dense layers."""

    def __init__(self, embedding: nn.Embedding, length: int, shape: ConvolutionParameters, classes: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.length = length
        self.widths = shape.widths
        self.first = nn.ModuleList(nn.Conv1d(embedding.embedding_dim, shape.filters, width) for width in self.widths)
        self.second = nn.Conv1d(shape.filters, shape.filters, _SECOND_WIDTH)
        places_after_first = _pooled_places(length, self.widths)
        places_after_second = ceil((places_after_first - _SECOND_WIDTH + 1) / _SECOND_WIDTH)
        self.dense = nn.Linear(places_after_second * shape.filters, shape.layers[0])
        self.head = head(shape.layers, dropout_per_layer(shape.dropout, shape.layers), classes)

    def forward(self, piece: PaddedBatch) -> torch.Tensor:
        # Skipping takes many small steps of changing shapes, which suit neither a GPU nor the compiler.
        skips_padding = piece.ids.is_cpu and not torch.compiler.is_compiling()
        if skips_padding:
            pooled = self._without_padding(piece)
        else:
            pooled = self._second_layer(self._first_layer(look_up(self.embedding, piece.ids)))
        return self.head(self.dense(pooled.transpose(1, 2).flatten(1)))

    def _first_layer(self, vectors: torch.Tensor) -> list[torch.Tensor]:
        """Convolve the last places of some texts, before which there is only padding, with each width.

        The pooled places that see none of these are left out.
        """
        skipped = self.length - vectors.shape[1]
        of_each_width = []
        for convolution, width in zip(self.first, self.widths, strict=True):
            before, after = (width - 1) // 2, width // 2  # so that the length stays the same
            start = max(skipped - after, 0) // width * width
            padded = functional.pad(vectors, (0, 0, skipped - start + before, after))  # padding's vector is zero
            of_each_width.append(_convolved_and_pooled(padded, cast(nn.Conv1d, convolution)))
        return of_each_width

    def _second_layer(self, of_each_width: list[torch.Tensor]) -> torch.Tensor:
        return _convolved_and_pooled(torch.cat(of_each_width, dim=1), self.second)

    def _without_padding(self, piece: PaddedBatch) -> torch.Tensor:
        """Give both layers' output for texts of like length at a time. What sees only padding is an empty text's."""
        empty_first = self._first_layer(self.embedding.weight.new_zeros(1, self.length, self.embedding.embedding_dim))
        empty_second = self._second_layer(empty_first)
        groups = _groups_by_length(piece)
        # One lookup serves all, since each one's gradient is as large as the embedding.
        vectors = self.embedding(torch.cat([ids.flatten() for ids in groups])).split([ids.numel() for ids in groups])
        firsts = [self._first_layer(flat.unflatten(0, ids.shape)) for flat, ids in zip(vectors, groups, strict=True)]
        return torch.cat([self._second_beside(ends, empty_first, empty_second) for ends in firsts])

    def _second_beside(
        self, ends: list[torch.Tensor], empty_first: list[torch.Tensor], empty_second: torch.Tensor
    ) -> torch.Tensor:
        """Finish texts whose first layer is the empty text's, except for these ends of each width."""
        texts = len(ends[0])
        first_layer, changed = [], []
        place = 0
        for own, empty in zip(ends, empty_first, strict=True):
            shared = empty.shape[1] - own.shape[1]
            first_layer += [empty[:, :shared].expand(texts, -1, -1), own]
            changed.append((place + shared, place + empty.shape[1]))
            place += empty.shape[1]
        joined = torch.cat(first_layer, dim=1)

        outputs = []
        done = 0  # pooled places
        for start, end in changed:
            # Pooled place n sees the places from n widths on, and for two widths less one.
            first = max((start + 1) // _SECOND_WIDTH - 1, done)
            last = min(ceil(end / _SECOND_WIDTH), empty_second.shape[1])
            outputs.append(empty_second[:, done:first].expand(texts, -1, -1))
            if first < last:
                seen = joined[:, first * _SECOND_WIDTH : (last + 1) * _SECOND_WIDTH - 1]
                outputs.append(_convolved_and_pooled(seen, self.second))
            done = last
        return torch.cat(outputs, dim=1)


def _groups_by_length(piece: PaddedBatch) -> list[torch.Tensor]:
    """Cut a batch, in its order, into the texts that start in each block of places. Earlier blocks are left off."""
    longer = [*piece.reach[1:], 0]  # for each block, the texts that reach beyond it
    ends = [len(piece.ids), *longer[:-1]]
    spans = block_spans(piece.ids.shape[1])
    groups = [piece.ids[first:end, -far:] for first, end, (_, far) in zip(longer, ends, spans, strict=True)]
    return [ids for ids in reversed(groups) if len(ids)]


def _pooled_places(length: int, widths: Sequence[int]) -> int:
    return sum(ceil(length / width) for width in widths)


def _convolved_and_pooled(vectors: torch.Tensor, convolution: nn.Conv1d) -> torch.Tensor:
    """Convolve, pool by the same width and apply ReLU. Both sides have the axes text, place and channel.

    torch is fastest with the channels last in memory, which it offers only for images, so a text is one of height 1.
    The last, short window is kept, since the text is at that end.
    """
    weight = convolution.weight
    images = vectors.transpose(1, 2).unsqueeze(2)
    convolved = functional.conv2d(images, weight.unsqueeze(2), convolution.bias)
    pooled = functional.max_pool2d(convolved, (1, weight.shape[2]), ceil_mode=True)
    return pooled.relu().squeeze(2).transpose(1, 2)


class ConvolutionalNetwork(ConvolutionParameters, EmbeddingNetwork):
    """Embed a text's last words, starting from word2vec, and pass them through two convolutions and dense layers.

    Parameters
    ----------
    filters : int, default=150
        Of each convolution.
    widths : tuple of int, default=(3, 4, 5)
        Of the first convolutions, in words.
    layers : tuple of int, default=(256,)
        The width of each dense layer.
    refine_first : bool, default=False
        Start from an embedding that an `EmbeddingNetwork` has refined on the same rows.
    epochs : int, default=9
        The other parameters are as in `EmbeddingNetwork`.

    Examples
    --------
    >>> model = ConvolutionalNetwork(filters=16, layers=(16,), dimensions=8, batch_size=8, learning_rate=0.01)
    >>> model = model.fit(["profit rose", "profit fell"] * 50, ["up", "down"] * 50)
    >>> model.predict(["profit rose", "profit fell"]).tolist()
    ['up', 'down']
    """

    def _module(self, is_new: bool) -> nn.Module:
        return ConvolutionalModule(self._embedding(), self.length_, shape=self, classes=len(self.classes_))

    def _least_tokens(self) -> int:
        """Wide convolutions need longer rows, so that their pooled places fill the second convolution."""
        length = super()._least_tokens()
        while _pooled_places(length, self.widths) < _SECOND_WIDTH:
            length += 1
        return length

    def _start_deviation(self, rows: int) -> float:
        return START_DEVIATION

    def _start_vectors(self, texts: Sequences, data: FitData) -> np.ndarray:
        if not self.refine_first:
            return super()._start_vectors(texts, data)
        flat = EmbeddingNetwork(calibrate=False)
        shared_names = flat.get_params().keys() - {"layers", "dropout", "calibrate"}
        flat.set_params(**{name: getattr(self, name) for name in shared_names})
        validation = (data.validation.corpus, data.validation.codes) if data.validation else None
        flat.fit(data.training.corpus, data.training.codes, validation, data.checkpoint_folder)
        return flat._refined_vectors()
