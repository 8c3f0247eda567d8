"""A Hugging Face encoder, fine-tuned on the readable text."""

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import Encoder, NetworkParameters, PretrainedParameters, Strength, parameter_set
from newsalpha.settings.types import Positive


@parameter_set
class BertParameters(NetworkParameters, PretrainedParameters):
    encoder: Encoder = "google-bert/bert-base-uncased"
    """The encoder's name on huggingface.co, or its folder."""
    max_tokens: Positive = 500
    """A longer text is cut off after this many tokens."""
    epochs: Positive = 3
    batch_size: Positive = 32
    learning_rate: Strength = 5e-5


KIND = Kind(
    estimator="newsalpha.models.networks.bert:Bert",
    parameters=BertParameters,
)
