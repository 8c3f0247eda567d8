"""Counts and TF-IDF of word or character n-grams."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from newsalpha.errors import InputError
from newsalpha.models.corpus import Corpus, Documents
from newsalpha.models.parameters import NgramParameters
from newsalpha.models.vectorizers import trie
from newsalpha.models.vectorizers.sequences import Sequences, read_characters, read_words
from newsalpha.models.vectorizers.sparse_rows import RowWriter, weigh_rows


class Lengths(NamedTuple):
    shortest: int
    longest: int


_DEFAULT_LENGTHS = {"words": Lengths(1, 2), "characters": Lengths(4, 9)}


def lengths_of(unit: str, ngrams: int | tuple[int, int] | None) -> Lengths:
    """Return the lengths that the parameter `ngrams` stands for."""
    if ngrams is None:
        return _DEFAULT_LENGTHS[unit]
    if isinstance(ngrams, int):
        return Lengths(1, ngrams)
    return Lengths(*ngrams)


def idf(df: np.ndarray, documents: int) -> np.ndarray:
    """Return scikit-learn's smoothed inverse document frequency, given the number of documents that have each term."""
    return np.asarray(np.log((documents + 1) / (df + 1.0)) + 1, np.float32)


class Ngrams(TransformerMixin, BaseEstimator):
    """Turn texts into a sparse matrix of n-grams.

    The values equal those of scikit-learn's TfidfVectorizer. Columns are ordered by length, then by first appearance.

    Parameters
    ----------
    unit : "words" or "characters", default="words"
        Words come from the cleaned text, and characters from the readable text in lower case.
    ngrams : int or (int, int), optional
        The longest length, or the shortest and the longest. The default is (1, 2) for words and (4, 9) for characters.
    max_features : int, optional
        Keep only so many of the commonest n-grams, and among equals the shorter and earlier ones.
    min_df : int, default=1
        The least number of documents that an n-gram must be in.
    max_df : float, default=1.0
        The largest share of the documents that it may be in.
    weighting : "tfidf", "counts" or "binary", default="tfidf"

    Examples
    --------
    >>> ngrams = Ngrams(weighting="counts")
    >>> ngrams.fit_transform(["profit rose", "profit fell"]).toarray().tolist()
    [[1.0, 1.0, 0.0, 1.0, 0.0], [1.0, 0.0, 1.0, 0.0, 1.0]]
    >>> ngrams.get_feature_names_out().tolist()
    ['profit', 'rose', 'fell', 'profit rose', 'profit fell']
    """

    # For each length from 1, the keys of the chosen n-grams and of their prefixes, and each one's column or -1.
    keys_: list[np.ndarray]
    columns_: list[np.ndarray]
    words_: pa.Array | None  # what the keys' symbols stand for; none for characters

    def __init__(
        self,
        unit: str = "words",
        ngrams: int | tuple[int, int] | None = None,
        max_features: int | None = None,
        min_df: int = 1,
        max_df: float = 1.0,
        weighting: str = "tfidf",
    ) -> None:
        self.unit = unit
        self.ngrams = ngrams
        self.max_features = max_features
        self.min_df = min_df
        self.max_df = max_df
        self.weighting = weighting

    @classmethod
    def from_parameters(cls, model: NgramParameters) -> Self:
        """Make the vectorizer that a model's parameters ask for."""
        return cls(
            unit=model.features,
            ngrams=model.ngrams,
            max_features=model.max_features,
            min_df=model.min_df,
            max_df=model.max_df,
            weighting=model.weighting,
        )

    def fit(self, X: Documents, y: np.ndarray | None = None) -> Self:
        """Learn the vocabulary and the idf."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Documents, y: np.ndarray | None = None) -> sparse.csr_array:
        """Learn the vocabulary and the idf, and return the matrix of the same texts."""
        texts = self._read(X, known_words=None)
        levels = self._count_levels(texts)

        is_chosen = self._choose(levels)
        level_starts = np.cumsum([len(level.keys) for level in levels[:-1]], dtype=int)
        all_columns = np.where(is_chosen, np.cumsum(is_chosen, dtype=np.int32) - 1, np.int32(-1))
        columns = np.split(all_columns, level_starts)
        self.idf_ = idf(np.concatenate([level.documents for level in levels])[is_chosen], len(texts))
        self._keep_needed([level.keys for level in levels], columns)
        self._keep_needed_words(texts.words)

        by_piece = ([level.numbers[offsets[0] : offsets[-1]] for level in levels] for offsets in texts.pieces())
        return self._matrix(texts, by_piece, columns)

    def transform(self, X: Documents) -> sparse.csr_array:
        """Return a row for each text, and a column for each n-gram of the vocabulary."""
        texts = self._read(X, self.words_)
        for keys, columns in zip(self.keys_, self.columns_, strict=True):
            if len(keys) != len(columns) or columns.max(initial=-1) >= len(self.idf_):  # the kernels check no bounds
                raise InputError("The model's vocabulary is damaged.")
        return self._matrix(texts, trie.find_levels(texts, self.keys_), self.columns_)

    def column_lengths(self) -> np.ndarray:
        """Return the length of each column's n-gram."""
        lengths = np.arange(1, len(self.columns_) + 1)
        return np.repeat(lengths, [np.count_nonzero(columns >= 0) for columns in self.columns_])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return each column's n-gram, spelled out."""
        words = None if self.words_ is None else self.words_.to_pylist()
        separator = "" if words is None else " "
        names = []
        spelled = [""]  # the level below
        for keys, columns in zip(self.keys_, self.columns_, strict=True):
            prefixes = [spelled[prefix] for prefix in trie.prefixes_of(keys).tolist()]
            symbols = trie.last_symbols_of(keys).tolist()
            endings = [chr(symbol) if words is None else words[symbol] for symbol in symbols]
            spelled = [f"{prefix}{separator}{ending}" for prefix, ending in zip(prefixes, endings, strict=True)]
            names += [spelled[number].removeprefix(separator) for number in np.flatnonzero(columns >= 0).tolist()]
        return np.array(names, object)

    @property
    def _lengths(self) -> Lengths:
        return lengths_of(self.unit, self.ngrams)

    def _read(self, documents: Documents, known_words: pa.Array | None) -> Sequences:
        if self.unit == "words":
            return read_words(Corpus.of(documents), known_words)
        if self.unit == "characters":
            return read_characters(Corpus.of(documents))
        raise ValueError(f"n-grams are made of words or characters, not of {self.unit}")

    def _count_levels(self, texts: Sequences) -> list[trie.Level]:
        """Count the n-grams of each length. One that cannot be chosen gets a total of zero."""
        shortest, longest = self._lengths
        levels = []
        prefixes = trie.empty_prefixes(texts)
        for length in range(1, longest + 1):
            level = trie.count_level(texts, prefixes, length)
            is_common_enough = level.documents >= self.min_df
            is_allowed = is_common_enough & (level.documents <= self.max_df * len(texts)) & (length >= shortest)
            numbers = level.numbers if length >= shortest else np.empty(0, np.int32)  # the others fill no column
            levels.append(level._replace(totals=np.where(is_allowed, level.totals, 0), numbers=numbers))
            if length < longest:
                # An n-gram is no commoner than its prefix, so those after a rare prefix need not be counted.
                is_continued = is_common_enough & (level.totals >= self._least_total(levels))
                prefixes = trie.kept_prefixes(texts, level.numbers, is_continued)
        return levels

    def _least_total(self, levels: list[trie.Level]) -> int:
        """Return how often an n-gram must occur to be among the `max_features` commonest of those counted so far."""
        counted = sum(len(level.keys) for level in levels)
        if self.max_features is None or counted <= self.max_features:
            return 1
        totals = np.concatenate([level.totals for level in levels])
        return max(1, int(np.partition(totals, -self.max_features)[-self.max_features]))

    def _choose(self, levels: list[trie.Level]) -> np.ndarray:
        """Mark the n-grams of all levels that get a column. Of those tied at the limit, the last ones get none."""
        totals = np.concatenate([level.totals for level in levels])
        least_total = self._least_total(levels)
        is_chosen = totals >= least_total
        surplus = is_chosen.sum() - self.max_features if self.max_features else 0
        if surplus > 0:
            is_chosen[np.flatnonzero(totals == least_total)[-surplus:]] = False
        return is_chosen

    def _keep_needed(self, keys: list[np.ndarray], columns: list[np.ndarray]) -> None:
        """Store the chosen n-grams and their prefixes, numbered anew."""
        is_needed = [of_level >= 0 for of_level in columns]
        for level in reversed(range(1, len(keys))):
            needed_prefixes = trie.prefixes_of(keys[level][is_needed[level]])
            is_needed[level - 1][needed_prefixes] = True
        self.columns_ = [of_level[mask] for of_level, mask in zip(columns, is_needed, strict=True)]
        self.keys_ = [of_level[mask] for of_level, mask in zip(keys, is_needed, strict=True)]
        for level in range(1, len(keys)):
            if not is_needed[level - 1].all():
                new_numbers = np.cumsum(is_needed[level - 1]) - 1
                kept = self.keys_[level]
                self.keys_[level] = trie.keys_from(new_numbers[trie.prefixes_of(kept)], trie.last_symbols_of(kept))

    def _keep_needed_words(self, words: pa.Array | None) -> None:
        """Store the words that the stored n-grams use, numbered anew."""
        if words is None:
            self.words_ = None
            return
        is_used = np.bincount(trie.last_symbols_of(np.concatenate(self.keys_)), minlength=len(words)) > 0
        self.words_ = words.filter(is_used)
        new_symbols = np.cumsum(is_used) - 1
        self.keys_ = [
            trie.keys_from(trie.prefixes_of(keys), new_symbols[trie.last_symbols_of(keys)]) for keys in self.keys_
        ]

    def _matrix(
        self, texts: Sequences, by_piece: Iterable[list[np.ndarray]], columns: list[np.ndarray]
    ) -> sparse.csr_array:
        """Count and weigh the texts' n-grams, given each level's `numbers` for each piece, and each level's columns."""
        used = range(self._lengths.shortest - 1, len(columns))
        writer = RowWriter(width=len(self.idf_), most_entries=len(used) * len(texts.symbols))
        for offsets, numbers in zip(texts.pieces(), by_piece, strict=True):
            found = np.array([trie.renumbered(numbers[level], columns[level]) for level in used])
            rows = writer.count(found, offsets - offsets[0])
            if self.weighting == "tfidf":
                weigh_rows(*rows, self.idf_)
            elif self.weighting == "binary":
                rows.values[:] = 1
            writer.append(rows)
        return writer.matrix()
