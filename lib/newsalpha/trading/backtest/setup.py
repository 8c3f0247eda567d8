"""A study's trader and its costs, as the backtest, the audit and daily scoring all use them."""

from dataclasses import replace

import numpy as np

from newsalpha.engine.tables import Tables
from newsalpha.settings import Settings
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.rebalancing import rates_from_earlier_months, rates_from_validation
from newsalpha.trading.backtest.scores import Scores
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.costs.conditions import Conditions


def trader_and_costs(
    settings: Settings, tables: Tables, scores: Scores, until: np.datetime64 | None = None
) -> tuple[Trader, Costs]:
    """Read the market for these scores, and choose the rates of rebalancing if the rule leaves them open.

    `until` is as in `Market.of`.
    """
    rule = settings.backtest
    trader, costs = _at_a_given_rate(settings, tables, scores, until)
    if rule.rebalance != "auto":
        return trader, costs
    if scores.validation is None:
        trader.chosen_rates = rates_from_earlier_months(trader, rule, costs)
    elif scores.validation.empty:
        trader.chosen_rates = np.ones(len(trader.market.days))
    else:
        validating, its_costs = _at_a_given_rate(settings, tables, replace(scores, rows=scores.validation), None)
        trader.chosen_rates = rates_from_validation(trader, validating, rule, its_costs)
    return trader, costs


def _at_a_given_rate(
    settings: Settings, tables: Tables, scores: Scores, until: np.datetime64 | None
) -> tuple[Trader, Costs]:
    market = Market.of(tables, settings.entry, scores.rows, until)
    first_session = int(market.numbers[0]) if len(market.numbers) else 0
    conditions = Conditions(tables, settings.backtest, market.names, first_session)
    return Trader(scores, market, conditions), Costs.of_study(settings, conditions)
