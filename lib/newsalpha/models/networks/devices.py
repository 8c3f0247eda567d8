"""The device, its precision, and the other processes under torchrun."""

import os
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import distributed

from newsalpha.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"device: {name} was asked for, and torch finds no GPU.")
    return torch.device(name)


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 on a GPU that has it. It keeps float32's range, so gradients need no scaling."""
    is_on = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if is_on else "cpu", torch.bfloat16, enabled=is_on)


def join_processes(device: torch.device) -> tuple[int, int]:
    """This process's rank, and how many there are."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1
    if not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return distributed.get_rank(), distributed.get_world_size()
