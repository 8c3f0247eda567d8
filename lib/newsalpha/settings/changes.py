"""What differs between dumps of settings. A dump is JSON: dictionaries, lists and plain values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from newsalpha.settings.models import FILE_PARAMETERS
from newsalpha.settings.sections import Settings

_PATH_KEYS = ("path", "pipeline", "lemmatizer", "jar", *FILE_PARAMETERS)


def without_paths(dump: Any) -> Any:
    """Drop every key that holds a path, so that the dump stays the same when the project is moved."""
    if isinstance(dump, dict):
        return {key: without_paths(inner) for key, inner in dump.items() if key not in _PATH_KEYS}
    if isinstance(dump, list):
        return [without_paths(inner) for inner in dump]
    return dump


def differences(*dumps: Mapping[str, object]) -> dict[str, tuple[object, ...]]:
    """Return each dump's value of every setting that differs, by its dotted key. A missing one is None."""
    flat = [by_dotted_key(dump) for dump in dumps]
    keys = dict.fromkeys(key for settings in flat for key in settings)
    found = {key: tuple(settings.get(key) for settings in flat) for key in keys}
    return {key: values for key, values in found.items() if any(value != values[0] for value in values)}


def paths_in(dump: Mapping[str, object]) -> set[str]:
    """Collect the paths that a dump names."""
    values = (value for key, value in _leaves(dump.items()) if key.rpartition(".")[2] in _PATH_KEYS)
    return {value for value in values if isinstance(value, str)}


def by_dotted_key(dump: Mapping[str, object]) -> dict[str, object]:
    """Return each setting by the dotted key that `--set` takes."""
    return dict(_leaves(dump.items()))


def with_hidden_defaults(dump: Mapping[str, object]) -> dict[str, object]:
    """Return each setting by its dotted key, and also the defaults that a dump leaves out, such as `entry: close`."""
    flat = by_dotted_key(dump)
    return flat | {key: default for key, default in _hidden_defaults(Settings) if key not in flat}


def _hidden_defaults(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _hidden_defaults(type(field.default), f"{prefix}{name}.")
        elif field.exclude_if and isinstance(field.default, str | int | float):
            yield f"{prefix}{name}", field.default


def _leaves(entries: Iterable[tuple[object, object]], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield each innermost value with its dotted key. A list of plain values counts as one value."""
    for step, value in entries:
        key = f"{prefix}{step}"
        if isinstance(value, dict):
            yield from _leaves(value.items(), f"{key}.")
        elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
            yield from _leaves(enumerate(value), f"{key}.")
        else:
            yield key, value
