"""Scoring sees only what came before a session's cut-off, and must still hold what the backtest did."""

import gzip
import io
import json
import math
import subprocess
import sys

import pandas as pd
import pytest

from newsalpha import InputError, Study
from newsalpha.trading.scoring.news import _files_by_path
from tests.helpers import (
    archive_text,
    day,
    inputs_copy,
    item,
    newsalpha,
    put,
    sessions_between,
    signal_study,
    small_study,
    study_file,
)

SYMBOLS = ("ACME.O", "WIDG.N")
RULES = {
    "default": {},
    "long windows": {"backtest": {"hold": 4, "max_positions": 4, "weights": "confidence", "hedge": True}},
    "late and picky": {
        "backtest": {"hold": 2, "max_positions": 3, "delay": 1, "min_confidence": 0.5, "side": "long", "min_price": 40},
        "novelty": {"max_staleness": 0.2},
    },
}


def held(table, session):
    rows = table[(table.session == day(session)) & (table.weight != 0) & (table.company != "(index)")]
    return dict(zip(rows.company, rows.weight, strict=True))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_replayed_or_given_positions_are_the_backtests(planted, copy, tmp_path, rule):
    positions = copy(**rule).run("backtest").table("positions")
    path = inputs_copy(planted, tmp_path / "inputs")
    Study.load(path, overrides=rule | {"as_of": "2019-10-24T18:00:00Z"}).run("train")
    sessions, last, count = sessions_between("2019-10-25", "2019-11-04"), None, 0
    for session in sessions:
        cutoff = pd.Timestamp(f"{session} 15:44:59.999999", tz="America/New_York")
        study = Study.load(path, overrides=rule | {"as_of": cutoff.isoformat()})
        replayed = study.score()
        given = study.score(positions=last)
        assert held(replayed, session) == pytest.approx(held(positions, session)) == held(given, session)
        given.to_csv(last := tmp_path / "held.csv", index=False)
        count += len(held(given, session))
    assert count > len(sessions)


def test_a_new_file_is_scored_without_a_jvm(planted, tmp_path):
    path = inputs_copy(planted, tmp_path / "inputs")
    december = max(path.parent.glob("archive/*"))
    items = json.loads(gzip.decompress(december.read_bytes()))["Items"]
    december.unlink()
    Study.load(path).run("train")
    put(
        tmp_path / "today.gz",
        archive_text(one for one in items if one["timestamps"][0]["timestamp"] < "2019-12-03T20:45"),
    )
    program = "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None; from newsalpha.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "score", path, tmp_path / "today.gz"],
        capture_output=True,
        text=True,
        env={"PATH": ""},
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(io.StringIO(done.stdout), converters={"session": day})
    assert held(table, "2019-12-03") == held(planted.table("positions"), "2019-12-03") != {}
    assert table["rank"].tolist() == list(range(1, len(table) + 1))
    assert table.score.abs().is_monotonic_decreasing


def test_its_own_file_carries_the_positions_to_a_day_without_news(copy, planted, tmp_path):
    options = study_file(planted), "--out", copy().out, "--set", "backtest.hold=9", "--force"
    first = newsalpha("score", *options, "--session", "2020-01-03", "--to", tmp_path).stdout.strip()
    second = newsalpha("score", *options, "--session", "2020-01-06", "--positions", first)
    assert "0 companies scored" in second.stderr
    assert set() < set(pd.read_csv(io.StringIO(second.stdout)).company) <= set(pd.read_csv(first).company)
    assert (
        "is not the last session, 2020-01-06"
        in newsalpha("score", *options, "--session", "2020-01-07", "--positions", first).stderr
    )


@pytest.mark.parametrize(
    ("overrides", "session", "message"),
    [
        ({}, "2019-03-12", "before the test period"),
        ({}, "2019-12-25", "is shut"),
        ({"text.stem": True}, None, "settings have changed"),
        ({"shortcuts": "ignore_clock"}, None, "not come yet"),
    ],
)
def test_what_cannot_be_scored_honestly_is_refused(copy, overrides, session, message):
    with pytest.raises(InputError, match=message):
        copy(**overrides).score(session=session)


def test_a_day_with_no_news_and_nothing_held_is_an_empty_table(planted, tmp_path):
    planted.score(session="2020-03-02", force=True).to_csv(tmp_path / "held.csv")
    assert planted.score(session="2020-03-03", positions=tmp_path / "held.csv", force=True).shape == (0, 12)


def test_a_refit_that_is_due_is_told(copy):
    overrides = {"split.refit_sessions": 20}
    copy(**overrides, as_of="2019-09-10T00:00:00Z").run("train")
    assert "refits its model" in copy(**overrides).score(session="2019-11-01").attrs["notes"][0]


def file_of_stories(study, folder, *times):
    symbol = study.table("companies").symbol[0]
    return put(folder / "today.gz", archive_text(item(time, rics=[symbol]) for time in times))


def test_stray_dates_in_a_new_file_are_counted_and_choose_no_session(planted, tmp_path):
    path = file_of_stories(planted, tmp_path, "1970-01-01T00:01", "2020-01-07T15:00", "2139-01-07T15:00")
    told = planted.score(path, force=True).attrs
    assert told["session"] == "2020-01-07"
    assert f"are set aside: 2, the first in {path}" in told["notes"][0]


def test_news_years_after_the_last_price_chooses_no_session(planted, tmp_path):
    path = file_of_stories(planted, tmp_path, "2020-01-07T15:00", "2022-01-07T15:00")
    with pytest.raises(InputError, match="latest news is dated 2022-01-07, but prices end on .*`--session`"):
        planted.score(path)
    assert planted.score(path, session="2020-01-07", force=True).attrs["session"] == "2020-01-07"


def test_nothing_is_held_after_a_ruin_and_a_note_says_why(copy):
    table = copy(backtest={"cost_bps": 10_000, "max_positions": 1}).score(session="2019-11-01")
    assert set(table.weight) == {0}
    assert "lost all capital" in table.attrs["notes"][0]


def test_a_named_file_is_read_by_each_entry_that_shares_its_path(tmp_path):
    zones = {"ACME": "America/New_York", "WIDG": "UTC"}
    news = [{"path": "news.csv", "where": {"symbol": symbol}, "timezone": zone} for symbol, zone in zones.items()]
    study = small_study(tmp_path, {"news.csv": "", "today.csv": ""}, news=news)
    today = _files_by_path(study.settings, [str(tmp_path / "today.csv")])[str(tmp_path / "today.csv")]
    assert [source.timezone for source in (today.source, *today.other_sources)] == list(zones.values())


GRADUAL = {"hold": 2, "max_positions": 5, "rebalance": 0.5, "hedge": True, "capital": 1e8}


def test_a_rule_that_trades_gradually_goes_on_from_given_weights_as_the_backtest_does(copy, tmp_path):
    study = copy(backtest=GRADUAL)
    positions = study.run("backtest").table("positions")
    assert held(study.score(session="2019-11-01"), "2019-11-01") == pytest.approx(held(positions, "2019-11-01"))

    # Before the session's own prices are known, the replay and the last targets lead to the same place.
    live = copy(backtest=GRADUAL, as_of="2019-11-01T19:40:00Z")
    last = study.score(session="2019-10-31", to=tmp_path).attrs["path"]
    replayed, given = live.score(), live.score(positions=last)
    pd.testing.assert_frame_equal(given, replayed)
    assert (given.weight != 0).sum() > GRADUAL["max_positions"] + 1

    from_cash = live.score(positions=put(tmp_path / "cash.csv", "company,weight,strength,signalled_on\n"))
    assert 0 < max(map(abs, held(from_cash, "2019-11-01").values())) <= 0.5 / GRADUAL["max_positions"]


def test_signals_are_traded_as_in_the_backtest_and_a_named_file_adds_to_them(tmp_path):
    days = sessions_between("2019-01-03", "2019-02-28")
    signals = [
        f"{one} 12:00,{symbol},{math.sin(ord(symbol[0]) + n)}" for n, one in enumerate(days) for symbol in SYMBOLS
    ]
    study = signal_study(tmp_path, signals, backtest={"hold": 2, "weights": "confidence"}).run("backtest")
    for session in days[-2:]:
        assert held(study.score(session=session), session) == held(study.table("positions"), session) != {}

    table = study.score(put(tmp_path / "today.csv", "time,symbol,score\n2019-03-01 10:00,WIDG.N,-7\n"))
    assert table.attrs["session"] == "2019-03-01"
    assert (table.symbol[0], table.score[0], table.weight[0] < 0) == ("WIDG.N", -7, True)
    with pytest.raises(InputError, match="before the first signal"):
        study.score(session="2019-01-02")


def test_error_pages_are_counted_and_not_scored(planted, tmp_path):
    first, second = planted.score(session="2019-12-20").symbol[:2]
    stories = [
        item("2020-01-03T15:00", "403 Forbidden", rics=[first]),
        item("2020-01-03T15:01", f"{second} raises its forecast", rics=[second]),
    ]
    clean = planted.score(put(tmp_path / "clean.gz", archive_text(stories)), force=True)
    stories[1]["data"]["body"] = "503 Service Unavailable"
    table = planted.score(put(tmp_path / "today.gz", archive_text(stories)), force=True)
    assert list(table.dropna(subset="score").symbol) == [second]
    assert table.score[0] == clean.score[0]
    assert "not scored: 2." in table.attrs["notes"][0]
