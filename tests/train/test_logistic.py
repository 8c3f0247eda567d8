import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from newsalpha import InputError
from newsalpha.settings import Text
from newsalpha.train.logistic import Logistic
from newsalpha.train.saving import dump_model, load_model
from tests.helpers import put


@pytest.fixture(scope="module")
def labelled(planted):
    rows = planted.table("features").dropna()
    return rows.tokens.tolist()[:600], rows.label.to_numpy()[:600]


@pytest.mark.parametrize("classes", [("down", "stable", "up"), ("down", "up")])
def test_it_equals_a_scikit_learn_pipeline(labelled, classes):
    texts, labels = zip(*(pair for pair in zip(*labelled, strict=True) if pair[1] in classes), strict=True)
    theirs = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(max_iter=200)).fit(
        texts, labels
    )
    ours = clone(Logistic(class_weight=None)).fit(texts, labels)
    np.testing.assert_allclose(ours.predict_proba(texts), theirs.predict_proba(texts), atol=1e-6)


def test_class_weights_do_not_distort_probabilities():
    model = Logistic().fit(["same words"] * 100, ["down"] * 10 + ["stable"] * 70 + ["up"] * 20)
    np.testing.assert_allclose(model.predict_proba(["same words"])[0], [0.1, 0.7, 0.2], atol=1e-3)


def test_validation_rows_choose_c_and_teach_no_words(labelled):
    texts, labels = labelled
    model = Logistic(C=(1e-4, 1, 1e4)).fit(
        texts[:400], labels[:400], ([f"{t} novelty" for t in texts[400:]], labels[400:])
    )
    assert model.C_ == 1
    assert "novelty" not in model.tfidf_.terms_


@pytest.mark.parametrize(
    ("texts", "labels", "shares"), [(["", ""], ["down", "up"], [0.5, 0.5]), (["aa", "aa"], ["up", "up"], [1])]
)
def test_with_nothing_to_learn_it_gives_the_class_shares(texts, labels, shares):
    assert Logistic().fit(texts, labels).predict_proba(["aa"]).tolist() == [shares]


def test_it_predicts_the_same_after_loading(tmp_path, labelled):
    model = Logistic().fit(*labelled)
    loaded = load_model(put(tmp_path / "model", dump_model(model, Text(stem=True))))
    np.testing.assert_array_equal(loaded.predict_proba(labelled[0]), model.predict_proba(labelled[0]))
    assert loaded.text_settings_ == Text(stem=True)


def test_a_pickle_is_not_a_model(tmp_path):
    with pytest.raises(InputError, match="not a newsalpha model"):
        load_model(put(tmp_path / "model", pickle.dumps(Logistic())))


def test_the_saved_model_gives_the_stored_predictions(planted):
    rows = planted.table("predictions").merge(planted.table("features", ["document_id", "tokens"]))
    np.testing.assert_allclose(
        planted.model().predict_proba(rows.tokens), rows[["p_down", "p_stable", "p_up"]], atol=1e-12
    )
