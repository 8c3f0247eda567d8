"""Spreads, impact, caps, borrowing and rebalancing, through whole studies on synthetic markets."""

import numpy as np
import pandas as pd
import pytest

from newsalpha.analysis.report.capacity import capacity
from newsalpha.errors import InputError
from newsalpha.storage.schemas import SCHEMAS
from tests.helpers import facts, sessions_between
from tests.trading.costs.markets import market_with_edge, study_of

DAYS = sessions_between("2019-01-02", "2019-04-30")
FRIDAY = DAYS.index("2019-03-15")
HALF_SPREAD = 23 * 0.01 ** (2 / 3) / 1e5**0.4 / 2  # at the least volatility, and 100,000 a day: 53 bps


def still_study(folder, signals, files=(), prices=None, settings=(), **rule):
    """Two stocks that stay at 10, of which 100,000 is traded a day. A signal is a place in DAYS, a symbol, a score."""
    rows = pd.DataFrame({"date": np.repeat(DAYS, 2), "symbol": ["ACME", "WIDG"] * len(DAYS)})
    rows = rows.assign(close=10.0, volume=10_000.0)
    lines = [f"{DAYS[place]} 10:00,{symbol},{score}" for place, symbol, score in signals]
    settings = {"backtest": {"max_positions": 2} | rule, **dict(settings)}
    return study_of(folder, prices(rows) if prices else rows, lines, files, **settings)


def held(study):
    positions = study.run("backtest").table("positions")
    return [(DAYS.index(str(row.session)), row.company, round(row.weight, 6)) for row in positions.itertuples()]


def test_an_edge_in_thin_stocks_is_gone_and_one_in_liquid_stocks_is_kept(tmp_path):
    def summary(name, dollars, **rule):
        prices, signals = market_with_edge(0, dollars, edge=0.003)
        return study_of(tmp_path / name, prices, signals, backtest=rule).run().summary()

    assert summary("flat", 5e4, costs="flat")["verdict"]["trading"] == "pays"
    assert summary("thin", 5e4)["verdict"]["trading"] == "loses"
    liquid = summary("liquid", 2e8)
    assert liquid["verdict"]["trading"] == "pays"

    # The capacity that is stated is checked by a backtest at that capital.
    stated = liquid["backtest"]["capacity"]["capital"]
    at_capacity = summary("full", 2e8, capital=stated)["backtest"]
    assert at_capacity["net"]["alpha_bps"] == pytest.approx(liquid["backtest"]["net"]["alpha_bps"] / 2, rel=0.03)


@pytest.mark.parametrize(
    ("rule", "rate"),
    [
        ({}, HALF_SPREAD),
        ({"cost_bps": 80}, 80e-4),
        ({"costs": "flat"}, 5e-4),
        ({"capital": 8000}, HALF_SPREAD + 0.01 * np.sqrt(4000 / 1e5)),
        ({"capital": 8000, "costs": "flat", "impact": 0.5}, 5e-4 + 0.005 * np.sqrt(4000 / 1e5)),
    ],
)
def test_a_trade_pays_by_hand_in_every_table(tmp_path, rule, rate):
    study = still_study(tmp_path, [(FRIDAY, "ACME", 1)], **rule).run("backtest")
    assert study.table("returns").net.tolist() == pytest.approx([-rate / 2] * 2, rel=1e-5)
    assert study.table("profits").profit.sum() == pytest.approx(-rate, rel=1e-5)
    assert study.table("portfolios").query("portfolio == 'longs'").net.sum() == pytest.approx(-rate, rel=1e-5)
    assert study.sweep(hold=[1]).total_return[0] == pytest.approx((1 - rate / 2) ** 2 - 1, rel=1e-5)
    own_capital = study.table("capacity").set_index("capital").loc[rule.get("capital", 0)]
    assert own_capital.cost_bps == pytest.approx(facts(study, "backtest")["cost_bps"]) == pytest.approx(rate * 1e4)


def test_a_cap_spreads_the_entry_and_the_exit_over_sessions(tmp_path):
    study = still_study(tmp_path, [(30, "ACME", 1)], capital=50_000, hold=4)  # 10,000 a session is a fifth
    weights = [0.2, 0.4, 0.5, 0.5, 0.3, 0.1]
    assert held(study) == [(30 + day, "ACME", weight) for day, weight in enumerate(weights)]
    assert len(study.table("trades")) == 1
    swept = study.sweep(hold=[4]).iloc[0]
    assert swept.mean_size == pytest.approx(np.mean(weights))
    assert swept.beta == pytest.approx(study.table("returns").beta.mean())


def test_with_capital_a_stock_without_known_volume_is_not_entered(tmp_path):
    def without_widgets_volume(rows):
        return rows.assign(volume=rows.volume.where(rows.symbol == "ACME"))

    signals = [(30, "ACME", 1), (30, "WIDG", 1)]
    assert held(still_study(tmp_path, signals, prices=without_widgets_volume, capital=1000)) == [(30, "ACME", 0.5)]
    with pytest.raises(InputError, match="capital needs a column 'volume'"):
        held(still_study(tmp_path / "none", signals, prices=lambda rows: rows.drop(columns="volume"), capital=1000))


def test_partial_rebalancing_by_hand(tmp_path):
    study = still_study(tmp_path, [(30, "ACME", 1), (31, "ACME", -1)], rebalance=0.5)
    weights = [0.25, -0.125, -0.0625, -0.03125, -0.015625]  # and then it is under a fiftieth of a slot
    assert held(study) == [(30 + day, "ACME", weight) for day, weight in enumerate(weights)]
    assert study.table("profits").strength.tolist() == [1, -1, -1, -1, -1]


@pytest.mark.parametrize(("lasts", "edge", "is_slow"), [(1, 0.006, False), (20, 0.0008, True)])
def test_the_rate_that_is_chosen_suits_how_long_the_signal_lasts(tmp_path, lasts, edge, is_slow):
    prices, signals = market_with_edge(0, 2e8, edge, lasts)
    study = study_of(tmp_path, prices, signals, backtest={"rebalance": "auto"}).run("backtest")
    rates = list(facts(study, "backtest")["rebalance"].values())
    assert rates[0] == 1
    assert rates[-1] <= 0.2 if is_slow else rates[-1] >= 0.7


BORROW = f"date,symbol,fee,available\n{DAYS[20]},ACME,36,yes\n{DAYS[FRIDAY]},ACME,72,>10000\n{DAYS[30]},WIDG,,0\n"


def test_a_fee_counts_from_the_session_after_its_date(tmp_path):
    signals = [(10, "ACME", -1), (FRIDAY, "ACME", -1), (FRIDAY + 1, "ACME", -1)]
    study = still_study(tmp_path, signals, {"borrow.csv": BORROW}, borrow="borrow.csv").run("backtest")
    fees = study.table("returns").query("borrow_cost > 0").borrow_cost
    assert fees.tolist() == pytest.approx([0.5 * 0.003 / 360, 0.5 * 0.36 * 3 / 360, 0.5 * 0.72 / 360])


def test_fees_may_have_a_decimal_comma(tmp_path):
    files = {"borrow.csv": "Date;Ticker;Fee rate\n14.01.2019;ACME;1,250\n"}
    study = still_study(tmp_path, [(30, "ACME", -1)], files, borrow="borrow.csv").run("backtest")
    assert facts(study, "backtest")["borrow_bps"] == pytest.approx(125)


def test_a_stock_that_cannot_be_borrowed_is_called_back_and_can_still_be_bought(tmp_path):
    signals = [(29, "WIDG", -1), (40, "WIDG", -1), (50, "WIDG", 1)]
    files = {"borrow.csv": f"{BORROW}{DAYS[30]},NOPE,1,no\n"}
    study = still_study(tmp_path, signals, files, borrow="borrow.csv", hold=3)
    assert held(study) == [(29, "WIDG", -0.5), (30, "WIDG", -0.5), *((day, "WIDG", 0.5) for day in (50, 51, 52))]
    counts = facts(study, "backtest")
    assert (counts["signals_not_borrowable"], counts["borrow_rows_without_company"]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("symbol,fee\nACME,1\n", "'date' is missing"),
        ("date,symbol,fee\n2019-01-02,ACME,-1\n", "line 2: '-1' in the column 'fee' is not a fee"),
        ("date,symbol,available\n2019-01-02,ACME,maybe\n", "'maybe'"),
        ("date,symbol,fee\n2019-01-02,ACME,1\n2019-01-02,ACME,2\n", "two different rows for 2019-01-02"),
        ("date,symbol,fee\n2019-01-02,NOPE,1\n", "none of its rows"),
    ],
)
def test_a_bad_file_of_fees_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        held(still_study(tmp_path, [(30, "ACME", -1)], {"borrow.csv": text}, borrow="borrow.csv"))


def test_intraday_fills_pay_the_spread_once(tmp_path):
    times = [f"{DAYS[FRIDAY]} {time}" for time in ("10:00:05", "10:30:00")]
    files = {
        "trades.csv": "time,symbol,price\n" + "".join(f"{time},ACME,10\n" for time in times),
        "quotes.csv": "time,symbol,bid,ask\n" + "".join(f"{time},ACME,9.95,10.05\n" for time in times),
    }
    prices = pd.DataFrame({"date": DAYS, "symbol": "ACME", "close": 10.0, "volume": 10_000.0})
    ticks = [{"path": name, "timezone": "America/New_York"} for name in files]
    study = study_of(tmp_path, prices, [f"{DAYS[FRIDAY]} 10:00,ACME,1"], files, ticks=ticks, intraday={"delays": [1]})
    intraday = study.run().summary()["intraday"]
    ends = {curve["source"]: curve["delays"]["1"][-1] for curve in (intraday["curves"], *intraday["other_curves"])}
    assert ends == pytest.approx({"best": 9.95 / 10.05 - 1, "quotes": 9.95 / 10.05 - 1, "trades": 0}, abs=1e-6)
    costs = study.table("fills").set_index("source").cost
    assert costs.to_dict() == pytest.approx({"quotes": 10e-4, "trades": 2 * HALF_SPREAD})


@pytest.mark.parametrize("has_adjusted_close", [False, True])
def test_min_price_reads_prices_without_their_later_splits(tmp_path, has_adjusted_close):
    def prices(rows):
        return rows.assign(adj_close=9.0) if has_adjusted_close else rows

    # Both stand at 10 in the file. Acme traded at 1 before its reverse split, and Widget at 40 before its split.
    files = {"splits.csv": f"date,symbol,split\n{DAYS[40]},ACME,1:10\n{DAYS[40]},WIDG,4\n"}
    signals = [(day, symbol, 1) for day in (30, 50) for symbol in ("ACME", "WIDG")]
    study = still_study(tmp_path, signals, files, prices, settings={"actions": "splits.csv"}, min_price=5)
    assert held(study) == [(30, "WIDG", 0.5), (50, "ACME", 0.5), (50, "WIDG", 0.5)]
    assert study.table("prices").eval("traded_close * volume").tolist() == pytest.approx([1e5] * 2 * len(DAYS))


def test_min_price_refuses_closes_that_are_only_adjusted(tmp_path):
    study = still_study(
        tmp_path, [(30, "ACME", 1)], prices=lambda rows: rows.rename(columns={"close": "adj_close"}), min_price=5
    )
    with pytest.raises(InputError, match="knows later splits"):
        held(study)


@pytest.mark.parametrize(
    ("alphas", "expected"), [([8, 6, 0], (4e6, 16e6)), ([8, 7, 6], (None, None)), ([-1, -2, 0.5], (0, 0))]
)
def test_capacity_by_hand(alphas, expected):
    rows = pd.DataFrame(0.0, range(3), SCHEMAS["capacity"].names).assign(capital=[0, 1e6, 16e6], alpha_bps=alphas)
    stated = capacity(rows)
    assert (stated.capital, stated.break_even_capital) == expected
