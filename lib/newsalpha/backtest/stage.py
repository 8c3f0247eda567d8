"""The backtest stage."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.backtest import portfolios, tables
from newsalpha.backtest.daily import Trader
from newsalpha.backtest.market import Market
from newsalpha.backtest.scores import read_scores
from newsalpha.backtest.sweep import rules_of, sweep, usual_sweep
from newsalpha.core.context import Context
from newsalpha.core.parts import digest_of
from newsalpha.settings import Backtest

_NO_CHOICE = {"cost_bps", "borrow_bps", "hedge_cost_bps", "quantiles"}


def run(context: Context) -> None:
    settings, entry, scores = context.settings.trading(), context.settings.entry, read_scores(context)
    market = Market.of(context, entry, scores.rows)
    trader = Trader(scores, market)
    book = trader.trade(settings)
    context.write("positions", tables.positions(book))
    context.write("returns", tables.returns(book))
    for name, rows in zip(("trades", "profits"), tables.trades_and_profits(book), strict=True):
        context.write(name, rows)
    others = (
        *portfolios.delayed(trader, settings),
        *portfolios.quantiles(trader, settings),
        *portfolios.whole_market(context, entry, market, book.active),
    )
    context.write("portfolios", pa.concat_tables(others))

    grid = context.settings.sweep or usual_sweep(settings)
    rules, costs = rules_of(grid, settings), grid.cost_bps or (settings.cost_bps,)
    results = sweep(trader, [*rules, settings], list(dict.fromkeys([*costs, settings.cost_bps])))
    asked = results.filter(pc.field("cost_bps").isin(pa.array(costs, pa.float64())))
    context.write("sweep", asked.slice(0, len(rules) * len(set(costs))))
    sharpes = results.filter(pc.field("cost_bps") == settings.cost_bps)["sharpe"].to_pylist()
    context.facts.update(
        tables.counts(trader, book),
        cost_bps=settings.cost_bps,
        borrow_bps=settings.borrow_bps,
        ledger=_ledger(context, [*rules, settings], sharpes),
    )


def _ledger(context: Context, rules: Sequence[Backtest], sharpes: Sequence[float | None]) -> dict[str, float | None]:
    """The net Sharpe ratio of every rule and study that this output folder has seen. New data makes no new trial."""
    study = [
        {key: value for key, value in earlier.manifest.settings.items() if key not in ("as_of", "ingest")}
        for earlier in context.upstream.values()
    ]
    shared, earlier = digest_of(study, context.settings.entry), context.last_manifest
    keys = (digest_of(shared, rule.model_dump_json(exclude=_NO_CHOICE)) for rule in rules)
    return dict(earlier.facts.get("ledger", {}) if earlier else {}) | dict(zip(keys, sharpes, strict=False))
