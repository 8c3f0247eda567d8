"""The path for GPUs, on a CPU. The backend traces both passes as inductor does, but generates no code."""

import numpy as np
import pytest
import torch

from newsalpha import InputError
from newsalpha.models.networks import compiled
from newsalpha.models.networks.token_rows import TokenRows
from tests.models.conftest import model_from


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "dnn_1"},
        {"name": "nn_e_2", "dimensions": 8, "vector_epochs": 1},
        {"name": "cnn_2", "dimensions": 8, "vector_epochs": 1, "filters": 4},
    ],
    ids=lambda entry: entry["name"],
)
def test_a_compiled_fit_is_the_plain_one_and_is_compiled_once(news, monkeypatch, entry):
    graphs = []

    def counting_backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    monkeypatch.setattr(compiled, "BACKEND", counting_backend)
    monkeypatch.setattr(compiled, "_NUMBERS_AT_ONCE", 8000)
    texts = [" ".join(news.tokens[row : row + row % 7]) for row in range(290)]  # some empty, and a short last batch
    settings = {"layers": (8,), "dropout": 0.0, "batch_size": 64, "epochs": 2, "precision": "float32"}
    plain = model_from(**entry, **settings).fit(texts, news.label[:290])
    assert not graphs
    tuned = model_from(**entry, **settings, compile=True).fit(texts, news.label[:290])
    assert len(graphs) == 1
    np.testing.assert_allclose(tuned.decision_function(texts), plain.decision_function(texts), atol=1e-5)
    np.testing.assert_allclose(tuned.training_losses_, plain.training_losses_, atol=1e-5)
    assert tuned.training_accuracies_ == plain.training_accuracies_


def test_a_compiler_that_fails_is_explained(news, monkeypatch):
    def broken_backend(graph, inputs):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(compiled, "BACKEND", broken_backend)
    with pytest.raises(InputError, match=r"set it to false.*no C compiler"):
        model_from(name="dnn_1", compile=True).fit(news[:100], news.label[:100])


def test_a_batch_with_unusually_many_long_texts_loses_no_word():
    lengths = np.repeat([40, 3], [32, 968])
    ids = np.append(np.arange(1, lengths.sum() + 1), 0)
    texts = TokenRows(ids, np.append(0, np.cumsum(lengths)), length=36)
    cpu = torch.device("cpu")
    rows = np.array([np.arange(31, 63), np.arange(32)])
    usual, unusual = texts.on_device(cpu).batches(rows)
    assert (usual.reach, unusual.reach) == ((32, 8, 8), (32, 32, 32))
    [(_, expected)] = texts.pieces(rows[1], cpu)
    assert torch.equal(unusual.ids, expected.ids)
