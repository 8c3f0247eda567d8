"""The labels stage. A month of documents depends only on the prices around it, which its task reads for itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from newsalpha.corpus.jobs import Month, MonthlyInputs, groups_within_years, pieces_of
from newsalpha.corpus.labels import labelings, one_class
from newsalpha.corpus.labels.measures import Benchmarks, label_documents
from newsalpha.engine.context import Context
from newsalpha.engine.scans import scan
from newsalpha.engine.writers import Outputs
from newsalpha.errors import InputError
from newsalpha.inputs.market.panel import month_digests, month_span
from newsalpha.inputs.market.yearly import YearlyPrices
from newsalpha.settings import Labels
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.parts import Part, batched, digest_of

_BATCH_ROWS = 2000  # each has a year of returns and factors in memory
_JOB_DOCUMENTS = 200_000
_BYTES_PER_LABEL = 200  # the engine weighs jobs in bytes of input, and this many are as much work as one label


@dataclass(frozen=True)
class _Labeller:
    prices: YearlyPrices
    benchmarks: Benchmarks
    settings: Labels
    outputs: Outputs

    @property
    def sessions_before(self) -> int:
        """A window can start a session before its document's, and the first return needs the price before it."""
        return self.benchmarks.history + 2

    def market_digests(self, context: Context) -> Callable[[str], str]:
        """Make a function that hashes all the market data that a month's labels can depend on."""
        benchmarks = self.benchmarks
        hashes = self.prices.session_hashes(context, len(benchmarks.sessions))
        series = [hashes, benchmarks.market, benchmarks.risk_free, *benchmarks.factors.values()]
        return month_digests(benchmarks.sessions, series, before=self.sessions_before, after=self.settings.horizon)

    def write(self, months: Sequence[Month]) -> list[Part]:
        sessions = self.benchmarks.sessions
        span = month_span(sessions, months[0].name, months[-1].name, self.sessions_before, self.settings.horizon)
        prices = self.prices.panel(sessions, span)
        columns = ["document_id", "company", "session", "known_at"]
        documents = read_pieces("documents", pieces_of(months, "documents"), columns)
        documents = documents.sort_by([("session", "ascending"), ("document_id", "ascending")])

        digests = {month.name: month.digest for month in months}
        labels = self.outputs.months("labels", digests)
        outcomes = self.outputs.months("outcomes", digests)
        for start in range(0, len(documents), _BATCH_ROWS):
            rows = label_documents(documents.slice(start, _BATCH_ROWS), prices, self.benchmarks, self.settings)
            labels.write(rows)
            outcomes.write(rows)
        return [*labels.close(), *outcomes.close()]


def run(context: Context) -> None:
    settings = context.settings.labels
    prices = YearlyPrices.of(context)
    benchmarks = Benchmarks.of(
        context.sessions(), context.read("index"), context.read("factors"), context.settings.entry
    )
    if settings.baseline in ("ff3", "ff5") and settings.baseline not in benchmarks.factors:
        path = _input_path(context, "factors")
        raise InputError(f"{path}: lacks a factor of {settings.baseline} for the days of the prices.")

    labeller = _Labeller(prices, benchmarks, settings, context.outputs)
    inputs = MonthlyInputs(context, ["documents"])
    shared = context.digest("sessions")
    market_digest_of = labeller.market_digests(context)
    digests = {month: digest_of(shared, market_digest_of(month), inputs.part_digests(month)) for month in inputs.months}
    jobs = groups_within_years(inputs.due(digests), lambda month: month.document_count, _JOB_DOCUMENTS)
    for parts in context.engine.suiting_threads().run(labeller.write, jobs, _size):
        context.add(parts)
    if not context.written("labels"):
        raise _nothing_labelled(context, inputs.months)

    count = partial(_count_classes, thresholds=sorted({settings.threshold, *settings.thresholds}))
    facts = labelings.describe_labelings(scan(context, count, context.written_pieces("labels")))
    if name := one_class.sole_class(facts, settings):
        labels = read_pieces("labels", context.written_pieces("labels"), one_class.COLUMNS)
        notice = one_class.explain(labels, name, settings)
        context.notices.append(notice)
        facts = msgspec.structs.replace(facts, one_class=notice)
    context.write_facts(facts)


def _count_classes(labels: Sequence[Piece], thresholds: Sequence[float]) -> labelings.Counts:
    batches = batched(group for piece in labels for group in piece.stream(labelings.COLUMNS))
    return labelings.count_classes(batches, thresholds)


def _size(job: Sequence[Month]) -> int:
    return _BYTES_PER_LABEL * sum(month.document_count for month in job)


def _nothing_labelled(context: Context, months: list[str]) -> InputError:
    is_scaled = context.settings.labels.scale is not None
    for_scale = " With `labels.scale` it also needs 20 earlier returns that are not all the same." if is_scaled else ""
    return InputError(
        f"{_input_path(context, 'prices')}: the result is empty: no document can be labelled. The news runs from "
        f"{min(months)} to {max(months)}, the prices {_span(context, 'prices')} and the index "
        f"({_input_path(context, 'index')}) {_span(context, 'index')}. A label needs the {context.settings.entry}s "
        f"before and after the news.{for_scale}"
    )


def _input_path(context: Context, key: str) -> str:
    """Look up a market file in the market stage's settings, since this stage does not depend on its path."""
    return context.source("prices").manifest.settings[key]["path"]


def _span(context: Context, table: str) -> str:
    days = context.read(table, ["session"])["session"].to_numpy()
    return f"from {days.min()} to {days.max()}"
