"""Counts of what became of the news items, taken from the rows of the mentions table."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from newsalpha.corpus.documents.facts import Retention
from newsalpha.corpus.documents.reasons import REASONS
from newsalpha.engine.context import Context
from newsalpha.engine.scans import scan
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import batched

_KEYS = ["company", "issuer", "reason", "decides_item"]


class Tally:
    """The funnel, each company's retention and each issuer's items."""

    def __init__(self, context: Context) -> None:
        """Have tasks count the mentions that the stage has so far."""
        self.items_by_issuer: Counter[str] = Counter()
        self._items_by_reason: Counter[str | None] = Counter()  # a kept item has no reason
        self._tagged_by_company: Counter[str] = Counter()
        self._kept_by_company: Counter[str] = Counter()
        counts = scan(context, _count_rows, context.written_pieces("mentions"))
        if counts:
            self._add(_added_up(counts))

    def kept(self) -> int:
        """Count the items that are in a document."""
        return self._items_by_reason[None]

    def dropped(self) -> dict[str, int]:
        """Count the other items by reason, in the order in which the filters apply."""
        return {reason: self._items_by_reason[reason] for reason in REASONS if self._items_by_reason[reason]}

    def retention(self) -> dict[str, Retention]:
        """Count each mentioned company's items."""
        return {
            company: Retention(tagged=tagged, kept=self._kept_by_company[company])
            for company, tagged in sorted(self._tagged_by_company.items())
        }

    def _add(self, totals: pa.Table) -> None:
        for row in totals.to_pylist():
            count = row["count_all"]
            if row["decides_item"]:
                self._items_by_reason[row["reason"]] += count
            if row["issuer"] is not None:
                self.items_by_issuer[row["issuer"]] += count
            if row["company"] is not None:
                self._tagged_by_company[row["company"]] += count
                if row["reason"] is None:
                    self._kept_by_company[row["company"]] += count


def _count_rows(mentions: Iterable[Piece]) -> pa.Table:
    batches = batched(rows for piece in mentions for rows in piece.stream(_KEYS))
    return _added_up([rows.group_by(_KEYS).aggregate([([], "count_all")]) for rows in batches])


def _added_up(counts: list[pa.Table]) -> pa.Table:
    totals = pa.concat_tables(counts).group_by(_KEYS).aggregate([("count_all", "sum")])
    return totals.rename_columns({"count_all_sum": "count_all"})
