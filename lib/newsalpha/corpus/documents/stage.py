"""The documents stage: each month's stories are brought to a task, and the builder does the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.documents.build import DocumentBuilder, builder_of
from newsalpha.corpus.documents.facts import DocumentsFacts
from newsalpha.corpus.documents.months import run_by_month
from newsalpha.corpus.documents.reasons import REASONS
from newsalpha.corpus.documents.sources import MonthSources
from newsalpha.corpus.documents.tally import Tally
from newsalpha.engine.context import Context
from newsalpha.engine.writers import Outputs
from newsalpha.errors import InputError
from newsalpha.settings import Novelty
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.parts import Part, digest_of


@dataclass(frozen=True)
class _NoveltyFilter:
    settings: Novelty
    scores: dict[str, Piece]  # the novelty table, by month

    def stale_in(self, sessions: np.ndarray) -> pa.Table:
        """Read the scores of the stale stories in the months of these sessions."""
        months = [str(month) for month in np.unique(sessions.astype("datetime64[M]"))]
        scores = read_pieces("novelty", [self.scores[month] for month in months if month in self.scores])
        return stale_among(scores, self.settings)


def stale_among(scores: pa.Table, novelty: Novelty) -> pa.Table:
    """Pick the rows of the novelty table that fail either filter."""
    return scores.filter((pc.field("novelty") < novelty.min_novelty) | (pc.field("staleness") > novelty.max_staleness))


def run(context: Context) -> None:
    builder = builder_of(context, context.settings, context.input_files)
    sources = MonthSources(context, builder)

    scores: dict[str, Part] = {}
    novelty = None
    if context.settings.novelty:
        scores = {month: parts[0] for month, parts in context.parts_by_key("novelty").items()}
        pieces = {month: context.source("novelty").piece(part) for month, part in scores.items()}
        novelty = _NoveltyFilter(context.settings.novelty, pieces)

    digests = {}
    for month, digest in sources.digests().items():
        digests[month] = digest_of(digest, scores[month].digest if month in scores else False)
    due = context.keep_current(digests)
    write = partial(_write, builder=builder, novelty=novelty, outputs=context.outputs, digests=due)
    context.add(run_by_month(context, sources, builder.cutoffs, due, write))

    tally = Tally(context)
    if not context.written("documents"):
        raise _nothing_left(sources, tally)
    issuers = builder.issuers.table(tally.items_by_issuer)
    context.write("issuers", issuers)
    retention = tally.retention()
    doubtful = issuers.filter(pc.field("status") == "doubtful")
    context.write_facts(
        DocumentsFacts(
            kept=tally.kept(),
            dropped=tally.dropped(),
            companies=retention,
            never_mentioned=sorted(set(builder.identifiers.companies) - retention.keys()),
            doubtful_issuers=doubtful["issuer"].to_pylist(),
            months_built=len(due),
        )
    )


def _write(
    batches: Iterator[pa.Table],
    builder: DocumentBuilder,
    novelty: _NoveltyFilter | None,
    outputs: Outputs,
    digests: dict[str, str],
) -> list[Part]:
    mentions = outputs.months("mentions", digests)
    documents = outputs.months("documents", digests)
    topics = outputs.months("topics", digests)
    for stories in builder.whole_sessions(batches):
        stale = None
        if novelty:
            stale = novelty.stale_in(builder.sessions.days[builder.session_numbers(stories)])
        built = builder.build(stories, stale)
        mentions.write(built.mentions)
        documents.write(built.documents)
        topics.write(built.documents)
    return [*mentions.close(), *documents.close(), *topics.close()]


def _nothing_left(sources: MonthSources, tally: Tally) -> InputError:
    files = sorted({part.key for parts in sources.parts.values() for part in parts})
    others = f" and {len(files) - 1} more" if len(files) > 1 else ""
    reasons = "; ".join(f"{count:,} {reason} (each {REASONS[reason]})" for reason, count in tally.dropped().items())
    return InputError(f"{files[0]}{others}: the result is empty: no document is left. Items dropped: {reasons}.")
