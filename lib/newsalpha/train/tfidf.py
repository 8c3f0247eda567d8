"""Word n-gram TF-IDF on integer ids: no n-gram is ever spelled out, except those that are kept."""

from collections.abc import Iterable
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from newsalpha.core.kernels import kernel
from newsalpha.text.words import split_words

Texts: TypeAlias = pa.Array | pa.ChunkedArray | Iterable[str]
_TRANSFORM_ROWS = 50_000


def as_arrow(texts: Texts) -> pa.Array | pa.ChunkedArray:
    if isinstance(texts, str):
        raise TypeError("expected a list of texts, not one text")
    return texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(list(texts), pa.large_string())


class WordTfidf(TransformerMixin, BaseEstimator):
    """The `max_features` commonest runs of 1 to `ngrams` words; idf = ln((N+1)/(df+1)) + 1; rows of unit length."""

    def __init__(
        self, ngrams: int = 2, max_features: int | None = 25_000, min_df: int = 1, max_df: float = 1.0
    ) -> None:
        self.ngrams, self.max_features, self.min_df, self.max_df = ngrams, max_features, min_df, max_df

    def fit(self, texts: Texts, y: Any = None) -> Self:
        words = split_words(as_arrow(texts))
        rows, width = len(words.offsets) - 1, max(len(words.spellings), 1)
        grams, distinct = words.ids, len(words.spellings)
        keys_by_length: list[np.ndarray] = []
        counts: list[tuple[np.ndarray, np.ndarray]] = []
        for length in range(1, self.ngrams + 1):
            if length > 1:
                # A run is no commoner than its start, so one that starts too rarely need not be counted.
                is_alive = (counts[-1][1] >= self.min_df) & (counts[-1][0] >= self._least_count(counts, rows))
                grams = np.where(np.append(is_alive, False)[grams], grams, -1).astype(np.int32)
                encoded = _extended(grams, words.ids, words.offsets, length, width).dictionary_encode()
                grams, distinct = _numbers(encoded.indices), len(encoded.dictionary)
                keys_by_length.append(encoded.dictionary.to_numpy())
            counts.append(_count(grams, words.offsets, distinct))

        least, terms = self._least_count(counts, rows), []
        for length, (total, df) in enumerate(counts, 1):
            chosen = np.flatnonzero(self._is_allowed(df, rows) & (total >= least))
            pieces: list[pa.Array] = []
            start = chosen
            for keys in reversed(keys_by_length[: length - 1]):
                start, last = np.divmod(keys[start], width)
                pieces.insert(0, words.spellings.take(last))
            spelled = pc.binary_join_element_wise(
                words.spellings.take(start), *pieces, pa.scalar(" ", pa.large_string())
            )
            terms.append(pa.table({"term": spelled, "total": total[chosen], "df": df[chosen]}))
        kept = pa.concat_tables(terms).sort_by([("total", "descending"), ("term", "ascending")])
        kept = kept.slice(0, self.max_features).sort_by("term")
        self.terms_: list[str] = kept["term"].to_pylist()
        self.idf_: np.ndarray = np.log((rows + 1) / (kept["df"].to_numpy() + 1)) + 1
        return self

    def _is_allowed(self, df: np.ndarray, rows: int) -> np.ndarray:
        return np.asarray((df >= self.min_df) & (df <= self.max_df * rows))

    def _least_count(self, counts: list[tuple[np.ndarray, np.ndarray]], rows: int) -> int:
        """How common a run must be to make the cut, among those counted so far."""
        totals = np.concatenate([total[self._is_allowed(df, rows)] for total, df in counts])
        if self.max_features is None or len(totals) <= self.max_features:
            return 1
        return int(np.partition(totals, -self.max_features)[-self.max_features])

    def transform(self, texts: Texts) -> sparse.csr_array:
        texts, lookup = as_arrow(texts), _Lookup(self.terms_)
        starts = range(0, max(len(texts), 1), _TRANSFORM_ROWS)
        return sparse.vstack([lookup.matrix(texts.slice(start, _TRANSFORM_ROWS), self.idf_) for start in starts], "csr")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.terms_, object)


class _Lookup:
    """Finds the terms in new text. A run of words is numbered by the number of its start and its last word."""

    def __init__(self, terms: list[str]) -> None:
        words = split_words(pa.array(terms, pa.large_string()))
        self.spellings, self.width = words.spellings, max(len(words.spellings), 1)
        lengths, firsts = np.diff(words.offsets), words.offsets[:-1]
        self.keys: list[pa.Array] = []
        self.columns: list[np.ndarray] = []
        grams, distinct = words.ids, len(words.spellings)
        for length in range(1, int(lengths.max(initial=1)) + 1):
            if length > 1:
                encoded = _extended(grams, words.ids, words.offsets, length, self.width).dictionary_encode()
                grams, distinct = _numbers(encoded.indices), len(encoded.dictionary)
                self.keys.append(encoded.dictionary)
            columns = np.full(distinct + 1, -1, np.int32)
            columns[grams[firsts[lengths == length]]] = np.flatnonzero(lengths == length)
            self.columns.append(columns)

    def matrix(self, texts: pa.Array, idf: np.ndarray) -> sparse.csr_array:
        words = split_words(texts)
        grams = ids = _numbers(pc.index_in(words.spellings, self.spellings))[words.ids]
        found = np.empty((len(self.columns), len(ids)), np.int32)
        for length, columns in enumerate(self.columns, 1):
            if length > 1:
                grams = _numbers(
                    pc.index_in(_extended(grams, ids, words.offsets, length, self.width), self.keys[length - 2])
                )
            found[length - 1] = columns[grams]
        return sparse.csr_array(_weigh(found, words.offsets, idf), shape=(len(texts), len(idf)))


def _numbers(places: pa.Array) -> np.ndarray:
    return np.array(places.fill_null(-1), np.int32)


def _extended(grams: np.ndarray, ids: np.ndarray, offsets: np.ndarray, length: int, width: int) -> pa.Array:
    keys = _extend(grams, ids, offsets, length, width)
    return pa.array(keys, mask=keys < 0)


@kernel
def _extend(grams: np.ndarray, ids: np.ndarray, offsets: np.ndarray, length: int, width: int) -> np.ndarray:
    """A key for the run of `length` words that starts at each word, from the numbers of the runs one shorter."""
    keys = np.full(len(ids), -1, np.int64)
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1] - length + 1):
            if grams[at] >= 0 and ids[at + length - 1] >= 0:
                keys[at] = np.int64(grams[at]) * width + ids[at + length - 1]
    return keys


@kernel
def _count(grams: np.ndarray, offsets: np.ndarray, distinct: int) -> tuple[np.ndarray, np.ndarray]:
    total, df, seen_in = np.zeros(distinct, np.int64), np.zeros(distinct, np.int64), np.full(distinct, -1, np.int32)
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            gram = grams[at]
            if gram >= 0:
                total[gram] += 1
                df[gram] += seen_in[gram] != text
                seen_in[gram] = text
    return total, df


@kernel
def _weigh(found: np.ndarray, offsets: np.ndarray, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, columns = np.empty(found.size, np.float64), np.empty(found.size, np.int32)
    ends, place_of = np.zeros(len(offsets), np.int32), np.full(len(idf), -1, np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        first = size
        for length in range(len(found)):
            for at in range(offsets[text], offsets[text + 1]):
                column = found[length, at]
                if column < 0:
                    continue
                if place_of[column] < first:
                    place_of[column], values[size], columns[size] = size, 0.0, column
                    size += 1
                values[place_of[column]] += idf[column]
        squares = 0.0
        for at in range(first, size):
            squares += values[at] ** 2
        for at in range(first, size):
            values[at] /= np.sqrt(squares)
        ends[text + 1] = size
    return values[:size], columns[:size], ends
