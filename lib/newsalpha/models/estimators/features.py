"""Bases for the models of a feature matrix. Each fits the vectorizer that its parameters ask for."""

from typing import Any

import numpy as np
from scipy import sparse

from newsalpha.models.base import Labelled, NothingToLearn, TextModel
from newsalpha.models.corpus import Corpus
from newsalpha.models.kind import explaining_missing_library
from newsalpha.models.parameters import FeatureParameters, NgramParameters
from newsalpha.models.pretrained import PretrainedSource, pretrained_sources
from newsalpha.models.reading import Reading
from newsalpha.models.spool import row_slices, scratch
from newsalpha.models.vectorizers import Matrix, Vectorizer
from newsalpha.models.vectorizers.annotator import AnnotatorVectors
from newsalpha.models.vectorizers.ngrams import Ngrams
from newsalpha.models.vectorizers.word_vectors import WordVectors

ROWS_AT_ONCE = 1 << 14  # of a dense matrix, which may lie in a file
_LEAST_VARIANCE = 1e-12


class NgramModel(TextModel, NgramParameters):
    """A model of word or character n-grams."""

    def _fit_ngrams(self, training: Labelled) -> sparse.csr_array:
        """Learn the vocabulary, and return the training rows' matrix."""
        self.features_ = Ngrams.from_parameters(self)
        matrix = self.features_.fit_transform(training.corpus)
        if matrix.shape[1] == 0:
            raise NothingToLearn
        return matrix


class FeatureModel(TextModel, FeatureParameters):
    """A model of n-grams or of dense features. Dense ones are standardised, to rows about as long as TF-IDF's."""

    def pretrained_on(self) -> list[PretrainedSource]:
        if self.features == "sentences":
            return pretrained_sources(self.encoder, self.knowledge_cutoff)
        if self.features == "word2vec":
            return pretrained_sources(self.word_vectors, self.knowledge_cutoff)
        return []

    def readings(self) -> list[Reading]:
        if self.features != "sentences":
            return []
        vectors: Any = getattr(self, "features_", None) or self._new_vectorizer()
        return [vectors.reading()]

    def _fit_features(self, training: Labelled) -> Matrix:
        """Fit the vectorizer, and return the training rows' matrix."""
        self.features_ = self._new_vectorizer()
        matrix = self.features_.fit_transform(training.corpus, training.codes)
        if matrix.shape[1] == 0:
            raise NothingToLearn
        if not isinstance(matrix, np.ndarray):
            return matrix
        rows, columns = matrix.shape
        self.mean_ = matrix.mean(axis=0, dtype=float)
        squares = sum(((matrix[some] - self.mean_) ** 2).sum(axis=0) for some in row_slices(rows, ROWS_AT_ONCE))
        self.scale_ = np.sqrt(np.maximum(squares / rows, _LEAST_VARIANCE) * columns)
        return self._standardised(matrix)

    def _features(self, corpus: Corpus) -> Matrix:
        matrix = self.features_.transform(corpus)
        return self._standardised(matrix) if isinstance(matrix, np.ndarray) else matrix

    def _new_vectorizer(self) -> Vectorizer:
        match self.features:
            case "words" | "characters":
                return Ngrams.from_parameters(self)
            case "word2vec":
                return WordVectors.from_parameters(self)
            case "doc2vec":
                with explaining_missing_library(needed_by="doc2vec"):
                    from newsalpha.models.vectorizers.doc2vec import DocumentVectors

                return DocumentVectors.from_parameters(self)
            case "sentences":
                with explaining_missing_library(needed_by="SentenceVectors"):
                    from newsalpha.models.vectorizers.sentences import SentenceVectors

                return SentenceVectors(
                    self.encoder,
                    self.max_tokens,
                    revision=self.revision,
                    precision=self.precision,
                    device=self.device,
                    masked=self.masked,
                    twin=self.twin,
                )
        return AnnotatorVectors()

    def _standardised(self, matrix: np.ndarray) -> np.ndarray:
        scaled = scratch(matrix.size, np.float32).reshape(matrix.shape)
        for some in row_slices(len(matrix), ROWS_AT_ONCE):
            scaled[some] = (matrix[some] - self.mean_) / self.scale_
        return scaled
