"""word2vec, trained on the training rows or loaded from a file. gensim is imported only for those two steps."""

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from newsalpha.errors import InputError
from newsalpha.models.corpus import Corpus, Documents
from newsalpha.models.kind import explaining_missing_library
from newsalpha.models.parameters import WordVectorParameters, require_algorithm
from newsalpha.models.spool import Spool
from newsalpha.models.vectorizers.sequences import Sequences, read_words
from newsalpha.storage import filesystem

MIN_COUNT = 2  # a rarer word gets no vector
_LONGEST_HEADER_BYTES = 1 << 16
_LEAST_NORM = 1e-12


class WordLists:
    """The texts as lists of their known words, which gensim can go through again and again."""

    def __init__(self, texts: Sequences) -> None:
        assert texts.words is not None
        self._texts = texts
        self._words = np.array(texts.words.to_pylist(), object)

    def __iter__(self) -> Iterator[list[str]]:
        for start, end in pairwise(self._texts.offsets):
            ids = self._texts.symbols[start:end]
            yield self._words[ids[ids >= 0]].tolist()


def word_counts(texts: Sequences) -> np.ndarray:
    """Count how often each of the texts' words occurs."""
    assert texts.words is not None
    counts = np.zeros(len(texts.words), np.int64)
    for offsets in texts.pieces():
        counts += np.bincount(texts.symbols_in(offsets), minlength=len(counts))
    return counts


class WordVectors(TransformerMixin, BaseEstimator):
    """Give each word a vector by word2vec, and each document the mean of its words' vectors.

    Parameters
    ----------
    dimensions : int, default=150
    window : int, default=5
        How many words on either side are a word's context.
    algorithm : "cbow" or "skipgram", default is "cbow"
    epochs : int, default=10
    path : str or Path, optional
        A file in word2vec's or GloVe's format. With it, nothing is trained.
    seed : int, default=0

    Attributes
    ----------
    words_ : pyarrow.Array
    vectors_ : ndarray
        A row for each of `words_`.

    Examples
    --------
    >>> WordVectors(dimensions=8).fit(["profit rose", "profit fell"] * 5).transform(["profit rose"]).shape
    (1, 8)
    """

    def __init__(
        self,
        dimensions: int = 150,
        window: int = 5,
        algorithm: str | None = None,
        epochs: int = 10,
        path: str | os.PathLike[str] | None = None,
        seed: int = 0,
    ) -> None:
        self.dimensions = dimensions
        self.window = window
        self.algorithm = algorithm
        self.epochs = epochs
        self.path = path
        self.seed = seed

    @classmethod
    def from_parameters(cls, model: WordVectorParameters) -> Self:
        """Make the vectorizer that a model's parameters ask for."""
        return cls(
            dimensions=model.dimensions,
            window=model.window,
            algorithm=model.algorithm,
            epochs=model.vector_epochs,
            path=model.word_vectors,
            seed=model.seed,
        )

    def fit(self, X: Documents, y: np.ndarray | None = None) -> Self:
        """Train the vectors on these texts, or load them."""
        return self.fit_sequences(read_words(Corpus.of(X)))

    def fit_sequences(self, texts: Sequences) -> Self:
        """Do as `fit` does, with texts that have been read already."""
        require_algorithm(self.algorithm, "word2vec")
        words, vectors = load_vectors(os.fspath(self.path)) if self.path else self._train(texts)
        self.words_ = pa.array(words, pa.large_string())
        self.vectors_ = np.asarray(vectors, np.float32)
        return self

    def transform(self, X: Documents) -> np.ndarray:
        """Return a row for each document. One without a known word gets zeros."""
        texts = read_words(Corpus.of(X), self.words_)
        means = Spool(np.float32)
        for offsets in texts.pieces():
            ids = texts.symbols_in(offsets)
            ones = np.ones(len(ids), np.float32)
            shape = (len(offsets) - 1, len(self.words_) + 1)
            # Unknown words have the id -1, so they fall into a first column, which is cut off.
            counts = sparse.csr_array((ones, ids + 1, offsets - offsets[0]), shape)[:, 1:]
            known_words = np.maximum(counts.sum(axis=1), 1)
            means.append(counts @ self.vectors_ / known_words[:, None])
        return means.array().reshape(len(texts), self.vectors_.shape[1])

    def neighbours(self, word: str, count: int = 10) -> list[str]:
        """List the words that are closest to this one."""
        return nearest_words(self.words_, self.vectors_, word, count)

    def _train(self, texts: Sequences) -> tuple[list[str], np.ndarray]:
        with explaining_missing_library(needed_by="word2vec"):
            from gensim.models import Word2Vec

        if not (word_counts(texts) >= MIN_COUNT).any():
            return [], np.empty((0, self.dimensions))
        model = Word2Vec(
            WordLists(texts),
            sg=int(self.algorithm == "skipgram"),
            vector_size=self.dimensions,
            window=self.window,
            epochs=self.epochs,
            min_count=MIN_COUNT,
            seed=self.seed,
            workers=1,  # with more, the result depends on their timing
        )
        return model.wv.index_to_key, model.wv.vectors


def nearest_words(words: pa.Array, vectors: np.ndarray, word: str, count: int) -> list[str]:
    """List the words whose vectors have the highest cosine with this word's. An unknown word is a KeyError."""
    place = words.index(word).as_py()
    if place < 0:
        raise KeyError(word)
    closeness = vectors @ vectors[place] / np.maximum(np.linalg.norm(vectors, axis=1), _LEAST_NORM)
    closest_first = np.argsort(-closeness)
    others = closest_first[closest_first != place]
    return [words[other].as_py() for other in others[:count]]


def load_vectors(path: str, limit: int | None = None) -> tuple[list[str], np.ndarray]:
    """Read word2vec's text or binary format, or GloVe's. gensim's own files are pickles, and are not read."""
    with explaining_missing_library(needed_by="word_vectors"):
        from gensim.models import KeyedVectors

    if not (filesystem.is_local(path) and filesystem.exists(path)):
        raise InputError(f"{path}: no such file on this machine (word_vectors).")
    with filesystem.open_unpacked(path) as stream:
        first_line = stream.readline(_LONGEST_HEADER_BYTES)
    has_header = len(first_line.split()) == 2  # the numbers of words and of dimensions, which GloVe leaves out
    is_binary = ".bin" in filesystem.base_name(path)
    try:
        loaded = KeyedVectors.load_word2vec_format(path, binary=is_binary, no_header=not has_header, limit=limit)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not word vectors in word2vec's or GloVe's format ({str(error)[:100]}).") from None
    if loaded.vectors.size == 0:  # gensim takes any lines without spaces for words
        raise InputError(f"{path}: not word vectors in word2vec's or GloVe's format (it holds no numbers).")
    return loaded.index_to_key, loaded.vectors
