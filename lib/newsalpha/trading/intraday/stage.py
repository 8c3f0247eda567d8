"""The intraday stage: each signal is traded after each delay, on every kind of price that there is for it."""

from functools import partial

import numpy as np
import pandas as pd

from newsalpha.core.instants import to_micros
from newsalpha.engine.context import Context
from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.symbols import normalise, spellings
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.intraday import join
from newsalpha.trading.intraday.fills import fills_table, round_trips, with_round_trips
from newsalpha.trading.intraday.orders import as_seen_at, instruments_of, make_orders

_BYTES_SEARCHED_PER_BYTE_INGESTED = 4  # in the same time; the engine measures work in bytes ingested
_HEDGE_INSTRUMENT = 0


def run(context: Context) -> None:
    settings = context.settings
    intraday = settings.intraday
    assert intraday
    conditions = Conditions(context, settings.backtest)
    orders = make_orders(context, settings.backtest, intraday, conditions.lending)
    if settings.as_of is not None:
        orders = as_seen_at(orders, to_micros(settings.as_of))

    instruments = instruments_of(orders, Identifiers(context.read("companies")), intraday)
    stock_orders = join.Orders(
        instruments=instruments.of_orders,
        is_purchase=(orders.strength > 0).to_numpy(),
        session_opens=orders.opens.to_numpy(),
        starts=orders.starts.to_numpy(),
        ends=orders.ends.to_numpy(),
        instruments_by_symbol=instruments.by_symbol,
        breaks=context.sessions().breaks,
    )
    trips = _round_trips(context, stock_orders)
    fills = with_round_trips(orders.assign(symbol=instruments.symbols_of_orders), trips)

    fills["hedge_return"] = np.nan
    if intraday.hedge:
        hedge_returns = _hedge_returns(context, fills[fills.price_in.notna()], intraday.hedge)
        has_all_ticks = settings.as_of is None
        if hedge_returns.empty and len(trips) and has_all_ticks:
            raise InputError(f"intraday.hedge: the ticks have no price of {intraday.hedge} during any trade.")
        fills["hedge_return"] = hedge_returns
    costs = Costs.of_study(settings, conditions)
    context.write("fills", fills_table(fills, costs, amount=1 / settings.backtest.max_positions))


def _round_trips(context: Context, orders: join.Orders) -> pd.DataFrame:
    """Search the files of ticks that overlap with any order, and pair the entries and exits that they hold."""
    ticks = context.source("ticks")
    files = [
        join.TickFile(number=number, piece=ticks.piece(part), size=part.size)
        for number, part in enumerate(ticks.parts("ticks"))
        if len(orders.during(part.first_known or 0, part.last_known or 0))
    ]
    matches = context.engine.run(partial(join.match_file, orders=orders), files, _work_of)
    return round_trips(join.best(matches), orders.starts, may_enter_before="nearest_tick" in context.settings.shortcuts)


def _work_of(file: join.TickFile) -> int:
    return file.size // _BYTES_SEARCHED_PER_BYTE_INGESTED


def _hedge_returns(context: Context, fills: pd.DataFrame, symbol: str) -> pd.Series:
    """Find the hedge's return during each fill that it has a price for.

    It is ordered when the stock is filled, and takes the stock's kind of price where it can.
    """
    symbols = spellings(normalise(symbol), context.settings.exchange)
    orders = join.Orders(
        instruments=np.full(len(fills), _HEDGE_INSTRUMENT),
        is_purchase=(fills.strength < 0).to_numpy(),
        session_opens=fills.opens.to_numpy(np.int64),
        starts=fills.time_in.to_numpy(np.int64),
        ends=fills.ends.to_numpy(np.int64),
        instruments_by_symbol={spelling: [_HEDGE_INSTRUMENT] for spelling in symbols},
        breaks=context.sessions().breaks,
    )
    trips = _round_trips(context, orders)
    kinds_of_stock = fills[join.KIND].to_numpy()[trips["order"]]
    is_other_kind = (trips[join.KIND].to_numpy() != kinds_of_stock).any(axis=1)
    chosen = trips.iloc[np.argsort(is_other_kind, kind="stable")].drop_duplicates("order")
    returns = chosen.price_out / chosen.price_in - 1
    return returns.set_axis(fills.index[chosen["order"]])
