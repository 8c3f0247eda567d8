"""A network on word ids, whose embedding starts from word2vec and is refined by training."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
import torch
from torch import nn
from torch.nn import functional

from newsalpha.models.base import FitData, NothingToLearn
from newsalpha.models.corpus import Corpus
from newsalpha.models.networks.dropout import Dropout
from newsalpha.models.networks.layers import dropout_per_layer, head
from newsalpha.models.networks.lookup import look_up
from newsalpha.models.networks.network import Network
from newsalpha.models.networks.token_rows import FIRST_BLOCK_PLACES, PADDING_ID, PaddedBatch, TokenRows, block_spans
from newsalpha.models.parameters import EmbeddingParameters
from newsalpha.models.pretrained import PretrainedSource, pretrained_sources
from newsalpha.models.vectorizers.sequences import Sequences, read_words
from newsalpha.models.vectorizers.word_vectors import MIN_COUNT, WordVectors, nearest_words, word_counts

START_DEVIATION = 0.05  # of the embedding, whatever the scale of the vectors that it starts from
_LEAST_TOKENS = 20
_MOST_TOKENS = 1000  # unless `max_tokens` asks for more
_LENGTH_PERCENTILE = 99  # places that hardly a text reaches would cost time and learn nothing
_LEAST_DEVIATION = 1e-12


class FlatModule(nn.Module):
    """Embedding, flatten, dense layers; the same function as on padded rows, at the cost of the words alone.

    Padding embeds to zero, so the first layer is cut into blocks of places, each for the texts that reach it.
    """

    def __init__(
        self, embedding: nn.Embedding, length: int, layers: Sequence[int], dropouts: Sequence[float], classes: int
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.dropout = Dropout(dropouts[0])
        self.spans = block_spans(length)
        # Every place starts with the same weights, so that a word learnt in one place counts in all of them.
        dimensions = embedding.embedding_dim
        of_one_place = torch.randn(layers[0], dimensions) / np.sqrt(FIRST_BLOCK_PLACES * dimensions)
        self.blocks = nn.ParameterList(of_one_place.repeat(1, far - near) for near, far in self.spans)
        self.bias = nn.Parameter(torch.zeros(layers[0]))
        self.head = head(layers, [*dropouts[1:], 0.0], classes)

    def forward(self, piece: PaddedBatch) -> torch.Tensor:
        texts, length = piece.ids.shape
        id_blocks = []
        for (near, far), long_enough in zip(self.spans, piece.reach, strict=True):
            id_blocks.append(piece.ids[:long_enough, length - far : length - near])

        # One lookup for all blocks, since each lookup's gradient is as large as the whole embedding.
        all_ids = torch.cat([ids.flatten() for ids in id_blocks])
        all_vectors = self.dropout(look_up(self.embedding, all_ids))
        vector_blocks = all_vectors.split([ids.numel() for ids in id_blocks])

        first_layer = self.bias.expand(texts, -1)
        for ids, vectors, weight in zip(id_blocks, vector_blocks, self.blocks, strict=True):
            product = functional.linear(vectors.reshape(len(ids), weight.shape[1]), weight)
            too_short = texts - len(ids)
            first_layer = first_layer + functional.pad(product, (0, 0, 0, too_short))
        return self.head(first_layer)


class EmbeddingNetwork(EmbeddingParameters, Network):
    """Embed a text's last words, starting from word2vec, and flatten them into dense layers.

    Parameters
    ----------
    layers : tuple of int, default=(256, 256, 256)
        The width of each hidden layer.
    dropout : float or tuple of float, default=0.4
        One rate, or a list. The first is for the embedding, and the last hidden layer has none.
    vocabulary : int, default=25000
        How many of the commonest words are embedded.
    max_tokens : int, optional
        How many of a text's last known words are read. The default covers 99% of the training texts, up to 1,000.
    stem : bool or str, default=False
        Stem the words: True for English, or a language's two letters.
    dimensions, window, algorithm, vector_epochs, word_vectors, knowledge_cutoff
        For the word2vec from which the embedding starts, as in `Logistic`.
    epochs, batch_size, learning_rate, patience, device, precision, compile, seed, class_weight, calibrate
        As for every `Network`, with 30 epochs, batches of 256 and a rate of 0.001.

    Examples
    --------
    >>> model = EmbeddingNetwork(layers=(16,), dimensions=8, epochs=5, batch_size=8, learning_rate=0.01)
    >>> model = model.fit(["profit rose", "profit fell"] * 50, ["up", "down"] * 50)
    >>> model.predict(["profit rose", "profit fell"]).tolist()
    ['up', 'down']
    """

    def neighbours(self, word: str, count: int = 10, refined: bool = True) -> list[str]:
        """List the words that are closest to this one after training, or with `refined=False` before it."""
        vectors = self._refined_vectors() if refined else self.start_
        return nearest_words(self.words_, vectors, word, count)

    def pretrained_on(self) -> list[PretrainedSource]:
        return pretrained_sources(self.word_vectors, self.knowledge_cutoff)

    def _fit_inputs(self, data: FitData) -> TokenRows:
        texts = read_words(data.training.corpus, stem=self._stem_language())
        assert texts.words is not None
        counts = word_counts(texts)
        commonest_first = np.argsort(-counts, kind="stable")
        size = min(self.vocabulary, int((counts >= MIN_COUNT).sum()))
        self.words_ = texts.words.take(commonest_first[:size])
        if size == 0:
            raise NothingToLearn
        self.length_ = max(self._least_tokens(), self.max_tokens or _usual_length(texts))

        start = self._start_vectors(texts, data)
        scaled = start * self._start_deviation(rows=len(texts)) / max(start.std(), _LEAST_DEVIATION)
        self.start_ = scaled.astype(np.float32)
        return self._encode(data.training.corpus)

    def _encode(self, corpus: Corpus) -> TokenRows:
        return TokenRows.of(read_words(corpus, self.words_, self._stem_language()), self.length_)

    def _module(self, is_new: bool) -> nn.Module:
        return FlatModule(
            embedding=self._embedding(),
            length=self.length_,
            layers=self.layers,
            dropouts=dropout_per_layer(self.dropout, self.layers),
            classes=len(self.classes_),
        )

    def _least_tokens(self) -> int:
        return _LEAST_TOKENS

    def _stem_language(self) -> str | None:
        if isinstance(self.stem, str):
            return self.stem
        return "en" if self.stem else None

    def _start_vectors(self, texts: Sequences, data: FitData) -> np.ndarray:
        """Return word2vec's vector for each of our words, or a random one where it has none."""
        word2vec = WordVectors.from_parameters(self).fit_sequences(texts)
        shape = (len(self.words_), word2vec.vectors_.shape[1])
        start = np.random.default_rng(self.seed).normal(size=shape)
        places = np.array(pc.index_in(self.words_, word2vec.words_).fill_null(-1))
        has_vector = places >= 0
        if has_vector.sum() > 1:
            # On a small corpus word2vec's vectors mostly share one direction, which says nothing about any word.
            vectors = word2vec.vectors_[places[has_vector]]
            centred = vectors - vectors.mean(axis=0)
            start[has_vector] = centred / max(centred.std(), _LEAST_DEVIATION)
        return start

    def _start_deviation(self, rows: int) -> float:
        """On few rows, no more than an epoch of Adam can undo: else the start's noise outweighs all that is learnt."""
        steps_per_epoch = max(1, rows / self.batch_size)
        return min(START_DEVIATION, self.learning_rate * steps_per_epoch / 2)

    def _embedding(self) -> nn.Embedding:
        with_padding_row = np.pad(self.start_, ((1, 0), (0, 0)))
        return nn.Embedding.from_pretrained(torch.from_numpy(with_padding_row), freeze=False, padding_idx=PADDING_ID)

    def _refined_vectors(self) -> np.ndarray:
        """Return the trained embedding, without the row for padding."""
        return self.weights_["embedding.weight"][1:]


def _usual_length(texts: Sequences) -> int:
    return min(_MOST_TOKENS, int(np.percentile(np.diff(texts.offsets), _LENGTH_PERCENTILE)))
