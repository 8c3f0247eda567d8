"""The report's further figures, each against a plain version of it."""

from pathlib import Path

import empyrical
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer

from newsalpha.analysis.describe.words import class_statistics
from newsalpha.models.training.facts import TrainingFacts
from newsalpha.storage.schemas.columns import CLASSES
from newsalpha.tools.synth.prose import EVENTS


def test_calibration_agrees_with_scikit_learn(planted):
    rows, found = (
        planted.table("predictions").query("headline and part == 'test'").dropna(subset="label"),
        planted.summary()["evaluation"],
    )
    probabilities = rows[[f"p_{name}" for name in CLASSES]]
    expected = metrics.log_loss(rows.label, probabilities), metrics.brier_score_loss(rows.label, probabilities)
    assert (found["calibration"]["log_loss"], found["calibration"]["brier"]) == pytest.approx(expected)
    bins = pd.DataFrame(found["calibration"]["reliability"]["up"])
    assert (len(bins), np.average(bins.happened, weights=bins.documents)) == (
        15,
        pytest.approx((rows.label == "up").mean()),
    )
    assert found["precision_by_share"][-1]["precision"] == pytest.approx(
        (np.where(rows.score > 0, "up", "down") == rows.label).mean()
    )


def test_the_break_even_cost_leaves_no_alpha(copy):
    hedged = {"backtest.hedge": True}
    cost = copy(**hedged).run().summary()["backtest"]["break_even_bps"]
    assert copy(**hedged, **{"backtest.cost_bps": cost, "backtest.costs": "flat"}).run().summary()["backtest"]["net"][
        "alpha_bps"
    ] == pytest.approx(0, abs=1e-9)


def test_profit_by_month_and_company_and_without_the_best_five(planted):
    found, returns = planted.summary()["backtest"], planted.table("returns")
    net = returns.net.set_axis(pd.DatetimeIndex(returns.session))
    assert list(found["by_month"].values()) == pytest.approx(empyrical.aggregate_returns(net, "monthly").tolist())
    assert sum(row["profit"] for row in found["by_company"]) == pytest.approx(net.sum())
    lost = (found["net"]["alpha_bps"] - found["without_best_five"]["alpha_bps"]) * len(net) / 1e4
    assert lost == pytest.approx(
        planted.table("profits").groupby(["company", "entered_on"]).profit.sum().nlargest(5).sum()
    )


def test_the_planted_edge_is_gone_a_session_later_and_rises_with_the_quantile(planted):
    found = planted.summary()["backtest"]
    assert found["delays"][0]["net"] == found["net"]
    assert abs(found["delays"][1]["gross"]["alpha_t"]) < 2.5
    assert found["quantiles"][0]["gross"]["alpha_bps"] < 0 < found["quantiles"][-1]["gross"]["alpha_bps"]


def test_a_trades_words_are_those_of_its_news_and_point_its_way(planted):
    for trade in planted.summary()["backtest"]["best_trades"]:
        sign = 1 if trade["side"] == "long" else -1
        word, effect = trade["words"][0]
        assert word in " ".join(EVENTS[sign]).split()
        assert effect * sign > 0
        assert trade["headlines"]


def test_word_statistics_are_sums_of_scikit_learns_tfidf_before_the_test_period(copy, monkeypatch):
    monkeypatch.setattr("newsalpha.analysis.describe.words.TERMS", None)
    study = copy(**{"split.test_from": "2019-02-15"}).run("describe")
    fold = study.facts_of("predictions", TrainingFacts).folds[-1]
    labelled = study.table("features").dropna(subset="label")
    rows = labelled[labelled.label_end <= fold.validation.labels_to]
    assert rows.label_end.max() < fold.test.first_session
    vectorizer = TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\S+")
    sums = (rows.label == "up").to_numpy(float) @ vectorizer.fit_transform(rows.tokens)
    np.testing.assert_allclose(
        study.table("words").set_index("term").up[vectorizer.get_feature_names_out()], sums, rtol=1e-4, atol=1e-6
    )


def test_a_words_score_by_hand():
    found = class_statistics(np.array([6.0, 3, 1]), np.array([6.0, 0, 4]))
    assert found.up_rate.tolist() == [0.5, 1, 0.2]
    assert found.up_score.tolist() == pytest.approx([0.8, 0.8, 1 / 3])


def test_the_corpus_agrees_with_pandas(planted):
    corpus, documents = planted.summary()["corpus"], planted.table("documents")
    lengths = documents.text.str.split().str.len()
    assert (corpus["length"]["mean"], corpus["length"]["longest"], sum(corpus["length"]["documents"])) == pytest.approx(
        (lengths.mean(), lengths.max(), len(lengths))
    )
    kept = planted.table("mentions").query("decides_item and reason.isna()").known_at.dt.tz_convert("America/New_York")
    assert corpus["weekdays"] == np.bincount(kept.dt.day_of_week, minlength=7).tolist()
    assert corpus["half_hours"] == np.bincount(kept.dt.hour * 2 + kept.dt.minute // 30, minlength=48).tolist()
    assert (
        corpus["months"]["companies"]
        == documents.groupby(documents.session.astype(str).str[:7]).company.nunique().tolist()
    )


def test_a_network_brings_learning_curves_and_neighbours_before_and_after(copy):
    study = copy(models=[{"name": "nn_e_2", "epochs": 2, "dimensions": 8, "max_tokens": 20, "vector_epochs": 1}]).run()
    summary = study.summary()
    model = summary["folds"][0]["models"]["nn_e_2"]
    assert len(model["epoch_losses"]) == len(model["training_losses"]) == 2
    curves = [list(trace.y) for trace in study.plot.accuracy_by_epoch().data]
    assert curves == [model["epoch_accuracies"], model["training_accuracies"]]
    assert list(summary["words"]["neighbours"])[1:] == ["nn_e_2, before training", "nn_e_2, after training"]


def test_the_summary_names_the_code_and_the_delta_versions(planted):
    made = planted.summary()["provenance"]
    assert made["backtest"]["read"]["predictions"]["version"] == made["train"]["written"]["predictions"]["version"] == 0
    assert len({stage["code_version"] for stage in made.values()}) == 1


def test_trades_are_shown_by_symbol_and_not_by_identifier(planted):
    listed, found = planted.table("companies"), planted.summary()["backtest"]
    rows = [*found["best_trades"], *found["worst_trades"], *found["by_company"]]
    assert {(row["company"], row["symbol"]) for row in rows} <= set(zip(listed.company, listed.symbol, strict=True))
    assert f"<b>{rows[0]['symbol']}</b>" in Path(planted.report_path).read_text(encoding="utf-8")


def test_a_grid_brings_the_table_of_its_search(copy):
    study = copy(models=[{"name": "naive_bayes", "grid": {"alpha": [1, 5]}}]).run()
    page = Path(study.report_path).read_text(encoding="utf-8")
    search = study.summary()["folds"][-1]["models"]["naive_bayes"]["search"]
    assert len(search) == 2
    for trial in search:
        assert f"<td>{trial['accuracy']:.1%}</td><td>{trial['leverage']:.1%}</td>" in page
