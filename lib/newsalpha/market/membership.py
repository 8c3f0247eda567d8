"""Index membership, from snapshots or intervals, as half-open spells [joined_on, left_on) that do not overlap."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.schemas import SCHEMAS
from newsalpha.market.companies import ALWAYS, FOR_EVER
from newsalpha.market.identifiers import Identifiers, Spells, day_numbers
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import DAY, SYMBOL, Columns

COLUMNS = Columns(
    {
        "symbol": (*SYMBOL, "symbols", "tickers", "constituent ric", "constituent", "member", "permno", "company"),
        "from": ("from", "start", "start date", "from date", "joined", "joined on", "date added", "added"),
        "to": ("to", "end", "end date", "to date", "left", "left on", "date removed", "removed", "thru"),
        "date": (*DAY, "as of", "snapshot", "week"),
    },
    required=[["symbol"], ["date", "from"]],
)
ONE_DAY = np.timedelta64(1, "D")


class Spell(NamedTuple):
    member: str  # a symbol as the file has it, and later a company
    joined_on: np.datetime64
    left_on: np.datetime64


def read_spells(files: Sequence[Cells], end_inclusive: bool) -> list[Spell]:
    snapshots = [cells for cells in files if "from" not in cells and "to" not in cells]
    intervals = [
        spell for cells in files if "from" in cells or "to" in cells for spell in _intervals(cells, end_inclusive)
    ]
    return intervals + (list(from_snapshots(map(_snapshot_rows, snapshots))) if snapshots else [])


def _intervals(cells: Cells, end_inclusive: bool) -> list[Spell]:
    joined, left = cells.days("from" if "from" in cells else "date", "to", optional=True)
    cells.refuse(left < joined, "to", "is before the day of joining.")
    joined = np.where(np.isnat(joined), ALWAYS, joined)
    left = np.where(np.isnat(left), FOR_EVER, np.minimum(left + ONE_DAY * end_inclusive, FOR_EVER))
    return list(map(Spell, cells.filled("symbol").to_pylist(), joined, left))


def _snapshot_rows(cells: Cells) -> tuple[pa.Array, np.ndarray]:
    # A row may hold the day's whole list.
    lists = pc.split_pattern_regex(cells.filled("symbol"), r"\s*[,;]\s*")
    return lists.flatten(), cells.days("date")[0][pc.list_parent_indices(lists).to_numpy()]


def from_snapshots(files: Iterable[tuple[pa.Array, np.ndarray]]) -> Iterator[Spell]:
    """A list holds from its own date until the next list, and the last one for ever."""
    symbols, days = zip(*files, strict=True)
    encoded = pa.concat_arrays(symbols).dictionary_encode()
    dates, snapshot = np.unique(np.concatenate(days), return_inverse=True)
    dates = np.append(dates, FOR_EVER)
    # The spare number in each symbol's range keeps its last run apart from the next symbol's first.
    keys = np.unique(encoded.indices.to_numpy().astype(np.int64) * len(dates) + snapshot)
    starts = np.flatnonzero(np.diff(keys, prepend=-2) != 1)
    names = encoded.dictionary.to_pylist()
    for first, last in zip(keys[starts], keys[np.append(starts[1:], len(keys)) - 1], strict=True):
        yield Spell(names[first // len(dates)], dates[first % len(dates)], dates[last % len(dates) + 1])


def resolve_spells(spells: Sequence[Spell], identifiers: Identifiers) -> tuple[list[Spell], list[Spell]]:
    """The spells of companies, cut to the days when they were listed; and the spells whose symbol is unknown."""
    known, unknown = [], []
    owners = identifiers.sole_owner(pa.array([spell.member for spell in spells], pa.string()))
    listings_of = defaultdict(list)
    for listing, owner in enumerate(identifiers.owner[:-1]):
        listings_of[owner].append(listing)
    for spell, owner in zip(spells, owners, strict=True):
        pieces = [
            Spell(
                identifiers.companies[identifiers.owner[listing]],
                max(spell.joined_on, identifiers.first_days[listing]),
                min(spell.left_on, identifiers.last_days[listing] + ONE_DAY),
            )
            for listing in (listings_of[owner] if owner >= 0 else identifiers.listings_of(spell.member))
        ]
        if pieces := [piece for piece in pieces if piece.joined_on < piece.left_on]:
            known += pieces
        else:
            unknown.append(spell)
    return known, unknown


def membership_table(spells: Iterable[Spell], last_known_day: np.datetime64) -> pa.Table:
    merged: list[Spell] = []
    for spell in sorted(spell for spell in spells if spell.joined_on <= last_known_day):
        left_on = spell.left_on if spell.left_on <= last_known_day else FOR_EVER
        if merged and merged[-1].member == spell.member and spell.joined_on <= merged[-1].left_on:
            merged[-1] = merged[-1]._replace(left_on=max(merged[-1].left_on, left_on))
        else:
            merged.append(spell._replace(left_on=left_on))
    joined, left = (np.array([spell[field] for spell in merged], "datetime64[D]") for field in (1, 2))
    columns = [
        [spell.member for spell in merged],
        pa.array(joined, mask=joined == ALWAYS),
        pa.array(left, mask=left == FOR_EVER),
    ]
    return pa.table(columns, schema=SCHEMAS["membership"])


def member_spells(membership: pa.Table, identifiers: Identifiers) -> Spells:
    joined, left = day_numbers(membership["joined_on"], ALWAYS), day_numbers(membership["left_on"], FOR_EVER)
    return Spells.of_owners(
        identifiers.numbers(membership["company"]), len(identifiers.companies), joined, left - ONE_DAY
    )
