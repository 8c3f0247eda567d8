"""The hand-off: a shard a month, in time order, with nothing fitted.

Documents without a label are in it too. Leaving them out would let a later missing price cancel a trade.
"""

from functools import partial

import pyarrow.compute as pc

from newsalpha.corpus.jobs import Month, MonthlyInputs
from newsalpha.engine.context import Context
from newsalpha.engine.writers import Outputs
from newsalpha.storage.files import read_pieces
from newsalpha.storage.parts import Part, digest_of
from newsalpha.storage.schemas import beside

_FROM_DOCUMENTS = ("document_id", "company", "session", "known_at", "text", "readable")


def run(context: Context) -> None:
    inputs = MonthlyInputs(context, context.stage.reads)
    shared = context.digest()
    months = inputs.due({month: digest_of(shared, inputs.part_digests(month)) for month in inputs.months})
    # All these tables are stored by month, so the join needs no shuffle.
    write = partial(_write_shard, outputs=context.outputs)
    for parts in context.engine.suiting_threads().run(write, months, lambda month: month.document_bytes):
        context.add(parts)


def _write_shard(month: Month, outputs: Outputs) -> list[Part]:
    annotations = read_pieces("annotations", month.pieces.get("annotations", []))
    labels = read_pieces("labels", month.pieces["labels"])
    writer = outputs.months("features", {month.name: month.digest})
    for piece in month.pieces["documents"]:
        for documents in piece.stream(_FROM_DOCUMENTS):
            rows = beside(beside(documents, annotations), labels)
            tokens = pc.coalesce(rows["tokens"], rows["text"])  # an annotator's tokens replace the cleaned text
            writer.write(rows.drop_columns("tokens").append_column("tokens", tokens))
    return writer.close()
