"""The device that a network runs on, its precision, and arithmetic that comes out the same each time."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from newsalpha.core.processes import process_count
from newsalpha.errors import InputError

_FIRST_WITH_BFLOAT16 = (8, 0)  # CUDA's compute capability, that of the A100


def choose_device(name: str) -> torch.device:
    """Return the named device. "cuda" is this process's GPU, and "auto" is that if there is one, or else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.device_count() else "cpu"
    if name not in ("cpu", "cuda") and process_count() > 1:
        raise InputError(f"device: under torchrun, all processes would share {name}. With cuda, each has its own GPU.")
    device = _named(name)
    if not _is_present(device):
        raise InputError(f"device: {device} was asked for, and torch finds no such GPU.")
    return device


def device_for_predicting(name: str) -> torch.device:
    """Return the named device where this machine has it. A model may have been trained on another machine."""
    for device in (_named(name), _named("cuda")):
        if _is_present(device):
            return device
    return torch.device("cpu")


def _named(name: str) -> torch.device:
    if name in ("auto", "cuda"):
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))  # which torchrun sets
    return torch.device(name)


def _is_present(device: torch.device) -> bool:
    if device.type == "cuda":
        return 0 <= device.index < torch.cuda.device_count()
    return device.type == "cpu" or torch.backends.mps.is_available()


def device_of(module: torch.nn.Module) -> torch.device:
    return next(module.parameters()).device


def as_current(device: torch.device) -> AbstractContextManager[object]:
    """Make a GPU the one that torch means where none is named, as in NCCL, CUDA graphs and the random state."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Say whether the device has instructions for bfloat16. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _FIRST_WITH_BFLOAT16
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, is_wanted: bool) -> AbstractContextManager[object]:
    """Multiply matrices in bfloat16. It keeps float32's range, so gradients need no scaling."""
    return torch.autocast(device.type, torch.bfloat16) if is_wanted else nullcontext()


def exact_convolutions() -> AbstractContextManager[object]:
    """Keep cuDNN from rounding float32 to ten bits, and from choosing its algorithm by a stopwatch."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False)


@contextmanager
def repeatable(device: torch.device, seed: int) -> Iterator[None]:
    """Let the same work give the same bits each time. The caller's random state and settings come back afterwards."""
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    memory = torch.utils.deterministic
    was_filling = memory.fill_uninitialized_memory  # type: ignore[attr-defined]
    gpus = [] if device.type == "cpu" else [device]
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # which older releases of torch insist on
    with as_current(device), torch.random.fork_rng(gpus), exact_convolutions():
        torch.manual_seed(seed)
        # On Apple's GPUs torch has no deterministic gradient of an embedding, and would refuse to train.
        torch.use_deterministic_algorithms(device.type != "mps")
        memory.fill_uninitialized_memory = False  # type: ignore[attr-defined]  # a check that only costs time
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(was_deterministic, warn_only=only_warned)
            memory.fill_uninitialized_memory = was_filling  # type: ignore[attr-defined]
