"""From quotes to the prices and index tables. Every row that is left out is counted under its reason."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.sessions import Sessions
from newsalpha.errors import InputError
from newsalpha.market.identifiers import Identifiers
from newsalpha.market.quotes import Quotes
from newsalpha.market.share_classes import most_liquid


class Rows:
    """The quotes of several files, narrowed step by step."""

    def __init__(self, files: Sequence[Quotes], sessions: Sessions, closed: int) -> None:
        self._files = files
        self.symbols = pa.concat_arrays([file.symbols for file in files])
        columns = {
            name: np.concatenate([getattr(file, name) for file in files])
            for name in ("close", "open", "volume", "traded_close")
        }
        if any(file.market_value is not None for file in files):
            columns["market_value"] = np.concatenate(
                [np.full(len(file.days), np.nan) if file.market_value is None else file.market_value for file in files]
            )
        self.days = np.concatenate([file.days for file in files])
        self.frame = pd.DataFrame({"number": sessions.number_of(self.days), **columns})
        self.counts = Counter(read=len(self.frame))
        self.drop("padding", pd.Series(np.concatenate([file.is_padding for file in files])))
        self.drop("no_price", ~(self.frame.close > 0))
        self.drop(
            "outside_calendar",
            pd.Series((self.days < sessions.days[0]) | (self.days > sessions.days[-1]))[self.frame.index],
        )
        self.drop("not_a_session", self.frame.number < 0)
        self.drop("after_as_of", self.frame.number >= closed)
        self.frame["open"] = self.frame.open.where(self.frame.open.between(0, np.inf, inclusive="neither"))

    def drop(self, reason: str, is_dropped: pd.Series) -> None:
        if is_dropped.any():
            self.counts[reason] += int(is_dropped.sum())
            self.frame = self.frame[~is_dropped]

    def drop_repeats(self, keys: list[str]) -> None:
        """Equal rows are one row. Rows that disagree are an error, since either could be the right one."""
        if not self.frame.duplicated(keys).any():
            return
        self.drop("repeated", self.frame.duplicated([*keys, "close"]))
        clashes = self.frame.index[self.frame.duplicated(keys)]
        if len(clashes):
            row = int(clashes[0])
            cause = f"a second, different close for {self.symbols[row]} on {self.days[row]}."
            for file in self._files:
                if row < len(file.days):
                    file.cells.fail(row, cause)
                row -= len(file.days)

    def require_some(self, path: str, hint: str) -> None:
        if self.frame.empty:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.counts.items())
            raise InputError(f"{path}: no usable price is left (rows: {reasons}). {hint}")

    def table(self, sessions: Sessions, **more: object) -> pa.Table:
        columns = {name: pa.array(self.frame[name].to_numpy(), from_pandas=True) for name in self.frame.columns}
        return pa.table({**columns, "session": sessions.days[self.frame.number], **more})


def price_table(path: str, rows: Rows, identifiers: Identifiers, sessions: Sessions) -> tuple[pa.Table, list[str]]:
    """The table, and the symbols that belong to no company."""
    at = rows.frame.index.to_numpy()
    symbols = rows.symbols.take(at)
    companies, listings = identifiers.company_on(symbols, rows.days[at])
    unknown = sorted(set(symbols.unique().to_pylist()) - set(symbols.filter(companies >= 0).unique().to_pylist()))
    rows.frame = rows.frame.assign(
        owner=companies, listing=listings, series=pc.index_in(symbols, symbols.unique().sort()).to_numpy()
    )
    rows.drop("unknown_symbol", rows.frame.owner < 0)
    rows.require_some(path, f"Do its symbols ({', '.join(unknown[:5])}) match the companies file?" if unknown else "")
    if (listings[companies >= 0] < 0).any():
        has_current = rows.frame.groupby(["owner", "number"]).listing.transform("max") >= 0
        rows.drop("repeated", has_current & (rows.frame.listing < 0))
    rows.drop_repeats(["owner", "series", "number"])
    chosen = most_liquid(rows.frame, sessions.on_or_before(identifiers.last_days))
    rows.drop("less_liquid_class", pd.Series(~rows.frame.index.isin(chosen.index), rows.frame.index))
    rows.frame = chosen.sort_values(["owner", "number"])
    names = {
        "company": identifiers.names(rows.frame.owner.to_numpy()),
        "symbol": rows.symbols.take(rows.frame.index.to_numpy()),
    }
    return rows.table(sessions, **names), unknown


def index_table(path: str, rows: Rows, sessions: Sessions) -> pa.Table:
    if (
        len(series := rows.symbols.take(rows.frame.index.to_numpy()).unique()) > 1
        and rows.frame.duplicated("number").any()
    ):
        raise InputError(f"{path}: holds several series ({series[0]}, {series[1]}). Name the index with `symbol:`.")
    rows.require_some(path, "Is `exchange` right?")
    rows.drop_repeats(["number"])
    rows.frame = rows.frame.sort_values("number")
    return rows.table(sessions)
