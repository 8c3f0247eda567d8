import os
import socket

import numpy as np
import pytest
import torch

from newsalpha import InputError, models
from newsalpha.models.networks import checkpoint, network
from newsalpha.models.networks.compiled import DeviceFeed
from newsalpha.models.networks.convolutional import ConvolutionalModule
from newsalpha.models.networks.dropout import Dropout
from newsalpha.models.networks.processes import across_processes
from newsalpha.models.networks.token_rows import TokenRows
from newsalpha.models.networks.training import HostFeed, Objective, targets_of, train_epoch
from newsalpha.models.parameters import ConvolutionParameters
from tests.benchmarks.plain_networks import Pair, PlainConvolutions
from tests.models.conftest import model_from


@pytest.mark.parametrize(
    "spec",
    [
        {"name": "dnn_1"},
        {"name": "nn_e_2", "max_tokens": 100, "dimensions": 8},
        {"name": "cnn_2", "max_tokens": 33, "dimensions": 8, "filters": 8},
        {"name": "bert"},
    ],
    ids=["sparse input", "no padding", "channels last", "pieces of like length"],
)
def test_the_fast_paths_train_as_plain_pytorch_does(news, encoder, spec):
    texts = [" ".join(news.tokens[row : row + row % 23]) for row in range(200)]
    own_encoder = {"encoder": encoder} if spec["name"] == "bert" else {}
    pair = Pair(spec | {"batch_size": 32, "learning_rate": 1e-3} | own_encoder, texts)
    assert pair.disagreement(pair.batches(3)) < 0.01


@pytest.mark.parametrize("widths", [(3, 4, 5), (1,), (2, 7), (9, 1, 20)], ids=str)
@pytest.mark.parametrize("length", [46, 64, 65, 133])
def test_skipping_the_padding_changes_neither_outputs_nor_gradients(widths, length):
    torch.manual_seed(length)
    lengths = np.array([0, 1, 15, 16, 17, 31, 32, 33, 64, 65, length - 1, length, length + 5])
    ids = np.append(np.random.default_rng(length).integers(1, 30, lengths.sum()), 0)
    texts = TokenRows(ids, np.append(0, lengths.cumsum()), length)
    [(_, piece)] = texts.pieces(np.arange(len(lengths)), torch.device("cpu"))
    shape = ConvolutionParameters(filters=6, widths=widths, layers=(8,))
    module = ConvolutionalModule(torch.nn.Embedding(30, 4, padding_idx=0), length, shape, classes=3).double().eval()
    outputs = module(piece), PlainConvolutions(module)(piece.ids)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(one.square().sum(), list(module.parameters())) for one in outputs))


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    torch.manual_seed(0)
    outputs = Dropout(0.3)(torch.ones(100_001, 4))
    np.testing.assert_allclose(outputs.unique(), [0, 1 / 0.7], rtol=1e-6)
    np.testing.assert_allclose((outputs == 0).float().mean(dim=0), 0.3, atol=0.005)
    np.testing.assert_allclose(np.corrcoef(outputs.T), np.eye(4), atol=0.015)


@pytest.mark.parametrize("name", ["dnn_1", "cnn_2"])
def test_after_training_in_bfloat16_a_prediction_ignores_the_rest_of_its_batch(news, monkeypatch, name):
    monkeypatch.setattr(network, "has_fast_bfloat16", lambda _: True)
    few = news[:200]
    scores = model_from(name=name, epochs=1).fit(few, few.label).decision_function
    np.testing.assert_allclose(scores(few[:3]), scores(few)[:3], atol=1e-5)
    assert not torch.equal(torch.tensor(scores(few)).bfloat16().double(), torch.tensor(scores(few)))


@pytest.mark.parametrize(
    "entry",
    [{"name": "nn_1"}, {"name": "nn_e_2"}, {"name": "nn_1", "covariates": "source"}],
    ids=["dense", "embedding", "inside another model"],
)
def test_an_interrupted_fit_resumes_and_ends_as_an_unbroken_one(news, tmp_path, monkeypatch, entry):
    def fit(folder):
        model = model_from(**entry, layers=(16, 16), epochs=5, patience=None)
        return model.fit(news, news.label, checkpoint_folder=folder)

    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS_APART", 0)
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
    model = models.DenseNetwork(**settings, precision="float32").fit(early, early.label, validation=(late, late.label))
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

    lengths = np.repeat([1, 0], [8, 1])
    width = 3

    def on_device(self, device):
        return self

    def batches(self, rows):
        return torch.cat([self.values, torch.zeros(1, 3)])[torch.from_numpy(rows)].unbind()


def one_epoch_on_uneven_pieces(is_on_device=False):
    """Return the loss, the accuracy and the weights. The last batch is too small for a second process to have a share."""
    torch.manual_seed(0)
    module = torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.5)  # Adam would hide a gradient of the wrong scale
    batches = np.split(np.arange(8), [5, 7])
    rows = (UnevenPieces(), targets_of(np.arange(8) % 2, np.linspace(0.5, 2, 8), classes=2), torch.device("cpu"))
    feed = DeviceFeed(*rows, batch_size=5) if is_on_device else HostFeed(*rows)
    objective = Objective(module, in_bfloat16=False)
    if is_on_device:
        objective = torch.compile(objective, fullgraph=True, backend="eager")
    quality = train_epoch(across_processes(objective, may_skip_parameters=False), optimizer, feed, batches)
    return [*quality, *module.weight.flatten().tolist()]


def train_as_one_of_two(rank, folder):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME=loopback)
    torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/meeting", rank=rank, world_size=2)
    np.save(folder / f"{rank}.npy", [one_epoch_on_uneven_pieces(), one_epoch_on_uneven_pieces(is_on_device=True)])
    torch.distributed.destroy_process_group()


def test_two_processes_with_unequal_shares_take_the_steps_of_one(tmp_path):
    torch.multiprocessing.spawn(train_as_one_of_two, args=(tmp_path,), nprocs=2)
    for rank in (0, 1):
        np.testing.assert_allclose(np.load(tmp_path / f"{rank}.npy"), [one_epoch_on_uneven_pieces()] * 2, atol=1e-6)
