"""A study with both news and signals. The markets are synthetic."""

from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import spearmanr

from newsalpha import Study
from tests.analysis.verdict.rivals import RIVALS, rival_study
from tests.helpers import assert_same_tables


@pytest.mark.parametrize("name", RIVALS)
def test_the_report_says_what_each_adds_to_the_other(name, tmp_path):
    rival = rival_study(name, 0, tmp_path).run().summary()["rival"]
    _, model_adds, signal_adds = RIVALS[name]
    assert rival["model_adds"] == model_adds, rival["text"]
    assert signal_adds in (None, rival["signal_adds"]), rival["text"]


def test_the_signal_joins_the_leaderboard_and_changes_no_trade(tmp_path):
    both = rival_study("the text is noise", 1, tmp_path, stocks=20, stories_a_day=6).run()
    alone = Study.load(tmp_path / "study.yaml", tmp_path / "alone").run()
    assert_same_tables(both, alone, ["predictions", "positions", "returns"])
    assert both.summary()["verdict"] == alone.summary()["verdict"]
    assert "rival" not in alone.summary()

    signals = both.table("signals").groupby(["session", "company"]).score.mean().rename("signal").reset_index()
    rows = both.table("predictions").query("headline and part == 'test'").merge(signals, on=["session", "company"])
    rows = rows[rows.label.notna()]
    of_signal, of_model = (spearmanr(rows[name], rows.forward_return).statistic for name in ("signal", "score"))
    standing = next(row for row in both.summary()["leaderboard"]["models"] if row["model"] == "signals")
    assert (standing["documents"], standing["forward_ic"]) == (len(rows), pytest.approx(of_signal, abs=1e-3))
    rival = both.summary()["rival"]
    assert rival["shared"]["lead"]["value"] == pytest.approx(of_model - of_signal, abs=1e-3)
    assert "the signal is better" in rival["text"]
    assert rival["text"].split(":")[0] in Path(both.report_path).read_text()
    cut = both.audit(cuts=1, shuffles=0)["findings"][0]
    assert (cut["outcome"], "signals" in cut["detail"], "predictions" in cut["detail"]) == ("passed", True, True)


def test_adding_a_signal_to_a_study_of_news_is_no_trial(tmp_path):
    both = rival_study("the vendor is noise", 1, tmp_path, stocks=20, stories_a_day=6)
    Study.load(tmp_path / "study.yaml", both.out).run()
    assert both.run().summary()["backtest"]["deflated_sharpe"]["trials"] == 1


def test_a_signal_that_ends_before_the_test_period_is_said_to_be_untested(tmp_path):
    study = rival_study("the vendor is noise", 1, tmp_path, stocks=20, stories_a_day=6)
    early = {"path": pd.read_parquet(study.settings.signals.path)[:200], "timezone": "America/New_York"}
    rival = Study.load(tmp_path / "study.yaml", overrides={"signals": early}).run().summary()["rival"]
    assert "The signal has too few scores in the test period" in rival["text"]
    assert (rival["model_adds"], rival["signal_adds"], rival["shared"]["events"]) == (True, False, 0)
