"""Whether the probabilities can be believed, and what acting on fewer documents buys."""

import numpy as np
import pandas as pd

from newsalpha.analysis.report.class_scores import PROBABILITY_COLUMNS, class_codes
from newsalpha.analysis.report.plain import Record, records
from newsalpha.core.statistics.estimates import finite
from newsalpha.core.statistics.losses import log_loss
from newsalpha.storage.schemas.columns import CLASSES

BINS = 15
_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
_LEAST_CALLS = 10  # no precision is given from fewer


class Bin(Record, frozen=True):
    """Predictions with a similar probability."""

    said: float  # their mean probability
    happened: float  # the share of them that came true
    documents: int


class Calibration(Record, frozen=True):
    log_loss: float | None
    brier: float | None
    ece: float | None  # the expected calibration error of the likeliest class
    reliability: dict[str, list[Bin]]  # by class
    prior: "Calibration | None" = None  # the same for always giving the training period's class shares


class Precision(Record, frozen=True):
    """What comes of acting on only the largest scores."""

    share: float  # of the documents that are acted on
    precision: float  # how often the label has the score's direction
    chance: float  # how often it would by chance


def calibration(rows: pd.DataFrame, prior: Calibration | None = None) -> Calibration:
    """Measure how well the probabilities of labelled predictions match what happened."""
    probabilities = rows[PROBABILITY_COLUMNS].to_numpy()
    codes = class_codes(rows.label)
    is_true = np.eye(len(CLASSES))[codes]
    likeliest_is_true = is_true[np.arange(len(rows)), probabilities.argmax(axis=1)]
    bins = _bins(probabilities.max(axis=1), likeliest_is_true)
    errors = (bins.said - bins.happened).abs()
    return Calibration(
        log_loss=finite(log_loss(probabilities, codes)),
        brier=finite(((probabilities - is_true) ** 2).sum(axis=1).mean()),
        ece=finite(errors @ bins.documents / len(rows)),
        reliability={
            name: records(_bins(probabilities[:, code], is_true[:, code]), Bin) for code, name in enumerate(CLASSES)
        },
        prior=prior,
    )


def _bins(said: np.ndarray, happened: np.ndarray) -> pd.DataFrame:
    """Average over bins that hold equally many predictions, except that equal probabilities share a bin."""
    last_places = (np.arange(1, BINS) * len(said) - 1) // BINS  # of each bin but the last, if there were no ties
    highest = np.sort(said)[last_places[last_places >= 0]]
    bins = pd.DataFrame({"said": said, "happened": happened}).groupby(np.searchsorted(highest, said))
    return bins.mean().assign(documents=bins.size())


def precision_by_share(rows: pd.DataFrame) -> list[Precision]:
    """Measure the precision of up and down calls as more documents are acted on, the largest scores first."""
    scores = rows.score.to_numpy()
    largest_first = np.argsort(-np.abs(scores), kind="stable")
    codes = class_codes(rows.label)[largest_first]
    calls = np.where(scores[largest_first] > 0, CLASSES.index("up"), CLASSES.index("down"))
    class_counts = np.bincount(codes, minlength=len(CLASSES))
    hits = np.cumsum(calls == codes)
    hits_by_chance = np.cumsum(class_counts[calls]) / len(rows)
    counts = sorted({round(share * len(rows)) for share in _SHARES})
    return [
        Precision(
            share=count / len(rows),
            precision=float(hits[count - 1] / count),
            chance=float(hits_by_chance[count - 1] / count),
        )
        for count in counts
        if count >= _LEAST_CALLS
    ]
