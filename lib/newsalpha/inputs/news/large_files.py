"""Ingesting a large table on every core, as spans that give the very rows of one reading from top to bottom.

Where a span of CSV starts is a guess, since a quoted text may hold line breaks. A span is read again if the one above
it ends elsewhere. A file whose rows depend on more than its first batch, or that has a fault, is left to be read whole.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from newsalpha.engine.tasks import Engine
from newsalpha.errors import InputError
from newsalpha.inputs.news.items import Items
from newsalpha.inputs.news.news_file import NewsFile
from newsalpha.inputs.news.news_table import COLUMNS_OF_ONE_COMPANY, read_news_table
from newsalpha.inputs.news.strays import PossibleTimes, without_strays
from newsalpha.inputs.news.task import Account, DueFile, Ingester, JobResult
from newsalpha.inputs.news.vendor_news import read_vendor_news
from newsalpha.inputs.reading import cutting
from newsalpha.inputs.reading.cutting import Stretch, Survey
from newsalpha.inputs.reading.spans import NO_END, MustBeReadWhole, Span, SpanReader
from newsalpha.storage import filesystem
from newsalpha.storage.parts import Part

SPAN_BYTES = 64 << 20


class _SurveyJob(NamedTuple):
    due: DueFile
    stretch: Stretch


class _SpanJob(NamedTuple):
    due: DueFile
    turn: int  # among the file's spans
    span: Span
    size: int


class _Reading(NamedTuple):
    """What came of a span."""

    job: _SpanJob
    parts: list[Part]
    account: Account | None  # None if it could not be read
    resumes_at: int


@dataclass
class _CutFile:
    """A file, with the latest reading of each of its spans."""

    due: DueFile
    surveys: list[Survey] = field(default_factory=list)
    readings: dict[int, _Reading] = field(default_factory=dict)  # by turn

    def first_jobs(self) -> list[_SpanJob]:
        stat = self.due.file.stat
        self.surveys.sort()
        spans = cutting.spans_of(stat.path, self.surveys)
        return [_SpanJob(self.due, turn, span, stat.size // len(spans)) for turn, span in enumerate(spans)]

    def record(self, reading: _Reading) -> None:
        if wrong := self.readings.get(reading.job.turn):
            _delete(wrong.parts)
        self.readings[reading.job.turn] = reading

    def in_order(self) -> list[_Reading]:
        return [self.readings[turn] for turn in sorted(self.readings)]

    def corrections(self) -> list[_SpanJob]:
        """List the spans that did not start where the one above them ended, as far as the first that failed."""
        jobs = []
        for above, reading in pairwise(self.in_order()):
            if above.account is None:
                break
            if reading.job.span.first != above.resumes_at:
                jobs.append(reading.job._replace(span=reading.job.span._replace(first=above.resumes_at)))
        return jobs

    def result(self, ingester: Ingester) -> JobResult:
        """Join the spans' counts. If any span failed, the result is empty, and none of the spans' files is left."""
        readings = self.in_order()
        parts = [part for reading in readings for part in reading.parts]
        total = Account()
        for reading in readings:
            if reading.account is None:
                _delete(parts)
                return JobResult([], [])
            total.add(reading.account)
        mark = self.due.file.mark_by([cutting.checksum_of(self.surveys)])
        return JobResult([ingester.entry(self.due, total, mark)], parts)


def ingest_by_span(engine: Engine, ingester: Ingester, due: Sequence[DueFile]) -> list[JobResult]:
    """Ingest those of these files that are large and can be cut. The others have no entry in the results."""
    files = {one.name: _CutFile(one) for one in due if _is_worth_cutting(one.file, ingester)}
    survey_jobs = [
        _SurveyJob(file.due, stretch)
        for file in files.values()
        for stretch in cutting.stretches_of(file.due.file.stat.size, SPAN_BYTES)
    ]
    for name, survey in engine.run(_survey, survey_jobs, lambda job: job.stretch.size):
        files[name].surveys.append(survey)

    jobs = [job for file in files.values() for job in file.first_jobs()]
    while jobs:
        for reading in engine.run(partial(_read_span, ingester), jobs, lambda job: job.size):
            files[reading.job.due.name].record(reading)
        jobs = [job for file in files.values() for job in file.corrections()]
    return [file.result(ingester) for file in files.values()]


def _is_worth_cutting(file: NewsFile, ingester: Ingester) -> bool:
    source, path = file.source, file.stat.path
    is_large_table = file.stat.size > SPAN_BYTES and source.format == "table" and not file.other_sources
    if not (is_large_table and cutting.can_be_cut(source, path)):
        return False
    return read_vendor_news(source, path, ingester.wanted, ingester.exchange_zone) is None


def _survey(job: _SurveyJob) -> tuple[str, Survey]:
    file = job.due.file
    return job.due.name, cutting.survey(file.source, file.stat.path, COLUMNS_OF_ONE_COMPANY, job.stretch)


def _read_span(ingester: Ingester, job: _SpanJob) -> _Reading:
    if job.span.first >= job.span.stop:  # a row of the span above runs through all of this one
        return _Reading(job, [], Account(), resumes_at=job.span.first)
    file = job.due.file
    reader = SpanReader(job.span)
    batches = read_news_table(file.source, file.stat.path, ingester.wanted, ingester.exchange_zone, reader)
    possible = PossibleTimes.of(file.stat)
    writers = ingester.writers(job.turn)
    try:
        account = ingester.store(job.due, (without_strays(items, possible) for items in _of_span(batches)), writers)
    except InputError:  # which may come of a wrong guess. If not, reading the file whole reports it.
        _delete(writers.close())
        return _Reading(job, [], account=None, resumes_at=NO_END)
    return _Reading(job, writers.close(), account, reader.resumes_at)


def _of_span(batches: Iterator[Items]) -> Iterator[Items]:
    """Drop the file's first batch. What a span learns beyond that about dates would bear on the spans below it."""
    opening = next(batches, None)
    for items in batches:
        if opening and items.date_order != opening.date_order:
            raise MustBeReadWhole
        yield items


def _delete(parts: Iterable[Part]) -> None:
    for part in parts:
        if part.file:
            filesystem.delete(part.file.path)
