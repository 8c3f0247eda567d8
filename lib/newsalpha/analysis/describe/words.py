"""Which words go with up and with down: TF-IDF summed by class."""

import numpy as np
import pandas as pd
from scipy import sparse

from newsalpha.analysis.describe.facts import Neighbours
from newsalpha.corpus.labels.measures import classify
from newsalpha.models.corpus import Corpus
from newsalpha.models.vectorizers.ngrams import Ngrams
from newsalpha.models.vectorizers.sparse_rows import weigh_rows
from newsalpha.storage.schemas.columns import CLASSES, MEASURES

TERMS = 25_000
NEIGHBOURS = 8
_DEVIATION_WORDS = 10_000
_TINY = 1e-30  # in place of a divisor of zero
_LEAST_VARIATION = 1e-12


def class_statistics(up: np.ndarray, down: np.ndarray) -> pd.DataFrame:
    """Judge each term by its weights in the two classes.

    Its rate is the class's share of its weight, and its frequency is its share of the class's weight. Its score is
    the harmonic mean of the CDFs of the two.
    """
    columns = {"up": up, "down": down}
    for name, own in (("up", up), ("down", down)):
        frequency = own / max(own.sum(), _TINY)
        # Drawn toward a half, or the rare terms that happen to occur in one class alone would lead.
        rate_cdf = _cdf((own + 1) / (up + down + 2))
        frequency_cdf = _cdf(frequency)
        columns[f"{name}_rate"] = own / np.maximum(up + down, _TINY)
        columns[f"{name}_frequency"] = frequency
        columns[f"{name}_score"] = 2 * rate_cdf * frequency_cdf / (rate_cdf + frequency_cdf)
    return pd.DataFrame(columns)


def _cdf(values: np.ndarray) -> np.ndarray:
    """Return for each value the share of the values that are no larger."""
    return pd.Series(values).rank(method="max", pct=True).to_numpy()


class Words:
    """The TF-IDF of the commonest words, pairs and triples in some labelled documents."""

    def __init__(self, corpus: Corpus) -> None:
        counter = Ngrams("words", (1, 3), TERMS, weighting="counts")
        matrix = counter.fit_transform(corpus)
        self._corpus = corpus
        self._terms = counter.get_feature_names_out()
        self._words_in_term = counter.column_lengths()
        self._single_words = np.flatnonzero(self._words_in_term == 1)
        self._counts = np.bincount(matrix.indices, weights=matrix.data, minlength=matrix.shape[1])
        weigh_rows(matrix.data, matrix.indices, matrix.indptr, counter.idf_)  # the counts become TF-IDF in place
        self._tfidf = matrix

    def table(self) -> pd.DataFrame:
        """Make the rows of the words table, the commonest terms first."""
        codes = pd.Categorical(np.asarray(self._corpus.column("label")), CLASSES).codes
        statistics = class_statistics(up=self._weights(codes, "up"), down=self._weights(codes, "down"))
        terms = pd.DataFrame({"term": self._terms, "words": self._words_in_term, "count": self._counts.astype(int)})
        return terms.join(statistics).sort_values(["count", "term"], ascending=[False, True])

    def deviations(self, threshold: float) -> dict[str, float]:
        """Measure how differently each measure's up and down documents use the commonest words."""
        by_count = np.argsort(-self._counts[self._single_words], kind="stable")
        commonest = self._single_words[by_count[:_DEVIATION_WORDS]]
        deviations: dict[str, float] = {}
        for measure in MEASURES:
            values = self._corpus.numbers(f"value_{measure}")
            if np.isnan(values).all():
                continue
            codes = classify(values, threshold)
            up = self._weights(codes, "up")[commonest]
            down = self._weights(codes, "down")[commonest]
            relative_gaps = np.abs(up - down) / np.maximum((up + down) / 2, _TINY)
            deviations[measure] = float(relative_gaps.sum())
        return deviations

    def neighbours(self, words: list[str]) -> Neighbours:
        """Find for each of these words the others that occur in most nearly the same documents."""
        names: list[str] = self._terms[self._single_words].tolist()
        likenesses = self._likenesses([names.index(word) for word in words])
        neighbours = {}
        for word, likeness in zip(words, likenesses, strict=True):
            nearest = np.argsort(-likeness, kind="stable")[: NEIGHBOURS + 1]  # the word itself may be among them
            others = [names[place] for place in nearest if names[place] != word and likeness[place] > 0]
            neighbours[word] = others[:NEIGHBOURS]
        return neighbours

    def _weights(self, codes: np.ndarray, name: str) -> np.ndarray:
        """Sum each term's TF-IDF over the documents of one class."""
        is_in_class = codes == CLASSES.index(name)
        return np.asarray(is_in_class.astype(np.float32) @ self._tfidf, float)

    def _likenesses(self, wanted: list[int]) -> np.ndarray:
        """Return a row for each wanted single word, proportional to its correlation with every single word.

        By cosine, the commonest words would be near to all.
        """
        columns = sparse.csr_array(self._tfidf[:, self._single_words])
        document_count, word_count = columns.shape
        sums = np.bincount(columns.indices, weights=columns.data, minlength=word_count)
        squares = np.bincount(columns.indices, weights=columns.data**2, minlength=word_count)
        products = (columns[:, wanted].T @ columns).toarray()
        covariances = products - np.outer(sums[wanted], sums) / document_count
        variations = np.maximum(squares - sums**2 / document_count, _LEAST_VARIATION)
        return np.asarray(covariances / np.sqrt(variations))
