"""The corpus by length and time, and its most telling words."""

from collections.abc import Mapping

import msgspec
import numpy as np
import pandas as pd

from newsalpha.analysis.describe.facts import DescribeFacts
from newsalpha.analysis.report.plain import Inline, Record, records

HALF_HOURS = 48
_WEEKDAYS = 7
_LENGTH_SHARES = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
_TERMS_IN_A_CLOUD = 500
_TERMS_IN_THE_SCATTER = 1500
_TERMS_LISTED = 15
_DECIMALS = 4


class Lengths(Record, frozen=True):
    """The documents' lengths in words."""

    mean: float
    median: int
    longest: int
    quantiles: dict[str, int]  # by the share of documents that are at most this long
    bin_starts: list[int] = msgspec.field(name="from")
    documents: list[int]  # in each bin


class Months(Record, frozen=True):
    """Each list has an entry for each month."""

    month: list[str]
    documents: list[int]
    companies: list[int]  # with a document
    members: list[int | None]  # of the index, at any time in the month; None where that is not known
    listed_members: list[int]  # those of them that the companies file has


class CorpusFigures(Record, frozen=True):
    length: Lengths
    months: Months
    years: dict[str, int]  # documents
    weekdays: list[int]  # kept items, from Monday
    half_hours: list[int]  # kept items, by the exchange's time of day


class CountedTerm(Record, frozen=True):
    term: str
    count: int


class ScatterTerm(Record, frozen=True):
    term: str
    up_score: float
    down_score: float


class ClassTerm(Record, frozen=True):
    """A term in the documents of one class."""

    term: str
    weight: float  # its TF-IDF, summed over those documents
    rate: float
    score: float


class WordFigures(Record, frozen=True):
    facts: Inline[DescribeFacts]
    commonest: dict[str, list[CountedTerm]]  # by the number of words in a term
    scatter: list[ScatterTerm]
    up: list[ClassTerm]  # the highest score first
    down: list[ClassTerm]


def corpus_figures(counts: pd.DataFrame, membership: pd.DataFrame, absent_members: Mapping[str, int]) -> CorpusFigures:
    """Sum the monthly counts of the corpus table. `absent_members` counts, by month, those that `membership` lacks."""

    def total(kind: str, by: str = "value") -> pd.Series:
        return counts[counts.kind == kind].groupby(by)["count"].sum()

    by_month = total("length", by="month")
    months = by_month.index.tolist()
    by_year = by_month.groupby([month[:4] for month in months]).sum()
    listed = {month: _members_in(month, membership) for month in months}
    absent = absent_members or dict.fromkeys(months, 0)
    return CorpusFigures(
        length=_lengths(total("length")),
        months=Months(
            month=months,
            documents=by_month.tolist(),
            companies=total("companies", by="month").tolist(),
            members=[listed[month] + absent[month] if month in absent else None for month in months],
            listed_members=list(listed.values()),
        ),
        years={str(year): int(documents) for year, documents in by_year.items()},
        weekdays=total("weekday").reindex(range(_WEEKDAYS), fill_value=0).tolist(),
        half_hours=total("half_hour").reindex(range(HALF_HOURS), fill_value=0).tolist(),
    )


def _lengths(documents_by_length: pd.Series) -> Lengths:
    lengths = documents_by_length.index.to_numpy()
    documents = documents_by_length.to_numpy()
    # There are two bins to each doubling of the length.
    exponents = np.arange(0, np.log2(lengths.max() + 1) + 1, 0.5)
    edges = np.unique(np.append(0, np.round(2**exponents))).astype(int)
    histogram, _ = np.histogram(lengths, edges, weights=documents)
    places = np.searchsorted(documents.cumsum(), documents.sum() * np.array(_LENGTH_SHARES))
    quantiles = dict(zip(map(str, _LENGTH_SHARES), lengths[places].tolist(), strict=True))
    return Lengths(
        mean=float(lengths @ documents / documents.sum()),
        median=quantiles["0.5"],
        longest=int(lengths.max()),
        quantiles=quantiles,
        bin_starts=edges[:-1].tolist(),
        documents=histogram.tolist(),
    )


def _members_in(month: str, membership: pd.DataFrame) -> int:
    """Count the companies that were in the index at any time in a month. A missing date is an open end."""
    start = np.datetime64(month, "M")
    joined_later = membership.joined_on.to_numpy() >= start + 1
    left_earlier = membership.left_on.to_numpy() <= start
    return membership.company[~joined_later & ~left_earlier].nunique()


def word_figures(words: pd.DataFrame, facts: DescribeFacts) -> WordFigures:
    """Choose what to show of the words table, in which the commonest terms come first."""
    words_and_pairs = words[words.words <= 2]
    scatter = words_and_pairs.head(_TERMS_IN_THE_SCATTER)[["term", "up_score", "down_score"]]
    return WordFigures(
        facts=facts,
        commonest={str(size): records(rows.head(_TERMS_LISTED), CountedTerm) for size, rows in words.groupby("words")},
        scatter=records(scatter.round(_DECIMALS), ScatterTerm),
        up=_terms_of_class(words_and_pairs, "up"),
        down=_terms_of_class(words_and_pairs, "down"),
    )


def _terms_of_class(words: pd.DataFrame, name: str) -> list[ClassTerm]:
    fields = {"term": "term", name: "weight", f"{name}_rate": "rate", f"{name}_score": "score"}
    best = words.nlargest(_TERMS_IN_A_CLOUD, f"{name}_score")[list(fields)]
    return records(best.rename(columns=fields).round(_DECIMALS), ClassTerm)
