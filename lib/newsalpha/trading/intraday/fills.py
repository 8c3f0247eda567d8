"""From the matches of the as-of join to round trips, and from those to the table `fills`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.core.instants import SECOND
from newsalpha.storage.schemas.columns import INSTANT
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.intraday.join import BEFORE, ENTRY, EXIT, KIND

_NEVER = -1  # as a time: before any entry


def round_trips(matches: pd.DataFrame, starts: np.ndarray, may_enter_before: bool) -> pd.DataFrame:
    """Pair entries with exits. There is a row for each order and kind of price that can enter it.

    An order's best kind comes first: quotes, then trades, then bars from the shortest. With `may_enter_before`, it
    enters at the price nearest to its start, even if that is an earlier one.
    """
    key = ["order", *KIND]
    columns = [*key, "time", "price"]
    entries = matches[matches.leg.isin([ENTRY, BEFORE] if may_enter_before else [ENTRY])]
    entries = entries.assign(distance=(entries.time - starts[entries["order"]]).abs())
    entries = entries.sort_values(["distance", "leg"]).drop_duplicates(key)
    exits = matches.loc[matches.leg == EXIT, columns].astype({"time": "Int64"})
    trips = entries[columns].merge(exits, how="left", on=key, suffixes=("_in", "_out"))

    # A trade is never dropped for want of a later price. It then leaves at the price of its entry.
    time_out = trips.time_out.fillna(_NEVER).astype(np.int64)
    has_exit_price = time_out >= trips.time_in
    is_another_tick = (time_out > trips.time_in) | (trips.price_out != trips.price_in)
    trips = trips.assign(
        has_later_price=has_exit_price & is_another_tick,
        time_out=time_out.where(has_exit_price, trips.time_in),
        price_out=trips.price_out.where(has_exit_price, trips.price_in),
    )
    return trips.sort_values(["order", "bar_micros", "is_quote"], ascending=[True, True, False], ignore_index=True)


def with_round_trips(orders: pd.DataFrame, trips: pd.DataFrame) -> pd.DataFrame:
    """Make a fill of each round trip. An order without any gets one row too, without prices."""
    trips = trips.assign(preferred=~trips["order"].duplicated()).astype({"time_in": "Int64", "time_out": "Int64"})
    return orders.merge(trips, how="left", left_index=True, right_on="order").reset_index(drop=True)


@dataclass(frozen=True, kw_only=True)
class _IntradayTrades:
    """The fills, as a cost model sees them."""

    names: pa.StringArray
    companies: np.ndarray
    session_numbers: np.ndarray
    amounts: np.ndarray


def fills_table(fills: pd.DataFrame, costs: Costs, amount: float) -> pa.Table:
    """Add each fill's returns, costs and status. Its returns are before costs, and null while it is open.

    `amount` is each trade's share of capital.
    """
    sides = np.sign(fills.strength)
    stock_returns = (fills.price_out / fills.price_in - 1).mask(fills.is_open)
    bar_seconds = fills.bar_micros / SECOND
    statuses = {
        "no_price": fills.price_in.isna(),
        "open": fills.is_open,
        "no_later_price": fills.has_later_price.eq(False),
    }
    companies, names = pd.factorize(fills.company)
    trades = _IntradayTrades(
        names=pa.array(names, pa.string()),
        companies=companies,
        session_numbers=fills.session_number.to_numpy(np.int64),
        amounts=np.full(len(fills), amount),
    )
    values = {
        "signal_id": fills.id,
        "company": fills.company,
        "symbol": fills.symbol,
        "delay_seconds": fills.delay_seconds,
        "side": np.where(sides > 0, "long", "short"),
        "source": _source_names(fills.is_quote, bar_seconds),
        "bar_seconds": bar_seconds,
        "preferred": fills.preferred.fillna(True).astype(bool),
        "entry_price": fills.price_in,
        "exit_price": fills.price_out.mask(fills.is_open),
        "status": np.select(list(statuses.values()), list(statuses), default="closed"),
        "hedge_ratio": fills.hedge_ratio,
        "hedge_return": fills.hedge_return,
        "plain": sides * stock_returns,
        "market": sides * (stock_returns - fills.hedge_return),
        "hedged": sides * (stock_returns - fills.hedge_ratio * fills.hedge_return),
        "cost": costs.round_trips(trades, is_at_quotes=fills.is_quote.eq(True).to_numpy(bool)),
        "hedge_cost": np.full(len(fills), costs.hedge_round_trip()),
    }
    instants = {
        "known_at": fills.known_at,
        "ordered_at": fills.starts,
        "entered_at": fills.time_in,
        "left_at": fills.time_out.mask(fills.is_open),
    }
    columns = {name: pa.array(column, from_pandas=True) for name, column in values.items()}
    columns |= {name: pa.array(column, pa.int64()).cast(INSTANT) for name, column in instants.items()}
    return pa.table(columns).sort_by([(name, "ascending") for name in ("known_at", "signal_id", "delay_seconds")])


def _source_names(is_quote: pd.Series, bar_seconds: pd.Series) -> list[str | None]:
    """Name each fill's kind of price. An order that found no price has none."""
    is_filled = is_quote.notna()
    kinds = set(zip(is_quote[is_filled], bar_seconds[is_filled], strict=True))
    names = {kind: _source_name(*kind) for kind in kinds}
    return [names.get(kind) for kind in zip(is_quote, bar_seconds, strict=True)]


def _source_name(is_quote: bool, bar_seconds: float) -> str:
    if not bar_seconds:
        return "quotes" if is_quote else "trades"
    return f"{bar_seconds:g} s quote bars" if is_quote else f"{bar_seconds:g} s bars"
