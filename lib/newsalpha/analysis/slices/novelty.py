"""The novelty of the scored documents, in a study that has not scored that of its stories."""

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.novelty.scores import History, word_sets
from newsalpha.engine.tables import Tables
from newsalpha.settings import Novelty
from newsalpha.storage.parts import batched
from newsalpha.storage.schemas import conform

_COLUMNS = ("document_id", "company", "session", "known_at", "text")


def novelty_of_documents(tables: Tables, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Compare each of these documents with its company's earlier ones, as the stage `novelty` does with stories."""
    history = History(Novelty().stories)
    pieces = tables.source("documents").pieces("documents")
    batches = []
    for documents in batched(rows for piece in pieces for rows in piece.stream(_COLUMNS)):
        words = documents.append_column("words", word_sets(documents["text"]))
        batches.append(history.score(conform(words.rename_columns({"document_id": "story_id"}), "story_words")))
    scores = pa.concat_tables(batches)
    return scores["novelty"].take(pc.index_in(ids, scores["story_id"].combine_chunks()))
