"""The default model: ridge regressions on the words, blended with the figures and the covariates."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import NEWS_COVARIATES, NgramParameters, Strength, parameter_set
from newsalpha.settings.models import Covariate


@parameter_set
class StackParameters(NgramParameters):
    penalty: Strength = 100.0
    """The strength of the ridge regressions' regularisation."""
    covariates: tuple[Covariate, ...] = NEWS_COVARIATES
    """What the model sees beside the text."""


KIND = Kind(
    estimator="newsalpha.models.estimators.stack:Stack",
    parameters=StackParameters,
    preset={"covariates": NEWS_COVARIATES},
    refits_yearly=True,
    fits_in_threads=True,
    takes_inputs=True,
)
