"""The backtest stage."""

import pyarrow.compute as pc

from newsalpha.backtest.daily import run_daily
from newsalpha.backtest.market import Market
from newsalpha.backtest.signals import to_signals
from newsalpha.core.context import Context


def run(context: Context) -> None:
    settings = context.settings.backtest
    if "no_costs" in context.settings.shortcuts:
        settings = settings.model_copy(update={"cost_bps": 0, "borrow_bps": 0})
    predictions = context.read("predictions").filter(pc.field("headline")).to_pandas(date_as_object=False)
    prices = context.read("prices", ["company", "number", "close"])
    market = Market.of(
        context.sessions(), context.read("companies"), prices, context.read("index"), context.read("factors")
    )
    tested = predictions.session[predictions.part == "test"].to_numpy().astype("datetime64[D]")
    portfolio = run_daily(to_signals(predictions, settings), market, tested.min(), tested.max(), settings)
    context.write("positions", portfolio.positions)
    context.write("trades", portfolio.trades)
    context.write("returns", portfolio.returns)
    context.facts.update(portfolio.counts, cost_bps=settings.cost_bps, borrow_bps=settings.borrow_bps)
