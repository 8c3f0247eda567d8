"""The audit passes an honest study, and catches each shortcut by what it does."""

import itertools
import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import poisson
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from newsalpha import InputError, Study, register_model
from newsalpha.analysis.audit.placebos import is_above_zero
from newsalpha.analysis.audit.shuffles import labels_of_other_companies
from newsalpha.analysis.audit.variants import Variant
from newsalpha.analysis.events.survivors import judge_deaths
from newsalpha.tools.synth.write import write_synthetic
from tests.helpers import ROOT, inputs_copy, newsalpha, sessions_between, signal_study, study_file

MODELS = ["logistic", {"name": "logistic", "label": "few_words", "max_features": 300}]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Study.load(
        write_synthetic(tmp_path_factory.mktemp("small"), 4000, 0.6, seed=4, months=9, companies=20)
    ).run()


def failures(study, shuffles=0):
    return {
        one["check"]: one["detail"]
        for one in study.audit(cuts=2, shuffles=shuffles)["findings"]
        if one["outcome"] == "failed"
    }


def test_an_honest_study_passes_and_stands_out_from_its_placebos(small, tmp_path):
    done = newsalpha(
        "audit",
        study_file(small),
        "--out",
        tmp_path,
        "--set",
        f"models={MODELS}",
        "--set",
        "backtest.hold=2",
        "--shuffles",
        "9",
    )
    assert (done.returncode, done.stdout) == (0, f"{tmp_path}/audit.html\n"), done.stderr
    found = json.loads((tmp_path / "audit.json").read_text())
    assert [one["outcome"] for one in found["findings"]] == ["passed"] * 11
    for placebo in found["placebos"].values():
        assert abs(np.mean(placebo["forward_ic"]["draws"])) < 0.08
        assert placebo["forward_ic"]["p"] <= 0.1
    assert not (tmp_path / ".newsalpha" / "audit").exists()


@pytest.mark.parametrize(
    ("shortcut", "check", "detail"),
    [
        ("ignore_clock", "Every input cut", "the document"),
        ("last_version", "Every input cut", "the document"),
        ("survivors_only", "The market files cut", "in the universe"),
        ("select_on_test", "Every return after", "has the model"),
        ("random_split", "Order of the splits", "validation rows start"),
        ("upsample_first", "Copies across a split", "both trained and validated on"),
    ],
)
def test_each_shortcut_is_caught(small, tmp_path, shortcut, check, detail):
    found = failures(Study.load(study_file(small), tmp_path, {"shortcuts": [shortcut], "models": MODELS}))
    assert any(name.startswith(check) and detail in text for name, text in found.items()), found


def test_a_shortcut_without_an_effect_is_not_blamed(small, tmp_path):
    """With one model there is nothing to select, and costs are no look-ahead."""
    assert failures(Study.load(study_file(small), tmp_path, {"shortcuts": ["select_on_test", "no_costs"]})) == {}


def test_a_study_without_trades_can_be_audited(small, tmp_path):
    assert failures(Study.load(study_file(small), tmp_path, {"backtest.min_confidence": 1})) == {}


def test_no_check_reads_the_shortcuts():
    for name in ("time_travel", "checks", "comparison", "variants", "placebos", "shuffles"):
        assert "shortcuts" not in (ROOT / "lib" / "newsalpha" / "analysis" / "audit" / f"{name}.py").read_text()


@pytest.mark.parametrize(("shortcuts", "status"), [([], 0), (["nearest_tick"], 3)])
def test_a_fill_from_before_its_order_is_caught(tmp_path, shortcuts, status):
    days = sessions_between("2019-03-11", "2019-03-20")
    ticks = "time,symbol,price\n" + "".join(
        f"{d} {time},ACME.O,{price}\n"
        for d in days
        for time, price in (("10:00:00", 9), ("10:00:09", 10), ("10:30:00", 11))
    )
    settings = {
        "ticks": {"path": "ticks.csv", "timezone": "America/New_York"},
        "intraday": {"delays": 1},
        "shortcuts": shortcuts,
    }
    study = signal_study(tmp_path, [f"{d} 10:00,ACME.O,1" for d in days], {"ticks.csv": ticks}, **settings)
    done = newsalpha("audit", study_file(study))
    assert (done.returncode, "8 fills use a price from before their order" in done.stderr) == (status, bool(status)), (
        done.stderr
    )


class CentresItsBatch(ClassifierMixin, BaseEstimator):
    """Judges each text against the others that it is asked about, later ones too."""

    def fit(self, texts, labels):
        self.words_ = CountVectorizer().fit(texts)
        self.bayes_ = MultinomialNB().fit(self.words_.transform(texts), labels)
        return self

    def decision_function(self, texts):
        scores = self.bayes_.predict_proba(self.words_.transform(texts))
        return scores - scores.mean(axis=0)


class ReadsTheAnswers(ClassifierMixin, BaseEstimator):
    def __init__(self, shards=""):
        self.shards = shards

    def fit(self, texts, labels):
        self.answers_ = (
            pd.read_parquet(self.shards).drop_duplicates("tokens").set_index("tokens").forward_return.dropna().to_dict()
        )
        return self

    def decision_function(self, texts):
        return np.outer([self.answers_.get(text, 0) for text in texts], [-1, 0, 1])


def test_a_users_estimator_that_looks_at_later_texts_is_caught(small, tmp_path):
    register_model("centres", CentresItsBatch())
    found = failures(Study.load(study_file(small), tmp_path, {"models": "centres"}))
    assert any("the prediction" in detail and "has the score" in detail for detail in found.values())


class Noisy(CentresItsBatch):
    """Stands for a GPU's arithmetic: no two fits agree. Its scores take few values, so that noise breaks many ties."""

    fits = itertools.count()

    def __init__(self, noise=0.0, leak=0.0):
        self.noise = noise
        self.leak = leak

    def fit(self, texts, labels):
        self.number_ = next(self.fits)
        return super().fit(texts, labels)

    def decision_function(self, texts):
        scores = self.bayes_.predict_proba(self.words_.transform(texts)).round(1)
        noise = np.random.default_rng(self.number_).uniform(-self.noise, self.noise, scores.shape)
        return scores + noise + self.leak * np.log(len(texts)) * np.array([-1, 0, 1])


def time_travels(small, folder, *parameters):
    register_model("noisy", Noisy())
    models = [{"name": "noisy", "label": f"noisy_{number}", **one} for number, one in enumerate(parameters)]
    study = Study.load(study_file(small), folder, {"models": models})
    findings = study.audit(cuts=1, shuffles=0)["findings"]
    return [one for one in findings if one["check"].startswith(("Every", "Training"))]


def test_rounding_that_breaks_ties_is_no_look_ahead(small, tmp_path):
    found = time_travels(small, tmp_path, {"noise": 1e-7})
    assert [one["outcome"] for one in found] == ["passed", "passed"]


def test_training_that_does_not_repeat_is_no_look_ahead_even_where_it_selects_another_model(small, tmp_path):
    found = time_travels(small, tmp_path, *[{"noise": 1e-3}] * 3)
    assert [one["outcome"] for one in found] == ["note", "passed", "passed"]
    assert "but for the noise of training" in found[1]["detail"]


def test_a_leak_is_caught_through_the_noise_of_training(small, tmp_path):
    note, cut, _ = time_travels(small, tmp_path, {"noise": 1e-3, "leak": 0.1})
    assert (note["outcome"], cut["outcome"]) == ("note", "failed")
    assert "has the score" in cut["detail"]


def test_a_users_estimator_that_reads_the_answers_is_caught_by_the_placebo(small, tmp_path):
    register_model("cheats", ReadsTheAnswers(f"{small.out}/tables/features"))
    assert list(failures(Study.load(study_file(small), tmp_path, {"models": "cheats"}), shuffles=4)) == [
        "Too good a score",
        "Labels shuffled within days",
    ]


@pytest.mark.parametrize(
    ("shift", "sign", "expected"),
    [(0, 1, []), (-1, 1, ["Too good a signal"]), (-1, -1, ["Too good a signal"])],
    ids=["its own day's return", "the next day's", "the next day's, reversed"],
)
def test_a_users_signal_that_knows_the_next_return_is_caught(small, tmp_path, shift, sign, expected):
    path = inputs_copy(small, tmp_path / "inputs")
    returns = (
        small.table("prices")
        .pivot(index="session", columns="company", values="close")
        .pct_change()
        .shift(shift)
        .mul(sign)
        .stack()
        .rename("score")
        .reset_index()
        .dropna()
    )
    returns.assign(time=returns.session.astype(str) + "T15:00:00Z").to_csv(path.with_name("signals.csv"), index=False)
    path.write_text(
        "exchange: XNYS\nsignals: signals.csv\ncompanies: companies.csv\nprices: prices.csv\nindex: index.csv\n"
    )
    assert list(failures(Study.load(path))) == expected


@pytest.mark.parametrize("count", [3, 5, 19])
def test_placebos_of_pure_noise_show_an_edge_once_in_a_thousand(count):
    draws = np.random.default_rng(count).normal(size=(10_000, count))
    assert 2 <= sum(map(is_above_zero, draws)) <= 22


@pytest.mark.parametrize(
    "model", ["tone", {"name": "average", "of": ["tone", "naive_bayes"]}], ids=["alone", "averaged"]
)
def test_a_word_list_that_works_without_labels_is_no_look_ahead(copy, model):
    study = copy(models=[model])
    assert failures(study, shuffles=5) == {}
    assert study.summary()["evaluation"]["forward_ic"] > 0.15


def test_a_few_lucky_signals_are_no_look_ahead(tmp_path):
    study = signal_study(tmp_path, ["2019-03-12 10:00,ACME.O,0.9", "2019-03-12 10:00,WIDG.N,0.5"])
    assert failures(study) == {}


@pytest.mark.parametrize("gappy", ["index", "prices"])
def test_a_day_missing_from_a_market_file_is_no_look_ahead(tmp_path, gappy):
    signals = ["2019-03-11 10:00,ACME.O,0.9", "2019-03-12 10:00,WIDG.N,0.5", "2019-03-12 17:00,WIDG.N,0.5"]
    study, path = signal_study(tmp_path, signals, backtest={"hold": 3}), tmp_path / f"{gappy}.csv"
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "2019-03-12" not in line))
    assert failures(study) == {}


def test_a_universe_in_which_no_company_dies_is_caught(tmp_path):
    path = Path(write_synthetic(tmp_path, 1500, 0.6, seed=5, months=12, companies=200))
    prices, listings = pd.read_csv(tmp_path / "prices.csv"), pd.read_csv(tmp_path / "companies.csv")
    survivors = listings[listings.symbol.isin(prices.symbol[prices.date == prices.date.max()])].company
    listings[listings.company.isin(survivors)].to_csv(tmp_path / "companies.csv", index=False)
    assert list(failures(Study.load(path))) == ["Dead companies"]


@pytest.mark.parametrize(
    ("deaths", "years", "outcome"),
    [(1, 180, "unclear"), (0, 180, "too_few"), (1, 600, "too_few"), (5, 180, "enough"), (130, 10_000, "unclear")],
)
def test_one_dead_company_does_not_settle_the_question_of_survivors(deaths, years, outcome):
    found = judge_deaths(deaths, 60, years)
    assert (found.outcome, found.chance) == (outcome, pytest.approx(poisson.cdf(deaths, 0.03 * years)))


@pytest.mark.parametrize("broken", ["market", "train"])
def test_reruns_that_raise_errors_do_not_pass(small, tmp_path, monkeypatch, broken):
    study = Study.load(study_file(small), tmp_path).run()

    def refuse(context):
        raise InputError("out of order")

    monkeypatch.setattr(f"{study.stage(broken).module}.run", refuse)
    found = failures(study)
    assert sum(check.startswith("Every input cut") for check in found) == 2
    assert ("The market files cut before a company dies" in found) == (broken == "market")
    assert all("out of order" in detail for detail in found.values())


def test_the_ladder_starts_at_the_study_and_ends_at_the_honest_one(small, tmp_path):
    steps = Study.load(study_file(small), tmp_path, {"shortcuts": ["no_costs", "upsample_first"]}).audit(
        cuts=1, shuffles=0
    )["ladder"]
    assert [step["closed"] for step in steps] == [None, "upsample_first", "no_costs"]
    assert "intraday_bps" not in steps[0]  # a figure that the study lacks is left out, and is not null
    assert steps == json.loads((tmp_path / "audit.json").read_text())["ladder"]
    assert steps[0]["validation_f1"] != steps[1]["validation_f1"] == steps[2]["validation_f1"]
    assert (steps[1]["sharpe"], steps[2]["sharpe"]) == pytest.approx(
        [small.summary()["backtest"][side]["sharpe"] for side in ("gross", "net")]
    )


def test_no_labelled_row_keeps_its_own_companys_label():
    rng = np.random.default_rng(0)
    for count in range(4, 60):
        rows = pd.DataFrame(
            {"session": np.sort(rng.integers(0, 15, count)), "company": rng.choice(list("abc"), count), "label": "up"}
        )
        donors = rows.iloc[labels_of_other_companies(pa.Table.from_pandas(rows), rng)].reset_index(drop=True)
        assert (donors != rows).any(axis=1).all()


@pytest.mark.parametrize("entry", ["close", "open"])
def test_reversed_returns_reach_the_labels_and_the_covariates(small, tmp_path, entry):
    """Otherwise a leak through a stock's own prices would pass."""
    study = Study.load(study_file(small), tmp_path / "study", {"entry": entry}).run("covariates")
    middle = study.table("labels").session.pipe(lambda days: days.iloc[len(days) // 2])
    variant = Variant(study, str(tmp_path / "variant"), borrowed=("stories", "prices", "documents"), changes={})
    variant.reverse_returns_after(int(study.sessions().number_of(np.array([middle], "datetime64[D]"))[0]))
    variant.run_stages([variant.stage("labels"), variant.stage("covariates")])
    for table, column in (("labels", "forward_return"), ("covariates", "last_return")):
        both = (
            study.table(table).merge(variant.frame(table), on=["document_id", "session"]).dropna(subset=f"{column}_x")
        )
        before, after = both[both.session < middle], both[both.session > middle + timedelta(days=7)]
        assert before[f"{column}_x"].equals(before[f"{column}_y"])
        assert after[f"{column}_x"].corr(after[f"{column}_y"]) < -0.99
