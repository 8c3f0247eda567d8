"""Changing a study file's values by dotted keys, as `--set` does, before they are validated."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from newsalpha.errors import InputError
from newsalpha.settings.types import listed

# Setting one of these takes the place of the other in the file.
_RIVALS = {"backtest.share": "backtest.min_confidence", "backtest.min_confidence": "backtest.share"}
_LISTS = ("news", "ticks", "models")
_BRACKETED_INDEX = re.compile(r"\[(\d+)\]")

Container = dict[Any, Any] | list[Any]  # as YAML gives them


@dataclass(frozen=True)
class Given:
    """A study's keys as the user gave them: without the defaults, some of which follow other keys."""

    keys: dict[str, Any]
    origin: str  # what messages call them, such as the study file's path
    folder: str  # from which relative paths start

    def changed(self, overrides: Mapping[str, object]) -> "Given":
        """Return a copy in which these dotted keys have other values."""
        keys = dict(self.keys)
        apply_overrides(keys, overrides)
        return replace(self, keys=keys)


def apply_overrides(given: dict[str, Any], overrides: Mapping[str, object]) -> None:
    """Set each dotted key, such as `models.0.C`, in a study file's values."""
    for key, value in overrides.items():
        rival = _RIVALS.get(key)
        if rival and rival not in overrides and value is not None:
            _assign(given, rival, None)
        _assign(given, key, _with_paths_as_text(value))


def _with_paths_as_text(value: object) -> object:
    """Turn every Path, at any depth, into the text that a study file would hold."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, dict):
        return {key: _with_paths_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_paths_as_text(inner) for inner in value]
    if isinstance(value, tuple):
        return tuple(_with_paths_as_text(inner) for inner in value)
    return value


def _assign(given: dict[str, Any], key: str, value: object) -> None:
    """Walk down a dotted key, making what is missing on the way, and set the value at its end."""
    steps = _steps(key)
    short_form_key = "name" if steps[0] == "models" else "path"
    container: Container = given
    container_name = ""
    for step, next_step in pairwise(steps):
        index = _index(container, step, key, container_name)
        child = container[index] if isinstance(container, list) else container.get(index)
        if next_step.isdigit() and step in _LISTS:  # one entry may stand for a list of one
            child = list(listed(child))
        container[index] = _own_container(child, short_form_key)
        container = container[index]
        container_name = step
    container[_index(container, steps[-1], key, container_name)] = value


def _steps(key: str) -> list[str]:
    if key.startswith("spark."):  # Spark's own option names hold dots
        return key.split(".", 1)
    return _BRACKETED_INDEX.sub(r".\1", key).split(".")


def _index(container: Container, step: str, key: str, container_name: str) -> Any:
    """Turn a step into the key of a dictionary, or the number of a list's entry."""
    if not isinstance(container, list):
        return step
    if not step.isdigit() or int(step) >= len(container):
        raise InputError(f"--set {key}: '{container_name}' is a list; name an entry, 0 to {len(container) - 1}.")
    return int(step)


def _own_container(value: object, short_form_key: str) -> Container:
    """Turn a value into a container that can be changed without changing any other key."""
    if isinstance(value, str):  # the short form of a model or of an input
        return {short_form_key: value}
    if isinstance(value, dict | list):
        return value.copy()  # a YAML alias may share it with another key
    return {}
