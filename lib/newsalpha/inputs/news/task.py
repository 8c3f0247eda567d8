"""The task that ingests files: one pass writes their stories and rejects, and counts them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from newsalpha.engine.writers import Outputs
from newsalpha.inputs.news.files import Digests, LedgerRow, read_items
from newsalpha.inputs.news.items import BROKEN, Items, Reject
from newsalpha.inputs.news.ledger import Entry
from newsalpha.inputs.news.news_file import NewsFile
from newsalpha.inputs.news.tally import Tallier
from newsalpha.storage.parts import Part, PartWriter
from newsalpha.storage.schemas import SCHEMAS

_MAX_REJECT_CHARS = 20_000
_SMALL_FILE_BYTES = 4 << 20
_MOST_SMALL_JOBS = 64


class DueFile(NamedTuple):
    """A file whose rows are not stored yet."""

    file: NewsFile
    name: str  # the `source` that its rows are to have


class JobResult(NamedTuple):
    entries: list[Entry]
    parts: list[Part]


class Writers(NamedTuple):
    stories: PartWriter
    rejects: PartWriter

    def close(self) -> list[Part]:
        return self.stories.close() + self.rejects.close()


def jobs_of(due: Sequence[DueFile]) -> list[list[DueFile]]:
    """Give each large file a job, and let small ones share, since a job writes one file of stories."""
    large = [one for one in due if one.file.stat.size >= _SMALL_FILE_BYTES]
    small = [one for one in due if one.file.stat.size < _SMALL_FILE_BYTES]
    files_a_job = max(math.ceil(len(small) / _MOST_SMALL_JOBS), 1)
    shared_jobs = [small[start : start + files_a_job] for start in range(0, len(small), files_a_job)]
    return [[one] for one in large] + shared_jobs


def job_bytes(job: Sequence[DueFile]) -> int:
    return sum(one.file.stat.size for one in job)


@dataclass
class Account:
    """What has become of the items of a file, or of a span of one."""

    read: int = 0
    stored: int = 0
    filtered: int = 0
    rejected: int = 0
    first_fault: Reject | None = None  # the first broken item, or else the first that was set aside
    tallier: Tallier = field(default_factory=Tallier)

    def add_items(self, items: Items) -> None:
        self.read += items.read
        self.stored += len(items.stories)
        self.filtered += items.filtered
        self.rejected += len(items.rejects)
        self._note_faults(items.rejects)
        self.tallier.add_items(items)

    def add(self, later: "Account") -> None:
        """Add the account of the span that follows."""
        self.read += later.read
        self.stored += later.stored
        self.filtered += later.filtered
        self.rejected += later.rejected
        self._note_faults([later.first_fault])
        self.tallier.merge(later.tallier)

    def _note_faults(self, faults: Sequence[Reject | None]) -> None:
        known = filter(None, [self.first_fault, *faults])
        self.first_fault = min(known, key=lambda fault: fault.kind != BROKEN, default=None)


@dataclass(frozen=True)
class Ingester:
    """Reads files into the stories and rejects tables. It is sent to every task."""

    wanted: frozenset[str]
    exchange_zone: str
    outputs: Outputs
    digests: Digests

    def ingest(self, job: Sequence[DueFile]) -> JobResult:
        """Read a job's files whole, as one part of each table for every file."""
        writers = self.writers()
        entries = []
        for due in job:
            account = self.store(due, read_items(due.file, self.wanted, self.exchange_zone), writers)
            entries.append(self.entry(due, account))
        return JobResult(entries, writers.close())

    def writers(self, turn: int = 0) -> Writers:
        return Writers(self.outputs.part("stories", "", turn=turn), self.outputs.part("rejects", "", turn=turn))

    def store(self, due: DueFile, batches: Iterable[Items], writers: Writers) -> Account:
        """Write a file's items as a part of each table, and count them."""
        account = Account()
        for items in batches:
            writers.stories.write(items.stories.append_column("source", pa.repeat(due.name, len(items.stories))))
            writers.rejects.write(_rejects_table(items.rejects, due.name))
            account.add_items(items)
        digest = self.digests.of_rows(due.file)
        for writer in writers:
            writer.end_part(due.name, digest)
        return account

    def entry(self, due: DueFile, account: Account, known_mark: str = "") -> Entry:
        file, fault = due.file, account.first_fault
        row = LedgerRow(
            source=due.name,
            pattern=file.source.path,
            digest=self.digests.of_rows(file),
            size=file.stat.size,
            modified_ns=file.stat.modified_ns,
            read=account.read,
            stored=account.stored,
            skipped=account.read - account.stored - account.rejected - account.filtered,
            filtered=account.filtered,
            broken=account.rejected,
            first_fault=f"{fault.place}: {fault.cause}" if fault else None,
        )
        return Entry(row, self.digests.sighting(file, known_mark), account.tallier.tally())


def _rejects_table(rejects: Sequence[Reject], source: str) -> pa.Table:
    rows = [{**reject._asdict(), "source": source, "text": reject.text[:_MAX_REJECT_CHARS]} for reject in rejects]
    return pa.Table.from_pylist(rows, SCHEMAS["rejects"])
