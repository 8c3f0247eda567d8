import pandas as pd
import pytest

from newsalpha import InputError, Study
from tests.helpers import day, inputs_copy, newsalpha, rows, signal_study, study_file


def test_a_signal_is_traded_at_the_first_cut_off_after_it(tmp_path):
    signals = ["2019-03-12 15:44,ACME.O,1", "2019-03-12 15:45,widg.n,-2", "2019-03-15 17:00,ACME,1"]
    study = signal_study(tmp_path, signals).run()
    assert rows(study, "positions", "session", "company", "weight") == [
        (day("2019-03-12"), "ACME.O", 0.05),
        (day("2019-03-13"), "WIDG.N", -0.05),
        (day("2019-03-18"), "ACME.O", 0.05),
    ]
    assert study.summary()["verdict"]["kind"] == "too_short"


def test_a_bare_date_is_known_when_that_day_ends(tmp_path):
    assert rows(signal_study(tmp_path, ["2019-03-12,ACME.O,1"]).run("signals"), "signals", "session") == [
        (day("2019-03-13"),)
    ]


def test_every_row_is_counted(tmp_path):
    signals = [
        "2019-03-12 10:00,ACME.O,1",
        "2019-03-12 10:00,NONE,1",
        "2019-03-12 10:00,ACME.O,",
        "2018-03-12 10:00,ACME.O,1",
        "2019-04-12 10:00,ACME.O,1",
    ]
    study = signal_study(tmp_path, signals, as_of="2019-04-01T00:00:00Z").run()
    dropped = dict.fromkeys(("no_score", "after_as_of", "unlisted_symbol", "not_in_index"), 1)
    assert study.summary()["funnel"] == {"files": 1, "read": 5, "kept": 1, "dropped": dropped}
    assert "5 read" in newsalpha("check", study_file(study)).stdout


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("soon,ACME.O,1", "line 2: 'soon'.* not a time"),
        ("2019-03-12,ACME.O,high", "line 2: 'high'.* not a number"),
        ("2019-03-12,NONE,1", "no signal is left"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        signal_study(tmp_path, [row]).run()


def test_the_bar_of_a_share_comes_from_earlier_months(tmp_path):
    signals = [f"2019-02-{d} 10:00,ACME.O,{d}" for d in (11, 12, 13)] + [
        f"2019-03-{d} 10:00,ACME.O,{s}" for d, s in ((12, 11), (13, 12), (14, 99))
    ]
    study = signal_study(tmp_path, signals, backtest={"share": 0.5}).run("backtest")
    assert rows(study, "positions", "session") == [(day("2019-03-13"),), (day("2019-03-14"),)]


def test_a_models_own_scores_as_signals_give_its_backtest(copy, planted, tmp_path):
    trained, path = (
        copy(**{"backtest.share": 1, "backtest.centre": False}).run("backtest"),
        inputs_copy(planted, tmp_path / "own"),
    )
    scores = (
        trained.table("predictions")
        .query("headline and part == 'test'")
        .merge(trained.table("documents")[["document_id", "known_at"]])
    )
    scores[["known_at", "company", "score"]].to_parquet(path.with_name("scores.parquet"))
    kept = [line for line in path.read_text().splitlines() if not line.startswith(("news", "  -", "split", "models"))]
    path.write_text("\n".join([*kept, "signals: scores.parquet"]))
    own = Study.load(path).run()
    pd.testing.assert_frame_equal(own.table("returns"), trained.table("returns"))
    assert own.summary()["verdict"]["headline"].startswith("Evidence of an edge: the signal")
    assert own.summary()["evaluation"]["forward_ic"] == pytest.approx(
        planted.summary()["evaluation"]["forward_ic"], abs=0.005
    )
