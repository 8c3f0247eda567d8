"""Logistic regression."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import LinearParameters, parameter_set


@parameter_set
class LogisticParameters(LinearParameters):
    one_vs_rest: bool = False
    """Whether to fit each class against the rest, in place of one multinomial regression."""


KIND = Kind(
    estimator="newsalpha.models.estimators.linear:Logistic",
    parameters=LogisticParameters,
)
