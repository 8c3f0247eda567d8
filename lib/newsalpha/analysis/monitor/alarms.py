"""How rare a false alarm is, and for how long an alarm stands."""

from dataclasses import dataclass

import numpy as np

from newsalpha.analysis.monitor.results import Check
from newsalpha.core.statistics.ratios import SESSIONS_A_YEAR

YEARLY_FALSE_ALARM_RATE = 0.05  # the chance that a year of daily looks has any, over all statistical tests
_TESTS = 6  # five of drift, and one of decay
CHANCE_AT_ONE_LOOK = YEARLY_FALSE_ALARM_RATE / _TESTS / SESSIONS_A_YEAR
STANDING_SESSIONS = 20  # so that someone who looks once a month misses none


@dataclass(frozen=True)
class Watch:
    """The days that are watched, as NumPy's days."""

    first: np.datetime64  # the record's first session, or the next field if that is later
    dealt_with_before: np.datetime64  # the user knows of the alarms that began earlier
    standing_from: np.datetime64  # an alarm of an earlier session has lapsed

    def check(self, name: str, raised_on: np.ndarray, alarm: str, otherwise: str) -> Check:
        """Raise an alarm if any of these days' still stands."""
        standing = raised_on[self.stands(raised_on)]
        if not len(standing):
            return Check(name=name, outcome="passed", detail=otherwise)
        return Check(name=name, outcome="alarm", detail=alarm, raised_on=standing.min().item())

    def stands(self, days: np.ndarray) -> np.ndarray:
        """Mark the days whose alarms stand."""
        return np.asarray(days >= max(self.first, self.standing_from))
