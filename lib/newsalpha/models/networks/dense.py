"""Fully connected networks on TF-IDF."""

from collections.abc import Sequence

import torch
from torch import nn

from newsalpha.models.base import FitData
from newsalpha.models.corpus import Corpus
from newsalpha.models.estimators.features import NgramModel
from newsalpha.models.networks.layers import dropout_per_layer, head
from newsalpha.models.networks.network import Network
from newsalpha.models.networks.sparse_rows import SparseRows
from newsalpha.models.parameters import DenseParameters

_FIRST_DEVIATION = 0.01  # small, so that a word seen once or twice in training adds little noise to a prediction


class DenseModule(nn.Module):
    """Dense layers, of which the first takes sparse rows too."""

    def __init__(self, first: torch.Tensor, layers: Sequence[int], dropouts: Sequence[float], classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(first)
        self.bias = nn.Parameter(torch.zeros(layers[0]))
        self.head = head(layers, dropouts, classes)

    def forward(self, piece: SparseRows | torch.Tensor) -> torch.Tensor:
        return self.head(piece @ self.weight + self.bias)


class DenseNetwork(DenseParameters, Network, NgramModel):
    """A fully connected network on n-grams.

    Parameters
    ----------
    layers : tuple of int, default=(800, 800, 400)
        The width of each hidden layer.
    dropout : float or tuple of float, default=0.4
        One rate, or a rate for each layer, with none after the last that is given.
    features : "words" or "characters", default="words"
    ngrams, max_features, min_df, max_df, weighting
        As in `Logistic`.
    epochs, batch_size, learning_rate, patience, device, precision, compile, seed, class_weight, calibrate
        As for every `Network`, with 7 epochs, batches of 256 and a rate of 0.001.

    Examples
    --------
    >>> model = DenseNetwork(layers=(16,), batch_size=8, learning_rate=0.01)
    >>> model = model.fit(["profit rose", "profit fell"] * 50, ["up", "down"] * 50)
    >>> model.predict(["profit rose", "profit fell"]).tolist()
    ['up', 'down']
    """

    def _fit_inputs(self, data: FitData) -> SparseRows:
        return SparseRows(self._fit_ngrams(data.training))

    def _encode(self, corpus: Corpus) -> SparseRows:
        return SparseRows(self.features_.transform(corpus))

    def _module(self, is_new: bool) -> nn.Module:
        first = torch.empty(len(self.features_.idf_), self.layers[0])
        return DenseModule(
            first=first.normal_(std=_FIRST_DEVIATION) if is_new else first,
            layers=self.layers,
            dropouts=dropout_per_layer(self.dropout, self.layers),
            classes=len(self.classes_),
        )
