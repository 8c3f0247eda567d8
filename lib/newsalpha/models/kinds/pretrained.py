"""A Hugging Face text classifier, used as it is."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import Encoder, FrozenParameters, Value, parameter_set
from newsalpha.settings.types import Positive


@parameter_set
class ClassifierParameters(FrozenParameters):
    encoder: Encoder = "ProsusAI/finbert"
    """The classifier's name on huggingface.co, or its folder."""
    labels: dict[str, Value] | None = None
    """What each of the classifier's labels adds to the score, unless they are positive, negative and neutral."""
    max_tokens: Positive = 512
    """A longer text is cut off after this many tokens."""


KIND = Kind(
    estimator="newsalpha.models.estimators.untrained:Pretrained",
    parameters=ClassifierParameters,
    needs_no_training=True,
)
