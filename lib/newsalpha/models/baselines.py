"""What text has to beat."""

import numpy as np

from newsalpha.models.base import Labelled, NothingToLearn, TextModel
from newsalpha.models.corpus import Corpus

_PRIOR_DOCUMENTS = 20


class ZeroR(TextModel):
    """The class shares of the training rows."""

    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        raise NothingToLearn


class CompanyOnly(TextModel):
    """Each company's own class shares, drawn toward everyone's. Knowing which stock is volatile already earns F1."""

    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        self.companies_, owners = np.unique(_companies(training.corpus), return_inverse=True)
        counts = np.tile(_PRIOR_DOCUMENTS * self.shares_, (len(self.companies_) + 1, 1))  # a last row for strangers
        np.add.at(counts, (owners, training.codes), 1)
        self.log_shares_ = np.log(counts / counts.sum(axis=1, keepdims=True))

    def _scores(self, corpus: Corpus) -> np.ndarray:
        companies = _companies(corpus)
        return np.asarray(
            self.log_shares_[
                np.where(np.isin(companies, self.companies_), np.searchsorted(self.companies_, companies), -1)
            ]
        )


def _companies(corpus: Corpus) -> np.ndarray:
    companies = corpus.column("company")
    if companies is None:
        raise ValueError("this model needs a table with a `company` column")
    return companies.astype(str)
