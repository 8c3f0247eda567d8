"""A book without the moves that may be faults in the prices, so that the verdict can be checked without them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.doubtful import INDEX, doubtful_moves
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.panel import by_session
from newsalpha.trading.backtest.betas import BETA_SESSIONS, past_betas
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.market import Market, levels_of
from newsalpha.trading.costs.charges import Costs

_SYSTEMATIC_T = -2  # five equal losses and no gain pass it, and one loss alone never does


@dataclass(frozen=True)
class Undoubted:
    """A book's positions, less those that are taken at the end of a doubtful move or held through one."""

    trader: Trader  # whose betas are estimated without those moves
    book: Book
    positions_left_out: int
    loss_may_be_real: bool  # those positions lose, and faults in the prices are not the likely cause


def without_doubtful_moves(tables: Tables, entry: str, trader: Trader, book: Book, costs: Costs) -> Undoubted | None:
    """Take the doubtful moves out of a book. Return None if none bears on its positions or on their betas."""
    if not len(book.weights):
        return None
    market = book.market
    first = max(market.numbers[0] - BETA_SESSIONS - 1, 0)
    numbers = np.arange(first, market.numbers[-1] + 1)
    held = [*market.names.take(np.unique(book.companies)).to_pylist(), INDEX]
    is_in_reach = (pc.field("number") >= first) & (pc.field("number") <= numbers[-1])
    moves = doubtful_moves(tables, entry).filter(pc.field("company").isin(held) & is_in_reach)
    if not len(moves):
        return None

    marks = _Marks.of(moves, market.names, numbers)
    rows = market.numbers[book.sessions] - first
    next_rows = np.minimum(rows + 1, len(numbers) - 1)
    is_left_out = marks.at(rows, book.companies) | marks.at(next_rows, book.companies)
    has_next = rows + 1 < len(numbers)
    earned = book.weights * market.returns[book.sessions + has_next, book.companies] * has_next
    meets_a_jump = _Marks.of(moves.filter(~pc.field("is_split")), market.names, numbers).stocks[
        next_rows, book.companies
    ]
    undoubting = trader.with_scores(trader.scores, replace(market, betas=_betas_without(marks, tables, entry, market)))
    return Undoubted(
        trader=undoubting,
        book=undoubting.book(book.rule, book.selection, np.where(is_left_out, 0.0, book.weights), costs),
        positions_left_out=int(is_left_out.sum()),
        loss_may_be_real=_may_be_a_real_loss(earned[is_left_out], meets_a_jump[is_left_out]),
    )


def _may_be_a_real_loss(earned: np.ndarray, meets_a_jump: np.ndarray) -> bool:
    """Judge what some positions earned on doubtful moves. A jump that is no likely split may be a squeeze or a crash.

    So may likely splits, if they go against the portfolio too often for chance.
    """
    total = earned.sum()
    loses_on_a_jump = (earned[meets_a_jump] < 0).any()
    is_systematic = total < _SYSTEMATIC_T * np.sqrt(earned @ earned)
    return bool(total < 0 and (loses_on_a_jump or is_systematic))


@dataclass(frozen=True)
class _Marks:
    """Where a doubtful move ends. There is a row for each session in `numbers`."""

    numbers: np.ndarray
    stocks: np.ndarray  # with a column for each company
    index: np.ndarray

    @classmethod
    def of(cls, moves: pa.Table, names: pa.StringArray, numbers: np.ndarray) -> "_Marks":
        columns = pc.index_in(moves["company"], names).fill_null(len(names))  # the index comes last
        is_doubtful = np.zeros((len(numbers), len(names) + 1), bool)
        is_doubtful[moves["number"].to_numpy() - numbers[0], columns.to_numpy()] = True
        return cls(numbers, stocks=is_doubtful[:, :-1], index=is_doubtful[:, -1])

    def at(self, rows: np.ndarray, companies: np.ndarray) -> np.ndarray:
        """Say whether each company's own move is doubtful, or that of the index."""
        return np.asarray(self.stocks[rows, companies] | self.index[rows])


def _betas_without(marks: _Marks, tables: Tables, entry: str, market: Market) -> np.ndarray:
    """Estimate the market's betas again. One false move would bend a beta, and so the alpha, for two years."""
    levels = levels_of(entry_prices(tables, entry), market.names, marks.numbers)
    levels[marks.stocks] = np.nan
    index_levels = by_session(tables.read("index"), entry, len(tables.sessions()))[marks.numbers]
    return past_betas(
        levels,
        np.where(marks.index, np.nan, index_levels),
        first_session=len(marks.numbers) - len(market.days) - 1,
    )
