"""The device that a network runs on, and its precision."""

import os

import torch

from newsalpha.errors import InputError


def choose_device(name: str) -> torch.device:
    """Return the named device. "auto" is this process's GPU if there is one, and otherwise the CPU."""
    if name == "auto":
        number_on_this_machine = os.environ.get("LOCAL_RANK", "0")  # set by torchrun
        name = f"cuda:{number_on_this_machine}" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    available = {"cuda": torch.cuda.device_count, "mps": torch.mps.device_count}
    if kind in available and int(number or 0) >= available[kind]():
        raise InputError(f"device: {name} was asked for, and torch finds no such GPU.")
    return torch.device(name)


def device_of(module: torch.nn.Module) -> torch.device:
    return next(module.parameters()).device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Say whether the device has instructions for bfloat16. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 on a GPU that has it. It keeps float32's range, so gradients need no scaling."""
    if device.type == "cuda" and has_fast_bfloat16(device):
        return torch.autocast("cuda", torch.bfloat16)
    return torch.autocast("cpu", torch.bfloat16, enabled=False)
