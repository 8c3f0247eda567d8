"""A support vector machine with a radial kernel."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import LinearParameters, Strength, Strengths, parameter_set
from newsalpha.settings.types import Positive


@parameter_set
class RbfSvcParameters(LinearParameters):
    C: Strength | Strengths = 1.0
    gamma: Strength | None = None
    """The kernel's coefficient, which is by default scaled to the features' number and variance."""
    max_rows: Positive = 10_000
    """Only this many of the last training rows are used, since the cost is quadratic."""


KIND = Kind(
    estimator="newsalpha.models.estimators.svm:RbfSvc",
    parameters=RbfSvcParameters,
)
