"""How a model reads documents with a frozen model: what it asks, and what it shows of each document."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from newsalpha.models.corpus import Corpus
from newsalpha.models.language.answers import Answers
from newsalpha.models.language.masking import MASK, Story
from newsalpha.models.language.question import Question


def text_alone(story: Story) -> str:
    return story.text


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One use of a frozen model."""

    question: Question
    is_masked: bool  # whether the company's name is hidden
    has_twin: bool  # whether the test rows are also read the other way
    reads_training_rows: bool
    write: Callable[[Story], str] = text_alone  # gives the text that is asked about
    max_failed_share: float = 1

    def values(self, corpus: Corpus) -> Iterator[np.ndarray]:
        """Yield the model's answers, a batch of documents at a time."""
        answers = corpus.answers or Answers.temporary()
        for texts in self.texts(corpus):
            yield answers.of(self.question, texts)

    def texts(self, corpus: Corpus) -> Iterator[list[str]]:
        """Yield the texts that are asked about, a batch of documents at a time."""
        is_turned_round = corpus.is_twin and self.has_twin
        start = 0
        for batch in corpus.batches("readable"):
            texts = [text or "" for text in batch.to_pylist()]
            documents = corpus.take(slice(start, start + len(texts)))
            yield list(map(self.write, _stories(texts, documents, is_masked=self.is_masked != is_turned_round)))
            start += len(texts)


def _stories(texts: list[str], documents: Corpus, is_masked: bool) -> list[Story]:
    companies = documents.column("company")
    if documents.names is None:  # outside a study, where the `company` column is all that is known
        if is_masked:
            raise ValueError("masking needs the companies of a study. Outside one, mask the texts and set masked=False")
        names = [MASK] * len(texts) if companies is None else companies.tolist()
        return list(map(Story, names, texts))
    sessions = np.asarray(documents.column("session"), "datetime64[D]")
    listings = documents.names.listings(np.asarray(companies), sessions)
    return documents.names.masked(texts, listings) if is_masked else documents.names.named(texts, listings)
