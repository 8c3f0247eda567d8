"""Multinomial naive Bayes."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import NgramParameters, Strength, Weighting, parameter_set


@parameter_set
class NaiveBayesParameters(NgramParameters):
    weighting: Weighting = "counts"
    alpha: Strength = 1.0
    """What is added to every count, to smooth them."""


KIND = Kind(
    estimator="newsalpha.models.estimators.bayes:NaiveBayes",
    parameters=NaiveBayesParameters,
)
