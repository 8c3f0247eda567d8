"""Months of daily scoring, and what the monitor makes of them."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsalpha import Study
from tests.benchmarks.live_replay import DAYS, STUDY, replay
from tests.helpers import DATA, inputs_copy, needs_data, sessions_between


@needs_data
def test_three_months_of_real_headlines_match_the_backtest_and_raise_no_alarm(tmp_path):
    # Each day reads the prices again, so they are cut to the years that matter.
    folder = DATA / "reuters-headlines"
    years = (pc.year(pc.field("date")) >= 2009) & (pc.field("date") < pd.Timestamp("2011-02-05").date())
    pq.write_table(pq.read_table(folder / "prices.parquet", filters=years), tmp_path / "prices.parquet")
    overrides = {"prices.path": str(tmp_path / "prices.parquet"), "split.test_from": "2010-04-01"}
    study, found, _ = replay(tmp_path / "out", STUDY, **overrides)
    assert (found["alarms"], found["sessions_compared"]) == ([], len(DAYS))
    assert {check["outcome"] for check in found["checks"]} == {"passed"}

    targets = pd.concat(pd.read_csv(tmp_path / f"out/targets/{day}.csv", keep_default_na=False) for day in DAYS)
    positions = study.table("positions").astype({"session": str})
    priced = set(study.table("prices", ["session", "company"]).astype(str).itertuples(index=False, name=None))
    days_before = dict(zip(DAYS, ["2010-10-29", *DAYS], strict=False))
    matched = 0
    for day, rows in targets.groupby("session"):
        backtest = positions[positions.session == day].set_index("company").weight.to_dict()
        ordered = rows[rows.weight != 0].set_index("company").weight.to_dict()
        concerned = backtest.keys() | ordered.keys()
        if all({(day, company), (days_before[day], company)} <= priced for company in concerned):
            assert ordered == backtest, day
            matched += bool(ordered)  # on the last day of the year no score is a signal
    assert matched > 0.8 * len(DAYS)
    assert {total["cause"] for total in found["causes"]} <= {"no_price", "knock_on"}


def test_a_reversed_signal_on_the_demo_is_decay(demo, tmp_path):
    days = sessions_between("2019-11-01", "2019-12-20")
    path = inputs_copy(demo, tmp_path / "inputs")
    for name in ("prices.csv", "index.csv"):  # from the first of these days on, each move is the opposite
        prices = pd.read_csv(path.parent / name)
        stocks = prices.get("symbol", np.zeros(len(prices)))
        pivots = prices.close.where(prices.date < days[0]).groupby(stocks).transform("last")
        is_mirrored = (prices.date >= days[0]) & pivots.notna()
        mirrored = {key: prices[key].mask(is_mirrored, pivots**2 / prices[key]) for key in ("open", "close")}
        prices.assign(**mirrored).to_csv(path.parent / name, index=False)
    study = Study.load(path).run("train")
    for day in days:
        study.score(session=day, to=tmp_path / "targets")
    assert study.monitor(tmp_path / "targets")["alarms"] == ["decay"]
