"""Dividing months of work among a stage's jobs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from newsalpha.core.batching import in_groups
from newsalpha.core.threads import CORES
from newsalpha.engine.context import Context
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import Part

Work = TypeVar("Work")

_JOBS_PER_CORE = 2


@dataclass(frozen=True)
class Month:
    """What a task needs to write one month of a stage that follows the documents, or its share of a heavy month.

    A share has the documents of some whole sessions, and the whole month of the other tables.
    """

    name: str  # such as 2019-03
    digest: str
    pieces: dict[str, list[Piece]]  # by table
    document_count: int
    document_bytes: int


class MonthlyInputs:
    """The parts of some tables that are stored by month, for each month that has documents."""

    def __init__(self, context: Context, tables: Iterable[str]) -> None:
        """The tables must include `documents`. Those that the study lacks are left out."""
        self._context = context
        self._parts: Mapping[str, Mapping[str, list[Part]]] = {
            table: context.parts_by_key(table) for table in tables if context.has(table)
        }
        self.months = list(self._parts["documents"])

    def part_digests(self, month: str) -> list[str]:
        return [part.digest for by_month in self._parts.values() for part in by_month.get(month, [])]

    def due(self, digests: dict[str, str]) -> list[Month]:
        """Keep the last run's months that still have these digests, and describe the others."""
        digests = self._context.keep_current(digests)
        return [share for name, digest in digests.items() for share in _shares(self._month(name, digest))]

    def _month(self, name: str, digest: str) -> Month:
        pieces = {}
        for table, by_month in self._parts.items():
            source = self._context.source(table)
            pieces[table] = [source.piece(part) for part in by_month.get(name, [])]
        documents = self._parts["documents"][name]
        return Month(
            name=name,
            digest=digest,
            pieces=pieces,
            document_count=sum(part.rows for part in documents),
            document_bytes=sum(part.size for part in documents),
        )


def _shares(month: Month) -> list[Month]:
    """Split a month as the documents stage did, unless another tool has mixed its files since."""
    files = [file for piece in month.pieces["documents"] for file in piece.files]
    if not all(file.is_plain for file in files):
        return [month]
    return [
        replace(
            month,
            pieces=month.pieces | {"documents": [Piece("documents", (file,), month.name)]},
            document_count=file.rows,
            document_bytes=file.size,
        )
        for file in files
    ]


def pieces_of(months: Iterable[Month], table: str) -> list[Piece]:
    """List a table's pieces in some months. Those that the shares of a month have in common come once."""
    return list(dict.fromkeys(piece for month in months for piece in month.pieces[table]))


def groups_within_years(months: Sequence[Month], size: Callable[[Month], int], job_size: int) -> list[list[Month]]:
    """Group months as `consecutive_groups` does, but end a job with the year, so that it needs few years' prices."""
    groups = consecutive_groups(months, size, job_size)
    return [list(of_year) for group in groups for _, of_year in groupby(group, lambda month: month.name[:4])]


def consecutive_groups(months: Sequence[Work], size: Callable[[Work], int], job_size: int) -> Iterator[list[Work]]:
    """Put neighbouring months together until they reach `job_size`, or less where cores would else stand idle."""
    enough = min(job_size, sum(map(size, months)) // (_JOBS_PER_CORE * CORES))
    return in_groups(months, size, enough)
