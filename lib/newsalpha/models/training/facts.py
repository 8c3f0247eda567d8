"""What the train stage records about its folds and fits, for later stages and the report.

A field with a default is one that early releases did not write. A loss is None where it was not a number.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from newsalpha.models.pretrained import PretrainedSource
from newsalpha.storage.schemas.columns import Measure


class Labeling(NamedTuple):
    """One way to turn returns into classes."""

    measure: Measure
    threshold: float


class Period(msgspec.Struct, frozen=True, omit_defaults=True):
    """The documents of one part of a fold."""

    first_session: date = msgspec.field(name="from")
    last_session: date = msgspec.field(name="to")
    documents: int
    labels_to: date | None = None  # the last session whose return is in a label; not given for the test


class Trial(msgspec.Struct, frozen=True):
    """One point of a grid with one labeling, as cross-validation judged it."""

    setting: dict[str, object]  # by parameter
    labeling: Labeling
    accuracy: float
    accuracy_over_majority: float = msgspec.field(name="leverage")
    log_loss: float | None


class ModelFit(msgspec.Struct, frozen=True, kw_only=True):
    """One model, fitted on one fold."""

    file: str
    key: str | None = msgspec.field(name="fit", default=None)  # a digest of all that went into the fit
    validation_log_loss: float | None
    trials: int  # how many variants were tried; none for a baseline that the study does not list
    labeling: Labeling
    C: float | None
    epoch_losses: list[float | None]  # on the validation rows
    training_losses: list[float | None] = []
    epoch_accuracies: list[float] = []  # on the validation rows, once calibrated
    training_accuracies: list[float] = []  # of each batch just before its step, with dropout
    losses_by_C: list[tuple[float, float | None]] = []
    has_word_vectors: bool = False
    pretrained: list[PretrainedSource]
    search: list[Trial]  # the best first
    has_twin: bool = False  # whether its test rows have a `twin_score`
    is_masked: bool = False  # whether its own score is the masked one, so that the twin is the named one
    unanswered: int = 0  # validation and test documents that a language model failed to answer; they have no prediction

    @property
    def knows_until(self) -> date | None:
        """The last day that the model may know of from elsewhere: today if that is unknown, and None if it has none."""
        return max((source.knowledge_cutoff or date.today() for source in self.pretrained), default=None)


class FoldFacts(msgspec.Struct, frozen=True, kw_only=True):
    """One test block, the rows before it, and the models that were fitted on those."""

    train: Period
    validation: Period
    test: Period
    on_both_sides: int = 0  # validation documents that are training documents too, which only a shortcut allows
    refit_on: date | None = None  # where the next fold starts, if the calendar reaches that far
    majority: str  # the commonest class of the training rows
    selected: str = msgspec.field(name="headline")  # the title of the model that is traded
    models: dict[str, ModelFit]  # by title

    @property
    def selected_fit(self) -> ModelFit:
        return self.models[self.selected]


class TrainingFacts(msgspec.Struct, frozen=True):
    folds: list[FoldFacts]
    shards: dict[str, str] = {}  # by month, a digest of its features and covariates


def fold_of(folds: Sequence[FoldFacts], session: date) -> int:
    """Return the number of the last fold whose test had begun by this session, or -1 if none had."""
    begun = [fold for fold in folds if fold.test.first_session <= session]
    return len(begun) - 1
