"""The record as the monitor sees it: for each session, the scoring that could be traded."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.core.instants import to_micros
from newsalpha.errors import InputError
from newsalpha.settings import Settings
from newsalpha.storage.sessions import Sessions, session_numbers
from newsalpha.trading.scoring.record import SCHEMA, Entry, Header, read_entries


@dataclass(frozen=True)
class Recorded:
    headers: dict[np.datetime64, Header]  # by session, in order; refusals too
    rows: pd.DataFrame  # with the columns of the record's files

    @classmethod
    def read(cls, folder: str, settings: Settings, sessions: Sessions) -> "Recorded":
        """Read the record in a folder of targets, up to the session of `as_of`."""
        entries = read_entries(folder)
        cutoffs = settings.cutoffs(sessions)
        if settings.as_of:
            last = int(session_numbers(np.array(to_micros(settings.as_of)), cutoffs))
            entries = [entry for entry in entries if _number_of(entry, sessions) <= last]
        if not entries:
            raise InputError(f"{folder}: every recorded session lies after `as_of`.")
        traded_at = sessions.entries(settings.entry)
        by_session = groupby(entries, lambda entry: _number_of(entry, sessions))
        standing = [_standing(list(group), cutoffs[number], traded_at[number]) for number, group in by_session]
        rows = pa.concat_tables([SCHEMA.empty_table(), *(entry.rows.cast(SCHEMA) for entry in standing)])
        headers: dict[np.datetime64, Header] = {np.datetime64(entry.header.session): entry.header for entry in standing}
        return cls(headers, rows.to_pandas(date_as_object=False))

    @property
    def days(self) -> np.ndarray:
        return np.array(list(self.headers), "datetime64[D]")

    @property
    def scored_days(self) -> np.ndarray:
        """The sessions that have targets."""
        return np.array([day for day, header in self.headers.items() if not header.is_refused], "datetime64[D]")


def _number_of(entry: Entry, sessions: Sessions) -> int:
    return int(sessions.on_or_after(np.datetime64(entry.header.session)))


def _standing(entries: Sequence[Entry], cutoff: int, traded_at: int) -> Entry:
    """Choose the last targets that were made in time to be traded, so that scoring a past session cannot mend them.

    In a replay none were in time. The first with the latest `as_of` then stands, or else the first of all.
    A refusal stands only where there are no such targets.
    """

    def replayed_as_of(entry: Entry) -> int:
        known_until = to_micros(entry.header.known_until)
        return known_until if known_until < cutoff else 0

    in_time = [entry for entry in entries if to_micros(entry.header.recorded_at) <= traded_at]
    preferred_first = in_time[::-1] or sorted(entries, key=replayed_as_of, reverse=True)
    return next((entry for entry in preferred_first if not entry.header.is_refused), preferred_first[0])
