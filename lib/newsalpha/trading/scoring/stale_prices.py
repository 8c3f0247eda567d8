"""Whether the stocks' prices are recent enough to trade on."""

import numpy as np
from scipy import special

from newsalpha.core.instants import MINUTE
from newsalpha.inputs.market.panel import Panel
from newsalpha.storage.sessions import Sessions

_DELIVERY_TIME = 12 * 60 * MINUTE  # after a close, by when its prices are due
_USUAL_SESSIONS = 20
_LEAST_SHARE = 0.5  # of the usual stocks, that must have a price
_FEW_MOVES = 0.25  # of the usual ones
_MOST_MOVING = 0.9  # no stock is trusted to move on more of its days than this
_IMPLAUSIBLE = 1e-5


def stale_prices(prices: Panel, sessions: Sessions, number: int, until: int) -> str | None:
    """Say what is wrong with the prices for scoring a session at the instant `until`, or return None."""
    last_due = int(np.searchsorted(sessions.closes + _DELIVERY_TIME, until, side="right")) - 1
    last_due = min(last_due, number - 1)
    last_priced = int(prices.lasts.max())
    if last_priced < last_due:
        return (
            f"The stocks' prices end on {sessions.days[last_priced]}, and those of {sessions.days[last_due]} are due."
        )

    # Prices that came before they were due are used too, so they must be whole as well.
    checked = range(last_due, min(last_priced, number) + 1)
    faults = (_fault_of(prices, one, sessions.days[one]) for one in checked)
    return next(filter(None, faults), None)


def _fault_of(prices: Panel, number: int, day: np.datetime64) -> str | None:
    """Find whether most stocks lack a session's price, or only repeat the one before."""
    numbers = np.arange(number - _USUAL_SESSIONS - 1, number + 1)
    levels = prices.at(np.arange(len(prices.names)), numbers[:, None])
    *earlier_priced, priced = (~np.isnan(levels[1:])).sum(axis=1)
    *earlier_moved, moved = (np.abs(np.diff(levels, axis=0)) > 0).sum(axis=1)

    usually_priced = np.median(earlier_priced)
    if priced < _LEAST_SHARE * usually_priced:
        return f"Only {priced:,} stocks have a price on {day}, where about {usually_priced:,.0f} usually do."

    moving_share = min(sum(earlier_moved) / max(sum(earlier_priced), 1), _MOST_MOVING)
    are_few = moved < _FEW_MOVES * moving_share * priced
    if are_few and special.bdtr(moved, priced, moving_share) < _IMPLAUSIBLE:
        return f"The prices of {day} repeat those of the session before, for {priced - moved:,} of {priced:,} stocks."
    return None
