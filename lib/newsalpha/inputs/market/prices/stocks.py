"""The steps from quotes to one series for each company, of prices at which one could have traded.

They take some companies at a time, with all of their rows.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.prices import gross, mending
from newsalpha.inputs.market.prices.adjustment import adjust, as_traded, declared_splits, later_splits
from newsalpha.inputs.market.prices.copied_opens import repeats_close
from newsalpha.inputs.market.prices.origins import Origins
from newsalpha.inputs.market.prices.own_hours import TooEarly, keep_timely_prices
from newsalpha.inputs.market.prices.rows import PriceRows
from newsalpha.inputs.market.prices.share_classes import most_liquid
from newsalpha.settings import Settings
from newsalpha.storage.sessions import Sessions


@dataclass(kw_only=True)
class Outcome:
    """What became of some companies' rows."""

    counts: Counter[str]  # as in `PriceRows`
    owned_series: np.ndarray  # of the prices that have a company
    unowned_series: np.ndarray  # and of those that have none
    too_early: list[TooEarly] = field(default_factory=list)
    action_counts: dict[str, int] = field(default_factory=dict)
    removed: list[pd.DataFrame] = field(default_factory=list)  # as in `PriceRows`


@dataclass(frozen=True, kw_only=True)
class Mender:
    """Holds what is known of the whole input, by which any of its companies are judged."""

    settings: Settings
    identifiers: Identifiers
    sessions: Sessions
    origins: Origins
    first_traded: np.datetime64  # the first day with a volume; a column of zeros only says that it is unknown

    def mend(self, read: pa.Table, actions: pd.DataFrame | None) -> tuple[pd.DataFrame, Outcome]:
        """Return a frame as in `PriceRows`, sorted by `owner` and `number`. `actions` are those of these companies."""
        end = self.sessions.closed_by(self.settings.as_of)
        # Only later prices show whether the vendor has divided the earlier ones by a later split.
        read_until = end if actions is None else len(self.sessions)
        rows = PriceRows(read, self.origins, self.sessions, end=read_until)
        series = rows.frame.series.to_numpy()
        is_owned = rows.frame.owner.to_numpy() >= 0
        outcome = Outcome(
            counts=rows.counts,
            owned_series=np.flatnonzero(np.bincount(series[is_owned])),
            unowned_series=np.flatnonzero(np.bincount(series[~is_owned])),
        )
        rows.drop(unknown_symbol=~is_owned)

        if len(rows.frame):
            self._keep_traded(rows, has_volumes=bool(self.sessions.on_or_after(self.first_traded) < read_until))
        if len(rows.frame):
            outcome.too_early = keep_timely_prices(rows, self.identifiers, self.sessions, self.settings)
        if len(rows.frame):
            outcome.action_counts = self._make_series(rows, actions, end)
        elif actions is not None:
            outcome.action_counts = {"outside_the_prices": len(actions)}
        outcome.removed = [faults[faults.number < end] for faults in rows.removed]
        return rows.frame, outcome

    def _keep_traded(self, rows: PriceRows, has_volumes: bool) -> None:
        _drop_repeats(rows)
        # Each open is compared with the close before it in the file, so before any such close is left out.
        rows.frame["repeats_close"] = repeats_close(rows.frame)
        mending.remove_past_zero(rows, rows.below_zero[rows.below_zero.owner >= 0])
        if has_volumes:
            rows.drop(no_volume=_is_untraded(rows.frame, self.identifiers, self.sessions))

    def _make_series(self, rows: PriceRows, actions: pd.DataFrame | None, end: int) -> dict[str, int]:
        """Leave one adjusted series for each company, and count what became of the actions."""
        # Errors go first, or they would choose the share class and decide what a dividend yields.
        rows.frame["is_last_listed"] = _is_last_listed(rows.frame, self.identifiers, self.sessions)
        if actions is not None:
            rows.frame["declared_splits"] = declared_splits(rows.frame, actions, self.sessions)
        mending.remove_gross(rows, ["owner", "series"], gross.STOCK)
        was_spliced = _keep_most_liquid_class(rows, self.identifiers, self.sessions)

        action_counts: dict[str, int] = {}
        if actions is not None:
            tables = self.origins.tables
            origins = rows.origins()
            prices = rows.frame.drop(columns="declared_splits").assign(
                is_adjusted=np.array([table.is_adjusted for table in tables])[origins],
                holds_dividends=np.array([bool(table.holds_dividends) for table in tables])[origins],
            )
            rows.frame, action_counts = adjust(prices, actions, self.sessions)
            rows.frame = as_traded(rows.frame, later_splits(prices, actions, self.sessions))
            rows.drop(after_as_of=rows.frame.number >= end)
        if was_spliced or actions is not None:  # a join of two symbols, or a split that was not applied, may be gross
            mending.remove_gross(rows, ["owner"], gross.STOCK)
        mending.remove_gross_market_values(rows)
        return action_counts


def _drop_repeats(rows: PriceRows) -> None:
    """Leave one row for each series and session. A day's price under the symbol of that day displaces any other."""
    is_under_other_symbol = rows.frame.listing < 0
    if is_under_other_symbol.any():
        has_current_symbol = rows.frame.groupby(["owner", "number"]).listing.transform("max") >= 0
        rows.drop(repeated=is_under_other_symbol & has_current_symbol)
    rows.sort_without_repeats("owner", "series", "number")


def _is_untraded(prices: pd.DataFrame, identifiers: Identifiers, sessions: Sessions) -> np.ndarray:
    """Mark the closes without volume, except what holders got when the listing ended."""
    is_untraded: np.ndarray = prices.volume.to_numpy() == 0
    listings = prices.listing.to_numpy()[is_untraded]
    days = sessions.days[prices.number.to_numpy()[is_untraded]]
    is_last_day = (listings >= 0) & (days == identifiers.last_days[listings])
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
