"""The settings in which a study departs from the defaults."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from newsalpha.models.catalogue import built_in_kind
from newsalpha.settings import Settings
from newsalpha.settings.changes import by_dotted_key
from newsalpha.settings.models import ModelSpec


def chosen_settings(settings: Mapping[str, Any]) -> dict[str, object]:
    """Pick them from a dump of all settings, and name them by the dotted keys that `--set` takes."""
    return by_dotted_key(_changed(settings, Settings, _defaults(Settings)))


def _changed(dump: Mapping[str, Any], section: type[BaseModel], defaults: Mapping[str, Any]) -> dict[str, Any]:
    if section is ModelSpec:
        kind = built_in_kind(dump["name"])
        plain_entry = ModelSpec.model_validate({"name": dump["name"], **(kind.preset if kind else {})})
        preset = plain_entry.model_dump(mode="json", exclude={"name"})
        defaults = {**defaults, **preset, "identity": dump.get("identity")}
    changed: dict[str, Any] = {}
    for key, value in dump.items():
        if key in defaults and value == defaults[key]:
            continue
        inner = next(_sections_in(section.model_fields[key].annotation), None) if key in section.model_fields else None
        if inner and isinstance(value, list):
            changed[key] = [_changed(entry, inner, _defaults(inner)) for entry in value]
        elif inner and isinstance(value, dict):
            own_defaults = defaults.get(key)
            departures = _changed(value, inner, _defaults(inner) | (own_defaults or {}))
            changed[key] = departures if departures or own_defaults else "on"  # as with `novelty: {}`
        else:
            changed[key] = value
    return changed


def _defaults(section: type[BaseModel]) -> dict[str, Any]:
    optional = {key: field for key, field in section.model_fields.items() if not field.is_required()}
    return {key: to_jsonable_python(field.get_default(call_default_factory=True)) for key, field in optional.items()}


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Find the section in a type such as `Sweep | None` or `tuple[NewsSource, ...]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
