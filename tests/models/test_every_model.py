"""One suite for all models."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from newsalpha.core.statistics.estimates import correlation_estimate
from newsalpha.models import ZeroR, dump_model, load_model
from newsalpha.models.catalogue import BASELINES
from newsalpha.models.kind import KINDS
from newsalpha.settings import Text
from tests.helpers import put
from tests.models.conftest import model_from, short_news

# Those that need no training cannot learn a planted signal, and have tests of their own in language/.
TRAINED = [name for name, kind in KINDS.all().items() if name not in BASELINES and not kind.needs_no_training]
SPECS = {name: {"name": name} for name in TRAINED} | {
    "characters": {"name": "logistic", "features": "characters", "one_vs_rest": True},
    "cbow": {"name": "linear_svc", "features": "word2vec", "dimensions": 30},
    "skipgram": {"name": "rbf_svc", "features": "word2vec", "algorithm": "skipgram", "dimensions": 30},
    "dbow": {"name": "logistic", "features": "doc2vec", "dimensions": 30, "vector_epochs": 20, "class_tags": True},
    "dm": {
        "name": "logistic",
        "features": "doc2vec",
        "algorithm": "dm",
        "window": 2,
        "dimensions": 30,
        "vector_epochs": 40,
    },
    "seeds": {"name": "sgd_svm", "seeds": 3},
}
# Smaller batches, since a thousand rows would be four steps an epoch.
SMALLER = {name: {"batch_size": 64, "epochs": 5} for name in KINDS.names() if "nn_" in name} | {
    "bert": {"learning_rate": 1e-3}
}


def model_of(name, encoder):
    entry = SPECS[name] | SMALLER.get(name, {})
    if name in ("bert", "ridge"):
        entry["encoder"] = encoder
    return model_from(**entry)


def forward_correlation(model, rows, level):
    score = model.predict_proba(rows) @ [-1, 0, 1]
    return correlation_estimate(
        rows.day.to_numpy(), stats.rankdata(score), stats.rankdata(rows.forward_return), 0, level
    )


def is_calibrated_and_informative(probabilities, labels):
    """Both the surer and the less sure half are right as often as they say, and the loss is below any constant's."""
    truth = np.searchsorted(["down", "stable", "up"], labels)
    confidence = probabilities.max(axis=1)
    is_right = probabilities.argmax(axis=1) == truth
    halves = np.array_split(np.argsort(confidence, kind="stable"), 2)
    gaps = np.array([confidence[half].mean() - is_right[half].mean() for half in halves])
    # The calibration is learnt from 200 rows, so chance moves it by 0.035, and by 0.05 in each half.
    is_calibrated = abs(gaps.mean()) < 0.1 and abs(gaps).max() < 0.15
    best_constant_loss = stats.entropy(np.bincount(truth))
    return is_calibrated and log_loss(truth, probabilities) < best_constant_loss


@pytest.fixture(scope="module", params=SPECS)
def fitted(request, news, encoder):
    return clone(model_of(request.param, encoder)).fit(news[:1000], news.label[:1000])


def test_it_learns_a_planted_signal(fitted, news):
    assert forward_correlation(fitted, news[1000:], 0.999).low > 0


@pytest.fixture(scope="module")
def later():
    """So many rows that chance moves the accuracy of half of them by little more than 0.01."""
    return short_news(3000, signal=1, seed=2)


def test_its_probabilities_are_calibrated(fitted, later):
    probabilities = fitted.predict_proba(later)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert is_calibrated_and_informative(probabilities, later.label)


def test_neither_a_constant_nor_an_overconfident_model_passes_for_calibrated(news, later):
    constant = ZeroR().fit(news, news.label).predict_proba(later)
    sharpened = model_from(name="logistic").fit(news, news.label).predict_proba(later) ** 2
    assert not is_calibrated_and_informative(constant, later.label)
    assert not is_calibrated_and_informative(sharpened / sharpened.sum(axis=1, keepdims=True), later.label)


def test_it_predicts_the_same_after_loading_and_whatever_else_is_in_the_batch(fitted, news, tmp_path):
    texts = [*news.tokens[1000:1040], "", "never seen wörds"]
    content = dump_model(fitted, Text(stem=True))
    loaded = load_model(put(tmp_path / "model", content))
    np.testing.assert_array_equal(loaded.predict_proba(texts), fitted.predict_proba(texts))
    np.testing.assert_allclose(loaded.predict_proba(texts[:-9:-1])[::-1], fitted.predict_proba(texts)[-8:], atol=1e-4)
    assert (loaded.text_settings, b"skops" in content, loaded.predict_proba([]).shape) == (
        Text(stem=True),
        False,
        (0, 3),
    )


@pytest.mark.parametrize("name", SPECS)
def test_it_finds_nothing_in_noise_at_a_level_that_allows_for_their_number(name, encoder):
    noise = short_news(900, signal=0, seed=1)
    model = model_of(name, encoder).fit(noise[:400], noise.label[:400])
    found = forward_correlation(model, noise[400:], 1 - 0.05 / len(SPECS))
    assert found.low < 0 < found.high


@pytest.mark.parametrize(
    "name",
    [
        "logistic",
        "characters",
        "naive_bayes",
        "sgd_svm",
        "rbf_svc",
        "nbsvm",
        "sestm",
        "tone",
        "dnn_1",
        "nn_e_2",
        "average",
    ],
)
def test_two_classes_of_any_type_and_the_same_result_twice(name, news):
    model, is_up = model_of(name, None), (news.value > 0).to_numpy().astype(int)
    with pytest.raises(NotFittedError):
        model.predict(["a"])
    first, again = (clone(model).fit(news.tokens[:600].tolist(), is_up[:600]) for _ in range(2))
    assert first.score(news.tokens[600:], is_up[600:]) > 0.6
    np.testing.assert_array_equal(first.predict_proba(news.tokens[600:]), again.predict_proba(news.tokens[600:]))


@pytest.mark.parametrize("name", ["logistic", "nbsvm", "sestm", "dnn_1", "nn_e_2", "cnn_1", "dbow"])
def test_with_nothing_to_learn_it_gives_the_class_shares(name):
    model = model_of(name, None).fit(["", "", "a", ""], ["down", "up", "up", "up"])
    assert model.predict_proba(["a"])[0] == pytest.approx([0.25, 0.75])
