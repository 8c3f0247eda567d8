"""Each fault of a traded study raises its own alarm, and each harmless difference is explained."""

import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from newsalpha import InputError, Study
from newsalpha.cli import app
from tests.helpers import archive_text, item, put, sessions_between, signal_study, study_file

DAYS = sessions_between("2019-12-02", "2019-12-20")


class Desk:
    """A copy of the planted study, which is scored into its `targets` folder."""

    def __init__(self, planted, folder):
        self.folder = Path(shutil.copytree(Path(study_file(planted)).parent, folder))
        self.path = self.folder / "study.yaml"
        self.targets = self.folder / "out/study/targets"
        self.december = max(self.folder.glob("archive/*"))

    def study(self, **overrides):
        return Study.load(self.path, overrides=overrides)

    def record(self, days=DAYS[:3], **overrides):
        return [self.study(**overrides).score(session=day, to=self.targets) for day in days]

    def record_live(self, day, time="15:44:59.999", **overrides):
        return self.study(**overrides, as_of=f"{day}T{time}-05:00").score(to=self.targets)

    def rewrite_december(self, change):
        items = json.loads(gzip.decompress(self.december.read_bytes()))["Items"]
        put(self.december, archive_text(filter(None, map(change, items))))

    def rewrite(self, name, change):
        change(pd.read_csv(self.folder / name)).to_csv(self.folder / name, index=False)


@pytest.fixture
def desk(planted, tmp_path):
    return Desk(planted, tmp_path / "desk")


def causes(found):
    return {total["cause"] for total in found["causes"]}


def rows_of(found, cause):
    return [(row["session"], row["company"]) for row in found["differences"] if row["cause"] == cause]


def test_a_faithful_record_earns_what_the_backtest_does_and_raises_no_alarm(desk):
    rule = {"backtest": {"hold": 3, "hedge": True, "weights": "confidence"}}
    for day in DAYS[:4]:
        desk.record_live(day, **rule)
    found = desk.study(**rule).monitor()
    assert (found["alarms"], found["differences"], found["sessions_compared"]) == ([], [], 4)
    assert found["returns"]["record"] == pytest.approx(found["returns"]["backtest"], abs=1e-12)
    assert np.all(found["returns"]["record"])
    assert "No alarm stands" in Path(found["page"]).read_text()


def test_a_stopped_feed_writes_no_targets_and_fails_both_commands(desk):
    desk.rewrite_december(lambda one: one["timestamps"][0]["timestamp"] < "2019-12-03T20:45" and one)
    desk.record_live("2019-12-03")
    with pytest.raises(InputError, match="implausibly scarce from 2019-12-04 to 2019-12-05"):
        desk.record_live("2019-12-05")
    assert [file.name for file in desk.targets.glob("*.csv")] == ["2019-12-03.csv"]

    done = CliRunner().invoke(app, ["monitor", str(desk.path)])
    assert (done.exit_code, done.stdout.strip()) == (4, str(desk.targets / "monitor.html"))
    assert json.loads((desk.targets / "monitor.json").read_text())["alarms"] == ["scarce_news", "volume"]


def test_a_back_filled_story_is_found_and_scoring_again_does_not_hide_it(desk):
    first = desk.record()[1].iloc[0]
    files = {file: file.read_bytes() for file in desk.targets.glob("record/*")}
    story = item("2019-12-03T15:00", f"{first.symbol} cuts its forecast", rics=[first.symbol])
    put(desk.folder / "archive/late.gz", archive_text([story]))
    desk.record()
    assert files == {file: file.read_bytes() for file in files}
    assert pd.read_parquet(desk.targets / "record").recorded_at.nunique() == 6

    found = desk.study().monitor()
    assert found["alarms"] == ["late_news"]
    assert rows_of(found, "late_news") == [("2019-12-03", first.company)]
    assert causes(found) <= {"late_news", "knock_on"}
    gap = np.subtract(found["returns"]["record"], found["returns"]["backtest"]).sum()
    assert sum(total["return_bps"] for total in found["causes"]) == pytest.approx(1e4 * gap, abs=1e-6)
    assert desk.study().monitor(since="2019-12-04")["alarms"] == []


def test_a_story_that_is_rewritten_under_its_old_id_is_revised_news(desk):
    first = desk.record()[1].iloc[0]

    def rewritten(one):
        if one["data"]["headline"] == first.headline and one["timestamps"][0]["timestamp"] < "2019-12-03T20:45":
            one["data"]["headline"] += " after an audit"
        return one

    desk.rewrite_december(rewritten)
    found = desk.study().monitor()
    assert found["alarms"] == ["revised_news"]
    assert ("2019-12-03", first.company) in rows_of(found, "revised_news")


def test_a_changed_source_is_a_drift_of_the_vocabulary(desk):
    def in_other_words(one):
        for key in ("headline", "body"):
            one["data"][key] = re.sub(r"\b[a-z]{4,}\b", lambda word: word[0][::-1], one["data"][key])
        return one

    desk.rewrite_december(in_other_words)
    desk.record([DAYS[0], DAYS[7]])
    found = desk.study().monitor()
    assert "vocabulary" in found["alarms"]
    assert set(found["alarms"]) <= {"vocabulary", "score_level", "score_spread"}


@pytest.mark.parametrize(("sign", "alarms"), [(1, []), (-1, ["decay"])])
def test_signals_that_turn_against_returns_are_decay(desk, sign, alarms):
    prices = pd.read_csv(desk.folder / "prices.csv").query("date >= '2019-05-01'")
    next_returns = prices.groupby("symbol").close.shift(-1) / prices.close - 1
    scores = next_returns.clip(-0.03, 0.03) * np.where(prices.date < DAYS[0], 1, sign)
    scores += np.random.default_rng(0).normal(0, 0.03, len(prices))
    signals = pd.DataFrame({"time": prices.date + "T15:00:00Z", "symbol": prices.symbol, "score": scores})
    signals.dropna().to_csv(desk.folder / "signals.csv", index=False)
    market = {name: f"{name}.csv" for name in ("companies", "prices", "index", "signals")}
    put(desk.path, json.dumps({"exchange": "XNYS", **market}))
    desk.study().run("market")
    desk.record(DAYS[:7])
    assert desk.study().monitor()["alarms"] == alarms


def test_a_refit_and_news_after_the_scoring_are_explained_without_an_alarm(desk):
    refits = {"split.refit_sessions": 40}
    refit_on = str(
        desk.study(**refits).run("train").table("predictions").query("fold == 1 and part == 'test'").session.min()
    )
    desk.study(**refits, as_of=f"{sessions_between('2019-01-01', refit_on)[-3]}T23:00:00Z").run("train")
    desk.study(**refits, as_of=f"{refit_on}T17:00:00Z").score(to=desk.targets)
    found = desk.study(**refits).monitor()
    assert (found["alarms"], causes(found)) == ([], {"refit", "after_scoring"})


def test_an_order_that_finds_no_price_earns_nothing(desk):
    order = desk.record_live(DAYS[1]).query("weight != 0").iloc[0]
    desk.rewrite("prices.csv", lambda prices: prices[(prices.symbol != order.symbol) | (prices.date != DAYS[1])])
    found = desk.study().monitor()
    assert (found["alarms"], rows_of(found, "no_price")) == ([], [(DAYS[1], order.company)])
    assert found["returns"]["record"] == pytest.approx(found["returns"]["backtest"], abs=1e-12)


def test_a_gradual_rule_differs_by_the_sessions_own_move_and_a_wrong_weight_is_unexplained(desk):
    rule = {"backtest.rebalance": 0.5}
    desk.record_live(DAYS[1], **rule)
    found = desk.study(**rule).monitor()
    assert (found["alarms"], causes(found)) == ([], {"own_move"})
    assert causes(desk.study().monitor()) == {"settings"}

    [file] = desk.targets.glob("record/*")
    rows = pq.read_table(file)
    weights = rows["weight"].to_numpy() + 0.01 * (np.arange(len(rows)) == 0)
    pq.write_table(rows.set_column(rows.column_names.index("weight"), "weight", pa.array(weights)), file)
    found = desk.study(**rule).monitor()
    assert (found["alarms"], rows_of(found, "unexplained")) == (
        ["unexplained"],
        [(DAYS[1], rows["company"][0].as_py())],
    )


def test_a_study_of_signals_is_monitored_too(tmp_path):
    signals = [
        f"{day} 12:00,ACME.O,{n % 3 - 1.5}" for n, day in enumerate(sessions_between("2019-01-03", "2019-03-01"))
    ]
    study = signal_study(tmp_path, signals).run("market")
    with pytest.raises(InputError, match="no session has been recorded"):
        study.monitor(tmp_path)
    for day in ("2019-02-27", "2019-02-28", "2019-03-04"):
        study.score(session=day, to=tmp_path / "targets")
    assert study.monitor(tmp_path / "targets")["differences"] == []

    found = signal_study(tmp_path, [*signals, "2019-02-28 09:00,WIDG.N,1"]).monitor(tmp_path / "targets")
    assert (found["alarms"], len(found["differences"])) == (["late_news"], 1)
    assert found["notes"][0] == "Sessions that were never scored, and are left out: 1, the last on 2019-03-01."

    put(min(tmp_path.glob("targets/record/*")), "damaged")
    with pytest.raises(InputError, match="is damaged"):
        study.monitor(tmp_path / "targets")


def test_news_on_a_stocks_first_day_is_not_late(tmp_path):
    days = sessions_between("2019-01-03", "2019-03-01")
    signals = [f"{day} 12:00,{symbol},1" for day in days for symbol in ("ACME.O", "WIDG.N")]
    signal_study(tmp_path, signals)
    prices = pd.read_csv(tmp_path / "prices.csv").query("symbol == 'ACME.O' or date >= '2019-02-27'")
    files = {"prices.csv": prices.to_csv(index=False)}
    signal_study(tmp_path, signals, files, as_of="2019-02-27T20:40:00Z").run("market").score(to=tmp_path / "targets")
    found = signal_study(tmp_path, signals, files).monitor(tmp_path / "targets")
    assert (found["alarms"], causes(found)) == ([], {"no_price"})
