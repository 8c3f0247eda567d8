"""Verdicts on a model that may know how stories ended. A word list made with hindsight stands for such a model.

The markets are synthetic.
"""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import rankdata

from newsalpha import Study
from newsalpha.analysis.report.hindsight import name_gap
from tests.analysis.verdict.markets import HISTORY, TOMORROW, TRAINING, Market
from tests.helpers import put

MIDDLE = HISTORY + TRAINING + 125  # of the test period


def with_cutoff(folder, knowledge_cutoff):
    model = {"name": "tone", "word_list": "words.csv", "knowledge_cutoff": knowledge_cutoff}
    return Study.load(folder / "study.yaml", overrides={"models": [model]}).run().summary()


def market_in(folder, works_until):
    """Write a market in which the listed words foretell returns up to a session. Return its days."""
    market = Market(3)
    tones = market.tones()
    market.tell(tones, TOMORROW)
    market.move(0.4 * tones * (market.day <= works_until), later=1)
    market.study(folder)
    rows = [f"{word},0,1" for word in TOMORROW[0]] + [f"{word},1,0" for word in TOMORROW[2]]
    put(folder / "words.csv", "\n".join(["word,positive,negative", *rows]))
    return market.days.tolist()


def test_an_edge_that_ends_at_the_cutoff_is_not_claimed(tmp_path):
    days = market_in(tmp_path, works_until=MIDDLE)
    fooled = with_cutoff(tmp_path, date(2001, 1, 1))
    assert fooled["verdict"]["kind"] == "edge"
    assert "judged_after" not in fooled["verdict"]

    summary = with_cutoff(tmp_path, days[MIDDLE])
    assert (summary["verdict"]["kind"], summary["verdict"]["judged_after"]) == ("no_evidence", str(days[MIDDLE]))
    assert summary["key_figures"]["ic"]["high"] < 0.1 < summary["evaluation"]["forward_ic"]
    assert summary["evaluation"] == fooled["evaluation"]
    (model,) = summary["hindsight"]
    assert model["exposed"]["documents"] + model["after"]["documents"] == summary["evaluation"]["documents"]
    assert model["exposed"]["forward_ic"]["low"] > 0.1 > model["after"]["forward_ic"]["high"]

    for cutoff in (None, days[-1], days[-45]):
        verdict = with_cutoff(tmp_path, cutoff)["verdict"]
        assert (verdict["kind"], verdict["edge"]) == ("exposed", False), cutoff
        assert verdict["text"].startswith("Cannot be judged")


def test_an_edge_that_outlasts_the_cutoff_is_found_on_the_later_trades_alone(tmp_path):
    days = market_in(tmp_path, works_until=np.inf)
    summary = with_cutoff(tmp_path, days[MIDDLE])
    trades = Study.load(tmp_path / "study.yaml").table("trades")
    assert summary["verdict"]["kind"] == "edge"
    assert f"over {(trades.entered_on > days[MIDDLE]).sum():,} trades" in summary["verdict"]["detail"]


@pytest.mark.parametrize("is_masked", [False, True])
def test_the_gap_between_named_and_masked_agrees_with_statsmodels(is_masked):
    rng = np.random.default_rng(0)
    sessions = np.repeat(pd.bdate_range("2020-01-01", periods=400), 10)
    returns, masked = rng.normal(size=(2, len(sessions)))
    named = masked + 0.1 * returns
    score, twin = (masked, named) if is_masked else (named, masked)
    rows = pd.DataFrame({"session": sessions, "fold": 0, "score": score, "twin_score": twin, "forward_return": returns})
    found = name_gap(rows, is_masked)

    def unit(values):
        ranks = rankdata(values)
        return (ranks - ranks.mean()) / ranks.std()

    daily = ((unit(named) - unit(masked)) * unit(returns)).reshape(400, 10).mean(axis=1)
    theirs = sm.OLS(daily, np.ones(400)).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
    assert (found.gap, found.t) == (pytest.approx(theirs.params[0]), pytest.approx(theirs.tvalues[0], rel=0.02))


def test_a_variant_that_may_know_the_test_period_cannot_win(tmp_path):
    market_in(tmp_path, works_until=np.inf)
    models = [[{"name": "tone", "word_list": "words.csv", "knowledge_cutoff": day}] for day in (date(2001, 1, 1), None)]
    table = Study.load(tmp_path / "study.yaml", overrides={"models": ["company"]}).variants({"models": models})
    assert table.wins.tolist() == [False, True, False]
    assert table.caveat.iloc[2] == "has a model that may know the test period"
