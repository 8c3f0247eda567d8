"""Tone by a list of positive and negative words."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import PretrainedParameters, parameter_set
from newsalpha.settings.types import Location


@parameter_set
class ToneParameters(PretrainedParameters):
    word_list: Location | None = None
    """A table with the columns `word`, `positive` and `negative`; by default a short built-in list."""


KIND = Kind(
    estimator="newsalpha.models.estimators.tone:Tone",
    parameters=ToneParameters,
)
