"""Bringing each month's stories to a task, for the stages that start from stories.

A heavy month is cut at some of its cut-offs into shares, and any other month is one share.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa

from newsalpha.core.instants import MINUTE, micros
from newsalpha.corpus.documents.reader import SCHEMA, MonthReader
from newsalpha.corpus.documents.sources import MonthSources
from newsalpha.corpus.jobs import consecutive_groups
from newsalpha.engine.context import Context
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import BATCH_BYTES, Part

Write = Callable[[Iterator[pa.Table]], list[Part]]

# All in compressed bytes. A job holds its stories in memory, and reads each part that has any of them.
JOB_BYTES = 16 << 20
SHARE_BYTES = 32 << 20
MAX_JOB_BYTES = 256 << 20
MAX_REREADING_BYTES = 2 << 30
MAX_READS_PER_BYTE = 4

_TWO_MONTHS = 62 * 24 * 60 * MINUTE


@dataclass(frozen=True)
class _Share:
    month: str
    start: int  # the first instant of its news
    size: int
    siblings: int  # how many shares its month has


@dataclass(frozen=True)
class _Job:
    shares: np.ndarray  # their places among the reader's bounds
    pieces: list[Piece]
    size: int  # of its stories
    read_size: int  # of the parts that hold them


def run_by_month(
    context: Context, sources: MonthSources, cutoffs: np.ndarray, months: Iterable[str], write: Write
) -> list[Part]:
    """Call `write` in tasks, each time with the stories of some months or of one share, in order of `known_at`."""
    shares = [share for month in sorted(months) for share in _shares_of(month, sources, cutoffs)]
    if not shares:
        return []
    # The reader takes each share for a month of its own.
    bounds = np.union1d(sources.bounds, [share.start for share in shares])
    reader = replace(MonthReader.of(context, sources), bounds=bounds)
    jobs = [_job_of(group, sources, bounds) for group in consecutive_groups(shares, lambda one: one.size, JOB_BYTES)]
    if _needs_shuffle(jobs):
        return _shuffle(context, jobs, reader, write)
    written = context.engine.suiting_threads().run(
        partial(_run_job, reader=reader, write=write), jobs, lambda job: job.size
    )
    return [part for parts in written for part in parts]


def _shares_of(month: str, sources: MonthSources, cutoffs: np.ndarray) -> list[_Share]:
    number = sources.numbers[month]
    start, end = sources.bounds[number : number + 2]
    ends_a_session = cutoffs[:-1]  # the last session also takes the news after its cut-off
    session_starts = np.append(start, ends_a_session[(start < ends_a_session) & (ends_a_session < end)])
    size = sources.sizes[month]
    count = int(np.clip(math.ceil(size / SHARE_BYTES), 1, len(session_starts)))
    return [_Share(month, int(starts[0]), size // count, count) for starts in np.array_split(session_starts, count)]


def _job_of(shares: Sequence[_Share], sources: MonthSources, bounds: np.ndarray) -> _Job:
    # Of a file that holds many parts, only the row groups of these stories are read.
    reads = {part: _read_size(part, share) for share in shares for part in sources.parts[share.month]}
    return _Job(
        shares=np.searchsorted(bounds, [share.start for share in shares]),
        pieces=sources.files(np.array([sources.numbers[share.month] for share in shares])),
        size=sum(share.size for share in shares),
        read_size=sum(reads.values()),
    )


def _read_size(part: Part, share: _Share) -> int:
    """A part of about one month is taken to be in order of time, so each share reads only its own rows."""
    is_short = (part.last_known or 0) - (part.first_known or 0) < _TWO_MONTHS
    return part.size // share.siblings if is_short else part.size


def _needs_shuffle(jobs: list[_Job]) -> bool:
    """An archive comes in order of time, so each job can read its own months. News filed by company does not."""
    overflows_memory = any(job.size > MAX_JOB_BYTES for job in jobs)
    size = sum(job.size for job in jobs)
    read_size = sum(job.read_size for job in jobs)
    rereads_too_much = read_size > max(MAX_REREADING_BYTES, MAX_READS_PER_BYTE * size)
    return overflows_memory or rereads_too_much


def _run_job(job: _Job, reader: MonthReader, write: Write) -> list[Part]:
    batches = (stories for piece in job.pieces for stories in reader.read(piece, job.shares))
    return write(in_time_order(batches))


def _shuffle(context: Context, jobs: list[_Job], reader: MonthReader, write: Write) -> list[Part]:
    """Read each file once, and let Spark send its stories to their shares' tasks."""
    from pyspark.sql import functions as F

    from newsalpha.engine import spark

    session = context.engine.session()
    shares = np.concatenate([job.shares for job in jobs])
    pieces = list(dict.fromkeys(piece for job in jobs for piece in job.pieces))
    stories = spark.read(session, pieces, SCHEMA, partial(reader.read, months=shares))
    tasks = spark.task_count(session, sum(piece.size for piece in pieces), len(shares))
    return spark.write_by_month(stories, F.col("month"), ["known_at"], tasks, partial(_write_each_share, write=write))


def _write_each_share(batches: Iterator[pa.Table], write: Write) -> list[Part]:
    """A task may get two shares of a month and not those between them, so each needs a file of its own."""

    def slices() -> Iterator[pa.Table]:
        for batch in batches:
            _, starts, counts = np.unique(batch["month"].to_numpy(), return_index=True, return_counts=True)
            yield from map(batch.slice, starts, counts)

    by_share = groupby(slices(), lambda stories: stories["month"][0].as_py())
    return [part for _, stories in by_share for part in write(stories)]


def in_time_order(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Sort stories by `known_at` in memory, and hand them on in slices of about half a batch."""
    tables = [batch for batch in batches if len(batch)]
    if not tables:
        return
    stories = pa.concat_tables(tables)
    known_at = micros(stories["known_at"])
    is_sorted = (np.diff(known_at) >= 0).all()
    if not is_sorted:
        stories = stories.take(np.argsort(known_at, kind="stable"))
    slice_rows = 1 + len(stories) * BATCH_BYTES // (2 * stories.nbytes)
    for start in range(0, len(stories), slice_rows):
        yield stories.slice(start, slice_rows)
