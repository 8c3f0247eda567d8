"""What a model says of each document, and how that becomes rows of the predictions table."""

import numpy as np
import pyarrow as pa

from newsalpha.models.base import TextModel
from newsalpha.models.corpus import Corpus
from newsalpha.models.training.split import Fold
from newsalpha.storage.schemas import SCHEMAS, conform
from newsalpha.storage.schemas.columns import CLASSES

OUTPUTS = (*(f"p_{name}" for name in CLASSES), "score")
PROBABILITIES = slice(0, len(CLASSES))  # among the columns of outputs
SCORE = OUTPUTS.index("score")


def outputs_of(model: TextModel, corpus: Corpus) -> np.ndarray:
    """Return a column for each of OUTPUTS. A class that the model never saw has a probability of zero.

    The score is NaN for a document that a language model failed to answer.
    """
    probabilities, scores = model.proba_and_forecast(corpus)
    outputs = np.zeros((len(corpus), len(OUTPUTS)))
    outputs[:, np.searchsorted(CLASSES, model.classes_)] = probabilities
    outputs[:, SCORE] = scores
    return outputs


def predictions_table(
    documents: pa.Table, fold: Fold, title: str, is_selected: bool, outputs: np.ndarray, twin_scores: np.ndarray
) -> pa.Table:
    """Put one model's outputs for a fold's predicted rows beside what the table copies from the documents.

    A document that a language model failed to answer gets no row.
    """
    copied_names = [name for name in documents.column_names if name in SCHEMAS["predictions"].names]
    copied = documents.select(copied_names).take(fold.predicted)
    part_numbers = np.repeat([0, 1], [len(fold.validation), len(fold.test)])
    columns = {
        "model": pa.repeat(title, len(copied)),
        "fold": np.full(len(copied), fold.number),
        "part": pa.array(["validation", "test"]).take(part_numbers),
        "headline": np.full(len(copied), is_selected),
        **dict(zip(OUTPUTS, outputs.T, strict=True)),
        "predicted": pa.array(CLASSES).take(outputs[:, PROBABILITIES].argmax(axis=1)),
        "twin_score": pa.array(twin_scores, from_pandas=True),
        **{name: copied[name] for name in copied_names},
    }
    table = conform(pa.table(columns), "predictions")
    is_scored = ~np.isnan(outputs[:, SCORE])
    return table if is_scored.all() else table.filter(is_scored)
