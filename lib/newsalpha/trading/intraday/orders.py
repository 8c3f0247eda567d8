"""From signals to orders: what to trade, from when and until when."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.core.instants import MINUTE, SECOND
from newsalpha.corpus.labels.measures import BETA, regress
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.panel import Panel, by_session, session_returns
from newsalpha.inputs.market.symbols import normalise, paddings
from newsalpha.settings import Backtest, Intraday
from newsalpha.trading.backtest.betas import ASSUMED_BETA
from newsalpha.trading.backtest.liquidity import Liquidity
from newsalpha.trading.backtest.scores import days_of, known_at_of, read_scores
from newsalpha.trading.costs.lending import Lending


def make_orders(tables: Tables, rule: Backtest, settings: Intraday, lending: Lending) -> pd.DataFrame:
    """Make an order for each tradeable signal and delay. One that is due outside trading hours waits for them.

    An order may be filled from `starts` and is closed by `ends`. These, `known_at` and the session's `opens` are in
    microseconds. `is_open` is false for all; see `as_seen_at`.
    """
    signals = read_scores(tables, each_item=True, centre=rule.centre).signals(rule)
    if rule.side == "long":
        signals = signals[signals.strength > 0]
    signals = signals[["id", "company", "strength"]].assign(known_at=known_at_of(tables, signals))
    orders = signals.merge(pd.DataFrame({"delay_seconds": settings.delays}), how="cross")

    sessions = tables.sessions()
    delays = np.round(orders.delay_seconds.to_numpy() * SECOND).astype(np.int64)
    due = orders.known_at.to_numpy() + delays
    numbers, starts = sessions.next_trading(due)
    hold = round(settings.hold_minutes * MINUTE)
    companies = pa.array(orders.company, pa.string())
    orders = orders.assign(
        session=sessions.days[numbers],
        session_number=numbers,
        opens=sessions.opens[numbers],
        starts=starts,
        ends=np.minimum(sessions.breaks.after_trading_for(starts, hold), sessions.closes[numbers]),
        is_open=False,
        hedge_ratio=_betas(tables, companies, numbers) if settings.hedge_ratio is None else settings.hedge_ratio,
    )
    has_shares = (orders.strength > 0) | lending.can_borrow(companies, np.arange(len(orders)), numbers)
    return orders[has_shares & Liquidity(tables).is_tradeable(companies, numbers, rule)].reset_index(drop=True)


def as_seen_at(orders: pd.DataFrame, instant: int) -> pd.DataFrame:
    """Leave out the orders that have not started by this instant, and mark those that have not ended as open."""
    orders = orders.assign(is_open=orders.ends > instant, ends=np.minimum(orders.ends, instant))
    return orders[orders.starts <= instant].reset_index(drop=True)


def _betas(tables: Tables, companies: pa.StringArray, numbers: np.ndarray) -> np.ndarray:
    """Estimate each company's beta as the labels do, from the sessions before the one of this number."""
    window = BETA.sessions
    prices = Panel.of(tables.read("prices", ["company", "number", "close"]), "close")
    market = session_returns(by_session(tables.read("index"), "close", len(tables.sessions())))
    # Many orders share a company and a session, and so one regression.
    distinct, regression_of_order = np.unique([prices.owners(companies), numbers - window], axis=1, return_inverse=True)
    owners, firsts = distinct
    factors = market.take(firsts[:, None] + np.arange(window), mode="clip")[..., None]
    slopes = regress(prices.returns(owners, firsts, window), factors, BETA)[:, 1]
    return np.asarray(np.nan_to_num(slopes, nan=ASSUMED_BETA)[regression_of_order])


class Instruments(NamedTuple):
    """What the orders trade. An instrument is the number of a listing, or of a symbol under `intraday.symbols`."""

    of_orders: np.ndarray  # -1 where the company is not listed on the order's day
    symbols_of_orders: np.ndarray  # empty there
    by_symbol: dict[str, list[int]]  # the instruments that a symbol in the ticks stands for


def instruments_of(orders: pd.DataFrame, identifiers: Identifiers, settings: Intraday) -> Instruments:
    """Find each order's instrument: the company's listing on that day, unless the settings give it a symbol."""
    owners = identifiers.numbers(pa.array(orders.company, pa.string()))
    of_orders = identifiers.listing_of_company(owners, days_of(orders))
    spellings: list[list[str]] = identifiers.table["spellings"].to_pylist()
    for company, symbol in settings.symbols.items():
        owner = identifiers.sole_owner(pa.array([company]))[0]
        if owner < 0:
            raise InputError(f"intraday.symbols: '{company}' is not one company of the companies file.")
        of_orders[owners == owner] = len(spellings)
        spellings.append(paddings(normalise(symbol)))

    by_symbol = defaultdict(list)
    for instrument, symbols in enumerate(spellings):
        for symbol in symbols:
            by_symbol[symbol].append(instrument)
    first_spellings = [symbols[0] for symbols in spellings]
    symbols_of_orders = np.array([*first_spellings, ""])[of_orders]
    return Instruments(of_orders=of_orders, symbols_of_orders=symbols_of_orders, by_symbol=dict(by_symbol))
