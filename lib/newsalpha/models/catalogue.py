"""Checking a study's entries under `models` against the models that exist. No estimator of ours is imported here."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from newsalpha.errors import InputError, did_you_mean
from newsalpha.models.conflicts import refuse_conflicts
from newsalpha.models.entries import blaming
from newsalpha.models.identity import identity
from newsalpha.models.kind import KINDS, Kind, built_in_kind
from newsalpha.models.registered import register_model, registered_estimator, registered_names
from newsalpha.settings import ModelSpec, Settings
from newsalpha.settings.loading import checked

__all__ = ["BASELINES", "DEFAULT_MODEL", "built_in_kind", "completed", "register_model", "with_known_models"]

DEFAULT_MODEL = "stack"
BASELINES = ("zero_r", "company", "prices")  # fitted in every study, for the other models to be set against


def with_known_models(settings: Settings, origin: str) -> Settings:
    """Check and complete each entry under `models`. A study without any gets the default model.

    `origin` is the study file. Messages name it, and relative paths start from its folder.
    """
    folder = os.path.dirname(os.path.abspath(origin))
    given = settings.models or (ModelSpec(name=DEFAULT_MODEL),)
    with blaming(origin):
        settings = settings.model_copy(update={"models": _all_completed(given, "models", folder)})
        if settings.news:
            refuse_conflicts(settings)
    return settings


def completed(spec: ModelSpec, place: str = "models", folder: str = ".") -> ModelSpec:
    """Return an entry with its model's preset filled in, and with its parameters checked and converted.

    `place` is the entry's dotted key, for messages.
    """
    spec = _with_defaults(spec, place)
    kind = built_in_kind(spec.name)
    takes_members = kind is not None and kind.takes_members
    if bool(spec.of) != takes_members:
        raise InputError(f"{place}: `of`, a list of models, belongs to the model `average`")

    if spec.inputs and not (kind and kind.takes_inputs):
        raise InputError(f"{place}: `inputs`, a list of models, belongs to the model `stack`")

    check = _ParameterCheck(spec.name, kind, place, folder)
    parameters = check.converted(spec.parameters)
    grid = {key: [check.converted({key: value})[key] for value in values] for key, values in spec.grid.items()}
    changes = {
        "parameters": parameters,
        "grid": grid,
        "of": _all_completed(spec.of, f"{place}.of", folder),
        "inputs": _completed_inputs(spec, f"{place}.inputs", folder),
        "vintages": _checked_vintages(spec, check),
    }
    # Validated again, since a member's preset may give it labels of its own.
    return checked(ModelSpec, _keys_given(spec) | changes, place)


def _completed_inputs(spec: ModelSpec, place: str, folder: str) -> tuple[ModelSpec, ...]:
    inputs = _all_completed(spec.inputs, place, folder)
    for entry in inputs:
        kind = built_in_kind(entry.name)
        if not (kind and kind.needs_no_training):
            raise InputError(f"{place}: an input is `pretrained` or `llm`, not `{entry.name}`.")
    return inputs


def _checked_vintages(spec: ModelSpec, check: "_ParameterCheck") -> dict[date, object]:
    if not spec.vintages:
        return {}
    key = spec.weights_key
    if not {key, "knowledge_cutoff"} <= set(check.parameter_names()):
        raise InputError(f"{check.place}: `vintages` belongs to a model that has an `encoder`, or to `llm`.")
    if replaced := {key, "knowledge_cutoff", "revision"} & {*spec.parameters, *spec.grid}:
        raise InputError(f"{check.place}: `vintages` takes the place of `{min(replaced)}`, so leave that out.")
    return {day: check.converted({key: name})[key] for day, name in sorted(spec.vintages.items())}


def _all_completed(specs: Iterable[ModelSpec], place: str, folder: str) -> tuple[ModelSpec, ...]:
    """Complete every entry of a list, and report the faults of all of them at once."""
    done = []
    faults = []
    for number, spec in enumerate(specs):
        try:
            done.append(completed(spec, f"{place}.{number}", folder))
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n  ".join(faults))
    return tuple(done)


def _with_defaults(spec: ModelSpec, place: str) -> ModelSpec:
    """Add a built-in model's preset, or the identity of a user's estimator, where the entry does not say otherwise."""
    kind = built_in_kind(spec.name)
    if kind:
        return checked(ModelSpec, {**kind.preset, **_keys_given(spec)}, place)
    estimator = registered_estimator(spec.name)
    if estimator is None:
        hint = did_you_mean(spec.name.lower(), [*KINDS.names(), *registered_names()])
        raise InputError(f"{place}: there is no model '{spec.name}'. {hint}")
    return checked(ModelSpec, {"identity": identity(estimator), **_keys_given(spec)}, place)


def _keys_given(spec: ModelSpec) -> dict[str, object]:
    return {key: value for key, value in spec if key in spec.model_fields_set}


@dataclasses.dataclass(frozen=True)
class _ParameterCheck:
    """Checks values for the parameters of one model."""

    name: str
    kind: Kind | None  # none for a user's estimator, of which only the parameters' names are known
    place: str
    folder: str

    def converted(self, given: Mapping[str, object]) -> dict[str, object]:
        """Return the values in the types that the model declares, with paths made absolute."""
        self._require_known(given)
        if self.kind is None:
            return dict(given)
        try:
            valid = _validator(self.kind.parameters).validate_python(given, context={"folder": self.folder})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].replace("Input should", "should")
            raise InputError(f"{self.place}: {fault['loc'][0]}: {cause}, not {fault['input']!r:.60}.") from None
        return {key: getattr(valid, key) for key in given}

    def _require_known(self, keys: Iterable[str]) -> None:
        known = self.parameter_names()
        for key in keys:
            if key not in known:
                hint = did_you_mean(key, [*known, *ModelSpec.model_fields])
                raise InputError(f"{self.place}: unknown key '{key}'. {hint}")

    def parameter_names(self) -> list[str]:
        if self.kind:
            return [field.name for field in dataclasses.fields(self.kind.parameters)]
        estimator = registered_estimator(self.name)
        assert estimator is not None
        return list(estimator.get_params())


@cache
def _validator(parameters: type) -> TypeAdapter[Any]:
    return TypeAdapter(parameters)
