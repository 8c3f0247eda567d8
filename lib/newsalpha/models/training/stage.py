"""The train stage. Under torchrun every process runs it, and the first publishes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from newsalpha.core.processes import is_first_process
from newsalpha.engine.context import Context
from newsalpha.engine.tables import Tables
from newsalpha.models.checkpoints import delete_checkpoints
from newsalpha.models.corpus import Corpus
from newsalpha.models.language.answers import Answers
from newsalpha.models.needs import require_trainable
from newsalpha.models.opening import corpus_of
from newsalpha.models.training.facts import FoldFacts, TrainingFacts
from newsalpha.models.training.memory import Memory
from newsalpha.models.training.protocol import Protocol
from newsalpha.storage.schemas import beside
from newsalpha.storage.schemas.columns import MEASURES

_COLUMNS_IN_MEMORY = (
    "document_id",
    "company",
    "session",
    "value",
    "forward_return",
    "label",
    "label_end",
    *(f"value_{measure}" for measure in MEASURES),
)
_SMALL_BYTES = 128 << 20  # the texts of a smaller hand-off stay in memory too, so that no fold reads them again


def run(context: Context) -> None:
    require_trainable(context.settings, context.read("companies"))
    answers = Answers(context.answers_folder, context.engine)
    corpus = hand_off(context, answers)
    memory = Memory(context)
    training = Protocol(corpus, context.sessions(), context.settings, memory).run()
    context.notices += _notices(answers, training.folds)
    if is_first_process():
        context.write("predictions", training.predictions)
        context.write_facts(TrainingFacts(folds=training.folds, shards=memory.shards))
        delete_checkpoints(memory.checkpoint_folder)


def _notices(answers: Answers, folds: list[FoldFacts]) -> Iterator[str]:
    yield from answers.notices
    for name, usage in answers.spent.items():
        if usage.calls:
            retries = f", with {usage.retries:,} retries" if usage.retries else ""
            yield f"Asked {name} about {usage.calls:,} texts, in {usage.tokens:,} tokens{retries}."
    for title in folds[0].models:
        if unanswered := sum(fold.models[title].unanswered for fold in folds):
            yield f"{title}: {unanswered:,} predictions are missing, since their texts have no readable answer."


def hand_off(tables: Tables, answers: Answers | None = None) -> Corpus:
    """Open the features table as a corpus, with each document's sector, outcomes and covariates."""
    source = tables.source("features")
    parts = source.parts("features")
    is_small = sum(part.size for part in parts) < _SMALL_BYTES
    rows = tables.read("features", [*_COLUMNS_IN_MEMORY, "tokens"] if is_small else _COLUMNS_IN_MEMORY)
    for table in ("outcomes", "covariates"):
        if tables.has(table):
            rows = beside(rows, tables.read(table))
    return replace(
        corpus_of(rows.combine_chunks(), tables, answers),  # taking rows from many chunks would join them each time
        shards=source.pieces("features"),
        shard_ends=np.cumsum([part.rows for part in parts]).tolist(),
    )
