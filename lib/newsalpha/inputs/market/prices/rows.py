"""Quotes, narrowed step by step. Every row that is left out is counted under its reason."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.market.prices.origins import Origins, frame_of
from newsalpha.storage.sessions import Sessions

QUOTED = ("close", "open", "high", "low", "volume", "traded_close", "market_value")


class PriceRows:
    """The rows that are left, in `frame`, and how many were left out and why, in `counts`.

    The frame has each row's session `number`, its symbol's `series`, its company's number (`owner`), the `listing`
    whose symbol was current that day or else -1, and its quotes. Its index is the row's place among those that were
    given. `below_zero` keeps the rows that were left out for a negative close, and `removed` the prices that were
    taken out as wrong, each with its `owner`, `number`, `fault` and `size`.
    """

    def __init__(self, read: pa.Table, origins: Origins, sessions: Sessions, end: int) -> None:
        """Keep those of `Origins.rows_of` that have a price, on a session before number `end`."""
        self._read = read.select(["origin", "line"])
        self._origins = origins
        self._sessions = sessions
        days = read["day"].to_numpy()
        first_day = days.min()
        span = np.arange(first_day, days.max() + 1).astype("datetime64[D]")  # each day is looked up only once
        days_into_span = days - first_day
        numbers = sessions.number_of(span)[days_into_span]

        self.frame = frame_of(read, [*QUOTED, "is_settlement", "is_padding", "owner", "listing"])
        self.frame["number"] = numbers
        self.frame["series"] = origins.series_of_spelling[read["spelling"].to_numpy()]
        self.counts = Counter(read=len(read))
        closes = self.frame.close.to_numpy()
        self.below_zero = self.frame.take(np.flatnonzero((closes < 0) & (numbers >= 0) & (numbers < end)))
        self.removed: list[pd.DataFrame] = []
        self.drop(
            padding=self.frame.pop("is_padding") if "is_padding" in self.frame else np.zeros(len(read), bool),
            no_price=~(closes > 0),
            outside_calendar=((span < sessions.days[0]) | (span > sessions.days[-1]))[days_into_span],
            not_a_session=numbers < 0,
            after_as_of=numbers >= end,
        )

    @property
    def places(self) -> np.ndarray:
        """Where each row that is left stood among those that were given."""
        return self.frame.index.to_numpy()

    def symbols(self, some_rows: np.ndarray | slice = slice(None)) -> pa.DictionaryArray:
        """Give these rows' symbols, with a dictionary of just those, in order of appearance."""
        series = pa.array(self.frame.series.to_numpy()[some_rows]).dictionary_encode()
        return pa.DictionaryArray.from_arrays(series.indices, self._origins.symbols.take(series.dictionary))

    def origins(self) -> np.ndarray:
        """Give each row that is left the number of its table."""
        return np.asarray(self._read["origin"].to_numpy()[self.places])

    def drop(self, **reasons: np.ndarray | pd.Series) -> None:
        """Leave out the rows that any reason marks, and count each under the first."""
        is_dropped = np.zeros(len(self.frame), bool)
        for reason, marks in reasons.items():
            is_new = np.asarray(marks) & ~is_dropped
            if is_new.any():
                self.counts[reason] += int(is_new.sum())
                is_dropped |= is_new
        if is_dropped.any():
            is_kept = ~is_dropped  # a mask for each array is several times as fast as pandas' own
            columns = {name: self.frame[name].to_numpy()[is_kept] for name in self.frame.columns}
            self.frame = pd.DataFrame(columns, index=self.places[is_kept], copy=False)

    def report(self, fault: str, sizes: np.ndarray) -> np.ndarray:
        """List as a fault each row whose size is not NaN, and mark those rows."""
        is_faulty = ~np.isnan(sizes)
        self.removed.append(self.frame.loc[is_faulty, ["owner", "number"]].assign(fault=fault, size=sizes[is_faulty]))
        return np.asarray(is_faulty)

    def sort(self, *columns: str) -> bool:
        """Put the rows in order of these whole numbers, and tell whether any two rows are equal in them all."""
        keys = np.zeros(len(self.frame), np.int64)
        for name in columns:
            values = self.frame[name].to_numpy()
            keys = keys * (int(values.max()) + 1) + values
        is_sorted = (keys[1:] >= keys[:-1]).all()
        if not is_sorted:
            order = np.argsort(keys, kind="stable")
            self.frame = self.frame.take(order)
            keys = keys[order]
        return bool((keys[1:] == keys[:-1]).any())

    def sort_without_repeats(self, *keys: str) -> None:
        """Sort, and keep one of each set of equal rows. Rows that disagree are an error, as either could be right."""
        has_repeated_keys = self.sort(*keys)
        if not has_repeated_keys:
            return
        self.drop(repeated=self.frame.duplicated([*keys, "close"]))
        clashes = self.frame[self.frame.duplicated(list(keys))]
        if len(clashes):
            place = int(clashes.index.min())
            symbol = self._origins.symbols[clashes.series[place]]
            day = self._sessions.days[clashes.number[place]]
            row = self._read.slice(place, 1).to_pylist()[0]
            self._origins.fail(row["origin"], row["line"], f"a second, different close for {symbol} on {day}.")

    def require_some(self, path: str, hint: str = "") -> None:
        if self.frame.empty:
            raise nothing_left(path, self.counts, hint)


def nothing_left(path: str, counts: Mapping[str, int], hint: str) -> InputError:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    return InputError(f"{path}: no usable price is left (rows: {reasons}). {hint}")


def stored_columns(prices: pd.DataFrame, sessions: Sessions) -> pa.Table:
    """Make the columns that the tables of stocks and of the index share."""
    numbers = prices.number.to_numpy()
    quoted = {name: pa.array(prices[name].to_numpy(), from_pandas=True) for name in QUOTED if name in prices}
    return pa.table({"session": pa.array(sessions.days).take(numbers), "number": numbers, **quoted})
