"""Fitting every model on every fold, and choosing the headline model without a look at the test block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from newsalpha import settings
from newsalpha.core.schemas import CLASSES, conform
from newsalpha.core.sessions import Sessions
from newsalpha.train.logistic import Logistic, log_loss
from newsalpha.train.split import Fold, make_folds

COLUMNS = ("document_id", "company", "session", "tokens", "forward_return", "label", "label_end")


@dataclass
class Training:
    predictions: pa.Table
    models: dict[str, Logistic]  # by file name
    folds: list[dict[str, Any]]  # what the report says of each


def train(rows: pa.Table, sessions: Sessions, split: settings.Split, specs: Sequence[settings.Logistic]) -> Training:
    numbers = sessions.number_of(rows["session"].to_numpy())
    folds = make_folds(numbers, sessions.number_of(rows["label_end"].to_numpy()), sessions, split)
    labels = np.array(rows["label"].fill_null(""), str)
    predictions, models, described = [], {}, []
    for number, fold in enumerate(folds):
        fitted: dict[str, dict[str, Any]] = {}
        outcomes = {}
        for spec in specs:
            model = Logistic(**spec.model_dump(exclude={"name", "label"}))
            validation = rows["tokens"].take(fold.validation), labels[fold.validation]
            model.fit(rows["tokens"].take(fold.train), labels[fold.train], validation)
            outcomes[spec.title] = probabilities = _predict(
                model, rows["tokens"].take(np.append(fold.validation, fold.test))
            )
            file = f"models/{spec.title}-fold{number}.safetensors"
            models[file] = model
            loss = log_loss(probabilities[: len(fold.validation)], np.array(CLASSES), validation[1])
            fitted[spec.title] = {"file": file, "validation_log_loss": loss, "C": model.C_, "trials": model.trials_}
        headline = min(fitted, key=lambda title: fitted[title]["validation_log_loss"])
        predictions += [_table(rows, fold, number, title, title == headline, p) for title, p in outcomes.items()]
        described.append(_describe(fold, sessions.days[numbers], labels) | {"headline": headline, "models": fitted})
    return Training(pa.concat_tables(predictions), models, described)


def _predict(model: Logistic, texts: pa.ChunkedArray) -> np.ndarray:
    """A column for every class, even one that training never saw."""
    probabilities = np.zeros((len(texts), len(CLASSES)))
    probabilities[:, [CLASSES.index(name) for name in model.classes_]] = model.predict_proba(texts)
    return probabilities


def _table(
    rows: pa.Table, fold: Fold, number: int, model: str, is_headline: bool, probabilities: np.ndarray
) -> pa.Table:
    chosen = rows.drop_columns("tokens").take(np.append(fold.validation, fold.test))
    down, stable, up = probabilities.T
    columns = {
        "model": pa.repeat(model, len(chosen)),
        "fold": np.full(len(chosen), number),
        "part": np.repeat(["validation", "test"], [len(fold.validation), len(fold.test)]),
        "headline": np.full(len(chosen), is_headline),
        "p_down": down,
        "p_stable": stable,
        "p_up": up,
        "score": up - down,
        "predicted": pa.array(CLASSES).take(probabilities.argmax(axis=1)),
    }
    return conform(pa.table(columns | {name: chosen[name] for name in chosen.column_names}), "predictions")


def _describe(fold: Fold, days: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    parts = {"train": fold.train, "validation": fold.validation, "test": fold.test}
    spans = {
        name: {"from": str(days[at[0]]), "to": str(days[at[-1]]), "documents": len(at)} for name, at in parts.items()
    }
    return {**spans, "majority": max(CLASSES, key=lambda name: (labels[fold.train] == name).sum())}
