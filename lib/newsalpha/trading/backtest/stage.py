"""The backtest stage."""

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.context import Context
from newsalpha.settings import Sweep
from newsalpha.storage.schemas import SCHEMAS
from newsalpha.trading.backtest import portfolios, tables
from newsalpha.trading.backtest.capacity import capacity_table
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.doubtful import without_doubtful_moves
from newsalpha.trading.backtest.facts import BacktestFacts
from newsalpha.trading.backtest.scores import read_scores
from newsalpha.trading.backtest.setup import trader_and_costs
from newsalpha.trading.backtest.sweep import rules_of, sweep, usual_sweep
from newsalpha.trading.backtest.trials import Tried, with_trials
from newsalpha.trading.costs.charges import Costs


def run(context: Context) -> None:
    rule = context.settings.backtest
    trader, costs = _trader_and_costs(context)
    book = trader.trade(rule, costs)

    context.write("positions", tables.positions(book))
    context.write("returns", tables.returns(book, costs))
    history = tables.TradeHistory(book)
    context.write("trades", history.trades())
    context.write("profits", history.profits(costs))

    other_portfolios = [
        portfolios.longs(trader, book, costs),
        *portfolios.delayed(trader, rule, costs),
        *portfolios.quantiles(trader, rule, costs),
        *portfolios.whole_market(context, context.settings.entry, book),
    ]
    facts = tables.facts(trader, book, costs)
    if undoubted := without_doubtful_moves(context, context.settings.entry, trader, book, costs):
        other_portfolios += portfolios.undoubted(undoubted, costs)
        facts = msgspec.structs.replace(
            facts, doubtful_positions=undoubted.positions_left_out, doubtful_loss_may_be_real=undoubted.loss_may_be_real
        )
    context.write("portfolios", pa.concat_tables(other_portfolios))

    has_capacity = trader.conditions.has_volume and len(book.weights) and "no_costs" not in context.settings.shortcuts
    context.write("capacity", capacity_table(trader, rule) if has_capacity else SCHEMAS["capacity"].empty_table())

    swept = _SweepRun(context, trader, costs, asked_for=context.settings.sweep)
    context.write("sweep", swept.table())
    context.write_facts(swept.entered_in(facts))


def sweep_beside(context: Context, grid: Sweep) -> pa.Table:
    """Run a further sweep of a published backtest. It changes no table, but its rules enter the ledger."""
    published = context.previous
    assert published
    swept = _SweepRun(context, *_trader_and_costs(context), asked_for=grid)
    facts = swept.entered_in(published.facts(BacktestFacts))
    context.outputs.place.save(msgspec.structs.replace(published.manifest, facts=msgspec.to_builtins(facts)))
    return swept.table()


def _trader_and_costs(context: Context) -> tuple[Trader, Costs]:
    scores = read_scores(context, centre=context.settings.backtest.centre)
    return trader_and_costs(context.settings, context, scores)


class _SweepRun:
    """A sweep of the grid that was asked for, or of the usual one.

    The ledger needs the study's own rule and cost too, so those are swept with the grid, the rule last.
    """

    def __init__(self, context: Context, trader: Trader, costs: Costs, asked_for: Sweep | None) -> None:
        self._context = context
        self._is_asked_for = asked_for is not None
        self._own_cost_bps = costs.cost_bps
        own_rule = context.settings.backtest
        grid = asked_for or usual_sweep(own_rule, costs)
        self._grid_rules = rules_of(grid, own_rule)
        self._grid_costs_bps = grid.cost_bps or (costs.cost_bps,)
        self._rules = [*self._grid_rules, own_rule]
        levels_bps = list(dict.fromkeys([*self._grid_costs_bps, costs.cost_bps]))
        self._rows = sweep(trader, self._rules, costs, levels_bps)

    def table(self) -> pa.Table:
        """Select the grid's own rows."""
        has_grid_cost = pc.field("cost_bps").isin(pa.array(self._grid_costs_bps, pa.float64()))
        return self._rows.filter(has_grid_cost).slice(0, len(self._grid_rules) * len(self._grid_costs_bps))

    def entered_in(self, facts: BacktestFacts) -> BacktestFacts:
        """Return these facts with a ledger that holds the sweep."""
        sharpes = self._rows.filter(pc.field("cost_bps") == self._own_cost_bps)["sharpe"].to_pylist()
        if not sharpes:  # the market has no session
            sharpes = [None] * len(self._rules)
        *swept, own = (Tried(rule, sharpe) for rule, sharpe in zip(self._rules, sharpes, strict=True))
        return with_trials(facts, self._context, own=own, swept=swept, is_sweep_asked_for=self._is_asked_for)
