"""Which runs are better than the first, and which may be the best, with luck allowed for across all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from newsalpha.analysis.comparison.step_down import step_down
from newsalpha.core.statistics.estimates import LEVEL

CHANCE = round(1 - LEVEL, 10)
MEASURES = ("net_return_bps", "net_alpha_bps", "ic")
_WAYS_TO_WIN = ("net_alpha_bps", "ic")  # a higher return alone may be that of the market


class Entrant(NamedTuple):
    """A run's daily figures, by measure. Each series is indexed by session."""

    own: dict[str, pd.Series]
    leads: dict[str, pd.Series]  # over the first run, on what both have
    hold: int
    is_ruined: bool = False
    has_shortcuts: bool = False
    is_exposed: bool = False  # its model may know how some of the test period's stories ended


class Standing(NamedTuple):
    """How one run fared."""

    lead_chances: dict[str, float]  # by measure, the corrected p of its lead over the first run; NaN if untested
    wins_on: list[str]  # the measures in which it is shown to be above both the first run and zero


def standings(entrants: Sequence[Entrant], horizon: int) -> list[Standing]:
    """Judge each run. `horizon` is the number of sessions that the returns behind the IC span.

    A win needs two tests, so it is corrected for each family but not for there being two. Without the test against
    zero, a variant of a worthless score would win by trading less.
    """
    span = max(entrant.hold for entrant in entrants)
    first = entrants[0]
    leads = {
        (number, measure): entrant.leads[measure]
        for number, entrant in enumerate(entrants)
        for measure in MEASURES
        if number > 0 and (measure == "ic" or not (entrant.is_ruined or first.is_ruined))
    }
    owns = {(number, way): entrant.own[way] for number, entrant in enumerate(entrants) for way in _WAYS_TO_WIN}
    lead_chances = _chances(leads, span, horizon)
    own_chances = _chances(owns, span, horizon)

    def wins(key: tuple[int, str]) -> bool:
        is_ahead = lead_chances.get(key, np.nan) <= CHANCE and leads[key].mean() > 0
        return bool(is_ahead and own_chances[key] <= CHANCE and owns[key].mean() > 0)

    return [
        Standing(
            lead_chances={measure: lead_chances.get((number, measure), np.nan) for measure in MEASURES},
            wins_on=[way for way in _WAYS_TO_WIN if _can_win(entrant) and wins((number, way))],
        )
        for number, entrant in enumerate(entrants)
    ]


def may_be_best(entrants: Sequence[Entrant]) -> list[bool]:
    """Tell of each run whether no other is shown to have a higher net alpha.

    Each is held against all others as one family, so the one that truly is best fails only by luck (Hsu, 1984).
    """
    span = max(entrant.hold for entrant in entrants)
    alphas = _side_by_side([entrant.own["net_alpha_bps"] for entrant in entrants])
    can_win = np.array([_can_win(entrant) for entrant in entrants])

    def is_beaten(number: int) -> bool:
        leads_of_others = alphas[:, can_win] - alphas[:, [number]]
        is_clear = step_down(leads_of_others, span) <= CHANCE
        return bool((is_clear & (np.nansum(leads_of_others, axis=0) > 0)).any())

    return [_can_win(entrant) and not is_beaten(number) for number, entrant in enumerate(entrants)]


def _can_win(entrant: Entrant) -> bool:
    return not (entrant.is_ruined or entrant.has_shortcuts or entrant.is_exposed)


def _chances(family: dict[tuple[int, str], pd.Series], span: int, horizon: int) -> dict[tuple[int, str], float]:
    """Test a family of series, which are by the run's number and the measure."""
    if not family:
        return {}
    overlaps = np.array([horizon if measure == "ic" else 1 for _, measure in family])
    return dict(zip(family, step_down(_side_by_side(list(family.values())), span, overlaps).tolist(), strict=True))


def _side_by_side(series: list[pd.Series]) -> np.ndarray:
    return np.asarray(pd.concat(series, axis=1, sort=True).to_numpy(float))
