"""The quotes of several files, narrowed step by step. Every row that is left out is counted under its reason."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.settings import PriceSource
from newsalpha.storage.sessions import Sessions

_STORED = ("number", "close", "open", "high", "low", "volume", "traded_close", "market_value")


class PriceRows:
    """The rows that are left, in `frame`, and how many were left out and why, in `counts`.

    The frame has each row's session `number` and its quotes. Its index is the row's place among all that were read,
    which is also its place in `symbols` and `days`. `below_zero` keeps the rows that were left out for a negative
    close, and `removed` the prices that were taken out as wrong, each with its `owner`, `number`, `fault` and `size`.
    """

    def __init__(self, files: Sequence[Quotes], sessions: Sessions, end: int) -> None:
        """Keep the rows that have a price, on a session before number `end`."""
        self._files = files
        self.symbols = pa.concat_arrays([file.symbols for file in files]).dictionary_encode()
        self.days = np.concatenate([file.days for file in files])
        numbers = sessions.number_of(self.days)
        columns = _joined_columns(files)
        self.frame = pd.DataFrame({"number": numbers, **columns}, copy=False)
        self.counts = Counter(read=len(self.frame))
        self.below_zero = self.frame.loc[(columns["close"] < 0) & (numbers >= 0) & (numbers < end), ["number", "close"]]
        self.removed: list[pd.DataFrame] = []
        self.drop(
            padding=np.concatenate([_or_filled(file.is_padding, len(file), False) for file in files]),
            no_price=~(columns["close"] > 0),
            outside_calendar=(self.days < sessions.days[0]) | (self.days > sessions.days[-1]),
            not_a_session=numbers < 0,
            after_as_of=numbers >= end,
        )

    @property
    def places(self) -> np.ndarray:
        """Where each row that is left stood among all that were read."""
        return self.frame.index.to_numpy()

    def symbols_left(self) -> pa.StringArray:
        return cast(pa.StringArray, self.symbols.take(self.places).dictionary_decode())

    def funnel(self) -> dict[str, int]:
        """Count the rows that were read, those left out for each reason, and those kept."""
        return dict(self.counts, kept=len(self.frame))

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

    def by_row(self, of_each_file: Sequence[bool]) -> np.ndarray:
        """Give each row that is left its file's value."""
        return np.repeat(of_each_file, [len(file) for file in self._files])[self.places]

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
        clashes = self.places[self.frame.duplicated(list(keys))]
        if len(clashes):
            place = int(clashes.min())
            self._fail(place, f"a second, different close for {self.symbols[place]} on {self.days[place]}.")

    def _fail(self, place: int, cause: str) -> None:
        """Raise an error that names the file and the line of the row that was read at this place."""
        for file in self._files:
            if place < len(file):
                file.cells.fail(place, cause)
            place -= len(file)

    def require_some(self, path: str, hint: str = "") -> None:
        if self.frame.empty:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.counts.items())
            raise InputError(f"{path}: no usable price is left (rows: {reasons}). {hint}")

    def to_table(self, sessions: Sessions) -> pa.Table:
        stored = [name for name in _STORED if name in self.frame]
        columns = {name: pa.array(self.frame[name].to_numpy(), from_pandas=True) for name in stored}
        return pa.table({**columns, "session": sessions.days[self.frame.number]})


def holds_dividends(source: PriceSource, files: Sequence[Quotes]) -> bool | None:
    """Tell whether closes include dividends: as the study says, or else as all the files do. None if unknown."""
    if source.dividends is not None:
        return source.dividends
    answers = {file.holds_dividends for file in files}
    return answers.pop() if len(answers) == 1 else None


def _joined_columns(files: Sequence[Quotes]) -> dict[str, np.ndarray]:
    opens = np.concatenate([file.open for file in files])
    is_a_price = (opens > 0) & (opens < np.inf)
    opens[~is_a_price] = np.nan
    columns = {
        "close": np.concatenate([file.close for file in files]),
        "open": opens,
        "volume": np.concatenate([file.volume for file in files]),
        "traded_close": np.concatenate([file.traded_close for file in files]),
    }
    if any(file.high is not None and file.low is not None for file in files):
        columns["high"] = np.concatenate([_or_filled(file.high, len(file), np.nan) for file in files])
        lows = np.concatenate([_or_filled(file.low, len(file), np.nan) for file in files])
        columns["low"] = np.where(lows > 0, lows, np.nan)
    if any(file.market_value is not None for file in files):
        columns["market_value"] = np.concatenate([_or_filled(file.market_value, len(file), np.nan) for file in files])
    if any(file.is_settlement is not None for file in files):
        columns["is_settlement"] = np.concatenate([_or_filled(file.is_settlement, len(file), False) for file in files])
    return columns


def _or_filled(values: np.ndarray | None, length: int, filler: float) -> np.ndarray:
    return np.full(length, filler) if values is None else values
