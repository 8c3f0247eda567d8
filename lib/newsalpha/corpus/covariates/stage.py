"""The covariates stage: each month of documents depends only on the prices before its end."""

from functools import partial

import numpy as np

from newsalpha.corpus.covariates.values import DOCUMENT_COLUMNS, Covariates
from newsalpha.corpus.jobs import Month, MonthlyInputs, groups_within_years, pieces_of
from newsalpha.engine.context import Context
from newsalpha.engine.writers import Outputs
from newsalpha.inputs.market.history import MEMORY, History
from newsalpha.inputs.market.panel import by_session, month_digests, month_span
from newsalpha.inputs.market.yearly import YearlyPrices
from newsalpha.storage.files import read_pieces
from newsalpha.storage.parts import Part, batched, digest_of
from newsalpha.storage.schemas import beside
from newsalpha.storage.sessions import Sessions

_JOB_BYTES = 32 << 20


def run(context: Context) -> None:
    entry = context.settings.entry
    sessions = context.sessions()
    prices = YearlyPrices.of(context)
    index = by_session(context.read("index"), entry, len(sessions))
    market_series = [prices.session_hashes(context, len(sessions)), index]
    market_digest_of = month_digests(sessions, market_series, before=MEMORY, after=0)
    inputs = MonthlyInputs(context, ("documents", "topics", "novelty"))
    shared = context.digest("sessions")
    digests = {month: digest_of(shared, market_digest_of(month), inputs.part_digests(month)) for month in inputs.months}

    # Small months go together, since each job reads its prices, and each call on texts compiles its patterns.
    jobs = groups_within_years(inputs.due(digests), lambda month: month.document_bytes, _JOB_BYTES)
    write = partial(_write, sessions=sessions, prices=prices, index=index, entry=entry, outputs=context.outputs)
    engine = context.engine.suiting_threads()
    for parts in engine.run(write, jobs, lambda job: sum(month.document_bytes for month in job)):
        context.add(parts)


def _write(
    months: list[Month], *, sessions: Sessions, prices: YearlyPrices, index: np.ndarray, entry: str, outputs: Outputs
) -> list[Part]:
    panel = prices.panel(sessions, month_span(sessions, months[0].name, months[-1].name, before=MEMORY, after=0))
    covariates = Covariates(sessions, History(panel, index), entry)
    topics = read_pieces("topics", pieces_of(months, "topics"))
    has_novelty = "novelty" in months[0].pieces
    novelty = read_pieces("novelty", pieces_of(months, "novelty")) if has_novelty else None
    writer = outputs.months("covariates", {month.name: month.digest for month in months})
    row_groups = (group for piece in pieces_of(months, "documents") for group in piece.stream(DOCUMENT_COLUMNS))
    for documents in batched(row_groups):
        writer.write(covariates.table(beside(documents, topics), novelty))
    return writer.close()
