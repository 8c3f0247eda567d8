"""The stocks' prices, made some companies at a time, so that memory does not grow with the rows.

The quotes are first sorted onto shelves by company. Each batch of companies is then mended by itself. One judgement
needs them all, whether the vendor copies opens, so the batches are finished in a second round.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.threads import in_threads
from newsalpha.inputs.market.companies import FOR_EVER
from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.prices.actions import Actions, actions_beside, read_actions
from newsalpha.inputs.market.prices.copied_opens import count_opens, is_copied_open
from newsalpha.inputs.market.prices.faults import stock_faults
from newsalpha.inputs.market.prices.mending import PAST_ZERO_HINT
from newsalpha.inputs.market.prices.origins import Origins, compact, frame_of
from newsalpha.inputs.market.prices.own_hours import advice_on
from newsalpha.inputs.market.prices.ranges import with_possible_ranges
from newsalpha.inputs.market.prices.rows import QUOTED, nothing_left, stored_columns
from newsalpha.inputs.market.prices.stocks import Mender, Outcome
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.settings import Settings
from newsalpha.storage.filesystem import Found
from newsalpha.storage.schemas import SCHEMAS, padded
from newsalpha.storage.sessions import Sessions
from newsalpha.storage.shelves import Shelves

BATCH_ROWS = 1 << 19
LARGE_TABLES = ("prices", "market_values")
_MENDED = ("owner", "number", "series", *QUOTED, "repeats_close", "is_last_listed", "is_settlement")


class PriceBatch(NamedTuple):
    """All the prices of some companies, in order of company and session."""

    turn: int  # orders the batches
    rows: pa.Table

    def tables(self) -> dict[str, pa.Table]:
        """Make these companies' rows of the large tables."""
        has_values = "market_value" in self.rows.column_names
        values = self.rows if has_values else SCHEMAS["market_values"].empty_table()
        return {
            "prices": padded(self.rows, "prices"),
            "market_values": padded(values, "market_values").filter(pc.field("market_value") > 0),
        }


@dataclass(frozen=True, kw_only=True)
class StockPrices:
    """What was found in the stocks' prices."""

    spans: pa.Table  # each priced `company`, with its `first` and `last` session
    priced_numbers: np.ndarray  # of the sessions that have any price
    faults: list[pa.Table]
    funnel: dict[str, int]
    unknown_symbols: list[str]  # with prices, but of no company
    too_early: list[str]  # advice on each exchange whose prices come before the cut-off
    copied_opens: int
    action_counts: dict[str, int]
    holds_dividends: bool | None


class _Mended(NamedTuple):
    owners: range
    kept: int
    opens: np.ndarray  # as `count_opens` gives them
    outcome: Outcome


class _Finished(NamedTuple):
    spans: pa.Table
    is_priced: np.ndarray  # by session
    faults: pa.Table
    copied_opens: int


def stock_prices(
    settings: Settings,
    files: Iterable[Quotes],
    found: Found,
    identifiers: Identifiers,
    sessions: Sessions,
    take: Callable[[PriceBatch], None],
) -> StockPrices:
    """Hand every batch of prices to `take`, from several threads, and say what was found."""
    origins = Origins(settings.prices)
    with Shelves("owner") as series:
        with Shelves("shelf") as quotes:
            beside_prices, first_traded = _shelve(files, quotes, origins, identifiers)
            actions = read_actions(beside_prices, settings.actions, found, identifiers, sessions)
            mender = Mender(
                settings=settings,
                identifiers=identifiers,
                sessions=sessions,
                origins=origins,
                first_traded=first_traded,
            )
            *ranges, last = quotes.ranges(BATCH_ROWS)
            ranges.append(range(last.start, max(last.stop, len(identifiers.companies))))  # so that no action is missed
            mended = in_threads(partial(_mend, mender=mender, actions=actions, quotes=quotes, series=series), ranges)

        outcomes = [batch.outcome for batch in mended]
        counts = _total(outcome.counts for outcome in outcomes)
        unknown_symbols = _unknown_symbols(outcomes, origins)
        too_early = advice_on([early for outcome in outcomes for early in outcome.too_early], settings)
        priced = [batch for batch in mended if batch.kept]
        if not priced:
            raise nothing_left(settings.prices.path, counts, _hint(counts, unknown_symbols, too_early))
        opens = np.sum([batch.opens for batch in priced], axis=0)
        finish = partial(_finish, mender=mender, series=series, opens=opens, take=take)
        finished = in_threads(lambda turn: finish(turn, priced[turn]), range(len(priced)))

    emptied = [stock_faults(pd.DataFrame(), batch.outcome.removed) for batch in mended if not batch.kept]
    action_counts = _total([actions.counts, *(outcome.action_counts for outcome in outcomes)]) if actions else {}
    return StockPrices(
        spans=pa.concat_tables(batch.spans for batch in finished),
        priced_numbers=np.flatnonzero(np.any([batch.is_priced for batch in finished], axis=0)),
        faults=[*(batch.faults for batch in finished), *emptied],
        funnel=dict(counts, kept=sum(batch.kept for batch in priced)),
        unknown_symbols=unknown_symbols,
        too_early=too_early,
        copied_opens=sum(batch.copied_opens for batch in finished),
        action_counts=action_counts,
        holds_dividends="dividends_applied" in action_counts or origins.holds_dividends,
    )


def _shelve(
    files: Iterable[Quotes], shelves: Shelves, origins: Origins, identifiers: Identifiers
) -> tuple[list[pd.DataFrame], np.datetime64]:
    """Put the quotes away by company. Return the actions beside them, and the first day on which any was traded."""
    actions = []
    first_traded = FOR_EVER
    for quotes in _read_ahead(iter(files)):
        rows = origins.rows_of(quotes)
        owners, listings = identifiers.company_on(quotes.encoded_symbols, quotes.days)
        # Rows without a company may be most of the input, so they are spread by their symbols.
        shelf = np.where(owners >= 0, owners, len(identifiers.companies) + rows["spelling"].to_numpy())
        rows = rows.append_column("owner", pa.array(owners, pa.int32())).append_column(
            "listing", pa.array(listings, pa.int32())
        )
        shelves.put(rows.append_column("shelf", pa.array(shelf, pa.int32())))
        actions += actions_beside(quotes)
        is_traded = (owners >= 0) & (quotes.close > 0) & (quotes.volume > 0)
        first_traded = quotes.days.min(where=is_traded, initial=first_traded)  # type: ignore[call-overload]
    return actions, first_traded


def _read_ahead(files: Iterator[Quotes]) -> Iterator[Quotes]:
    """Read the next quotes in another thread while the last are put away."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, files, None)
        while (quotes := coming.result()) is not None:
            coming = pool.submit(next, files, None)
            yield quotes


def _mend(owners: range, mender: Mender, actions: Actions | None, quotes: Shelves, series: Shelves) -> _Mended:
    own_actions = actions.rows[actions.rows.owner.between(owners.start, owners.stop - 1)] if actions else None
    prices, outcome = mender.mend(quotes.take(owners), own_actions)
    if prices.empty:
        return _Mended(owners, kept=0, opens=np.empty(0), outcome=outcome)
    series.put(compact({name: prices[name].to_numpy() for name in _MENDED if name in prices}))
    return _Mended(owners, kept=len(prices), opens=count_opens(prices, len(mender.sessions)), outcome=outcome)


def _finish(
    turn: int, batch: _Mended, mender: Mender, series: Shelves, opens: np.ndarray, take: Callable[[PriceBatch], None]
) -> _Finished:
    prices = frame_of(series.take(batch.owners), _MENDED)
    is_copied = is_copied_open(prices, opens)
    prices["open"] = prices.open.mask(is_copied)
    prices = with_possible_ranges(prices)

    owners = prices.owner.to_numpy()
    rows = stored_columns(prices, mender.sessions).append_column("company", mender.identifiers.names(owners))
    rows = rows.append_column("symbol", mender.origins.symbols.take(prices.series.to_numpy()))
    take(PriceBatch(turn, rows.append_column("owner", pa.array(owners))))

    lasts = np.flatnonzero(np.diff(owners, append=-1))
    firsts = np.append(0, lasts[:-1] + 1)
    days = rows["session"]
    return _Finished(
        spans=pa.table({"company": rows["company"].take(firsts), "first": days.take(firsts), "last": days.take(lasts)}),
        is_priced=np.bincount(prices.number, minlength=len(mender.sessions)) > 0,
        faults=stock_faults(prices, batch.outcome.removed),
        copied_opens=int(is_copied.sum()),
    )


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    """Add up counts by name, and leave out those that are zero."""
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return dict(+total)


def _unknown_symbols(outcomes: Sequence[Outcome], origins: Origins) -> list[str]:
    """List the symbols of which no price has a company."""
    unowned = np.concatenate([outcome.unowned_series for outcome in outcomes])
    owned = np.concatenate([outcome.owned_series for outcome in outcomes])
    return strings(origins.symbols.take(np.setdiff1d(unowned, owned)))


def _hint(counts: dict[str, int], unknown_symbols: list[str], too_early: list[str]) -> str:
    """Say what may have left no price, by the last step that took any."""
    if too_early:
        return " ".join(too_early)
    if "past_zero" in counts:
        return PAST_ZERO_HINT
    return f"Do its symbols ({', '.join(unknown_symbols[:5])}) match the companies file?" if unknown_symbols else ""
