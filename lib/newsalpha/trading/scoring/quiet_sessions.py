"""The sessions on which little news is no surprise."""

import numpy as np
import pandas as pd

from newsalpha.storage.sessions import Sessions

_SHORT_DAY = 0.9  # of the usual hours
_NEIGHBOURS = 11  # sessions that show the usual hours, which have changed over the years
_RARE_WEEKDAY = 0.05  # of all sessions


def is_quiet(sessions: Sessions) -> np.ndarray:
    """Mark the half days, the sessions on either side of a holiday, and those from 24 December to 2 January."""
    hours = pd.Series(sessions.closes - sessions.opens)
    usual_hours = hours.rolling(_NEIGHBOURS, center=True, min_periods=1).median()
    is_half_day = (hours < _SHORT_DAY * usual_hours).to_numpy()

    days = pd.DatetimeIndex(sessions.days)
    trading_week = np.bincount(days.day_of_week, minlength=7) > _RARE_WEEKDAY * len(days)
    skips_a_day = np.busday_count(sessions.days[:-1], sessions.days[1:], weekmask=trading_week.tolist()) > 1
    is_beside_holiday = np.append(skips_a_day, False) | np.append(False, skips_a_day)

    is_turn_of_year = ((days.month == 12) & (days.day >= 24)) | ((days.month == 1) & (days.day <= 2))
    return np.asarray(is_half_day | is_beside_holiday | is_turn_of_year)
