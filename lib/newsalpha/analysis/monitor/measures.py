"""The measures of drift. Each takes a row for each session, and describes the window of sessions that ends with it.

A window that cannot be measured gives NaN.
"""

from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from newsalpha.corpus.text.words import split_terms

WINDOW = 10  # sessions
USUAL = 120  # sessions before a window, which show the usual companies, words and size of scores
_FEWEST_USUAL = 20
_FEWEST_IN_WINDOW = 30  # scores, or companies' sessions with news; among fewer, chance alone makes outliers
WORD_BUCKETS = 1024


def volume(counts: np.ndarray) -> np.ndarray:
    """Find the logarithm of the items a session. Their roots are averaged, so that no burst or lull counts for much."""
    return np.asarray(np.log1p((_in_window(np.sqrt(counts)) / WINDOW) ** 2))


def coverage(has_news: np.ndarray) -> np.ndarray:
    """Find how many of the usual companies have news in the window, as a share of what its volume leads one to expect.

    Each company is weighted by how often it usually has news.
    """
    usual = _before_window(has_news)
    weights = _ratio(usual, usual.sum(axis=1, keepdims=True))
    in_window = _in_window(has_news)
    daily_chances = np.minimum(weights * _if_enough(in_window.sum(axis=1, keepdims=True)) / WINDOW, 1)
    expected = 1 - (1 - daily_chances) ** WINDOW
    return _ratio((weights * (in_window > 0)).sum(axis=1), (weights * expected).sum(axis=1))


def word_vectors(texts: pa.Array | pa.ChunkedArray) -> sparse.csr_array:
    """Make a row of length one for each cleaned text, which marks the buckets of its words."""
    words = split_terms(texts)
    buckets = np.array([crc32(word.encode()) % WORD_BUCKETS for word in words.spellings.to_pylist()], np.int64)
    shape = (len(texts), WORD_BUCKETS)
    vectors = sparse.csr_array((np.ones(len(words.ids)), buckets[words.ids], words.offsets), shape, copy=True)
    vectors.sum_duplicates()
    sizes = np.diff(vectors.indptr)
    vectors.data = 1 / np.sqrt(np.repeat(sizes, sizes))
    return vectors


def vocabulary(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Find how far the window's mean text is from the usual one, as a share of that one's length.

    `sums` adds up each session's word vectors, and `counts` counts them. Only pairs of different sessions enter, so
    that the distance does not grow merely because texts are few or one day's texts are alike.
    """
    usual = _ratio(_before_window(sums), _before_window(counts)[:, None])
    total = np.zeros(sums.shape)
    own_products = np.zeros(len(sums))
    for lag in range(WINDOW):
        excess = _lagged(sums, lag) - _lagged(counts, lag)[:, None] * usual
        total += excess
        own_products += (excess**2).sum(axis=1)
    pairs = _in_window(counts) ** 2 - _in_window(counts**2)
    squared = _ratio((total**2).sum(axis=1) - own_products, pairs * (usual**2).sum(axis=1))
    return np.asarray(np.sign(squared) * np.sqrt(np.abs(squared)))


def score_level(sums: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Find the window's mean score in units of the usual size. `sums` and `sizes` add up scores and their sizes."""
    usual_size = _ratio(_before_window(sizes), _before_window(counts))
    return _ratio(_in_window(sums), _if_enough(_in_window(counts)) * usual_size)


def score_spread(sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Find the logarithm of the mean size of the window's scores."""
    mean_size = _ratio(_in_window(sizes), _if_enough(_in_window(counts)))
    return np.asarray(np.log(np.maximum(mean_size, np.finfo(np.float32).tiny)))


def _if_enough(counts: np.ndarray) -> np.ndarray:
    return np.where(counts >= _FEWEST_IN_WINDOW, counts, np.nan)


def _in_window(values: np.ndarray) -> np.ndarray:
    return _rolling_sums(values, WINDOW, fewest=WINDOW)


def _before_window(values: np.ndarray) -> np.ndarray:
    return _lagged(_rolling_sums(values, USUAL, fewest=_FEWEST_USUAL), WINDOW)


def _rolling_sums(values: np.ndarray, length: int, fewest: int) -> np.ndarray:
    sums = pd.DataFrame(values, dtype=float).rolling(length, min_periods=fewest).sum()
    return sums.to_numpy().reshape(values.shape)


def _lagged(values: np.ndarray, lag: int) -> np.ndarray:
    return pd.DataFrame(values, dtype=float).shift(lag).to_numpy().reshape(values.shape)


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return np.asarray(numerators / np.where(denominators > 0, denominators, np.nan))
