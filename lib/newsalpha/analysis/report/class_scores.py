"""How well predicted classes match the labels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.analysis.report.plain import Record
from newsalpha.storage.schemas.columns import CLASSES

PROBABILITY_COLUMNS = [f"p_{name}" for name in CLASSES]


class OneClass(Record, frozen=True):
    precision: float
    recall: float
    f1: float
    documents: int  # that have this label


class ClassScores(Record, frozen=True):
    accuracy: float
    macro_f1: float
    weighted_f1: float
    classes: dict[str, OneClass]
    confusion: list[list[int]]  # a row for each true class, and a column for each predicted one


def class_codes(labels: pd.Series) -> np.ndarray:
    """Replace each label by its place in CLASSES."""
    return np.asarray(pc.index_in(pa.array(labels, pa.large_string()), pa.array(CLASSES)))


def score_predictions(labels: pd.Series, predicted: pd.Series) -> ClassScores:
    size = len(CLASSES)
    cells = class_codes(labels) * size + class_codes(predicted)
    return score_confusion(np.bincount(cells, minlength=size**2).reshape(size, size))


def score_confusion(matrix: np.ndarray) -> ClassScores:
    """Score a confusion matrix whose rows are the true classes. A class that never occurs is left out of macro F1."""
    hits = np.diag(matrix)
    true_counts = matrix.sum(axis=1)
    predicted_counts = matrix.sum(axis=0)
    precision = hits / np.maximum(predicted_counts, 1)
    recall = hits / np.maximum(true_counts, 1)
    f1 = 2 * hits / np.maximum(true_counts + predicted_counts, 1)
    occurs = true_counts + predicted_counts > 0
    classes = {
        name: OneClass(
            precision=float(precision[code]),
            recall=float(recall[code]),
            f1=float(f1[code]),
            documents=int(true_counts[code]),
        )
        for code, name in enumerate(CLASSES)
    }
    return ClassScores(
        accuracy=float(hits.sum() / true_counts.sum()),
        macro_f1=float(f1[occurs].mean()),
        weighted_f1=float(f1 @ true_counts / true_counts.sum()),
        classes=classes,
        confusion=matrix.tolist(),
    )
