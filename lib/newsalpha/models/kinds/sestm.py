"""SESTM, which screens for words of sentiment and scores each text between two topics."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import ModelParameters, Strength, parameter_set
from newsalpha.settings.types import Positive


@parameter_set
class SestmParameters(ModelParameters):
    words: Positive = 100
    """The number of words of sentiment to keep on each side."""
    min_count: Positive | None = None
    """How often a word must occur to be screened; by default that follows from the corpus."""
    penalty: Strength = 10.0
    """How strongly a text's score is drawn toward the middle."""


KIND = Kind(
    estimator="newsalpha.models.estimators.sestm:Sestm",
    parameters=SestmParameters,
)
