"""A cost that follows the stock and the session, added as one file and run through whole studies."""

import sys

import numpy as np
import pytest

from newsalpha.trading.costs import models
from newsalpha.trading.costs.charges import break_even_bps
from tests.helpers import day, put, sessions_between, signal_study

BY_STOCK = '''
import numpy as np

TRADING_BPS = {"ACME.O": 10, "WIDG.N": 40}
BORROWING_BPS = {"ACME.O": 36, "WIDG.N": 720}


class ByStock:
    """Trading costs twice as much on Mondays, and 100 bps more for each unit of capital. Mondays' shorts are free."""

    def __init__(self, days):
        self.is_monday = np.is_busday(days, weekmask="Mon")

    @classmethod
    def for_study(cls, rule, conditions):
        return cls(conditions.tables.sessions().days) if rule.max_positions == 2 else None

    def half_spread_bps(self, trades):
        rates = np.array([TRADING_BPS[name] for name in trades.names.to_pylist()], float)[trades.companies]
        return rates * np.where(self.is_monday[trades.session_numbers], 2, 1)

    def impact_bps(self, trades):
        return 100 * trades.amounts

    def borrowing_bps(self, shorts):
        rates = np.array([BORROWING_BPS[name] for name in shorts.names.to_pylist()], float)[shorts.companies]
        return np.where(self.is_monday[shorts.session_numbers], 0, rates)

    def hedging_bps(self):
        return 3


COST_MODEL = ByStock
'''

# Half of the capital is long in Acme and half is short in Widget, from Friday's close to Monday's.
FRIDAY, MONDAY = "2019-03-15", "2019-03-18"
SIGNALS = [f"{FRIDAY} 10:00,ACME.O,1", f"{FRIDAY} 10:00,WIDG.N,-1"]
GROSS = 0.5 * 0.1 + 0.5 * 0.05
ACME_CLOSED = 0.55 / (1 + GROSS)
WIDGET_CLOSED = 0.475 / (1 + GROSS)

ACME_OPENING_COST = 0.5 * (10 + 50) / 1e4
WIDGET_OPENING_COST = 0.5 * (40 + 50) / 1e4
ACME_CLOSING_COST = ACME_CLOSED * (20 + 100 * ACME_CLOSED) / 1e4
WIDGET_CLOSING_COST = WIDGET_CLOSED * (80 + 100 * WIDGET_CLOSED) / 1e4
WIDGET_FEE = 0.5 * 0.072 * 3 / 360
NET = [-ACME_OPENING_COST - WIDGET_OPENING_COST, GROSS - ACME_CLOSING_COST - WIDGET_CLOSING_COST - WIDGET_FEE]


@pytest.fixture(autouse=True)
def by_stock(tmp_path, monkeypatch):
    """Put the model's file where the registry looks."""
    put(tmp_path / "cost_models" / "by_stock.py", BY_STOCK)
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path / "cost_models")])
    yield
    sys.modules.pop(f"{models.__name__}.by_stock", None)


def weekend_study(folder, files=(), max_positions=2, **settings):
    prices = "date,symbol,close\n"
    for session in sessions_between("2019-01-02", "2019-04-30"):
        acme, widget = (10, 20) if session <= FRIDAY else (11, 19)
        prices += f"{session},ACME.O,{acme}\n{session},WIDG.N,{widget}\n"
    files = {"prices.csv": prices, **dict(files)}
    return signal_study(folder, SIGNALS, files, backtest={"max_positions": max_positions}, **settings)


def test_returns_profits_and_portfolios_bear_each_stocks_own_costs(tmp_path):
    study = weekend_study(tmp_path).run("backtest")
    returns = study.table("returns")
    assert returns.session.tolist() == [day(FRIDAY), day(MONDAY)]
    assert returns.net.tolist() == pytest.approx(NET, abs=1e-15)
    assert returns.borrow_cost.tolist() == pytest.approx([0, WIDGET_FEE], abs=1e-15)
    assert study.table("profits").set_index("company").profit.to_dict() == pytest.approx(
        {
            "ACME.O": 0.05 - ACME_OPENING_COST - ACME_CLOSING_COST,
            "WIDG.N": 0.025 - WIDGET_OPENING_COST - WIDGET_CLOSING_COST - WIDGET_FEE,
        },
        abs=1e-15,
    )
    assert study.table("portfolios").query("portfolio == 'delay_0'").net.tolist() == pytest.approx(NET, abs=1e-15)


def test_a_sweep_asks_the_model_at_each_cost(tmp_path):
    swept = weekend_study(tmp_path).sweep(cost_bps=[0, 15])
    acme_opens_dearer = 0.5 * (15 - 10) / 1e4
    expected = [(1 + NET[0] - extra) * (1 + NET[1]) - 1 for extra in (0, acme_opens_dearer)]
    assert swept.total_return.tolist() == pytest.approx(expected, abs=1e-15)


def test_the_summary_states_the_mean_rates_that_were_paid(tmp_path):
    figures = weekend_study(tmp_path).run().summary()["backtest"]
    paid = ACME_OPENING_COST + WIDGET_OPENING_COST + ACME_CLOSING_COST + WIDGET_CLOSING_COST
    assert figures["cost_bps"] == pytest.approx(1e4 * paid / (1 + ACME_CLOSED + WIDGET_CLOSED))
    assert figures["borrow_bps"] == pytest.approx(720)


def test_intraday_round_trips_bear_each_stocks_own_costs(tmp_path):
    ticks = "time,symbol,price\n" + "".join(
        f"{FRIDAY} {time},{symbol},10\n" for time in ("10:00:05", "10:30:00") for symbol in ("ACME.O", "WIDG.N")
    )
    inputs = [{"path": "ticks.csv", "timezone": "America/New_York"}]
    study = weekend_study(tmp_path, {"ticks.csv": ticks}, ticks=inputs, intraday={"delays": [1]})
    fills = study.run().table("fills").set_index("company")
    assert fills.cost.to_dict() == pytest.approx({"ACME.O": 2 * (10 + 50) / 1e4, "WIDG.N": 2 * (40 + 50) / 1e4})
    assert fills.hedge_cost.tolist() == pytest.approx([6e-4, 6e-4])


def test_a_study_that_the_model_does_not_suit_pays_flat_costs(tmp_path):
    returns = weekend_study(tmp_path, max_positions=4).run("backtest").table("returns")
    assert returns.net[0] == pytest.approx(-0.5 * 5e-4)


def test_the_shortcut_no_costs_waives_any_models_costs(tmp_path):
    returns = weekend_study(tmp_path, shortcuts=["no_costs"]).run("backtest").table("returns")
    assert returns.net.tolist() == returns.gross.tolist() == pytest.approx([0, GROSS])


def test_at_the_break_even_cost_nothing_is_earned():
    traded = np.array([1.0, 0.4, 0.7])
    gross_bps = np.array([0.0, 30.0, 12.0])
    net_bps = gross_bps - traded * np.array([4.0, 9.0, 2.0])
    paid_bps = (gross_bps - net_bps).sum() / traded.sum()
    assert break_even_bps(paid_bps, net_bps.mean(), traded.mean()) == pytest.approx(42 / 2.1)
