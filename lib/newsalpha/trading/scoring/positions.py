"""What the backtest holds from a session, by the backtest's own functions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from newsalpha.engine.tables import Tables
from newsalpha.settings import Settings
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import Scores, days_of
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.scoring.held import HEDGE


@dataclass(frozen=True)
class Positions:
    rows: pd.DataFrame  # company, weight, strength, signalled_on
    ruined_on: np.datetime64 | None = None


def after_held(scores: Scores, held: pd.DataFrame, first_to_enter: np.datetime64) -> Scores:
    """Put the signals of the positions that are held in place of all scores whose entry has passed."""
    # What is held has reached its threshold, so it gets a fold of its own whose threshold is zero.
    held = held.assign(fold=len(scores.references))
    references = [*scores.references, np.zeros(1)]
    is_still_to_enter = days_of(scores.rows) >= first_to_enter
    rows = pd.concat([held, scores.rows[is_still_to_enter]]).sort_values("session", kind="stable")
    return replace(scores, rows=rows.reset_index(drop=True), references=references)


def positions_on(day: np.datetime64, scores: Scores, tables: Tables, settings: Settings) -> Positions:
    """Run the backtest up to a session, and list what it holds from there."""
    if scores.rows.empty:
        no_days = np.empty(0, "datetime64[D]")
        return Positions(
            pd.DataFrame({"company": pd.Series(dtype=str), "weight": [], "strength": [], "signalled_on": no_days})
        )
    market = Market.of(tables, settings.entry, scores.rows, until=day)
    book = Trader(scores, market).trade(settings.backtest, Costs.of_study(settings, tables))
    is_today = book.sessions == len(market.days) - 1
    columns = {
        "company": market.names.take(book.companies[is_today]).to_pandas(),
        "weight": book.weights[is_today],
        "strength": book.strengths[is_today],
        "signalled_on": book.signalled_on[is_today],
    }
    rows = pd.DataFrame(columns)
    if settings.backtest.hedge:
        hedge = pd.DataFrame({"company": [HEDGE], "weight": [book.accounts.hedge[-1]]})
        rows = pd.concat([rows, hedge], ignore_index=True)
    return Positions(rows, ruined_on=book.days[-1] if book.is_ruined else None)
