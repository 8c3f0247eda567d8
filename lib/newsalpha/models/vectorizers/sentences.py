"""Sentence embeddings: the mean of a frozen Hugging Face encoder's last layer."""

import os
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from newsalpha.models.corpus import Corpus, Documents
from newsalpha.models.language.encoders import Embedding
from newsalpha.models.language.weights import Weights
from newsalpha.models.reading import Reading
from newsalpha.models.spool import Spool


class SentenceVectors(TransformerMixin, BaseEstimator):
    """Give each document the mean of a frozen encoder's last layer over its readable text.

    Parameters
    ----------
    encoder : str or Path, default="sentence-transformers/all-MiniLM-L6-v2"
        A name on huggingface.co, or a folder. It must have safetensors weights.
    max_tokens : int, default=512
        A longer text is cut off.
    precision : "auto" or "float32", default="float32"
    revision, device, masked, twin
        As in `Pretrained`.

    Examples
    --------
    With a BERT of 64 dimensions in the folder `encoder`:

    >>> SentenceVectors("encoder").fit_transform(["Profit rose."]).shape
    (1, 64)
    """

    revision_: str | None = None

    def __init__(
        self,
        encoder: str | os.PathLike[str] = "sentence-transformers/all-MiniLM-L6-v2",
        max_tokens: int = 512,
        *,
        revision: str | None = None,
        precision: str = "float32",
        device: str = "auto",
        masked: bool = False,
        twin: bool = False,
    ) -> None:
        self.encoder = encoder
        self.max_tokens = max_tokens
        self.revision = revision
        self.precision = precision
        self.device = device
        self.masked = masked
        self.twin = twin

    def fit(self, X: Documents, y: np.ndarray | None = None) -> Self:
        """Fix the encoder's revision. There is nothing to learn."""
        self.revision_ = Weights.current(self.encoder, self.revision).revision
        return self

    def transform(self, X: Documents) -> np.ndarray:
        """Return a row for each document."""
        corpus = Corpus.of(X)
        if len(corpus) == 0:
            return np.empty((0, self._weights().config().hidden_size), np.float32)
        vectors = Spool(np.float32)
        for batch in self.reading().values(corpus):
            vectors.append(batch)
        return vectors.array().reshape(len(corpus), -1)

    def reading(self) -> Reading:
        """Say what is asked of the encoder."""
        question = Embedding(self._weights(), self.max_tokens, self.precision, self.device)
        return Reading(question=question, is_masked=self.masked, has_twin=self.twin, reads_training_rows=True)

    def _weights(self) -> Weights:
        return Weights.pinned(self.encoder, self.revision, self.revision_)
