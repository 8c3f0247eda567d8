"""Trading toward targets in steps, and the choice of the step."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from newsalpha.settings import Backtest
from newsalpha.trading.backtest.rebalancing import rates_from_validation
from tests.benchmarks.sweep import flat_costs, trader_of
from tests.trading.backtest.test_daily import DAYS, NAMES, random_case, trader


def dense(book):
    weights = np.zeros(book.market.returns.shape)
    weights[book.sessions, book.companies] = book.weights
    return weights


@pytest.mark.parametrize(("rate", "hedge", "gaps"), [(0.5, False, 0), (0.2, True, 0.1)])
def test_partial_rebalancing_equals_a_slow_obvious_version(rate, hedge, gaps):
    closes, signals = random_case(0, 200, gaps)
    index = np.cumprod(1 + np.random.default_rng(1).normal(0, 0.01, 200))
    ours = trader(closes, signals, index=index, risk_free=1e-4)
    rule = Backtest(share=1, max_positions=3, hold=2, hedge=hedge)
    targets = dense(ours.trade(rule))
    book = ours.trade(rule.model_copy(update={"rebalance": rate}))

    held = np.zeros(len(NAMES))
    for t, (weights, wanted) in enumerate(zip(dense(book), targets, strict=True)):
        drifted = held * (1 + ours.market.returns[t]) / (1 + book.gross_returns[t])
        held = rate * wanted + (1 - rate) * drifted
        held[(wanted == 0) & (np.abs(held) < 0.02 / 3)] = 0
        held = np.where(ours.market.has_price[t], held, drifted)
        np.testing.assert_allclose(weights, held, atol=1e-12)
        assert book.traded[t] == pytest.approx(np.abs(held - drifted).sum())


def test_each_fold_takes_its_rate_from_its_own_validation_period():
    """Signals last 20 sessions in the first 300, and one session after them. The folds are tested from 300 and 600."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(700, 40))
    signs = pd.DataFrame(np.sign(scores)).shift(fill_value=0)
    drift = np.vstack([0.001 * signs.rolling(20, min_periods=1).sum()[:300], 0.01 * signs[300:]])
    names = [f"S{number:02}" for number in range(40)]
    closes = pd.DataFrame(np.cumprod(1 + drift + rng.normal(0, 0.01, drift.shape), axis=0), DAYS[:700], names)
    rows = pd.DataFrame({"session": DAYS[:700].repeat(40), "company": names * 700, "score": scores.ravel()})
    whole = trader_of(closes, rows)

    def with_folds(*periods):
        parts = [whole.scores.rows[start * 40 : end * 40].assign(fold=n) for n, (start, end) in enumerate(periods)]
        return whole.with_scores(replace(whole.scores, rows=pd.concat(parts), references=[np.empty(0)] * 2))

    rule = Backtest(share=1, max_positions=40)
    tested, validating = with_folds((300, 600), (600, 700)), with_folds((0, 290), (310, 590))
    rates = rates_from_validation(tested, validating, rule, flat_costs(rule))
    assert rates[300:600].max() <= 0.2  # though its own test period would have chosen 1
    assert rates[600:].min() == 1
