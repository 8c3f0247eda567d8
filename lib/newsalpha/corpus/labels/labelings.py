"""Every measure at every threshold: the class shares, and how labels move from one measure to another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.corpus.labels.facts import ClassShares, LabelsFacts, Transition
from newsalpha.corpus.labels.measures import classify
from newsalpha.storage.schemas.columns import CLASSES, MEASURES

COLUMNS = [f"value_{measure}" for measure in MEASURES]


class _Comparison(NamedTuple):
    """Two measures, by their places in MEASURES, at one threshold."""

    first: int
    second: int
    threshold: float


Counts = dict[_Comparison, np.ndarray]  # the documents with each pair of classes


def count_classes(batches: Iterable[pa.Table], thresholds: Sequence[float]) -> Counts:
    """Count the classes that some of the labels table's rows would have under each measure and threshold."""
    counts = _no_counts()
    for batch in batches:
        values = _values_by_measure(batch)
        for threshold in thresholds:
            classes = {measure: classify(column, threshold) for measure, column in values.items()}
            for first, second in combinations_with_replacement(classes, 2):
                counts[_Comparison(first, second, threshold)] += _cross_table(classes[first], classes[second])
    return dict(counts)


def _no_counts() -> Counts:
    return defaultdict(lambda: np.zeros((len(CLASSES), len(CLASSES)), int))


def describe_labelings(counted: Iterable[Counts]) -> LabelsFacts:
    """Add up the counts of all the rows."""
    counts = _no_counts()
    for some in counted:
        for comparison, table in some.items():
            counts[comparison] += table

    shares = []
    transitions = []
    for first, second, threshold in sorted(counts):
        table = counts[_Comparison(first, second, threshold)]
        if first == second:
            down, stable, up = (np.diag(table) / table.sum()).tolist()
            shares.append(ClassShares(MEASURES[first], threshold, int(table.sum()), down=down, stable=stable, up=up))
        else:
            transitions.append(Transition(MEASURES[first], MEASURES[second], threshold, counts=table.tolist()))
    return LabelsFacts(shares, transitions)


def _values_by_measure(batch: pa.Table) -> dict[int, np.ndarray]:
    """Take the measures that have any value, keyed by their places in MEASURES."""
    columns = (batch[name] for name in COLUMNS)
    return {place: column.to_numpy() for place, column in enumerate(columns) if column.null_count < len(batch)}


def _cross_table(row_classes: np.ndarray, column_classes: np.ndarray) -> np.ndarray:
    """Count the documents with each pair of classes, leaving out those that lack either."""
    size = len(CLASSES) + 1  # NO_CLASS, which is -1, is counted in the first row and column
    cells = (row_classes + 1) * size + (column_classes + 1)
    return np.bincount(cells, minlength=size**2).reshape(size, size)[1:, 1:]
