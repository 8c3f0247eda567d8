"""The as-of join. Orders go to every task, each task streams its own files of ticks, and only the matches come back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.parts import stream_part
from newsalpha.core.sessions import micros

ENTRY, EXIT, BEFORE = range(3)
_COLUMNS = ("symbol", "known_at", "starts_at", "price", "open", "bid", "ask", "position")
_KEYS = ["order", "is_quote", "bar_micros", "leg"]
_NO_MATCHES = pd.DataFrame({name: np.empty(0, int) for name in (*_KEYS, "time", "file", "position")} | {"price": []})


@dataclass(frozen=True)
class Orders:
    """Times are in microseconds."""

    instruments: np.ndarray
    buys: np.ndarray
    instruments_of: Mapping[str, Sequence[int]]  # by the symbol in the ticks
    opens: np.ndarray  # of the order's session
    starts: np.ndarray
    ends: np.ndarray

    def during(self, first: int, last: int) -> np.ndarray:
        return np.flatnonzero((self.opens <= last) & (self.ends >= first))


def match_file(job: tuple[int, str, int], orders: Orders) -> pd.DataFrame:
    """For each order and kind of price: the first from its start on, the last up to its end, and the last before."""
    number, path, _ = job
    found: list[pd.DataFrame] = []
    for ticks in stream_part(path, _COLUMNS):
        span = pc.min_max(ticks["known_at"].cast(pa.int64())).as_py()
        live = orders.during(span["min"], span["max"])
        for symbol in ticks["symbol"].unique().to_pylist() if len(live) else ():
            if len(wanted := live[np.isin(orders.instruments[live], orders.instruments_of.get(symbol, ()))]):
                found += _match_symbol(ticks.filter(pc.field("symbol") == symbol), orders, wanted)
    return best([frame.assign(file=number) for frame in found])


def _match_symbol(ticks: pa.Table, orders: Orders, wanted: np.ndarray) -> Iterator[pd.DataFrame]:
    ticks = ticks.sort_by([("known_at", "ascending"), ("position", "ascending")])
    known, starts = micros(ticks["known_at"]), micros(pc.coalesce(ticks["starts_at"], ticks["known_at"]))
    price, opening, bid, ask, position = (ticks[name].to_numpy() for name in _COLUMNS[3:])
    # A bar is entered at its open. Its close will do only if all of the bar came after the order.
    has_open = ~np.isnan(opening) & (starts < known)
    traded = np.where(has_open, opening, price), np.where(has_open, starts, known), price
    buyers, sellers = wanted[orders.buys[wanted]], wanted[~orders.buys[wanted]]
    series = ((0, wanted, *traded), (1, buyers, ask, known, bid), (1, sellers, bid, known, ask))
    for length in np.unique(known - starts):
        for is_quote, some, entry_prices, entry_times, exit_prices in series:
            entries, exits = (
                np.flatnonzero((known - starts == length) & ~np.isnan(p)) for p in (entry_prices, exit_prices)
            )
            first, opens, end = orders.starts[some], orders.opens[some], orders.ends[some]
            after = np.searchsorted(starts[entries], first)
            legs = (
                (ENTRY, entries, after, entry_prices, entry_times, first),
                (BEFORE, entries, after - 1, entry_prices, entry_times, opens),
                (EXIT, exits, np.searchsorted(known[exits], end, side="right") - 1, exit_prices, known, first),
            )
            for leg, rows, places, prices, times, earliest in legs:
                holds = np.flatnonzero((places >= 0) & (places < len(rows)))
                at = rows[places[holds]]
                inside = (times[at] >= earliest[holds]) & (times[at] <= end[holds])
                if len(at := at[inside]):
                    keys = dict(zip(_KEYS, (some[holds[inside]], is_quote, length, leg), strict=True))
                    yield pd.DataFrame(keys | {"time": times[at], "position": position[at], "price": prices[at]})


def best(matches: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The earliest entry and the latest of the other legs. Ticks of one instant keep the order of their files."""
    rows = pd.concat([_NO_MATCHES, *matches]).sort_values(["time", "file", "position"])
    is_entry = rows.leg == ENTRY
    return pd.concat([rows[is_entry].drop_duplicates(_KEYS), rows[~is_entry].drop_duplicates(_KEYS, keep="last")])


def priced(matches: pd.DataFrame, starts: np.ndarray, nearest: bool) -> pd.DataFrame:
    """A row for each order and kind of price that can enter it, the best first: quotes, trades, then short bars."""
    entries = matches[(matches.leg == ENTRY) | (matches.leg == BEFORE) & nearest]
    entries = entries.assign(distance=(entries.time - starts[entries.order]).abs()).sort_values(["distance", "leg"])
    columns = [*_KEYS[:3], "time", "price"]
    exits = matches.loc[matches.leg == EXIT, columns].astype({"time": "Int64"})
    rows = entries[columns].drop_duplicates(_KEYS[:3]).merge(exits, "left", _KEYS[:3], suffixes=("_in", "_out"))
    # A trade is never dropped for want of a later price.
    time_out = rows.time_out.fillna(-1).astype(np.int64)
    is_priced = time_out >= rows.time_in
    rows = rows.assign(
        has_exit=is_priced & ((time_out > rows.time_in) | (rows.price_out != rows.price_in)),
        time_out=time_out.where(is_priced, rows.time_in),
        price_out=rows.price_out.where(is_priced, rows.price_in),
    )
    return rows.sort_values(["order", "bar_micros", "is_quote"], ascending=[True, True, False], ignore_index=True)
