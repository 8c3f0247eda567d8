"""Whether the recorded scores predict returns less well than the backtest's did before them.

The evidence is Shiryaev and Roberts' sum of likelihood ratios, over every session on which decay may have begun. While
there is none it grows by at most one a session on average, which bounds the chance that daily looks ever see it high.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from newsalpha.analysis.monitor.alarms import CHANCE_AT_ONE_LOOK, Watch
from newsalpha.analysis.monitor.realised import places_in
from newsalpha.analysis.monitor.results import Check, Series
from newsalpha.analysis.report.plain import days as listed_days
from newsalpha.analysis.report.plain import numbers
from newsalpha.trading.backtest.betas import ASSUMED_BETA
from newsalpha.trading.backtest.market import Market

LOG_LIMIT = float(-np.log(CHANCE_AT_ONE_LOOK))
_SHORTFALLS = np.array([0.125, 0.25, 0.5, 1.0])  # that are looked for, in deviations of a session's gain
_DOUBT = 3  # standard errors that are taken off the backtest's edge, which may have been lucky
_FEWEST_PAST = 60
_VOLATILITY_SESSIONS = 60
_FEWEST_FOR_VOLATILITY = 10
_LARGEST_MOVE = 3  # in deviations, so that one stock's jump decides nothing


class Gains(NamedTuple):
    """By session. A gain has a deviation near one, and a mean of the edge times the stake."""

    gains: np.ndarray
    stakes: np.ndarray


def gains_of(scores: pd.DataFrame, market: Market, delay: int, horizon: int) -> Gains:
    """Bet each `strength` on the stock's moves beside the market's, for `horizon` sessions from its entry."""
    betas = np.nan_to_num(market.betas[:-1], nan=ASSUMED_BETA)
    abnormal = pd.DataFrame(market.returns - betas * market.index_returns[:, None]).where(market.has_price)
    volatility = abnormal.rolling(_VOLATILITY_SESSIONS, min_periods=_FEWEST_FOR_VOLATILITY).std().shift()
    moves = (abnormal / volatility.where(volatility > 0)).clip(-_LARGEST_MOVE, _LARGEST_MOVE).to_numpy()

    strengths = np.zeros(market.returns.shape)
    strengths[places_in(market, scores)] = scores.strength
    entered = pd.DataFrame(strengths).shift(delay, fill_value=0.0) * market.has_price
    # Added up exactly, since a rolling sum leaves crumbs that would count as whole bets.
    bets = sum(entered.shift(age, fill_value=0.0).to_numpy() for age in range(1, horizon + 1)) * ~np.isnan(moves)
    stakes = np.sqrt((bets**2).sum(axis=1))
    return Gains((bets * np.nan_to_num(moves)).sum(axis=1) / np.where(stakes > 0, stakes, 1), stakes)


def log_evidence(past: Gains, live: Gains) -> np.ndarray:
    """Weigh, at each live session, the evidence that the edge is below the least that the past supports.

    Where the past is short or shows no sure edge, that least is zero, so only scores that lose raise the evidence.
    """
    edge = 0.0
    deviation = 1.0
    has_bet = past.stakes > 0
    if has_bet.sum() >= _FEWEST_PAST:
        gains, stakes = past.gains[has_bet], past.stakes[has_bet]
        slope = gains @ stakes / (stakes @ stakes)
        deviation = max(float((gains - slope * stakes).std(ddof=1)), deviation)
        edge = max(slope - _DOUBT * deviation / np.sqrt(stakes @ stakes), 0.0)

    shortfalls = (edge * live.stakes - live.gains) / np.fmax(deviation, _recent_deviations(past, live))
    shortfalls = np.minimum(shortfalls, _LARGEST_MOVE)
    log_sums = np.full(len(_SHORTFALLS), -np.inf)
    evidence = np.empty(len(shortfalls))
    for session, shortfall in enumerate(shortfalls):
        if live.stakes[session] > 0:
            log_sums = np.logaddexp(log_sums, 0) + _SHORTFALLS * shortfall - _SHORTFALLS**2 / 2
        evidence[session] = special.logsumexp(log_sums) - np.log(len(_SHORTFALLS))
    return evidence


def _recent_deviations(past: Gains, live: Gains) -> np.ndarray:
    """Measure how much gains varied before each live session. They vary more while stocks move together."""
    gains, stakes = np.concatenate([past, live], axis=1)
    of_bets = pd.Series(gains).where(stakes > 0)
    deviations = of_bets.rolling(_VOLATILITY_SESSIONS, min_periods=_FEWEST_FOR_VOLATILITY).std().shift()
    return deviations.to_numpy()[len(past.gains) :]


def judge(days: np.ndarray, gains: Gains, watch: Watch) -> tuple[Check, Series]:
    """Judge the gains that the watched sessions' scores made."""
    is_past = days <= watch.first
    last_staked = np.append(days[gains.stakes > 0], watch.first).max()
    is_live = ~is_past & (days <= last_staked)
    past = Gains(gains.gains[is_past], gains.stakes[is_past])
    live = Gains(gains.gains[is_live], gains.stakes[is_live])
    evidence = log_evidence(past, live)
    series = Series(
        title="Evidence of decay, as a share of what raises an alarm",
        sessions=listed_days(days[is_live]),
        values=numbers(np.maximum(evidence, 0) / LOG_LIMIT),
        lows=[None] * len(evidence),
        highs=[1.0] * len(evidence),
    )
    if not live.stakes.any():
        return Check(name="decay", outcome="untested", detail="No recorded score has a return yet."), series
    reading = f"A session's scores have gained {_mean_gain(live):+.2f} deviations on average"
    reading += f", against {_mean_gain(past):+.2f} before {watch.first}." if past.stakes.any() else "."
    alarm = f"The scores predict less well than they did. {reading}"
    return watch.check("decay", days[is_live][evidence >= LOG_LIMIT], alarm, otherwise=reading), series


def _mean_gain(gains: Gains) -> float:
    return float(gains.gains[gains.stakes > 0].mean())
