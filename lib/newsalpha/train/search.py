"""Grid search over a model's parameters and over labelings, by cross-validation inside the training rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from newsalpha.models.base import TextModel
from newsalpha.models.calibration import Calibration, log_loss
from newsalpha.models.corpus import Corpus
from newsalpha.models.features.ngrams import lengths_of
from newsalpha.models.linear import LinearModel, RbfSvc
from newsalpha.train.shared_counts import SharedCounts

Split = tuple[np.ndarray, np.ndarray]
# Which setting, labeling and split; and a column of scores for each class of its training rows, for its test rows.
Outcome = tuple[int, int, int, np.ndarray]


def settings_of(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def cross_scores(
    candidates: Sequence[TextModel], corpus: Corpus, labelings: Sequence[np.ndarray], splits: Sequence[Split]
) -> Iterator[Outcome]:
    """`labelings` hold a class's code for each row, or -1 where that labeling has none."""
    can_share = [
        isinstance(model, LinearModel)
        and not isinstance(model, RbfSvc)
        and model.features in ("words", "characters")
        and model.weighting == "tfidf"
        for model in candidates
    ]
    for unit in ("words", "characters"):
        sharing: dict[int, Any] = {
            n: model for n, model in enumerate(candidates) if can_share[n] and getattr(model, "features", None) == unit
        }
        if sharing:
            yield from _with_shared_counts(sharing, corpus, labelings, splits)
    for (number, model), (which, codes), (place, (train, test)) in product(
        enumerate(candidates), enumerate(labelings), enumerate(splits)
    ):
        if not can_share[number] and len(train := train[codes[train] >= 0]):
            yield (
                number,
                which,
                place,
                clone(model).fit(corpus.take(train), codes[train]).decision_function(corpus.take(test)),
            )


def _with_shared_counts(
    candidates: Mapping[int, LinearModel], corpus: Corpus, labelings: Sequence[np.ndarray], splits: Sequence[Split]
) -> Iterator[Outcome]:
    lengths = {number: lengths_of(model.features, model.ngrams) for number, model in candidates.items()}
    span = min(low for low, _ in lengths.values()), max(high for _, high in lengths.values())
    counts = SharedCounts(
        corpus, next(iter(candidates.values())).features, span, min(model.min_df for model in candidates.values())
    )
    for place, (train, test) in enumerate(splits):
        fold = counts.fold(train, test)
        # Settings that come to the same columns and differ only in C are one path of warm starts.
        paths: dict[tuple[bytes, str], dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, model in candidates.items():
            others = {
                key: value
                for key, value in model.get_params().items()
                if key not in ("C", "ngrams", "min_df", "max_df", "max_features")
            }
            copies = fold.copies(lengths[number], model.min_df, model.max_df, model.max_features).astype(np.int32)
            paths[copies.tobytes(), repr(others)][float(np.median(model.C))].append(number)
        for (columns, _), by_strength in paths.items():
            known, unseen = fold.tfidf(np.frombuffer(columns, np.int32))
            strengths = sorted(by_strength)
            for which, codes in enumerate(labelings):
                has_label = codes[train] >= 0
                classes, truth = np.unique(codes[train][has_label], return_inverse=True)
                if len(classes) > 1 and known.shape[1]:
                    fits = candidates[by_strength[strengths[0]][0]].path(
                        known if has_label.all() else known[has_label], truth, strengths
                    )
                    scores = [
                        np.pad(unseen @ coef.T + bias, ((0, 0), (len(classes) - len(coef), 0))) for coef, bias in fits
                    ]
                else:
                    scores = [np.zeros((len(test), len(classes)))] * len(strengths)
                yield from (
                    (number, which, place, one)
                    for C, one in zip(strengths, scores, strict=True)
                    for number in by_strength[C]
                )


def rank(
    candidates: Sequence[TextModel], corpus: Corpus, labelings: Sequence[np.ndarray], splits: Sequence[Split]
) -> list[dict[str, Any]]:
    """Each pair of a setting and a labeling with its leverage over ZeroR, the best first. Log loss breaks ties."""
    sums: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(4))
    for number, which, place, scores in cross_scores(candidates, corpus, labelings, splits):
        earlier, truth = (labelings[which][rows] for rows in splits[place])
        classes, counts = np.unique(earlier[earlier >= 0], return_counts=True)
        if not (is_known := np.isin(truth, classes)).any():
            continue
        codes, scores = np.searchsorted(classes, truth[is_known]), scores[is_known].astype(float)
        probabilities = Calibration().fit(scores, codes, counts / counts.sum()).predict_proba(scores)
        hits = (probabilities.argmax(axis=1) == codes).sum(), (codes == counts.argmax()).sum()
        sums[number, which] += [(truth >= 0).sum(), *hits, log_loss(probabilities, codes) * len(codes)]
    ranked = [
        {
            "setting": number,
            "labeling": which,
            "accuracy": hits / rows,
            "leverage": (hits - zero_r) / rows,
            "log_loss": loss / rows,
        }
        for (number, which), (rows, hits, zero_r, loss) in sorted(sums.items())
    ]
    return sorted(ranked, key=lambda row: (-row["leverage"], row["log_loss"]))
