import numpy as np
import pytest

from newsalpha import InputError, models
from newsalpha.models.checkpoints import checkpoints_in
from newsalpha.models.networks import training
from tests.benchmarks.networks import Pair, plain_bert, plain_dense, plain_embedded


@pytest.mark.parametrize(
    ("spec", "twin"),
    [
        ({"name": "dnn_1"}, plain_dense),
        ({"name": "nn_e_2", "max_tokens": 100, "dimensions": 8}, plain_embedded),
        ({"name": "bert"}, plain_bert),
    ],
    ids=["sparse input", "no padding", "pieces of like length"],
)
def test_the_fast_paths_train_as_plain_pytorch_does(news, encoder, spec, twin):
    texts = [" ".join(news.tokens[row : row + row % 23]) for row in range(200)]
    pair = Pair(
        spec | {"batch_size": 32, "learning_rate": 1e-3} | ({"encoder": encoder} if twin is plain_bert else {}),
        texts,
        twin,
    )
    before = pair.model._outputs(pair.ours, pair.inputs, 32)
    difference = pair.difference_after(pair.batches(3))
    assert difference < 0.01 * np.abs(pair.model._outputs(pair.ours, pair.inputs, 32) - before).max()


@pytest.mark.parametrize("name", ["DenseNetwork", "EmbeddingNetwork"])
def test_an_interrupted_fit_resumes_and_ends_as_an_unbroken_one(news, tmp_path, monkeypatch, name):
    def fit():
        return getattr(models, name)(layers=(16, 16), epochs=5, patience=None).fit(news, news.label)

    unbroken, real, epochs = fit(), training.train_epoch, []

    def counted(*arguments):
        epochs.append(None)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(training, "train_epoch", counted)
    with checkpoints_in(str(tmp_path)):
        with pytest.raises(KeyboardInterrupt):
            fit()
        resumed = fit()
    assert len(epochs) == 5 + 1
    np.testing.assert_array_equal(resumed.predict_proba(news), unbroken.predict_proba(news))


def test_early_stopping_keeps_the_best_epoch(news):
    def fit(**settings):
        return models.DenseNetwork(layers=(64,), batch_size=32, **settings).fit(news, news.label)

    stopped = fit(epochs=50, patience=2)
    best = int(np.argmin(stopped.losses_)) + 1
    assert len(stopped.losses_) == best + 2 < 50
    np.testing.assert_array_equal(stopped.predict_proba(news), fit(epochs=best, patience=None).predict_proba(news))


def test_training_draws_words_of_one_tone_together(news):
    model = models.EmbeddingNetwork(dimensions=16, batch_size=32, epochs=6, patience=None).fit(news, news.label)
    good = {
        "beat",
        "raised",
        "won",
        "lifted",
        "upgraded",
        "buy",
        "record",
        "reported",
        "gained",
        "approval",
        "buyback",
        "share",
    }
    assert len(good & set(model.neighbours("beat"))) > len(good & set(model.neighbours("beat", refined=False)))


def test_an_encoder_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(InputError, match=f"cannot load '{tmp_path}'"):
        models.Bert(encoder=str(tmp_path)).fit(["a", "b"], ["down", "up"])
