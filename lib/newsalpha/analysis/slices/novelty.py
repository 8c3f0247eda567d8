"""The novelty of the scored documents, in a study that has not scored that of its stories."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.batching import in_groups
from newsalpha.core.threads import THREADS, in_threads
from newsalpha.corpus.novelty.scores import History, word_sets
from newsalpha.engine.tables import Tables
from newsalpha.settings import Novelty
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.parts import batched
from newsalpha.storage.schemas import conform

_COLUMNS = ("document_id", "company", "session", "known_at", "text")


def novelty_of_documents(tables: Tables, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Compare each of these documents with its company's earlier ones, as the stage `novelty` does with stories."""
    compared = Novelty().stories
    months = tables.source("documents").pieces("documents")
    history = History(compared)
    batches: list[pa.Table] = []
    for some in in_groups(batched(_needed_rows(months, ids, compared)), size=lambda _: 1, group_size=THREADS):
        batches += map(history.score, in_threads(_with_words, some))
    scores = pa.concat_tables(batches)
    return scores["novelty"].take(pc.index_in(ids, scores["story_id"].combine_chunks()))


def _needed_rows(months: Sequence[Piece], ids: pa.ChunkedArray, compared: int) -> Iterator[pa.Table]:
    """Read the documents from the session of the first of these on, and before that each company's last few."""
    keys_by_month = in_threads(lambda month: read_pieces("documents", [month], _COLUMNS[:-1]), months)
    keys = pa.concat_tables(keys_by_month)
    sessions = keys["session"].to_numpy()
    is_asked_for = np.asarray(pc.is_in(keys["document_id"], ids.combine_chunks()))
    is_needed = sessions >= sessions[is_asked_for].min(initial=sessions.max())
    earlier = keys.select(["company", "known_at"]).to_pandas()[~is_needed]
    places_from_last = earlier.groupby("company").known_at.rank(method="min", ascending=False)
    is_needed[earlier.index[places_from_last <= compared]] = True

    month_ends = np.cumsum([len(of_month) for of_month in keys_by_month])
    for month, is_needed_in_month in zip(months, np.split(is_needed, month_ends[:-1]), strict=True):
        if is_needed_in_month.any():
            yield read_pieces("documents", [month], _COLUMNS).filter(is_needed_in_month)


def _with_words(documents: pa.Table) -> pa.Table:
    words = documents.append_column("words", word_sets(documents["text"]))
    return conform(words.rename_columns({"document_id": "story_id"}), "story_words")
