"""Which session is scored, and as of when."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from newsalpha.core.instants import to_micros
from newsalpha.errors import InputError
from newsalpha.settings import Settings
from newsalpha.storage.sessions import Sessions, session_numbers

_MOST_UNPRICED_SESSIONS = 250  # news that is further beyond the last price probably has a wrong year
_ARCHIVE_SESSIONS = 20  # a study whose news and prices both ended longer ago than this is not being traded


@dataclass(frozen=True)
class Moment:
    """Sessions are given by their numbers, and instants in microseconds."""

    number: int  # of the session that is scored
    until: int  # by when its news and prices should have come
    # Where the latest news chose the session, a stopped feed chooses an old one. The clock then tells what is due.
    present: "Moment | None" = None


def moment_of(
    settings: Settings, sessions: Sessions, asked_for: date | None, *, latest_news: int, last_priced: int, now: datetime
) -> Moment:
    """Take the session that is asked for, or else that of `as_of`, or else that of the latest news."""
    cutoffs = settings.cutoffs(sessions)
    instant = to_micros(settings.as_of or now)
    present = Moment(min(int(session_numbers(np.array(instant), cutoffs)), len(sessions) - 1), until=instant)
    if asked_for:
        number = int(sessions.number_of(np.array(asked_for, "datetime64[D]")))
        if number < 0:
            raise InputError(f"--session: {settings.exchange} is shut on {asked_for}.")
        return Moment(number, until=min(instant, int(cutoffs[number])))
    if settings.as_of:
        return present

    number = int(session_numbers(np.array(latest_news), cutoffs))
    if number > min(last_priced + _MOST_UNPRICED_SESSIONS, len(sessions) - 1):
        latest_day = np.datetime64(latest_news, "us").astype("datetime64[D]")
        raise InputError(
            f"The latest news is dated {latest_day}, but prices end on {sessions.days[last_priced]}. "
            "Mend that date, add the prices, or name the session with `--session`."
        )
    is_archive = present.number - max(number, last_priced) > _ARCHIVE_SESSIONS
    if is_archive:
        return Moment(number, until=latest_news)
    return Moment(
        number, until=min(instant, int(cutoffs[number])), present=present if present.number > number else None
    )
