"""A support vector machine on naive Bayes' log-count ratios."""

from typing import Annotated

from pydantic import Field

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import NgramParameters, Strength, Weighting, parameter_set


@parameter_set
class NbSvmParameters(NgramParameters):
    weighting: Weighting = "binary"
    C: Strength = 1.0
    """The inverse strength of regularisation."""
    beta: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The share of the support vector machine's own weights; the rest is naive Bayes'."""


KIND = Kind(
    estimator="newsalpha.models.estimators.bayes:NbSvm",
    parameters=NbSvmParameters,
)
