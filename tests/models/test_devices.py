"""Which device is used, on machines whose GPUs are pretended."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from newsalpha import InputError
from newsalpha.models.networks.compiled import pays_to_compile
from newsalpha.models.pytorch.devices import choose_device, device_for_predicting, repeatable


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpus, has_mps=False, local_rank=None):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
        if local_rank is not None:
            monkeypatch.setenv("LOCAL_RANK", str(local_rank))
            monkeypatch.setenv("WORLD_SIZE", "2")

    return pretend


@pytest.mark.parametrize("name", ["cuda", "auto"])
def test_under_torchrun_each_process_takes_its_own_gpu(machine, name):
    machine(gpus=2, local_rank=1)
    assert choose_device(name) == device_for_predicting(name) == torch.device("cuda:1")


@pytest.mark.parametrize("name", ["cuda:1", "mps"])
def test_processes_may_not_share_one_gpu(machine, name):
    machine(gpus=2, has_mps=True, local_rank=0)
    with pytest.raises(InputError, match=f"all processes would share {name}"):
        choose_device(name)


@pytest.mark.parametrize(("name", "gpus"), [("cuda", 0), ("cuda:1", 1), ("mps", 1)])
def test_a_missing_gpu_is_named(machine, name, gpus):
    machine(gpus)
    with pytest.raises(InputError, match=f"device: {name}.* torch finds no such GPU"):
        choose_device(name)


@pytest.mark.parametrize(
    ("name", "gpus", "has_mps", "expected"),
    [
        ("cuda:1", 2, False, "cuda:1"),
        ("cuda:1", 1, False, "cuda:0"),
        ("cuda:1", 0, False, "cpu"),
        ("mps", 0, True, "mps"),
        ("mps", 0, False, "cpu"),
        ("cpu", 2, False, "cpu"),
    ],
)
def test_a_model_predicts_on_its_device_where_that_exists(machine, name, gpus, has_mps, expected):
    machine(gpus, has_mps)
    assert device_for_predicting(name) == torch.device(expected)


def test_a_fit_is_deterministic_and_leaves_the_callers_state_alone():
    state = torch.get_rng_state()
    with repeatable(torch.device("cpu"), seed=1):
        assert torch.are_deterministic_algorithms_enabled()
        assert not torch.is_deterministic_algorithms_warn_only_enabled()  # with which attention is not deterministic
        torch.rand(3)
    assert not torch.are_deterministic_algorithms_enabled()
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("device", "steps", "size", "expected"),
    [("cuda:0", 10**5, 10, True), ("cuda:0", 100, 10, False), ("cuda:0", 10**5, 900, False), ("cpu", 10**5, 10, False)],
)
def test_only_a_long_fit_on_a_gpu_with_room_is_compiled_by_default(monkeypatch, device, steps, size, expected):
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=1000))
    inputs = SimpleNamespace(arrays=lambda: [np.zeros(size, np.uint8)])
    assert pays_to_compile(inputs, torch.device(device), steps) == expected
