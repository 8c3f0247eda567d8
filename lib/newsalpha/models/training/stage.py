"""The train stage. Under torchrun every process runs it, and the first publishes."""

import numpy as np

from newsalpha.core.processes import is_first_process
from newsalpha.engine.context import Context
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.identifiers import with_sectors
from newsalpha.models.checkpoints import delete_checkpoints
from newsalpha.models.corpus import Corpus
from newsalpha.models.needs import require_trainable
from newsalpha.models.training.facts import TrainingFacts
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
    corpus = hand_off(context)
    memory = Memory(context)
    training = Protocol(corpus, context.sessions(), context.settings, memory).run()
    if is_first_process():
        context.write("predictions", training.predictions)
        context.write_facts(TrainingFacts(folds=training.folds, shards=memory.shards))
        delete_checkpoints(memory.checkpoint_folder)


def hand_off(tables: Tables) -> Corpus:
    """Open the features table as a corpus, with each document's sector, outcomes and covariates."""
    source = tables.source("features")
    parts = source.parts("features")
    is_small = sum(part.size for part in parts) < _SMALL_BYTES
    rows = tables.read("features", [*_COLUMNS_IN_MEMORY, "tokens"] if is_small else _COLUMNS_IN_MEMORY)
    rows = with_sectors(rows, tables.read("companies"))
    for table in ("outcomes", "covariates"):
        if tables.has(table):
            rows = beside(rows, tables.read(table))
    return Corpus(
        table=rows.combine_chunks(),  # taking rows from many chunks would join them each time
        rows=np.arange(len(rows)),
        shards=source.pieces("features"),
        shard_ends=np.cumsum([part.rows for part in parts]).tolist(),
    )
