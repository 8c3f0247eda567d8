"""The portfolios that stand beside the study's own: quantiles of the score, later entries, and the whole market."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from newsalpha.core.statistics.estimates import LEAST_DAYS
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.membership import member_spells
from newsalpha.inputs.market.panel import Panel
from newsalpha.settings import Backtest
from newsalpha.storage.schemas import conform
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.doubtful import Undoubted
from newsalpha.trading.backtest.market import BLOCK_SESSIONS
from newsalpha.trading.backtest.scores import Scores
from newsalpha.trading.costs.charges import Costs

DELAYS = (0, 1, 2, 3, 5)


def longs(trader: Trader, book: Book, costs: Costs, name: str = "longs") -> pa.Table:
    """Hold the book's own long positions, without its shorts."""
    long_book = trader.book(book.rule, book.selection, np.maximum(book.weights, 0), costs)
    return _of_book(name, long_book, costs)


def undoubted(without: Undoubted, costs: Costs) -> Iterator[pa.Table]:
    """Hold the book's positions, and then only its longs, without the doubtful moves."""
    yield _of_book("undoubted", without.book, costs)
    yield longs(without.trader, without.book, costs, name="undoubted_longs")


def delayed(trader: Trader, rule: Backtest, costs: Costs) -> Iterator[pa.Table]:
    """Trade the same rule some sessions late."""
    for delay in sorted({*DELAYS, rule.delay}):
        own_trader = trader.with_scores(trader.scores)  # so that each delay's signals are freed after it
        book = own_trader.trade(rule.model_copy(update={"delay": delay}), costs)
        yield _of_book(f"delay_{delay}", book, costs)


def quantiles(trader: Trader, rule: Backtest, costs: Costs) -> Iterator[pa.Table]:
    """Split each session's tradeable companies by score, the lowest into quantile 1, and hold each quantile.

    A session needs a company for each quantile, and there are no portfolios unless enough sessions have that.
    """
    rows = trader.scores.rows[trader.prepared.entries(rule).is_tradeable][["session", "company", "fold", "score"]]
    scores_by_session = rows.groupby("session").score
    company_counts = scores_by_session.transform("size")
    lower_counts = scores_by_session.rank(method="first") - 1
    has_enough_companies = company_counts >= rule.quantiles
    quantile_of_row = (lower_counts * rule.quantiles // company_counts + 1)[has_enough_companies]
    rows = rows[has_enough_companies]
    if rows.session.nunique() < LEAST_DAYS:
        return

    every_long = _holding_every_long(rule, company_count=len(trader.market.names))
    for quantile in range(1, rule.quantiles + 1):
        # The negative score ends the position of a company that has left the quantile.
        members = rows.assign(score=np.where(quantile_of_row == quantile, 1.0, -1.0), centre=0.0)
        book = trader.with_scores(Scores(members, trader.scores.references)).trade(every_long, costs)
        yield _of_book(f"quantile_{quantile}", book, costs)


def _holding_every_long(rule: Backtest, company_count: int) -> Backtest:
    """Change a rule so that all capital goes into the companies with a positive score, whatever its size."""
    changes = {
        "share": 1,
        "min_confidence": None,
        "side": "long",
        "max_positions": company_count,
        "fully_invested": True,
        "neutral": None,
        "hedge": False,
        "min_price": 0,
        "min_traded_value": 0,
    }
    return rule.model_copy(update=changes)


def whole_market(tables: Tables, entry: str, book: Book) -> Iterator[pa.Table]:
    """Hold the index's members over the book's sessions: equally, and by market value where the prices have it."""
    if not book.session_count:
        return
    prices = entry_prices(tables, entry)
    owners = np.arange(len(prices.names))
    identifiers = Identifiers(tables.read("companies"))
    spells = member_spells(tables.read("membership"), identifiers)
    members = identifiers.numbers(prices.names)
    values = _market_values(tables)
    names = ["equal_weighted", "value_weighted"] if values else ["equal_weighted"]

    returns = np.zeros((len(names), book.session_count))
    for start in range(0, book.session_count - 1, BLOCK_SESSIONS):
        sessions = np.arange(start, min(start + BLOCK_SESSIONS, book.session_count - 1))
        numbers = book.market.numbers[sessions]
        next_returns = prices.returns(owners, np.full(len(owners), numbers[0] + 1), len(numbers))
        companies, places = np.nonzero(~np.isnan(next_returns))
        is_member = spells.find(members[companies], book.days[sessions][places]) >= 0
        companies, places = companies[is_member], places[is_member]
        weightings = [np.ones(len(places))]
        if values:
            last_closes = numbers[places] - 1 if entry == "open" else numbers[places]
            weightings.append(np.nan_to_num(values.at(values.owners(prices.names)[companies], last_closes)))
        for row, weights in enumerate(weightings):
            invested = np.bincount(places, weights, minlength=len(sessions))
            gains = np.bincount(places, weights * next_returns[companies, places], minlength=len(sessions))
            returns[row, sessions + 1] = gains / np.where(invested > 0, invested, 1)
    for name, earned in zip(names, returns, strict=True):
        yield _table(name, book.days, gross=earned, net=earned, beta=np.ones(book.session_count))


def _market_values(tables: Tables) -> Panel | None:
    rows = tables.read("market_values", ["company", "number", "market_value"])
    return Panel.of(rows, "market_value") if len(rows) else None


def _of_book(name: str, book: Book, costs: Costs) -> pa.Table:
    return _table(name, book.days, gross=book.gross_returns, net=book.net_returns(costs), beta=book.portfolio_betas)


def _table(name: str, days: np.ndarray, *, gross: np.ndarray, net: np.ndarray, beta: np.ndarray) -> pa.Table:
    names = pa.repeat(name, len(days))
    rows = pa.table({"portfolio": names, "session": days, "gross": gross, "net": net, "beta": beta})
    return conform(rows, "portfolios")
