"""Models made of other models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from newsalpha.models.base import Labelled, TextModel
from newsalpha.models.corpus import Corpus
from newsalpha.settings import parameters

LEAST_SECTOR_ROWS = 200


class _Composite(TextModel):
    def _fitted(self, member: TextModel, training: Labelled, held: Labelled | None) -> TextModel:
        validation = held and (held.corpus, self.classes_[held.codes])
        model: TextModel = clone(member).fit(training.corpus, self.classes_[training.codes], validation)
        return model


@dataclass(kw_only=True, eq=False, repr=False)
class Average(_Composite):
    """The mean of its members' calibrated probabilities."""

    members: Any = ()

    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        self.members_ = [self._fitted(member, training, held) for member in self.members]
        self.trials_ = sum(member.trials_ for member in self.members_)

    def _scores(self, corpus: Corpus) -> np.ndarray:
        return np.asarray(np.log(np.mean([member.predict_proba(corpus) for member in self.members_], axis=0) + 1e-15))

    def pretrained_on(self) -> list[tuple[str, Any]]:
        return [source for member in self.members for source in member.pretrained_on()]


class PerSector(parameters.Wrapper, _Composite):
    """A copy of `estimator` for each sector with enough rows of every class, and one of all rows for the rest."""

    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        def among(rows: Labelled, sector: str) -> Labelled:
            is_inside = _sectors(rows.corpus) == sector
            return Labelled(rows.corpus.take(is_inside), rows.codes[is_inside])

        self.pooled_, self.by_sector_ = self._fitted(self.estimator, training, held), {}
        for sector in sorted(set(_sectors(training.corpus).tolist()) - {""}):
            rows = among(training, sector)
            if len(rows.codes) >= LEAST_SECTOR_ROWS and len(set(rows.codes)) == len(self.classes_):
                self.by_sector_[sector] = self._fitted(self.estimator, rows, held and among(held, sector))
        self.trials_ = self.pooled_.trials_

    def _scores(self, corpus: Corpus) -> np.ndarray:
        sectors, probabilities = _sectors(corpus), self.pooled_.predict_proba(corpus)
        for sector, model in self.by_sector_.items():
            probabilities[sectors == sector] = model.predict_proba(corpus.take(sectors == sector))
        return np.asarray(np.log(probabilities + 1e-15))

    def pretrained_on(self) -> list[tuple[str, Any]]:
        return list(self.estimator.pretrained_on())


def _sectors(corpus: Corpus) -> np.ndarray:
    sectors = corpus.column("sector")
    if sectors is None:
        raise ValueError("this model needs a table with a `sector` column")
    return np.array([sector or "" for sector in sectors], str)


class Own(parameters.Wrapper, TextModel):
    """Any scikit-learn style classifier of lists of texts. It is shown the texts and the labels, and nothing else."""

    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        self.estimator_ = clone(self.estimator).fit(
            list(training.corpus.texts("tokens")), self.classes_[training.codes]
        )

    def _scores(self, corpus: Corpus) -> np.ndarray:
        texts = list(corpus.texts("tokens"))
        if hasattr(self.estimator_, "predict_proba"):
            return np.asarray(np.log(self.estimator_.predict_proba(texts) + 1e-15))
        return np.asarray(self.estimator_.decision_function(texts))
