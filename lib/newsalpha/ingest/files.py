"""The task that ingests one file: one pass writes its stories and rejects, and counts them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from newsalpha.core.context import Outputs
from newsalpha.core.parts import Part
from newsalpha.core.schemas import SCHEMAS
from newsalpha.core.storage import FileStat
from newsalpha.ingest.items import MAX_REJECT_CHARS, Items
from newsalpha.settings import NewsSource


@dataclass(frozen=True)
class NewsFile:
    source: NewsSource
    stat: FileStat
    digest: str  # of all that decides its rows


@dataclass(frozen=True)
class LedgerRow:
    """A row of the files table."""

    source: str
    pattern: str
    digest: str
    size: int
    modified_ns: int
    read: int = 0
    stored: int = 0
    skipped: int = 0
    broken: int = 0
    first_fault: str | None = None


def read_items(source: NewsSource, path: str, wanted: frozenset[str], exchange_zone: str) -> Iterator[Items]:
    # Each reader is imported only where it is needed, since every executor pays for it.
    if source.format == "mrn":
        from newsalpha.ingest.archive import read_archive

        return read_archive(path, wanted)
    from newsalpha.ingest.news_table import read_news_table

    return read_news_table(source, path, wanted, exchange_zone)


def ingest_file(
    file: NewsFile, wanted: frozenset[str], exchange_zone: str, outputs: Outputs
) -> tuple[LedgerRow, list[Part]]:
    path = file.stat.path
    stories, rejects = outputs.part("stories", path), outputs.part("rejects", path)
    row = LedgerRow(path, file.source.path, file.digest, file.stat.size, file.stat.modified_ns)
    for items in read_items(file.source, path, wanted, exchange_zone):
        stories.write(items.stories.append_column("source", pa.repeat(path, len(items.stories))))
        broken = [
            {**reject._asdict(), "source": path, "text": reject.text[:MAX_REJECT_CHARS]} for reject in items.rejects
        ]
        rejects.write(pa.Table.from_pylist(broken, SCHEMAS["rejects"]))
        row = replace(
            row,
            read=row.read + items.read,
            stored=row.stored + len(items.stories),
            skipped=row.skipped + items.read - len(items.stories) - len(broken),
            broken=row.broken + len(broken),
            first_fault=row.first_fault or next((f"{r.place}: {r.cause}" for r in items.rejects), None),
        )
    return row, stories.close(file.digest) + rejects.close(file.digest)
