"""Prices that nobody could trade at, and dividends and splits."""

import json

import numpy as np
import pandas as pd
import pytest

from newsalpha import InputError, Study
from tests.helpers import DATA, ROOT, facts, needs_data, sessions_between, small_study

DAYS = sessions_between("2019-01-02", "2019-04-30")


def market(folder, header, rows, files=(), **settings):
    text = f"date,symbol,{header}\n" + "".join(f"{day},ACME.O,{row}\n" for day, row in zip(DAYS, rows, strict=False))
    return small_study(folder, {"prices.csv": text, **dict(files)}, **settings).run("market")


def returns(study, column="close"):
    return study.table("prices")[column].pct_change().tolist()[1:]


def test_a_close_without_volume_is_left_out_and_counted(tmp_path):
    study = market(tmp_path, "close,volume", ["10,5", "10,0", "12,", "13,7"])
    assert study.table("prices").close.tolist() == [10, 12, 13]
    assert facts(study, "market")["price_rows"] == {"read": 4, "no_volume": 1, "kept": 3}


def test_volumes_that_are_all_zero_say_nothing(tmp_path):
    assert len(market(tmp_path, "close,volume", ["10,0", "11,0"]).table("prices")) == 2


def test_an_indexs_volume_means_nothing(tmp_path):
    index = "date,close,volume\n" + "".join(f"{day},2000,{number % 2}\n" for number, day in enumerate(DAYS))
    assert len(market(tmp_path, "close", [10, 11], {"index.csv": index}).table("index")) == len(DAYS)


def test_what_holders_got_on_the_last_listed_day_counts_without_volume(tmp_path):
    companies = f"symbol,name,to\nACME.O,Acme Corp,{DAYS[1]}\n"
    assert returns(market(tmp_path, "close,volume", ["10,5", "4,0"], {"companies.csv": companies})) == [-0.6]


@pytest.mark.parametrize(("every", "removed"), [(4, list(range(24, 80, 4))), (20, [])], ids=["a habit", "by chance"])
def test_opens_that_copy_the_last_close_go_once_that_is_known_to_be_a_habit(tmp_path, every, removed):
    rows = [f"{100 + n},{99 + n if n % every == 0 else 99.5 + n}" for n in range(80)]
    study = market(tmp_path, "close,open", rows)
    assert np.flatnonzero(study.table("prices").open.isna()).tolist() == removed
    assert facts(study, "market")["copied_opens"] == len(removed)


def test_one_stocks_habit_shows_in_a_file_that_has_none(tmp_path):
    symbols = [f"S{number}" for number in range(10)]
    rows = [(day, one, 100 + n, 99 + n + (one != "S0") / 2) for one in symbols for n, day in enumerate(DAYS)]
    files = {
        "prices.csv": pd.DataFrame(rows, columns=["date", "symbol", "close", "open"]).to_csv(index=False),
        "companies.csv": "symbol,name\n" + "".join(f"{one},{one} Inc\n" for one in symbols),
    }
    prices = small_study(tmp_path, files).run("market").table("prices")
    assert prices[prices.open.isna()].company.value_counts().to_dict() == {"S0": len(DAYS) - 21}


RAW, WITH_ACTIONS = [100, 99, 50, 51], [0.01, 100 / 99 - 1, 0.02]  # a dividend of 2, and then a split of 2 for 1
POLYGON = {
    "actions/ACME.O.dividends.json": json.dumps(
        [{"cash_amount": 2, "ex_dividend_date": DAYS[1], "pay_date": DAYS[3], "ticker": "ACME"}]
    ),
    "actions/ACME.O.splits.json": json.dumps(
        [{"execution_date": DAYS[2], "split_from": 1, "split_to": 2, "ticker": "ACME"}]
    ),
    "actions/WIDG.N.splits.json": "[]",
}
FILES = {
    "Polygon's": POLYGON,
    "one table": {"actions/all.csv": f"Ticker;Ex-Date;Dividend;Split\nacme;{DAYS[1]};2,00;\nACME;{DAYS[2]};;2:1\n"},
    "Yahoo's": {
        "actions/ACME.dividends.csv": f"Date,Dividends\n{DAYS[1]},2\n{DAYS[1]},2\n",
        "actions/ACME.csv": f"Date,Stock Splits\n{DAYS[2]},2/1\n",
    },
}


@pytest.mark.parametrize("files", FILES.values(), ids=list(FILES))
@pytest.mark.parametrize("closes", [RAW, [50, 49.5, 50, 51]], ids=["as traded", "adjusted for the split"])
def test_dividends_and_splits_from_files(tmp_path, files, closes):
    study = market(tmp_path, "close", closes, files, actions="actions")
    assert returns(study) == pytest.approx(WITH_ACTIONS)
    assert study.table("prices").traded_close.tolist() == RAW
    assert facts(study, "market")["dividends"]["prices"] is True


def test_a_later_split_changes_nothing_when_the_study_is_cut_before_it(tmp_path):
    study = market(tmp_path, "close", [50, 49.5, 50, 51], POLYGON, actions="actions", as_of=f"{DAYS[1]}T22:00:00Z")
    assert returns(study) == pytest.approx(WITH_ACTIONS[:1])


def test_dividends_and_splits_from_columns(tmp_path):
    study = market(tmp_path, "close,open,divCash,splitFactor", ["100,100,0,1", "99,97,2,1", "50,49,0,2", "51,50.5,0,1"])
    assert returns(study) == pytest.approx(WITH_ACTIONS)
    assert returns(study, "open")[0] == pytest.approx((97 + 2) / 100 - 1)


def test_a_dividend_on_a_day_without_a_price_is_earned_with_the_next(tmp_path):
    assert returns(market(tmp_path, "close,volume,dividend", ["100,1,", "100,0,2", "99,1,"])) == pytest.approx([0.01])


@pytest.mark.parametrize(
    ("header", "rows", "prices"),
    [
        ("Close,Adj Close,Dividends", ["100,98,0", "99,98.98,2"], "prices.csv"),
        ("Close,Dividends,Stock Splits", ["98,0,0", "98.98,2,0"], "prices.csv"),
        ("close,dividend", ["98,0", "98.98,2"], {"path": "prices.csv", "dividends": True}),
    ],
    ids=["an adjusted close", "yfinance's history", "as the study says"],
)
def test_a_dividend_that_the_closes_hold_is_not_paid_twice(tmp_path, header, rows, prices):
    assert returns(market(tmp_path, header, rows, prices=prices)) == pytest.approx([0.01])


def test_splits_alone_say_nothing_of_dividends(tmp_path):
    study = market(tmp_path, "close,split", ["100,", "50,2"])
    assert (returns(study), facts(study, "market")["dividends"]["prices"]) == ([0], None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["10,0", "10,26"], "line 3: a dividend of 26 is more than the share cost"),
        (["10,1"] * 5, "3 sessions in a row"),
        (["10,0", "10,-1"], "line 3: '-1' in the column 'dividend' is below zero"),
    ],
)
def test_dividends_that_cannot_be_right_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        market(tmp_path, "close,dividend", rows)


@needs_data
def test_the_dows_real_dividends(tmp_path):
    study = Study.load(ROOT / "conf" / "dow-news-2025.yaml", tmp_path).run("market")
    apple = study.table("prices").query("company == 'AAPL'").astype({"session": str}).set_index("session")
    [paid] = [
        one["cash_amount"]
        for one in json.loads((DATA / "dow-news-2025" / "corporate_actions" / "AAPL.dividends.json").read_text())
        if one["ex_dividend_date"] == "2025-05-12"
    ]
    expected = (apple.traded_close["2025-05-12"] + paid) / apple.traded_close["2025-05-09"] - 1
    assert apple.close.pct_change()["2025-05-12"] == pytest.approx(expected)
    counts = facts(study, "market")["actions"]
    assert counts.pop("read") == sum(counts.values())
