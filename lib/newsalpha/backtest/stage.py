"""The backtest stage."""

from collections.abc import Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.backtest import portfolios, tables
from newsalpha.backtest.daily import Trader
from newsalpha.backtest.market import Market
from newsalpha.backtest.scores import read_scores
from newsalpha.backtest.sweep import rules_of, sweep, usual_sweep
from newsalpha.core.context import Context
from newsalpha.core.parts import digest_of
from newsalpha.settings import Backtest, Sweep

_NO_CHOICE = {"cost_bps", "borrow_bps", "hedge_cost_bps", "quantiles"}
Ledger = dict[str, float | None]


def run(context: Context) -> None:
    settings, trader = context.settings.trading(), _trader(context)
    book = trader.trade(settings)
    context.write("positions", tables.positions(book))
    context.write("returns", tables.returns(book))
    for name, rows in zip(("trades", "profits"), tables.trades_and_profits(book), strict=True):
        context.write(name, rows)
    others = (
        *portfolios.delayed(trader, settings),
        *portfolios.quantiles(trader, settings),
        *portfolios.whole_market(context, context.settings.entry, trader.market, book.active),
    )
    context.write("portfolios", pa.concat_tables(others))
    swept, ledger = _sweep(context, trader, context.settings.sweep or usual_sweep(settings))
    context.write("sweep", swept)
    context.facts.update(
        tables.counts(trader, book), cost_bps=settings.cost_bps, borrow_bps=settings.borrow_bps, ledger=ledger
    )


def sweep_beside(context: Context, grid: Sweep) -> pa.Table:
    """A further sweep of a published backtest. It changes no table, but its rules enter the ledger."""
    assert context.last_manifest
    manifest, (swept, ledger) = context.last_manifest, _sweep(context, _trader(context), grid)
    context.outputs.place.save(msgspec.structs.replace(manifest, facts=manifest.facts | {"ledger": ledger}))
    return swept


def _trader(context: Context) -> Trader:
    scores = read_scores(context)
    return Trader(scores, Market.of(context, context.settings.entry, scores.rows))


def _sweep(context: Context, trader: Trader, grid: Sweep) -> tuple[pa.Table, Ledger]:
    settings = context.settings.trading()
    rules, costs = rules_of(grid, settings), grid.cost_bps or (settings.cost_bps,)
    results = sweep(trader, [*rules, settings], list(dict.fromkeys([*costs, settings.cost_bps])))
    asked = results.filter(pc.field("cost_bps").isin(pa.array(costs, pa.float64())))
    sharpes = results.filter(pc.field("cost_bps") == settings.cost_bps)["sharpe"].to_pylist()
    return asked.slice(0, len(rules) * len(set(costs))), _ledger(context, [*rules, settings], sharpes)


def _ledger(context: Context, rules: Sequence[Backtest], sharpes: Sequence[float | None]) -> Ledger:
    """The net Sharpe ratio of every rule and study that this output folder has seen. New data makes no new trial."""
    study = [
        {key: value for key, value in earlier.manifest.settings.items() if key not in ("as_of", "ingest")}
        for earlier in context.upstream.values()
    ]
    shared, earlier = digest_of(study, context.settings.entry), context.last_manifest
    keys = (digest_of(shared, rule.model_dump_json(exclude=_NO_CHOICE)) for rule in rules)
    return dict(earlier.facts.get("ledger", {}) if earlier else {}) | dict(zip(keys, sharpes, strict=False))
