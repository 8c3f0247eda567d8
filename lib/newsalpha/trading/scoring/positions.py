"""What the backtest holds from a session, by the backtest's own functions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.engine.tables import Tables
from newsalpha.settings import Backtest, Settings
from newsalpha.trading.backtest.accounts import hedge_for
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.scores import Scores, days_of
from newsalpha.trading.backtest.setup import trader_and_costs
from newsalpha.trading.scoring.held import HEDGE, positions_frame


@dataclass(frozen=True)
class Positions:
    rows: pd.DataFrame  # as from `positions_frame`
    ruined_on: np.datetime64 | None = None


def positions_on(
    number: int, scores: Scores, held: pd.DataFrame | None, tables: Tables, settings: Settings
) -> Positions:
    """Run the backtest up to the session with this number, or go on from the positions that are `held`."""
    rule = settings.backtest
    days = tables.sessions().days
    if held is not None and not rule.trades_gradually:
        scores = _after_held(scores, held, first_to_enter=days[number - rule.delay])
    if scores.rows.empty:
        return Positions(positions_frame([], [], [], []))

    trader, costs = trader_and_costs(settings, tables, scores, until=days[number])
    if held is not None and rule.trades_gradually:
        return _step_from(held, trader, rule)
    book = trader.trade(rule, costs)
    rows = _last_positions(book)
    if rule.hedge:
        rows = _with_hedge(rows, book.accounts.hedge[-1])
    return Positions(rows, ruined_on=book.days[-1] if book.is_ruined else None)


def _after_held(scores: Scores, held: pd.DataFrame, first_to_enter: np.datetime64) -> Scores:
    """Put the signals of the positions that are held in place of all scores whose entry has passed."""
    # What is held has reached its threshold, so it gets a fold of its own whose threshold is zero.
    signals = pd.DataFrame({"session": held.signalled_on, "company": held.company, "score": held.strength})
    signals = signals.assign(centre=0.0, confidence=held.strength.abs(), fold=len(scores.references))
    references = [*scores.references, np.zeros(1)]
    is_still_to_enter = days_of(scores.rows) >= first_to_enter
    rows = pd.concat([signals, scores.rows[is_still_to_enter]]).sort_values("session", kind="stable")
    return replace(scores, rows=rows.reset_index(drop=True), references=references)


def _step_from(held: pd.DataFrame, trader: Trader, rule: Backtest) -> Positions:
    """Trade from the weights that are held toward the rule's targets, as far as the rule lets one session go."""
    market = trader.market
    wanted = _last_positions(trader.book(rule, *trader.targets(rule))).set_index("company")
    held = held.set_index("company")
    companies = held.index.union(wanted.index)
    held, wanted = held.reindex(companies), wanted.reindex(companies)
    held_weights, wanted_weights = (rows.weight.fillna(0).to_numpy() for rows in (held, wanted))

    names = market.names.to_pylist()
    can_trade = pd.Series(market.has_price[-1], names).reindex(companies, fill_value=True)
    stepped = trader.last_step(rule, pa.array(companies, pa.string()), held_weights, wanted_weights)
    weights = np.where(can_trade, stepped, held_weights)
    # A position that has outlasted its signal keeps the old one.
    rows = pd.concat([wanted[weights * wanted_weights > 0], held[(weights * wanted_weights <= 0) & (weights != 0)]])
    rows = rows.assign(weight=pd.Series(weights, companies).reindex(rows.index)).reset_index()
    if rule.hedge:
        betas = pd.Series(market.betas[len(market.days) - 1], names).reindex(rows.company)
        rows = _with_hedge(rows, sum(map(hedge_for, rows.weight, betas)))
    return Positions(rows)


def _last_positions(book: Book) -> pd.DataFrame:
    is_last = book.sessions == len(book.market.days) - 1
    return positions_frame(
        companies=book.market.names.take(book.companies[is_last]).to_pylist(),
        weights=book.weights[is_last],
        strengths=book.strengths[is_last],
        signalled_on=book.signalled_on[is_last],
    )


def _with_hedge(rows: pd.DataFrame, weight: float) -> pd.DataFrame:
    return pd.concat([rows, pd.DataFrame({"company": [HEDGE], "weight": [weight]})], ignore_index=True)
