"""How well the predictions of the test blocks fit the labels and the forward returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from newsalpha.core.schemas import CLASSES
from newsalpha.report.intervals import correlation_estimate, mean_estimate


def confusion(labels: pd.Series, predicted: pd.Series) -> np.ndarray:
    """Rows are the true classes."""
    truth, guess = (pd.Categorical(values, CLASSES).codes for values in (labels, predicted))
    return np.bincount(truth * len(CLASSES) + guess, minlength=len(CLASSES) ** 2).reshape(len(CLASSES), -1)


def class_scores(matrix: np.ndarray) -> dict[str, Any]:
    hits, true, guessed = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    f1 = 2 * hits / np.maximum(true + guessed, 1)
    columns = zip(CLASSES, hits / np.maximum(guessed, 1), hits / np.maximum(true, 1), f1, true.tolist(), strict=True)
    return {
        "accuracy": float(hits.sum() / true.sum()),
        "macro_f1": float(f1[true + guessed > 0].mean()),
        "weighted_f1": float(f1 @ true / true.sum()),
        "classes": {name: {"precision": p, "recall": r, "f1": f, "documents": n} for name, p, r, f, n in columns},
        "confusion": matrix.tolist(),
    }


def evaluate(predictions: pd.DataFrame, majorities: Sequence[str], seed: int) -> dict[str, Any]:
    """`majorities` is each fold's commonest training class, which is what ZeroR predicts."""
    test = predictions[predictions.part == "test"]
    rows = test[test.label.notna()]
    days = rows.session.to_numpy()
    traded = rows[rows.forward_return.notna()]
    ranks = _centred_ranks(traded.score), _centred_ranks(traded.forward_return)
    forward = correlation_estimate(traded.session.to_numpy(), *ranks, seed)
    figures = {
        "documents": len(rows),
        "documents_without_label": len(test) - len(rows),
        "sessions": len(np.unique(days)),
        "forward_ic": forward["value"],
        "forward_ic_interval": [forward["low"], forward["high"]],
    }
    if rows.empty:
        return figures | dict.fromkeys(("accuracy", "zero_r", "macro_f1"))
    always = rows.fold.map(dict(enumerate(majorities)))
    model, zero_r = class_scores(confusion(rows.label, rows.predicted)), class_scores(confusion(rows.label, always))
    leverage = mean_estimate(
        days, (rows.predicted == rows.label).to_numpy(float) - (always == rows.label).to_numpy(float), seed
    )
    return (
        figures
        | model
        | {
            "zero_r": zero_r["accuracy"],
            "zero_r_macro_f1": zero_r["macro_f1"],
            "zero_r_weighted_f1": zero_r["weighted_f1"],
            "leverage": leverage["value"],
            "leverage_interval": [leverage["low"], leverage["high"]],
            "lift": model["accuracy"] / zero_r["accuracy"] if zero_r["accuracy"] else None,
        }
    )


def _centred_ranks(values: pd.Series) -> np.ndarray:
    return np.asarray(values.rank().to_numpy() - (len(values) + 1) / 2)
