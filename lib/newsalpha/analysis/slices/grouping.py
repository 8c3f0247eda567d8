"""Dividing the scored rows into groups by a column: by its values, by bands of them, or by the items of its lists."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.identifiers import strings

UNKNOWN = "(unknown)"
RARER = "(rarer)"  # the values beyond the commonest, together
MOST_GROUPS = 2000
MOST_TOPICS = 20
_REFERENCE_ROWS = 5000  # the latest before a month, whose quantiles fix its bands
_THIRDS = ("low", "middle", "high")

Label = str | int
Bins = int | Sequence[float]  # so many bands of equal counts, or the values at which bands meet


class Grouping(NamedTuple):
    """The groups' labels, and each row's group as a place among them. A group may be empty."""

    labels: Sequence[Label]
    groups: np.ndarray
    rows: np.ndarray | None = None  # where a row can be in several groups or none: the row of each entry of `groups`
    note: str = ""  # what a reader must know about how they were formed


def by_value(codes: np.ndarray, values: Sequence[str]) -> Grouping:
    """Make a group of each value, in their order. `codes` are places among `values`, or -1 where there is none."""
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[:MOST_GROUPS]
    labels = as_labels([values[code] for code in commonest])
    order = sorted(range(len(labels)), key=labels.__getitem__)
    group_of_code = np.full(len(values) + 1, len(labels))
    group_of_code[commonest[order]] = np.arange(len(labels))
    group_of_code[-1] = len(labels) + 1
    return Grouping([*(labels[place] for place in order), RARER, UNKNOWN], group_of_code[codes])


def by_text(texts: pa.ChunkedArray) -> Grouping:
    """Make a group of each distinct text."""
    return by_value(*encoded(texts))


def encoded(texts: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Return each text's place among the distinct ones, or -1 for a null, and those."""
    distinct = texts.dictionary_encode().combine_chunks()
    assert isinstance(distinct, pa.DictionaryArray)
    return distinct.indices.fill_null(-1).to_numpy(), strings(distinct.dictionary)


def by_topic(lists: pa.ChunkedArray) -> Grouping:
    """Make a group of each of the commonest items of these lists. A row is in the groups of all that it has."""
    codes, topics = encoded(pc.list_flatten(lists))
    rows = pc.list_parent_indices(lists).to_numpy()
    counts = np.bincount(codes, minlength=len(topics))
    commonest = np.argsort(-counts, kind="stable")[:MOST_TOPICS]
    group_of_code = np.full(len(topics), -1)
    group_of_code[commonest] = np.arange(len(commonest))
    groups = group_of_code[codes]
    is_shown = groups >= 0
    note = f"These are the {MOST_TOPICS} commonest of {len(topics):,} topics." if len(topics) > MOST_TOPICS else ""
    return Grouping(as_labels([topics[code] for code in commonest]), groups[is_shown], rows[is_shown], note)


def by_edges(values: np.ndarray, edges: Sequence[float]) -> Grouping:
    """Cut numbers into bands that meet at these ascending values. An edge belongs to the band above it."""
    between = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    return _banded(values, np.digitize(values, edges), [f"under {edges[0]:g}", *between, f"{edges[-1]:g} and over"])


def by_rank(shares: np.ndarray, bins: Bins, thirds: Sequence[str] = _THIRDS) -> Grouping:
    """Cut ranks that run from 0 to 1 into bands. Three have the labels `thirds`, and others are numbered upward."""
    if not isinstance(bins, int):
        return by_edges(shares, bins)
    bands = np.minimum(np.nan_to_num(shares) * bins, bins - 1).astype(int)
    return _banded(shares, bands, thirds if bins == len(thirds) else range(1, bins + 1))


def by_number(values: np.ndarray, months: np.ndarray, bins: Bins) -> Grouping:
    """Cut numbers into bands. Bands of equal counts are those of the rows before each month, so the first has none."""
    if not isinstance(bins, int):
        return by_edges(values, bins)
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(months[known], kind="stable")]
    bounds = np.append(np.flatnonzero(np.diff(months[known])) + 1, len(known))
    shares = np.full(len(values), np.nan)
    for start, end in pairwise(bounds):
        earlier = np.sort(values[known[max(start - _REFERENCE_ROWS, 0) : start]])
        edges = earlier[np.arange(1, bins) * len(earlier) // bins]
        of_month = values[known[start:end]]
        # A value that fills several bands goes to the middle one of them.
        bands = (np.searchsorted(edges, of_month, "left") + np.searchsorted(edges, of_month, "right")) // 2
        shares[known[start:end]] = (bands + 0.5) / bins
    note = f"The bands are those of the rows before each month, so the first month is {UNKNOWN}."
    return by_rank(shares, bins)._replace(note=note)


def _banded(values: np.ndarray, bands: np.ndarray, labels: Sequence[Label]) -> Grouping:
    return Grouping([*labels, UNKNOWN], np.where(np.isnan(values), len(labels), bands))


def as_labels(texts: list[str]) -> Sequence[Label]:
    """Turn labels into numbers if all are written as whole numbers are. A code such as 007 is not."""
    own = set(texts) - {RARER, UNKNOWN}
    are_whole = all(text.removeprefix("-").isdecimal() and str(int(text)) == text for text in own)
    return [int(text) if are_whole and text in own else text for text in texts]
