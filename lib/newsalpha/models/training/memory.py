"""What the last run fitted and predicted. A new month of news then costs only that month's predictions."""

import hashlib
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.processes import is_first_process
from newsalpha.engine.context import Context
from newsalpha.engine.published import Published
from newsalpha.errors import InputError
from newsalpha.models.base import TextModel
from newsalpha.models.entries import with_members
from newsalpha.models.saving import dump_model, load_model
from newsalpha.models.training.facts import ModelFit, TrainingFacts
from newsalpha.models.training.outputs import OUTPUTS
from newsalpha.models.training.split import Fold
from newsalpha.settings import ModelSpec
from newsalpha.storage import filesystem
from newsalpha.storage.parts import digest_of


class Memory:
    """The train stage's stored fits: those of the last run, and the files of this one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.checkpoint_folder = filesystem.join(context.outputs.place.root, "checkpoints")

        parts = context.source("features").parts("features")
        covariates = context.parts_by_key("covariates")
        self._shard_ends = np.cumsum([part.rows for part in parts])
        self.shards: dict[str, str] = {}  # by month, a digest of its features and covariates
        for part in parts:
            self.shards[part.key] = digest_of(part.digest, [one.digest for one in covariates[part.key]])

        self._last_facts = TrainingFacts(folds=[])
        if context.previous and context.previous.is_whole():
            self._last_facts = context.previous.facts(TrainingFacts)

    def key(self, spec: ModelSpec, fold: Fold) -> str:
        """Hash all that goes into a fit. While this stays the same, the model need not be fitted again."""
        context = self._context
        last_shard = self._shard_of(max(fold.train[-1], fold.validation[-1]))
        is_listed = any(spec.title == listed.title for listed in context.settings.models)
        return digest_of(
            context.digest("sessions", "companies", without=["models", "shortcuts"]),
            "random_split" in context.settings.shortcuts,  # it moves a search's folds; the others show in the rows
            spec.model_dump(mode="json"),
            is_listed,  # a baseline's trials count only if the study lists it
            [context.input_files[path] for _, member in with_members([spec]) for path in member.files()],
            [hashlib.blake2b(rows.tobytes()).hexdigest() for rows in (fold.train, fold.validation)],
            list(self.shards.values())[: last_shard + 1],
        )

    def same_fit(self, title: str, fold: Fold, key: str) -> ModelFit | None:
        """Return the last run's fit of this model on this fold, if it had the same key."""
        if fold.number >= len(self._last_facts.folds):
            return None
        fit = self._last_facts.folds[fold.number].models.get(title)
        return fit if fit and fit.key == key else None

    def outputs(self, title: str, fold: Fold, document_ids: pa.ChunkedArray) -> np.ndarray:
        """Return what the last run's fit gave for the fold's predicted rows; NaN for those that are new or changed."""
        is_of_this_fit = (pc.field("model") == title) & (pc.field("fold") == fold.number)
        earlier = self._last_predictions.filter(is_of_this_fit)
        places = pc.index_in(document_ids.take(fold.predicted), earlier["document_id"].combine_chunks())
        found = earlier.take(places)
        outputs = np.column_stack([found[name].to_numpy() for name in OUTPUTS])

        is_unchanged = np.array([self._last_facts.shards.get(month) == digest for month, digest in self.shards.items()])
        outputs[~is_unchanged[self._shard_of(fold.predicted)]] = np.nan
        return outputs

    def load(self, fit: ModelFit) -> TextModel | None:
        """Load a model of the last run. A user's estimator with types that are not trusted gives None."""
        try:
            return load_model(self._last_run.file(fit.file))
        except InputError:
            return None

    def save(self, file: str, model: TextModel) -> None:
        """Make a model's file part of this run's output."""
        if is_first_process():
            self._context.write_file(file, dump_model(model, self._context.settings.text))

    def keep(self, file: str) -> None:
        """Let the last run's file stay as part of this run's output."""
        if is_first_process():
            self._context.write_file(file, None)

    @property
    def _last_run(self) -> Published:
        assert self._context.previous
        return self._context.previous

    @cached_property
    def _last_predictions(self) -> pa.Table:
        return self._last_run.read("predictions", ["model", "fold", "document_id", *OUTPUTS])

    def _shard_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._shard_ends, rows, side="right")
