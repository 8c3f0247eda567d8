"""When a study's daily run starts: shortly before each session's cut-off, by the exchange's calendar."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from newsalpha.core.instants import MINUTE, to_micros
from newsalpha.errors import InputError
from newsalpha.settings import Settings
from newsalpha.storage.sessions import Sessions

_LEAD_TIME = 15 * MINUTE  # before the cut-off
_BACKFILL_REACH = timedelta(days=3653)  # ten years
_WEEKS_A_YEAR = 52


def starts_from(settings: Settings, earliest: datetime) -> list[datetime]:
    """List the starts at or after an instant, in whole minutes on the exchange's clock. There is at least one."""
    sessions = Sessions.of_exchange(settings.exchange)
    starts = (settings.cutoffs(sessions) - _LEAD_TIME) // MINUTE * MINUTE
    starts = starts[starts >= to_micros(earliest)]
    if len(starts) == 0:
        raise InputError(
            f"exchange: the calendar of {settings.exchange} ends on {sessions.days[-1]}. Upgrade exchange-calendars."
        )
    zone = ZoneInfo(sessions.zone)
    return [datetime.fromtimestamp(start // MINUTE * 60, zone) for start in starts.tolist()]


def cron_schedules(settings: Settings, now: datetime) -> list[str]:
    """Write cron expressions, on the exchange's clock, that fire at every start of the last ten years and to come.

    Cron knows no holidays, so they fire at some other times too. The DAG skips those runs.
    """
    days_by_time: dict[time, list[date]] = defaultdict(list)
    for start in starts_from(settings, now - _BACKFILL_REACH):
        days_by_time[start.time()].append(start.date())
    crons = []
    for clock, days in sorted(days_by_time.items()):
        crons += [f"{clock.minute} {clock.hour} {fields}" for fields in _covering(days)]
    return crons


def _covering(days: list[date]) -> list[str]:
    """Cover days by their weekdays or by their dates in the year, whichever fires less often."""
    weekdays = {day.isoweekday() % 7 for day in days}  # cron's Sunday is 0
    days_by_month: dict[int, set[int]] = defaultdict(set)
    for day in days:
        days_by_month[day.month].add(day.day)
    dates_a_year = sum(map(len, days_by_month.values()))
    if _WEEKS_A_YEAR * len(weekdays) <= dates_a_year:
        return [f"* * {_listed(weekdays)}"]
    return [f"{_listed(days_by_month[month])} {month} *" for month in sorted(days_by_month)]


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, sorted(numbers)))
