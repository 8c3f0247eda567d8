"""The prices table: one series for each company, of prices at which one could have traded.

The steps add columns to the rows' frame: the company's number (`owner`), the `listing` whose symbol was current that
day or else -1, and the rank of the symbol as the file spells it (`series`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.prices import gross, mending
from newsalpha.inputs.market.prices.actions import read_actions
from newsalpha.inputs.market.prices.adjustment import adjust, declared_splits
from newsalpha.inputs.market.prices.copied_opens import is_copied_open, repeats_close
from newsalpha.inputs.market.prices.own_hours import keep_timely_prices
from newsalpha.inputs.market.prices.ranges import with_possible_ranges
from newsalpha.inputs.market.prices.rows import PriceRows, holds_dividends
from newsalpha.inputs.market.prices.share_classes import most_liquid
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.settings import Settings
from newsalpha.storage.filesystem import Found
from newsalpha.storage.sessions import Sessions


@dataclass(frozen=True, kw_only=True)
class StockPrices:
    table: pa.Table
    frame: pd.DataFrame  # the same rows, with each one's `owner`
    funnel: dict[str, int]
    unknown_symbols: list[str]  # with prices, but of no company
    too_early: list[str]  # advice on each exchange whose prices come before the cut-off
    copied_opens: int
    action_counts: dict[str, int]
    holds_dividends: bool | None
    removed: list[pd.DataFrame]  # as in `PriceRows`


def stock_prices(
    settings: Settings, files: Sequence[Quotes], found: Found, identifiers: Identifiers, sessions: Sessions
) -> StockPrices:
    path = settings.prices.path
    end = sessions.closed_by(settings.as_of)
    actions = read_actions(files, settings.actions, found, identifiers, sessions)
    # Only later prices show whether the vendor has divided the earlier ones by a later split.
    rows = PriceRows(files, sessions, end=end if actions is None else len(sessions))

    unknown_symbols = _assign_companies(path, rows, identifiers)
    _drop_repeats(rows)
    # Each open is compared with the close before it in the file, so before any such close is left out.
    rows.frame["repeats_close"] = repeats_close(rows.frame)
    below_zero = _with_companies(rows.below_zero, rows, identifiers)
    mending.remove_past_zero(rows, below_zero[below_zero.owner >= 0])
    rows.require_some(path, mending.PAST_ZERO_HINT)
    rows.drop(no_volume=_is_untraded(rows, identifiers))
    too_early = keep_timely_prices(rows, identifiers, sessions, settings)

    # Errors go first, or they would choose the share class and decide what a dividend yields.
    rows.frame["is_last_listed"] = _is_last_listed(rows.frame, identifiers, sessions)
    if actions is not None:
        rows.frame["declared_splits"] = declared_splits(rows.frame, actions, identifiers, sessions)
    mending.remove_gross(rows, ["owner", "series"], gross.STOCK)
    was_spliced = _keep_most_liquid_class(rows, identifiers, sessions)

    action_counts: dict[str, int] = {}
    if actions is not None:
        prices = rows.frame.drop(columns="declared_splits").assign(
            is_adjusted=rows.by_row([file.is_adjusted for file in files]),
            holds_dividends=rows.by_row([bool(holds_dividends(settings.prices, [file])) for file in files]),
        )
        rows.frame, action_counts = adjust(prices, actions, identifiers, sessions)
        rows.drop(after_as_of=rows.frame.number >= end)
        rows.require_some(path)
    if was_spliced or actions is not None:  # a join of two symbols, or a split that was not applied, may be gross too
        mending.remove_gross(rows, ["owner"], gross.STOCK)
    mending.remove_gross_market_values(rows)

    is_copied = is_copied_open(rows.frame)
    rows.frame["open"] = rows.frame.open.mask(is_copied)
    rows.frame = with_possible_ranges(rows.frame)

    table = rows.to_table(sessions).append_column("company", identifiers.names(rows.frame.owner.to_numpy()))
    return StockPrices(
        table=table.append_column("symbol", rows.symbols_left()),
        frame=rows.frame,
        funnel=rows.funnel(),
        unknown_symbols=unknown_symbols,
        too_early=too_early,
        copied_opens=int(is_copied.sum()),
        action_counts=action_counts,
        holds_dividends="dividends_applied" in action_counts or holds_dividends(settings.prices, files),
        removed=[faults[faults.number < end] for faults in rows.removed],
    )


def _with_companies(frame: pd.DataFrame, rows: PriceRows, identifiers: Identifiers) -> pd.DataFrame:
    """Add `owner`, `listing` and `series` to some of the rows that were read."""
    places = frame.index.to_numpy()
    symbols = rows.symbols.take(places)
    owners, listings = identifiers.company_on(symbols, rows.days[places])
    ranks = pc.rank(symbols.dictionary).to_numpy().astype(np.int64)
    return frame.assign(owner=owners, listing=listings, series=ranks[symbols.indices.to_numpy()])


def _assign_companies(path: str, rows: PriceRows, identifiers: Identifiers) -> list[str]:
    """Give each row its company, and leave out those with none. Return the symbols of which no row has one."""
    rows.frame = _with_companies(rows.frame, rows, identifiers)
    owners = rows.frame.owner.to_numpy()

    spellings = rows.symbols.dictionary
    spelling_of_row = rows.symbols.indices.to_numpy()[rows.places]
    is_priced = np.bincount(spelling_of_row, minlength=len(spellings)) > 0
    is_known = np.bincount(spelling_of_row[owners >= 0], minlength=len(spellings)) > 0
    unknown = sorted(strings(spellings.filter(is_priced & ~is_known)))

    rows.drop(unknown_symbol=owners < 0)
    hint = f"Do its symbols ({', '.join(unknown[:5])}) match the companies file?" if unknown else ""
    rows.require_some(path, hint)
    return unknown


def _drop_repeats(rows: PriceRows) -> None:
    """Leave one row for each series and session. A day's price under the symbol of that day displaces any other."""
    is_under_other_symbol = rows.frame.listing < 0
    if is_under_other_symbol.any():
        has_current_symbol = rows.frame.groupby(["owner", "number"]).listing.transform("max") >= 0
        rows.drop(repeated=is_under_other_symbol & has_current_symbol)
    rows.sort_without_repeats("owner", "series", "number")


def _is_untraded(rows: PriceRows, identifiers: Identifiers) -> np.ndarray:
    """Mark the closes without volume, except what holders got when the listing ended."""
    volumes = rows.frame.volume.to_numpy()
    if not (volumes > 0).any():  # a column of zeros only says that the volume is unknown
        return np.zeros(len(volumes), bool)
    is_untraded: np.ndarray = volumes == 0
    idle = rows.frame[is_untraded]
    is_last_day = (idle.listing >= 0) & (rows.days[idle.index] == identifiers.last_days[idle.listing])
    is_untraded[is_untraded] = ~is_last_day
    return is_untraded


def _is_last_listed(prices: pd.DataFrame, identifiers: Identifiers, sessions: Sessions) -> np.ndarray:
    """Mark the rows of the session on which the company's last listing ends."""
    last_sessions = np.full(len(identifiers.companies), -1)
    np.maximum.at(last_sessions, identifiers.owner[:-1], sessions.on_or_before(identifiers.last_days))
    return np.asarray(prices.number.to_numpy() == last_sessions[prices.owner.to_numpy()])


def _keep_most_liquid_class(rows: PriceRows, identifiers: Identifiers, sessions: Sessions) -> bool:
    """Leave one series for each company, and tell whether any company had several."""
    chosen = most_liquid(rows.frame, last_sessions=sessions.on_or_before(identifiers.last_days))
    if chosen is rows.frame:
        return False
    if len(chosen) < len(rows.frame):
        rows.counts["less_liquid_class"] += len(rows.frame) - len(chosen)
    rows.frame = chosen
    rows.sort("owner", "number")
    return True
