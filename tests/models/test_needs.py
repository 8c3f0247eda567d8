"""Settings that `check` passes can be trained, and those that cannot are refused by both in the same words."""

import dataclasses
import sys

import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from newsalpha import InputError, Study, register_model
from newsalpha.models import RbfSvc
from newsalpha.models.building import make_model
from newsalpha.models.entries import grid_points
from newsalpha.models.kind import KINDS
from newsalpha.models.needs import require_trainable
from newsalpha.models.training.split import Timeline, make_folds, require_room
from newsalpha.settings import Split
from newsalpha.tools.setup.check import check_study
from tests.helpers import archive_text, companies_table, item, new_york, small_study, study_file
from tests.models.conftest import short_news

FILES = {
    "archive/1.gz": archive_text([item("2019-01-03T15:00"), item("2019-03-12T15:00")]),
    "words.csv": "word,positive,negative\nrose,1,0\nfell,0,1\n",
    "unmarked.csv": "word,positive,negative\nrose,0,0\n",
    "vectors.txt": "profit 0.1 0.2\nrose 0.3 0.1\n",
}


def checked(folder, **settings):
    return list(check_study(small_study(folder, FILES, **settings).settings))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "stack", "per_sector": True}, "per_sector needs a `sector` column"),
        ({"name": "tone", "word_list": "absent.csv"}, "absent.csv"),
        ({"name": "average", "of": [{"name": "tone", "word_list": "unmarked.csv"}]}, "of.0: .*no word is marked"),
        ({"name": "tone", "grid": {"word_list": ["words.csv", "prices.csv"]}}, "prices.csv"),
        ({"name": "logistic", "features": "word2vec", "word_vectors": "absent.txt"}, "no such file"),
        ({"name": "cnn_2", "word_vectors": "words.csv"}, "not word vectors"),
        ({"name": "dnn_1", "device": "cuda:99"}, "no such GPU"),
        ({"name": "logistic", "features": "sentences", "device": "cuda:99"}, "no such GPU"),
        ({"name": "ridge", "encoder": "archive"}, "encoder: cannot load"),
        ({"name": "no_scores"}, "neither predict_proba nor decision_function"),
        ({"name": "bernoulli", "grid": {"bernoullinb__alpha": [1, -1]}}, "'alpha' parameter of BernoulliNB"),
    ],
)
def test_check_refuses_a_model_that_lacks_something(tmp_path, entry, message):
    register_model("no_scores", make_pipeline(CountVectorizer(), KNeighborsRegressor()))
    register_model("bernoulli", make_pipeline(CountVectorizer(), BernoulliNB()))
    with pytest.raises(InputError, match=f"^models.0.*{message}"):
        checked(tmp_path, models=[entry])


def test_train_refuses_in_the_words_of_check(tmp_path):
    study = small_study(tmp_path, FILES, models=[{"name": "tone", "word_list": "unmarked.csv"}])
    with pytest.raises(InputError) as of_check:
        list(check_study(study.settings))
    with pytest.raises(InputError) as of_train:
        study.run("train")
    assert str(of_train.value) == str(of_check.value)


def test_an_estimator_that_has_its_scores_only_once_fitted_passes(tmp_path):
    register_model("stacked", make_pipeline(CountVectorizer(), StackingClassifier([("bayes", BernoulliNB())])))
    assert checked(tmp_path, models=["stacked"])[-1] == "No fault found."


@pytest.mark.parametrize("name", ["dnn_1", "ridge"])
def test_check_explains_a_missing_torch(tmp_path, monkeypatch, name):
    for module in ("newsalpha.models.networks.dense", "newsalpha.models.pytorch.encoders"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="needs torch. Install it"):
        checked(tmp_path, models=[name])


def test_check_judges_the_split_by_the_prices_and_the_sampled_news(tmp_path):
    with pytest.raises(InputError, match="nothing lies on or after 2020-01-01: the prices run from 2019-01-02"):
        checked(tmp_path, split={"test_from": "2020-01-01"})
    with pytest.raises(InputError, match="too little lies before 2019-03-01 .* gaps of 30 sessions"):
        checked(tmp_path, split={"test_from": "2019-03-01", "gap_sessions": 30})
    assert "the sampled items run from" in checked(tmp_path, split={"test_from": "2019-04-01"})[-2]
    assert "test_from" not in "".join(checked(tmp_path, split={"test_from": "2019-03-01"}))


def refuses(function, *arguments):
    try:
        function(*arguments)
    except InputError:
        return True
    return False


@pytest.mark.parametrize("gap", [0, 1, 5])
def test_the_dates_that_check_refuses_are_those_that_no_fold_can_be_made_for(gap):
    sessions = new_york()
    numbers = sessions.on_or_after(np.datetime64("2019-01-02")) + np.arange(20)
    news_days = sessions.days[numbers[:-1]]  # the last day's news comes after its close
    for day in np.arange("2018-12-28", "2019-02-05", dtype="datetime64[D]"):
        split = Split(test_from=day.item(), gap_sessions=gap, validation_share=0.01)
        has_no_fold = refuses(make_folds, Timeline(sessions, numbers, label_ends=numbers), split)
        assert refuses(require_room, split, sessions, news_days, "news") == has_no_fold


# Values at the edges of what each parameter allows. Sizes are always given, to keep a fit small.
SIZES = {
    "layers": [[4], [1], [3, 2, 2]],
    "dimensions": [4, 1],
    "filters": [2, 1],
    "epochs": [1, 2],
    "vector_epochs": [1],
}
VALUES = {
    "seed": [0, 2**32 - 1, 2**32],
    "class_weight": ["balanced", None],
    "calibrate": [True, False],
    "features": ["words", "characters", "word2vec", "doc2vec", "sentences", "annotator"],
    "algorithm": [None, "cbow", "skipgram", "dbow", "dm"],
    "ngrams": [1, [2, 2], [20, 20]],
    "max_features": [1, None],
    "min_df": [1, 1000],
    "max_df": [0.001, 1],
    "weighting": ["tfidf", "counts", "binary"],
    "window": [1, 50],
    "word_vectors": [None, "vectors.txt", "absent.txt"],
    "word_list": [None, "words.csv", "unmarked.csv"],
    "class_tags": [True],
    "max_tokens": [1, 3, 600],
    "C": [1e-6, 100, [0.5, 0.5], float("inf")],
    "gamma": [1e-9, 1e9],
    "max_rows": [1, 2, 30],
    "one_vs_rest": [True],
    "alpha": [1e-12, 1e9],
    "beta": [0, 1],
    "penalty": [1e-9, 1e9],
    "words": [1, 1000],
    "min_count": [1, 1000],
    "dropout": [0, 0.99, [0.1], [0.1] * 9],
    "batch_size": [7, 1000],
    "learning_rate": [1e-9, 1],
    "patience": [None, 1],
    "device": ["cpu", "cuda:99"],
    "vocabulary": [1, 10],
    "stem": [True, "sv", "xx"],
    "widths": [[1], [30], [9, 50]],
    "refine_first": [True, False],
}


def random_entry(rng, encoder, name):
    def one_of(values):
        return values[rng.integers(len(values))]

    keys = [field.name for field in dataclasses.fields(KINDS.get(name).parameters)]
    entry = {"name": name} | {key: one_of(SIZES[key]) for key in keys if key in SIZES}
    entry |= {key: one_of(VALUES[key]) for key in keys if key in VALUES and rng.random() < 0.3}
    if "encoder" in keys:
        entry["encoder"] = encoder
    if name == "average":
        entry["of"] = [random_entry(rng, encoder, one_of(["tone", "logistic", "stack", "sestm"])) for _ in range(2)]
    elif rng.random() < 0.2:
        key = one_of([key for key in keys if key in VALUES])
        entry["grid"] = {key: [one_of(VALUES[key]), one_of(VALUES[key])]}
    if rng.random() < 0.2:
        entry |= one_of([{"seeds": 2}, {"per_sector": True}, {"covariates": ["returns", "source"]}])
    return entry


def fit_random_entries(folder, encoder, seed, rounds):
    """Fit each random entry that passes, and return how many did."""
    rng = np.random.default_rng(seed)
    path = study_file(small_study(folder, FILES))
    companies = companies_table(folder, "symbol,name,sector\nACME.O,Acme,tools\n")
    rows = short_news(80, signal=1).assign(sector="tools")
    passed = 0
    for name in KINDS.names() * rounds:
        entry = random_entry(rng, encoder, name)
        language = str(rng.choice(["en", "zh"]))
        try:
            settings = Study.load(path, overrides={"models": [entry], "text.language": language}).settings
            require_trainable(settings, companies)
        except InputError:
            continue
        passed += 1
        print(entry)  # which pytest shows if the fit fails
        [spec] = settings.models
        for point in grid_points(spec.grid):
            model = make_model(spec, settings.seed, language, point).fit(rows, rows.label)
            probabilities, forecast = model.proba_and_forecast(rows)
            np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
            assert np.isfinite(forecast).all()
    return passed


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_random_settings_that_pass_can_be_fitted(tmp_path, encoder):
    entries = 2 * len(KINDS.names())
    assert entries / 3 < fit_random_entries(tmp_path, encoder, seed=0, rounds=2) < entries


def test_a_radial_kernel_on_few_rows_still_sees_every_class():
    texts = ["profit fell", "profit flat", *["profit rose"] * 10]
    model = RbfSvc(max_rows=3, min_df=1, calibrate=False).fit(texts, ["down", "stable", *["up"] * 10])
    assert model.predict(texts[:3]).tolist() == ["down", "stable", "up"]
