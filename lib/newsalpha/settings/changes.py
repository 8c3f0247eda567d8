"""What differs between two dumps of settings."""

from typing import Any


def differences(one: dict[str, Any], other: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Both values, by the dotted key that `--set` takes."""
    ours, theirs = _flattened(one), _flattened(other)
    return {key: (ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)}


def _flattened(value: Any, key: str = "") -> dict[str, Any]:
    if isinstance(value, dict) or isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: leaf for step, inner in pairs for name, leaf in _flattened(inner, f"{key}.{step}").items()}
    return {key[1:]: value}
