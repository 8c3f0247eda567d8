"""The news behind a score: its headlines, and how far the score falls when each word is taken out of the text.

Taking words out works for any model.
"""

import re
from collections import Counter
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.analysis.report.lookup import company_rows, month_rows
from newsalpha.analysis.report.plain import Record
from newsalpha.analysis.report.quotes import choose_quotes
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.models.training.facts import TrainingFacts, fold_of
from newsalpha.storage.schemas import beside

if TYPE_CHECKING:
    from newsalpha.models.base import TextModel

_WORDS_SHOWN = 6
_LEAST_EFFECT = 1e-9  # anything smaller is rounding
# Each word that is tried costs one more prediction of each document.
_WORDS_TRIED = 300
_WORDS_TRIED_IF_PRETRAINED = 12
_MOST_DOCUMENTS = 10
_MOST_CHARACTERS = 20_000


class WordEffect(NamedTuple):
    word: str
    effect: float  # what it adds to the score


class TradeNews(Record, frozen=True):
    headlines: list[str]  # those whose words moved the score the most
    more_headlines: int
    passages: list[str]  # from the stories, with the words that those headlines lack
    words: list[WordEffect] | None  # None if the model cannot be loaded here


class Drivers:
    """Explains the scores of a study's selected models."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._folds = tables.facts_of("predictions", TrainingFacts).folds
        self._model_of_fold = cache(self._load_model)

    def news(self, company: str, session: date) -> TradeNews:
        """Quote a company's news of one session. In a document without headlines, paragraphs stand for them."""
        words = self.word_effects(company, session)
        documents = company_rows(self._tables, "documents", company, session, ["headlines", "readable"]).to_pylist()
        headlines: list[str] = []
        for document in documents:
            own_headlines = [headline for headline in document["headlines"] if headline]
            headlines += own_headlines or filter(None, document["readable"].split("\n\n"))
        text = "\n".join(document["readable"] for document in documents)
        return TradeNews(**choose_quotes(headlines, text, dict(words or ()))._asdict(), words=words)

    def word_effects(self, company: str, session: date) -> list[WordEffect] | None:
        """Find the words that move a company's score the most. Return None if no model can be loaded for it."""
        from newsalpha.models.language.answers import Answers
        from newsalpha.models.opening import corpus_of

        fold = fold_of(self._folds, session)
        model = self._model_of_fold(fold) if fold >= 0 else None
        if model is None:
            return None
        documents = self._features(company, session)
        if documents is None:
            return []
        words = _commonest_words(documents, _WORDS_TRIED_IF_PRETRAINED if model.pretrained_on() else _WORDS_TRIED)
        # These made-up texts are neither kept with the study's answers nor sent to a server, which may charge for them.
        answers = Answers.temporary(may_call_servers=False)
        try:
            scores = model.forecast(corpus_of(_with_each_word_left_out(documents, words), self._tables, answers))
        except InputError:  # its encoder is not on this machine, or its model is on a server
            return None
        whole, *without_each = scores.reshape(len(documents), -1).mean(axis=0)
        effects = [WordEffect(word, float(whole - score)) for word, score in zip(words, without_each, strict=True)]
        effects.sort(key=lambda one: -abs(one.effect))
        return [one for one in effects[:_WORDS_SHOWN] if abs(one.effect) > _LEAST_EFFECT]

    def _load_model(self, fold: int) -> "TextModel | None":
        from newsalpha.models.saving import load_model

        try:
            return load_model(self._tables.source("predictions").file(self._folds[fold].selected_fit.file))
        except InputError:  # a user's own types, or no torch on this machine
            return None

    def _features(self, company: str, session: date) -> pa.Table | None:
        """Read what the model is given of a company's first documents of a session, if there are any."""
        rows = company_rows(self._tables, "features", company, session).slice(0, _MOST_DOCUMENTS)
        if len(rows) == 0:
            return None
        return beside(rows, month_rows(self._tables, "covariates", session))


def _texts(documents: pa.Table, column: str) -> list[str]:
    return [text.as_py()[:_MOST_CHARACTERS] for text in documents[column]]


def _commonest_words(documents: pa.Table, most: int) -> list[str]:
    counts = Counter(word for text in _texts(documents, "tokens") for word in text.split())
    return [word for word, _ in counts.most_common(most)]


def _with_each_word_left_out(documents: pa.Table, words: list[str]) -> pa.Table:
    """Repeat each document: first whole, and then once without each of the words."""
    tokens = [variant for text in _texts(documents, "tokens") for variant in _token_variants(text, words)]
    readable = [variant for text in _texts(documents, "readable") for variant in _readable_variants(text, words)]
    repeats = np.repeat(np.arange(len(documents)), len(words) + 1)
    copies = documents.drop_columns(["tokens", "readable"]).take(repeats)
    return copies.append_column("tokens", pa.array(tokens)).append_column("readable", pa.array(readable))


def _token_variants(text: str, words: list[str]) -> list[str]:
    tokens = text.split()
    without_each = [" ".join(token for token in tokens if token != word) for word in words]
    return [" ".join(tokens), *without_each]


def _readable_variants(text: str, words: list[str]) -> list[str]:
    """Keep the text's case and punctuation, and take a word out in whatever case it has."""
    pieces = np.array(re.split(r"(\W+)", text), object)
    lower_case = np.array([piece.lower() for piece in pieces], object)
    without_each = ["".join(pieces[lower_case != word.lower()]) for word in words]
    return [text, *without_each]
