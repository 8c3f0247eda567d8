"""Which company a symbol stood for on a day."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.companies import ALWAYS, FOR_EVER
from newsalpha.inputs.market.legal_names import name_key
from newsalpha.inputs.market.symbols import normalise, paddings


def strings(column: pa.Array | pa.ChunkedArray) -> list[str]:
    """List a column of text that has no nulls."""
    return cast(list[str], column.to_pylist())


def day_numbers(days: pa.ChunkedArray | pa.Array, unbounded: np.datetime64) -> np.ndarray:
    """Turn a column of days into an array, with `unbounded` in place of null."""
    values = days.to_numpy(zero_copy_only=False)
    return np.where(np.isnat(values), unbounded, values)


class Spells:
    """Spans of days, ends included, that belong to numbered owners. Answers for many (owner, day) pairs at once."""

    def __init__(self, spans_of: list[list[int]], first_days: np.ndarray, last_days: np.ndarray) -> None:
        """`spans_of` lists each owner's spans, by their places in `first_days` and `last_days`."""
        # A row of spans for each owner, filled up with -1. One more row, of no spans, answers for owner -1.
        width = max(map(len, spans_of), default=0)
        rows = [spans + [-1] * (width - len(spans)) for spans in [*spans_of, []]]
        self._spans = np.array(rows, np.int64)
        # Span -1 holds no day.
        self._first_days = np.append(first_days, FOR_EVER)
        self._last_days = np.append(last_days, ALWAYS)

    @classmethod
    def of_owners(cls, owners: np.ndarray, count: int, first_days: np.ndarray, last_days: np.ndarray) -> "Spells":
        """Index spans of which each names its owner, out of `count` owners."""
        spans_of: list[list[int]] = [[] for _ in range(count)]
        for span, owner in enumerate(owners):
            spans_of[owner].append(span)
        return cls(spans_of, first_days, last_days)

    def find(self, owners: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Find the first span of each owner that holds the day, or -1."""
        found = np.full(len(owners), -1)
        pending = np.arange(len(owners))
        for nth_span_of_owner in self._spans.T:
            spans = nth_span_of_owner[owners[pending]]
            pending_days = days[pending]
            holds_day = (self._first_days[spans] <= pending_days) & (pending_days <= self._last_days[spans])
            found[pending[holds_day]] = spans[holds_day]
            pending = pending[~holds_day & (spans >= 0)]
        return found


class Matches(NamedTuple):
    owners: np.ndarray  # each row's company, or -1
    listings: np.ndarray  # each row's listing if its symbol was current that day, or else -1


class Identifiers:
    """Looks up companies by symbol, name and day.

    A listing is the number of a row of the companies table. An owner is a company's number: its place in `companies`,
    which is sorted. For both, -1 stands for none.
    """

    def __init__(self, companies: pa.Table) -> None:
        self.table = companies
        self.companies, owners = np.unique(np.array(companies["company"].to_pylist(), object), return_inverse=True)
        self.owner = np.append(owners, -1)  # of each listing, and of listing -1
        self.first_days = day_numbers(companies["first_day"], ALWAYS)
        self.last_days = day_numbers(companies["last_day"], FOR_EVER)
        self._owner_by_company = {company: owner for owner, company in enumerate(self.companies)}
        self._listings_by_spelling: dict[str, list[int]] = defaultdict(list)
        for listing, spellings in enumerate(companies["spellings"].to_pylist()):
            for spelling in spellings:
                self._listings_by_spelling[spelling].append(listing)
        self._listed = Spells.of_owners(owners, len(self.companies), self.first_days, self.last_days)

    def listings_of(self, symbol: str) -> list[int]:
        """Find the listings that ever had this spelling."""
        return self._listings_by_spelling.get(symbol) or self._listings_by_spelling.get(normalise(symbol)) or []

    def knows(self, symbol: str) -> bool:
        """Tell whether this is a listing's spelling or a company's identifier."""
        return bool(self.listings_of(symbol)) or self._owner_with_identifier(symbol) >= 0

    def _owner_with_identifier(self, identifier: str) -> int:
        """Find the company with this identifier, of which a spreadsheet may have changed the zeros, or else -1."""
        if identifier in self._owner_by_company or not identifier[:1].isdigit():
            return self._owner_by_company.get(identifier, -1)
        # A listing's symbol has all the paddings that its exchange allows among its spellings.
        others = (other for other in paddings(normalise(identifier)) if other not in self._listings_by_spelling)
        return next((self._owner_by_company[other] for other in others if other in self._owner_by_company), -1)

    @cached_property
    def by_name(self) -> dict[str, set[int]]:
        """The companies that have had each name or alias, by its `name_key`."""
        owners_by_key = defaultdict(set)
        for listing, row in enumerate(self.table.select(["name", "aliases"]).to_pylist()):
            for name in (row["name"], *row["aliases"]):
                if key := name_key(name):
                    owners_by_key[key].add(int(self.owner[listing]))
        return dict(owners_by_key)

    def first_known(self, choices: Sequence[pa.StringArray], names: pa.StringArray | None = None) -> pa.StringArray:
        """Choose each row's identifier from several columns.

        It is the first that is known, or else the only company with the row's name, or else the first that is filled.
        """
        candidates = [_map_distinct(self._if_known, choice) for choice in choices]
        as_written = list(choices)
        if names is not None:
            candidates.append(_map_distinct(self._company_named, names))
            as_written.append(names)
        candidates += [_map_distinct(lambda text: text or None, column) for column in as_written]
        return cast(pa.StringArray, pc.coalesce(*candidates).fill_null(""))

    def _if_known(self, symbol: str) -> str | None:
        return symbol if self.knows(symbol) else None

    def _company_named(self, name: str) -> str | None:
        owners = self.by_name.get(name_key(name), set())
        return self.companies[min(owners)] if len(owners) == 1 else None

    def listing_on(self, symbols: pa.Array, *days: np.ndarray) -> np.ndarray:
        """Find the listing that each symbol named on its day, or -1. Further days are tried for those not found."""
        distinct, place_of_row = _encode(symbols)
        listings = list(map(self.listings_of, distinct))
        # Most symbols of a wire are no company's, and all of those are looked up as owner -1.
        is_known = np.fromiter(map(bool, listings), bool, len(listings))
        place_of_row = np.where(is_known, is_known.cumsum() - 1, -1)[place_of_row]
        spells = Spells(list(filter(None, listings)), self.first_days, self.last_days)
        found = np.full(len(symbols), -1)
        for days_to_try in days:
            is_pending = found < 0
            found[is_pending] = spells.find(place_of_row[is_pending], days_to_try[is_pending])
        return found

    def sole_owner(self, symbols: pa.Array) -> np.ndarray:
        """Find the only company that ever had each symbol, or else the one with this identifier, or else -1."""
        distinct, place_of_row = _encode(symbols)
        return np.array([self._sole_owner_of(symbol) for symbol in distinct], np.int64)[place_of_row]

    def _sole_owner_of(self, symbol: str) -> int:
        owners = set(self.owner[self.listings_of(symbol)])
        if not owners:
            return self._owner_with_identifier(symbol)
        return owners.pop() if len(owners) == 1 else -1

    def listing_of_company(self, companies: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Find the listing that each numbered company had on its day, or -1."""
        return self._listed.find(companies, days)

    def company_on(self, symbols: pa.Array, days: np.ndarray) -> Matches:
        """Match the rows of a market file to companies.

        Vendors file a whole history under today's symbol, so a symbol that only one company ever had stands for
        that company whenever it was listed.
        """
        listings = self.listing_on(symbols, days)
        owners = self.owner[listings]
        unmatched = np.flatnonzero(listings < 0)
        sole_owners = self.sole_owner(symbols.take(unmatched))
        was_listed = self.listing_of_company(sole_owners, days[unmatched]) >= 0
        owners[unmatched] = np.where(was_listed, sole_owners, -1)
        return Matches(owners, listings)

    def numbers(self, companies: pa.ChunkedArray | pa.Array) -> np.ndarray:
        """Turn identifiers of known companies into their numbers."""
        return np.asarray(pc.index_in(companies, self.names()).to_numpy())

    def names(self, numbers: np.ndarray | None = None) -> pa.StringArray:
        """Turn companies' numbers into their identifiers, and -1 into null. Without numbers, list them all."""
        every = pa.array(self.companies, pa.string())
        return every if numbers is None else every.take(pa.array(numbers, mask=numbers < 0))


def with_sectors(rows: pa.Table, companies: pa.Table) -> pa.Table:
    """Add to each row the `sector` that its `company` had on its `session`."""
    listed = as_listed(rows["company"], rows["session"].to_numpy(), companies)
    return rows.append_column("sector", listed["sector"])


def as_listed(names: pa.ChunkedArray | pa.Array, days: np.ndarray, companies: pa.Table) -> pa.Table:
    """Look up the symbol and the sector of each company on its day. They are null if it was not listed then."""
    identifiers = Identifiers(companies)
    owners = pc.index_in(names, identifiers.names()).fill_null(-1).to_numpy()
    listings = identifiers.listing_of_company(owners, days)
    return companies.select(["symbol", "sector"]).take(pa.array(listings, mask=listings < 0))


def _encode(texts: pa.Array) -> tuple[list[str], np.ndarray]:
    """Return the distinct texts, and each row's place among them."""
    encoded = texts.dictionary_encode()
    return strings(encoded.dictionary), encoded.indices.to_numpy()


def _map_distinct(function: Callable[[str], str | None], texts: pa.Array) -> pa.StringArray:
    """Apply a function to a column, calling it once for each distinct text."""
    distinct, place_of_row = _encode(texts)
    return pa.array(map(function, distinct), pa.string()).take(place_of_row)
