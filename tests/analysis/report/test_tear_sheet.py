"""What the report picks out for its reader: figures, notes, quotes, rules and settings."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from newsalpha.analysis.report import sweep
from newsalpha.analysis.report.chosen_settings import chosen_settings
from newsalpha.analysis.report.performance import sharpe_estimate
from newsalpha.analysis.report.plain import plain
from newsalpha.analysis.report.quotes import choose_quotes
from tests.helpers import archive_text, item, sessions_between, small_study


def test_the_key_figures_are_the_verdicts(planted):
    summary = planted.summary()
    key, net, beside = summary["key_figures"], summary["backtest"]["net"], summary["events"]["added_value"]["beside"]
    assert key["ic"] == summary["events"]["added_value"]["rank_correlation"]
    assert list(key["net_alpha_bps"].values()) == [net["alpha_bps"], *net["alpha_interval_bps"]]
    assert key["net_sharpe"]["value"] == pytest.approx(net["sharpe"])
    assert key["added_bps"]["low"] == pytest.approx(beside["bps"] * (1 - beside["t_needed"] / beside["t"]))


@pytest.mark.parametrize("daily_sharpe", [0, 1])
def test_the_sharpe_ratios_interval_agrees_with_los_formula(daily_sharpe):
    """Lo (2002): of independent normal returns, the variance is (1 + SR² / 2) / T."""
    days = 20_000
    net = np.random.default_rng(0).normal(daily_sharpe, 1, days) / 100
    found = sharpe_estimate(pd.DataFrame({"session": np.arange(days), "net": net, "risk_free": 0.0}), seed=0)
    margin = 1.96 * np.sqrt(252 * (1 + daily_sharpe**2 / 2) / days)
    assert found.high - found.value == pytest.approx(margin, rel=0.08)


def test_headlines_are_chosen_by_effect_and_the_rest_are_counted():
    dull = [f"Acme holds meeting {number}" for number in range(70)]
    headlines = [*dull, "Acme WARNS on profit", "Acme warns again", "Acme recalls cars"]
    text = "\n".join(headlines) + "\nSales rose. Both companies face a probe. It rained."
    quotes = choose_quotes(headlines, text, {"warns": -0.5, "recalls": -0.2, "compani": 0.1, "meet": 0})
    assert quotes.headlines == ["Acme WARNS on profit", "Acme recalls cars", "Acme warns again", dull[0]]
    assert (quotes.more_headlines, quotes.passages) == (69, ["Both companies face a probe."])


def test_a_long_line_is_cut_around_its_word():
    line = "and so on " * 60 + "fraud" + " and so on" * 60
    (shown,) = choose_quotes([line], line, {"fraud": -1}).headlines
    assert (len(shown), shown.count("fraud"), shown[0], shown[-1]) == (242, 1, "…", "…")


def test_of_a_huge_sweep_the_studys_rule_and_the_best_are_kept(planted_summary, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_ROWS", 50)
    row = plain(planted_summary.backtest.sweep[0])
    rules = [
        row | {"share": 0.3, "hold": hold, "max_positions": most, "cost_bps": cost, "sharpe": hold + most - cost}
        for hold, most, cost in product(range(1, 11), range(1, 31), (0.0, 5.0))
    ]
    own = sweep.Rule(0.3, None, hold=8, max_positions=20, side=row["side"], cost_bps=5)
    kept = [one.rule for one in sweep.sweep_rows(pd.DataFrame(rules), own)]
    assert len(kept) == 50
    assert {own, own._replace(hold=10, max_positions=30)} <= set(kept)


def test_the_settings_shown_first_are_those_that_are_not_defaults(tmp_path):
    given = {"backtest": {"hold": 3, "cost_bps": 5}, "models": ["stack", {"name": "naive_bayes", "alpha": 2}]}
    settings = small_study(tmp_path, novelty={}, **given).settings.model_dump(mode="json")
    chosen = {key: value for key, value in chosen_settings(settings).items() if not key.endswith(".path")}
    assert chosen == {
        "exchange": "XNYS",
        "news.0.format": "mrn",
        "novelty": "on",
        "models.0.name": "stack",
        "models.1.name": "naive_bayes",
        "models.1.parameters.alpha": 2,
        "backtest.hold": 3,
    }


def test_coverage_counts_members_without_a_company_and_only_weighty_notes_come_first(tmp_path):
    items = [item(f"{day}T15:00") for day in sessions_between("2019-01-03", "2019-04-25")]
    members = ["ACME.O,2018-01-01,", "WIDG.N,2018-01-01,", "ONE.N,2018-01-01,", "TWO.N,2019-02-11,2019-03-11"]
    files = {"archive/1.gz": archive_text(items), "members.csv": "\n".join(["symbol,start,end", *members])}
    study = small_study(tmp_path, files, membership={"path": "members.csv"}, split={"test_from": "2019-04-01"}).run()
    lines = {trace.name: list(trace.y) for trace in study.plot.coverage().data}
    assert lines == {"In the index": [3, 4, 4, 3], "In the companies file": [2] * 4, "With news": [1] * 4}

    first_screen, _, rest = Path(study.report_path).read_text("utf-8").partition("<nav")
    weighty, lesser = "Index members missing from the companies file", "matched no news: WIDG.N"
    assert [(note in first_screen, note in rest) for note in (weighty, lesser)] == [(True, False), (False, True)]
