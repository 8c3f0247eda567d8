"""An exchange's trading sessions, and the session to which an instant belongs."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from newsalpha.core.instants import MINUTE, localise, micros, to_micros, wall_clock
from newsalpha.errors import InputError, did_you_mean
from newsalpha.storage.files import NEVER
from newsalpha.storage.schemas import SCHEMAS
from newsalpha.storage.schemas.columns import DATE

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

# Fixed bounds keep session numbers the same whatever the data and today's date.
FIRST_DAY = date(1970, 1, 1)
LAST_DAY = date(2045, 12, 31)
# The calendars that have breaks, by their zones. The table `sessions` holds the zone, and not the breaks.
_CALENDARS_WITH_BREAKS = {"Asia/Tokyo": "XTKS", "Asia/Hong_Kong": "XHKG", "Asia/Shanghai": "XSHG", "Asia/Seoul": "XKRX"}


def calendar_name(exchange: str) -> str | None:
    """Return the name of an exchange's calendar, which is XNYS for XNAS, or None if there is none."""
    import exchange_calendars

    return exchange_calendars.resolve_alias(exchange) if exchange in exchange_calendars.get_calendar_names() else None


@cache
def _calendar(exchange: str) -> "ExchangeCalendar":
    """Load an exchange's calendar for as much of the fixed span as it covers."""
    import exchange_calendars

    if calendar_name(exchange) is None:
        hint = did_you_mean(exchange, exchange_calendars.get_calendar_names())
        raise InputError(f"exchange: there is no calendar '{exchange}'. {hint}")
    try:
        return exchange_calendars.get_calendar(exchange, FIRST_DAY, LAST_DAY)
    except ValueError:  # it does not reach so far
        default_calendar = exchange_calendars.get_calendar(exchange)
    earliest = default_calendar.bound_min()
    latest = default_calendar.bound_max()
    first_day = max(FIRST_DAY, earliest.date()) if earliest else FIRST_DAY
    last_day = min(LAST_DAY, latest.date()) if latest else LAST_DAY
    return exchange_calendars.get_calendar(exchange, first_day, last_day)


@dataclass(frozen=True)
class Breaks:
    """The lunch breaks of an exchange, in order, in microseconds. Each holds from its start until before its end."""

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def in_zone(cls, zone: str) -> "Breaks":
        """Load the breaks of the exchange in a zone. Most have none."""
        if zone not in _CALENDARS_WITH_BREAKS:
            return cls(starts=np.empty(0, np.int64), ends=np.empty(0, np.int64))
        calendar = _calendar(_CALENDARS_WITH_BREAKS[zone])
        has_break = calendar.break_starts.notna().to_numpy()
        return cls(calendar.break_starts_nanos[has_break] // 1000, calendar.break_ends_nanos[has_break] // 1000)

    def _next_after(self, instants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and the end of the first break that ends after each instant."""
        numbers = np.searchsorted(self.ends, instants, side="right")
        return np.append(self.starts, NEVER)[numbers], np.append(self.ends, NEVER)[numbers]

    def resumed(self, instants: np.ndarray) -> np.ndarray:
        """Move each instant that lies in a break to the break's end."""
        starts, ends = self._next_after(instants)
        return np.where(instants >= starts, ends, instants)

    def after_trading_for(self, instants: np.ndarray, duration: int) -> np.ndarray:
        """Add a time to instants outside breaks, and the length of the next break if it interrupts that time."""
        starts, ends = self._next_after(instants)
        return instants + duration + np.where(instants + duration > starts, ends - starts, 0)

    def enclose(self, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """Mark the spans that lie wholly in a break. A single instant at its very start is the morning's last."""
        starts, ends = self._next_after(firsts)
        return np.asarray((firsts >= starts) & (lasts > starts) & (lasts <= ends))


@dataclass(frozen=True)
class Sessions:
    """An exchange's sessions. A session's number is its place in these arrays."""

    days: np.ndarray  # datetime64[D]
    opens: np.ndarray  # microseconds since the epoch
    closes: np.ndarray
    zone: str  # of the exchange's clock

    @classmethod
    @cache
    def of_exchange(cls, exchange: str) -> "Sessions":
        """Load the sessions of an exchange by its code, such as XNYS."""
        calendar = _calendar(exchange)
        return cls(
            days=calendar.sessions.to_numpy().astype("datetime64[D]"),
            opens=calendar.opens_nanos // 1000,
            closes=calendar.closes_nanos // 1000,
            zone=str(calendar.tz),
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> "Sessions":
        """Read the stored table `sessions`, which is faster than loading a calendar."""
        return cls(
            days=table["session"].to_numpy(),
            opens=micros(table["opens_at"]),
            closes=micros(table["closes_at"]),
            zone=table["zone"][0].as_py(),
        )

    def to_table(self) -> pa.Table:
        columns = {
            "session": self.days,
            "number": np.arange(len(self)),
            "opens_at": self.opens,
            "closes_at": self.closes,
            "zone": np.full(len(self), self.zone),
        }
        return pa.table(columns, schema=SCHEMAS["sessions"])

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def breaks(self) -> Breaks:
        return Breaks.in_zone(self.zone)

    def next_trading(self, instants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return when the exchange first trades from each instant on: the session's number, and the instant."""
        numbers = np.minimum(session_numbers(instants, self.closes), len(self) - 1)
        return numbers, self.breaks.resumed(np.maximum(instants, self.opens[numbers]))

    def is_trading(self, instants: np.ndarray) -> np.ndarray:
        """Mark the instants in trading hours: from an open until before its close, and not in a break."""
        return np.asarray(self.next_trading(instants)[1] == instants)

    def entries(self, entry: str) -> np.ndarray:
        """Return when each session's positions are taken: at its `close` or at its `open`."""
        return self.opens if entry == "open" else self.closes

    def cutoffs(self, minutes_before: float, entry: str = "close", ignore_clock: bool = False) -> np.ndarray:
        """Return each session's cut-off, the instant from which news is too late for it.

        With `ignore_clock`, all news of a calendar day belongs to that day's session, even if it came after the close.
        """
        if ignore_clock:
            return self.day_ends()
        return self.entries(entry) - round(minutes_before * MINUTE)

    def day_ends(self) -> np.ndarray:
        """Return the midnight that ends each session's calendar day."""
        midnights = pa.array(self.days + 1).cast(pa.timestamp("us"))
        return micros(localise(midnights, self.zone))

    def number_of(self, days: np.ndarray) -> np.ndarray:
        """Return each day's session number, or -1 where the exchange was shut."""
        numbers = np.minimum(self.on_or_after(days), len(self) - 1)
        return np.where(self.days[numbers] == days, numbers, -1)

    def on_or_after(self, days: np.ndarray | np.datetime64) -> np.ndarray:
        """Return the number of the first session on or after each day, or the count of sessions if there is none."""
        return np.asarray(np.searchsorted(self.days, days))

    def on_or_before(self, days: np.ndarray | np.datetime64) -> np.ndarray:
        """Return the number of the last session on or before each day, or -1 if there is none."""
        return np.asarray(np.searchsorted(self.days, days, side="right") - 1)

    def closed_by(self, instant: datetime | None) -> int:
        """Count the sessions that had closed at an instant. Without one, count them all."""
        if instant is None:
            return len(self)
        return int(np.searchsorted(self.closes, to_micros(instant), side="right"))

    def local_times(self, instants: pa.Array) -> pa.Array:
        """Turn instants into times on the exchange's own clock."""
        return wall_clock(instants, self.zone)

    def local_days(self, instants: pa.Array) -> np.ndarray:
        """Return the date at the exchange at each instant, whether or not it is a session."""
        return np.asarray(self.local_times(instants).cast(DATE).to_numpy(zero_copy_only=False))

    def month_starts(self) -> tuple[list[str], np.ndarray]:
        """Return each month, as `2019-03`, and the number of its first session."""
        months, starts = np.unique(self.days.astype("datetime64[M]"), return_index=True)
        return [str(month) for month in months], starts


def session_numbers(known_at: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Assign each piece of news to the first session whose cut-off is strictly after it became known."""
    return np.searchsorted(cutoffs, known_at, side="right")
