"""A Hugging Face model at one revision, loaded for fast inference. Only safetensors are read, and no code is run."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from newsalpha.errors import InputError
from newsalpha.models.pytorch.devices import has_fast_bfloat16

_DECIDING_FILES = (".safetensors", ".json", ".txt", ".model", ".jinja")


@dataclass(frozen=True)
class Weights:
    """A model's name or folder, and what it held when the study was trained."""

    name: str
    revision: str  # a commit on the hub, or a digest of the folder's files

    @classmethod
    def current(cls, name: str | os.PathLike[str], revision: str | None = None) -> "Weights":
        """Pin what a folder holds now, or what a branch, tag or commit on the hub stands for."""
        name = os.fspath(name)
        if not os.path.isdir(name):
            return cls(name, _commit(name, revision))
        files = sorted(path for path in Path(name).iterdir() if path.suffix in _DECIDING_FILES)
        return cls(name, _digest(tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)))

    @classmethod
    def pinned(cls, name: str | os.PathLike[str], asked: str | None, found: str | None) -> "Weights":
        """Take the revision that a fit has `found`, or before any fit the one that is `asked` for."""
        return cls(os.fspath(name), found) if found else cls.current(name, asked)

    def describe(self, model: transformers.PreTrainedModel) -> str:
        """Say which revision is loaded, and where."""
        precision = str(model.base_model.dtype).removeprefix("torch.")
        return f"revision {self.revision[:12]}, on this machine's {model.device.type} in {precision}"

    def config(self) -> transformers.PreTrainedConfig:
        with _explained(self.name):
            return transformers.AutoConfig.from_pretrained(self.name, **self._options())

    def tokenizer(self) -> Any:
        with _explained(self.name):
            return transformers.AutoTokenizer.from_pretrained(self.name, **self._options())

    def model(self, auto_class: Any, dtype: torch.dtype, must_be_whole: bool = True) -> transformers.PreTrainedModel:
        """Load the model. One that lacks a layer is refused, since transformers would fill that with random numbers."""
        with _explained(self.name):
            model, found = auto_class.from_pretrained(
                self.name,
                use_safetensors=True,
                dtype=dtype,
                attn_implementation=None,  # a model's own choice could name a kernel to fetch
                output_loading_info=True,
                **self._options(),
            )
        if must_be_whole and found["missing_keys"]:
            raise InputError(f"'{self.name}' was not trained for this task: it lacks {min(found['missing_keys'])}.")
        return model.eval()

    def _options(self) -> dict[str, Any]:
        is_current = False
        with suppress(InputError):  # a machine without a network may have only the pinned revision
            is_current = Weights.current(self.name) == self
        if not is_current and os.path.isdir(self.name):
            raise InputError(f"{self.name}: its files have changed since the study was trained. Run the study again.")
        # Only for `main` does transformers look for the hub's own safetensors copy of a model that has none.
        return {"revision": "main" if is_current else self.revision, "trust_remote_code": False}


def dtype_for(precision: str, device: torch.device) -> torch.dtype:
    return torch.bfloat16 if precision == "auto" and has_fast_bfloat16(device) else torch.float32


def in_full_precision(head: torch.nn.Module) -> None:
    """Let a model's last layers work in float32. In bfloat16's three digits many texts would get the same score."""
    head.float()
    head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot load '{name}', as a folder or from Hugging Face: {cause}") from None


@lru_cache
def _commit(name: str, revision: str | None) -> str:
    """The hub's cache keeps each commit's files in a folder of that name."""
    with _explained(name):
        return Path(str(transformers.utils.cached_file(name, "config.json", revision=revision))).parent.name


@lru_cache
def _digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    """Hash some files. Their sizes and times are only part of the cache's key."""
    digest = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
