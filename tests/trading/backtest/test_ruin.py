"""A portfolio that loses everything, or nearly."""

import json
from pathlib import Path

import numpy as np
import pytest

from newsalpha import compare
from newsalpha.analysis.comparison.lines import comparison_lines
from newsalpha.settings import Backtest
from newsalpha.trading.backtest import portfolios, tables
from newsalpha.trading.backtest.sweep import sweep
from tests.benchmarks.sweep import flat_costs
from tests.helpers import day, sessions_between, signal_study
from tests.trading.backtest.test_daily import trader

SHORT_EVERY_DAY = [(t, "A", -1) for t in range(5)]
ALL_IN = Backtest(share=1, max_positions=1, cost_bps=10, borrow_bps=0)


def returns_of(closes, signals=SHORT_EVERY_DAY, rule=ALL_IN, **market):
    costs = flat_costs(rule)
    return tables.returns(trader(closes, signals, **market).trade(rule, costs), costs).to_pandas()


@pytest.mark.parametrize("close", [200, 260, 1900])
def test_a_short_that_takes_all_capital_loses_its_move_and_no_more(close):
    rule = ALL_IN.model_copy(update={"borrow_bps": 500})
    book = trader([100, 100, close, 90, 80, 70], SHORT_EVERY_DAY).trade(rule)
    returns = tables.returns(book, flat_costs(rule)).to_pandas()
    assert returns.net.iloc[-1] == returns.gross.iloc[-1] == 1 - close / 100
    assert (returns.traded.tolist(), returns.positions.tolist()) == ([1, 0, 0], [1, 1, 0])
    profits = tables.TradeHistory(book).profits(flat_costs(rule))["profit"].to_numpy()
    assert profits.sum() == pytest.approx(returns.net.sum(), abs=1e-12)


@pytest.mark.parametrize("close", [160, 190, 199])
def test_little_capital_pays_for_what_it_really_trades(close):
    """Of 100, the rise leaves 200 - close. The short is worth `close`, and is bought back down to what is left."""
    returns = returns_of([100, 100, close, close, close, close])
    bought = close - (200 - close)
    assert returns.traded[2] == pytest.approx(bought / 100)
    assert returns.net[2] == pytest.approx((100 - close - bought * 10e-4) / 100)
    assert returns.positions.tolist() == [1, 1, 1, 1, 1, 0]


def test_costs_can_take_the_last_of_the_capital():
    returns = returns_of([100, 100, 199.8, 100, 100, 100])
    assert returns.net.tolist()[1:] == [0, -1]
    assert returns.trading_cost.iloc[-1] == pytest.approx(0.002)


def test_a_long_in_a_worthless_stock_is_ruin_and_a_crash_is_not():
    longs = [(t, "A", 1) for t in range(3)]
    assert returns_of([100, 1e-7, 1e-6, 1e-5], longs).net.tolist()[1:] == [-1]
    assert len(returns_of([100, 6, 7, 8], longs)) == 4


def test_a_hedge_can_ruin_and_is_then_lifted():
    rule = ALL_IN.model_copy(update={"hedge": True})
    book = trader([100] * 6, [(t, "A", 1) for t in range(5)], index=np.array([1, 1, 2.05, 2, 2, 2])).trade(rule)
    assert book.gross_returns.tolist() == pytest.approx([0, 0, -1.05])
    assert not book.accounts.hedge[3:].any()


def test_the_sweep_stops_each_level_of_costs_at_its_own_ruin():
    own = trader([100, 100, 199.8, 100, 260, 100], SHORT_EVERY_DAY)
    spread_out = ALL_IN.model_copy(update={"max_positions": 10})
    free, costly, *others = sweep(own, [ALL_IN, spread_out], flat_costs(ALL_IN), [0, 10]).to_pylist()
    assert [row[key] for row in (free, costly) for key in ("total_return", "max_drawdown")] == [-1] * 4
    assert free["alpha_bps"] == pytest.approx(1e4 * (-0.998 + (1 - 100 / 199.8) - 1.6) / 5)
    assert costly["alpha_bps"] == pytest.approx(1e4 * (-0.001 - 1) / 3)
    assert max(row["turnover"] for row in (free, costly)) < 1
    assert all(row["total_return"] > -0.5 for row in others)


def test_a_later_entry_is_ruined_by_itself():
    own = trader([100, 100, 260, 260, 260, 260, 260, 260], [(0, "A", -1)])
    nets = [table["net"].to_pylist() for table in portfolios.delayed(own, ALL_IN, flat_costs(ALL_IN))]
    assert nets[1] == pytest.approx([0, -0.001, -1.6])
    assert min(nets[0]) == min(nets[2]) == pytest.approx(-0.001)


DAYS = sessions_between("2019-01-02", "2019-12-31")


def squeezed(folder, session, **backtest):
    """Short a stock every day that falls by 2% a day, but for one rise of 160%."""
    moves = np.random.default_rng(0).normal(-0.02, 0.01, len(DAYS))
    moves[session] = 1.6
    closes = 1000 * np.cumprod(1 + moves)
    prices = "".join(f"{d},ACME.O,{close}\n" for d, close in zip(DAYS, closes, strict=True))
    signals = [f"{d} 10:00,ACME.O,-1" for d in DAYS[:-2]]
    files = {"prices.csv": f"date,symbol,close\n{prices}"}
    files["index.csv"] = "date,close\n" + "".join(f"{d},100\n" for d in DAYS)
    return signal_study(folder, signals, files, backtest={"max_positions": 1} | backtest).run()


@pytest.mark.parametrize("session", [1, 240])
def test_the_verdict_and_the_page_say_that_all_was_lost(tmp_path, session):
    study = squeezed(tmp_path, session)
    summary = study.summary()
    verdict, backtest = summary["verdict"], summary["backtest"]
    assert (verdict["trading"], verdict["edge"], backtest["ruined_on"]) == ("ruined", False, DAYS[session])
    assert "lost all capital" in verdict["headline"]
    assert DAYS[session] in verdict["text"]
    assert (backtest["net"]["alpha_bps"] > 0) == (session == 240)  # so a mean return alone would not tell
    assert [backtest["net"][key] for key in ("total_return", "annual_return", "max_drawdown")] == [-1] * 3
    assert (backtest["equity"]["net"][-1], min(backtest["by_month"].values())) == (0, -1)
    assert study.table("positions").session.max() == day(DAYS[session - 1])
    assert study.table("returns").net.min() == pytest.approx(-1.6)
    assert "e+" not in json.dumps({key: backtest[key] for key in ("net", "gross", "sweep", "turnover")})
    assert f"lost all capital on {DAYS[session]}" in study.explain("ACME", DAYS[245])
    assert f"All capital was lost on {DAYS[session]}" in Path(study.out, "report.html").read_text("utf-8")


def test_a_comparison_prefers_no_run_that_was_ruined(tmp_path):
    found = compare(squeezed(tmp_path / "a", 240, side="long"), squeezed(tmp_path / "b", 240))
    assert found["ruined_on"] == [None, DAYS[240]]
    assert list(comparison_lines(found))[-1].strip() == f"B lost all capital on {DAYS[240]}, and traded no more."
