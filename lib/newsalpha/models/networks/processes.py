"""Training in several processes under torchrun. In a single process, all of this does nothing."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from newsalpha.core.processes import process_count
from newsalpha.models.pytorch.devices import device_of


def across_processes(module: nn.Module, may_skip_parameters: bool) -> nn.Module:
    """Wrap a module so that all processes start from the first one's weights, and average their gradients."""
    if process_count() == 1:
        return module
    device = device_of(module)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    # Training changes no buffer, and the processes may run the module unequally often for one batch.
    return DistributedDataParallel(module, broadcast_buffers=False, find_unused_parameters=may_skip_parameters)


def without_averaging(module: nn.Module) -> AbstractContextManager[object]:
    """Let gradients add up in this process, until a backward pass outside this context averages them."""
    if isinstance(module, DistributedDataParallel):
        return module.no_sync()
    return nullcontext()


def sum_over_processes(values: torch.Tensor) -> list[float]:
    if process_count() > 1:
        distributed.all_reduce(values)
    return values.tolist()


def first_process_values(values: Sequence[float], device: torch.device) -> Sequence[float]:
    """Return the values that the first process gives, in every process."""
    if process_count() == 1:
        return values
    shared = torch.tensor(values, dtype=torch.float64, device=device)
    distributed.broadcast(shared, src=0)
    return shared.tolist()
