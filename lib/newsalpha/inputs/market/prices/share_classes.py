"""One price series for each company: the share class that was the most liquid before each session."""

from itertools import pairwise

import numpy as np
import pandas as pd

from newsalpha.inputs.market.prices.ranges import beside_close

_LIQUIDITY_SESSIONS = 60
_SILENT_SESSIONS = 5  # a class without a price for this long is no candidate
_NEAR = 1.25  # another symbol's first close can continue a series only if it is within this factor of the last


def most_liquid(prices: pd.DataFrame, last_sessions: np.ndarray) -> pd.DataFrame:
    """Keep the rows of each company's most liquid class.

    `prices` are sorted by `owner` and `series`, and have a `listing` each. `last_sessions` has each listing's last.
    """
    owners = prices.owner.to_numpy()
    starts_another_class = (np.diff(owners) == 0) & (np.diff(prices.series.to_numpy()) != 0)
    if not starts_another_class.any():
        return prices
    has_several_classes = np.isin(owners, owners[1:][starts_another_class])
    chosen = [_splice(company, last_sessions) for _, company in prices[has_several_classes].groupby("owner")]
    return pd.concat([prices[~has_several_classes], *chosen])


def _splice(prices: pd.DataFrame, last_sessions: np.ndarray) -> pd.DataFrame:
    """Join one company's classes into one series, working on grids of its sessions by its classes."""
    first_number = prices.number.min()
    sessions = prices.number.to_numpy() - first_number
    classes = np.unique(prices.series, return_inverse=True)[1]
    shape = (sessions.max() + 1, classes.max() + 1)
    closes = np.full(shape, np.nan)
    closes[sessions, classes] = prices.close
    turnover = np.full(shape, np.nan)
    turnover[sessions, classes] = prices.traded_close.fillna(prices.close) * prices.volume

    is_listed = np.zeros(shape, bool)
    listings = prices.listing.to_numpy()
    for share_class, listing in set(zip(classes, listings, strict=True)):
        priced = sessions[(classes == share_class) & (listings == listing)]
        last = last_sessions[listing] - first_number if listing >= 0 else priced.max()
        is_listed[priced.min() : last + 1, share_class] = True

    is_candidate = _candidates(is_listed, has_price=~np.isnan(closes))
    past_turnover = _sums_before(turnover, _LIQUIDITY_SESSIONS)
    choices = np.where(is_candidate, past_turnover, -1).argmax(axis=1)
    listing_of = np.full(shape, -1)
    listing_of[sessions, classes] = listings
    choices = _with_stand_ins(choices, closes, listing_of)
    scales = _scales(closes, choices, active_sessions=np.flatnonzero(is_candidate.any(axis=1)))

    is_chosen = classes == choices[sessions]
    chosen = prices[is_chosen]
    factors = scales[sessions[is_chosen]]
    return chosen.assign(**{name: chosen[name] * factors for name in ("close", *beside_close(chosen))})


def _candidates(is_listed: np.ndarray, has_price: np.ndarray) -> np.ndarray:
    """Mark the listed classes that had a price of late. In a session with none, any class with a price will do."""
    was_priced_of_late = _sums_before(has_price.astype(float), _SILENT_SESSIONS) > 0
    is_candidate = is_listed & was_priced_of_late
    has_no_candidate = ~is_candidate.any(axis=1, keepdims=True)
    return np.asarray(is_candidate | (has_no_candidate & has_price))


def _with_stand_ins(choices: np.ndarray, closes: np.ndarray, listings: np.ndarray) -> np.ndarray:
    """Where the chosen series has no price, choose one that has, if it is the same share under another symbol.

    That is another spelling of its listing, or a symbol that goes on near its last close and never had a different
    close beside it. A true other class must wait, since its price may be stale.
    """
    choices = choices.copy()
    has_price = ~np.isnan(closes)
    lacks_chosen_price = ~has_price[np.arange(len(choices)), choices] & has_price.any(axis=1)
    last_closes = pd.DataFrame(closes).ffill().to_numpy()
    last_listings = pd.DataFrame(listings).where(listings >= 0).ffill().to_numpy()
    for session in np.flatnonzero(lacks_chosen_price):
        chosen = choices[session]
        is_same_listing = listings[session] == last_listings[session, chosen]
        ever_differed = (np.abs(closes[:session] - closes[:session, [chosen]]) > 0).any(axis=0)
        is_near = np.abs(np.log(closes[session] / last_closes[session, chosen])) < np.log(_NEAR)
        can_stand_in = has_price[session] & (is_same_listing | (is_near & ~ever_differed))
        if can_stand_in.any():
            choices[session] = can_stand_in.argmax()
    return choices


def _sums_before(values: np.ndarray, window: int) -> np.ndarray:
    """Sum each class's values over so many sessions before each one."""
    sums = pd.DataFrame(np.nan_to_num(values)).rolling(window, min_periods=1).sum()
    return sums.shift().fillna(0).to_numpy()


def _scales(closes: np.ndarray, choices: np.ndarray, active_sessions: np.ndarray) -> np.ndarray:
    """Find the factor for each session's prices.

    Classes trade at different prices. At a switch the new one is scaled to the old, so that no return is made up.
    """
    scales = np.ones(len(choices))
    for previous, session in pairwise(active_sessions):
        old_class, new_class = choices[previous], choices[session]
        if old_class == new_class:
            continue
        ratios = closes[:session, old_class] / closes[:session, new_class]
        known_ratios = ratios[~np.isnan(ratios)]
        if len(known_ratios):
            scales[session:] *= known_ratios[-1]
    return scales
