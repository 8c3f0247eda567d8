"""From a checked entry under `models` to an unfitted estimator."""

from collections.abc import Mapping
from typing import Any

from newsalpha.models.base import TextModel
from newsalpha.models.estimators.combined import Average, PerSector, WithCovariates
from newsalpha.models.estimators.own import Own, configured
from newsalpha.models.kind import built_in_kind
from newsalpha.models.registered import registered_estimator
from newsalpha.settings import ModelSpec


def make_model(
    spec: ModelSpec, seed: int = 0, language: str = "en", grid_point: Mapping[str, object] | None = None
) -> TextModel:
    """Build the model of an entry that the catalogue has completed, wrapped as its `seeds` and `per_sector` ask."""
    parameters: dict[str, Any] = {**spec.parameters, **(grid_point or {})}
    if built_in_kind(spec.name):
        seed = parameters.get("seed", seed)
    copies = [_with_covariates(spec, parameters, seed + step, language) for step in range(spec.seeds)]
    model = copies[0] if spec.seeds == 1 else Average(members=copies)
    return PerSector(estimator=model) if spec.per_sector else model


def _with_covariates(spec: ModelSpec, parameters: dict[str, Any], seed: int, language: str) -> TextModel:
    model = _text_model(spec, parameters, seed, language)
    takes_covariates_itself = "covariates" in model.get_params(deep=False)
    if takes_covariates_itself:
        return model.set_params(covariates=parameters.get("covariates", spec.covariates))
    if spec.covariates:
        return WithCovariates(estimator=model, covariates=spec.covariates)
    return model


def _text_model(spec: ModelSpec, parameters: dict[str, Any], seed: int, language: str) -> TextModel:
    kind = built_in_kind(spec.name)
    if kind is None:
        return Own(estimator=configured(registered_estimator(spec.name), parameters))
    arguments = parameters | {"seed": seed}
    if spec.of:
        arguments["members"] = [make_model(member, seed, language) for member in spec.of]
    if spec.inputs:
        arguments["inputs"] = [make_model(member, seed, language) for member in spec.inputs]
    if parameters.get("stem") is True:
        arguments["stem"] = language
    return kind.estimator_class()(**arguments)
