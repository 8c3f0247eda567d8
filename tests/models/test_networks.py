import os
import socket

import numpy as np
import pytest
import torch

from newsalpha import InputError, models
from newsalpha.models.networks import network
from newsalpha.models.networks.processes import across_processes
from newsalpha.models.networks.training import train_epoch
from tests.benchmarks.networks import Pair, plain_bert, plain_dense, plain_embedded
from tests.models.conftest import model_from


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
    before = pair.our_outputs(32)
    difference = pair.difference_after(pair.batches(3))
    assert difference < 0.01 * np.abs(pair.our_outputs(32) - before).max()


@pytest.mark.parametrize(
    "entry",
    [{"name": "nn_1"}, {"name": "nn_e_2"}, {"name": "nn_1", "covariates": "source"}],
    ids=["dense", "embedding", "inside another model"],
)
def test_an_interrupted_fit_resumes_and_ends_as_an_unbroken_one(news, tmp_path, monkeypatch, entry):
    def fit(folder):
        model = model_from(**entry, layers=(16, 16), epochs=5, patience=None)
        return model.fit(news, news.label, checkpoint_folder=folder)

    unbroken = fit(None)
    real = network.train_epoch
    epochs = []

    def counted(*arguments):
        epochs.append(None)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(network, "train_epoch", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path)
    resumed = fit(tmp_path)
    assert len(epochs) == 5 + 1
    np.testing.assert_array_equal(resumed.predict_proba(news), unbroken.predict_proba(news))


def test_early_stopping_keeps_the_best_epoch(news):
    def fit(**settings):
        return models.DenseNetwork(layers=(64,), batch_size=32, **settings).fit(news, news.label)

    stopped = fit(epochs=50, patience=2)
    best = int(np.argmin(stopped.losses_)) + 1
    assert len(stopped.losses_) == best + 2 < 50
    np.testing.assert_array_equal(stopped.predict_proba(news), fit(epochs=best, patience=None).predict_proba(news))


def test_accuracy_is_recorded_by_epoch(news):
    early, late = news[:1000], news[1000:]
    # So slow a network stays as it starts, so its training rows can be judged again afterwards.
    settings = {"layers": (16,), "dropout": 0.0, "epochs": 2, "patience": None, "learning_rate": 1e-12}
    model = models.DenseNetwork(**settings).fit(early, early.label, validation=(late, late.label))
    uncalibrated = model.classes_[model.decision_function(early).argmax(axis=1)]
    assert model.training_accuracies_ == pytest.approx([(uncalibrated == early.label).mean()] * 2)
    assert model.accuracies_ == pytest.approx([model.score(late, late.label)] * 2)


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


class UnevenPieces:
    """Rows of numbers, in pieces of two, so that processes run the module unequally often for one batch."""

    values = torch.arange(24.0).reshape(8, 3).sin()

    def pieces(self, rows, device):
        for start in range(0, len(rows), 2):
            yield rows[start : start + 2], self.values[rows[start : start + 2]]


def one_epoch_on_uneven_pieces():
    """Return the loss, the accuracy and the weights. The last batch is too small for a second process to have a share."""
    torch.manual_seed(0)
    module = torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.5)  # Adam would hide a gradient of the wrong scale
    batches = np.split(np.arange(8), [5, 7])
    shared = across_processes(module, may_skip_parameters=False)
    quality = train_epoch(shared, optimizer, UnevenPieces(), np.arange(8) % 2, np.linspace(0.5, 2, 8), batches)
    return [*quality, *module.weight.flatten().tolist()]


def train_as_one_of_two(rank, folder):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME=loopback)
    torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/meeting", rank=rank, world_size=2)
    np.save(folder / f"{rank}.npy", one_epoch_on_uneven_pieces())
    torch.distributed.destroy_process_group()


def test_two_processes_with_unequal_shares_take_the_steps_of_one(tmp_path):
    torch.multiprocessing.spawn(train_as_one_of_two, args=(tmp_path,), nprocs=2)
    for rank in (0, 1):
        np.testing.assert_allclose(np.load(tmp_path / f"{rank}.npy"), one_epoch_on_uneven_pieces(), atol=1e-6)
