"""The summary's parts on a study's news: what became of the items, the corpus, and the models."""

import pandas as pd

from newsalpha.analysis.describe.facts import DescribeFacts
from newsalpha.analysis.report.corpus import CorpusFigures, WordFigures, corpus_figures, word_figures
from newsalpha.analysis.report.hindsight import Hindsight, hindsight
from newsalpha.analysis.report.leaderboard import Leaderboard, leaderboard
from newsalpha.analysis.report.lookup import read_frame
from newsalpha.analysis.report.plain import Record
from newsalpha.corpus.documents.facts import DocumentsFacts, Retention
from newsalpha.corpus.labels.facts import LabelsFacts
from newsalpha.engine.context import Context
from newsalpha.inputs.market.facts import MarketFacts
from newsalpha.inputs.news.facts import IngestFacts
from newsalpha.inputs.news.items import ERROR_REPLY, NO_DISCLOSURE, STRAY_DATE
from newsalpha.models.training.facts import FoldFacts, TrainingFacts
from newsalpha.storage.schemas.columns import CLASSES

# Why an item that could be read is among the rejects all the same.
SET_ASIDE = {
    STRAY_DATE: "is dated before 1971, or after its file was written",
    ERROR_REPLY: "is a vendor's error message in place of news",
    NO_DISCLOSURE: "is a page that holds no disclosure",
}


class NewsFunnel(Record, frozen=True):
    """What became of the news items: each one that was read is kept, or dropped for one reason."""

    files: int
    read: int
    kept: int
    dropped: dict[str, int]  # by reason; a reason that dropped no item is left out
    first_fault: str | None  # where the first broken item is, and what is wrong with it
    # These are there only if they hold anything, the commonest first.
    unmatched_symbols: dict[str, int] | None = None  # of no company, each in at least so many items
    other_forms: dict[str, int] | None = None  # the filings that were left out, by their form


class NewsCoverage(Record, frozen=True):
    """Where the news may be incomplete."""

    outdated_files: list[str]
    never_mentioned: list[str]
    doubtful_issuers: list[str]
    retention: dict[str, Retention]  # by company


class DocumentCounts(Record, frozen=True):
    built: int
    labelled: int
    unlabelled: int
    classes: dict[str, int]


class NewsSummary(Record, frozen=True):
    """All that a study of news has and a study of signals lacks."""

    documents: DocumentCounts
    corpus: CorpusFigures
    words: WordFigures
    labelings: LabelsFacts
    leaderboard: Leaderboard
    hindsight: list[Hindsight]
    folds: list[FoldFacts]
    trials: int  # the model settings that were tried, summed over the folds


def summarise_news(context: Context, predictions: pd.DataFrame, market: MarketFacts) -> NewsSummary:
    folds = context.facts_of("predictions", TrainingFacts).folds
    signals = read_frame(context, "signals") if context.has("signals") else None
    return NewsSummary(
        documents=_document_counts(context),
        corpus=corpus_figures(read_frame(context, "corpus"), read_frame(context, "membership"), market.absent_members),
        words=word_figures(read_frame(context, "words"), context.facts_of("words", DescribeFacts)),
        labelings=context.facts_of("labels", LabelsFacts),
        leaderboard=leaderboard(predictions, signals, folds, context.settings.seed),
        hindsight=list(hindsight(predictions, folds, context.settings.seed)),
        folds=folds,
        trials=sum(fit.trials for fold in folds for fit in fold.models.values()),
    )


def _document_counts(context: Context) -> DocumentCounts:
    built = context.source("documents").manifest.written["documents"].rows
    labels = read_frame(context, "labels", ["label"]).label
    return DocumentCounts(
        built=built,
        labelled=len(labels),
        unlabelled=built - len(labels),
        classes={name: int((labels == name).sum()) for name in CLASSES},
    )


def news_funnel(context: Context) -> NewsFunnel:
    """Join the counts of the ingest stage with those of the documents stage."""
    files = read_frame(context, "files")
    documents = context.facts_of("documents", DocumentsFacts)
    ingested = context.facts_of("files", IngestFacts)
    tally = ingested.tally
    # The files table counts what was set aside among the broken items.
    set_aside = {source: sum(own.set_aside.values()) for source, own in ingested.tallies.items()}
    broken = files.broken - files.source.map(set_aside).fillna(0)
    dropped = {
        "broken": int(broken.sum()),
        **tally.set_aside,
        "filtered_out": int(files.filtered.sum()),
        "no_wanted_symbol": int(files.skipped.sum()),
        **documents.dropped,
    }
    faulty = files[broken > 0]
    return NewsFunnel(
        files=len(files),
        read=int(files.read.sum()),
        kept=documents.kept,
        dropped={reason: count for reason, count in dropped.items() if count},
        first_fault=None if faulty.empty else f"{faulty.source.iloc[0]}, {faulty.first_fault.iloc[0]}",
        unmatched_symbols=tally.unmatched or None,
        other_forms=tally.other_forms or None,
    )


def news_coverage(context: Context) -> NewsCoverage:
    documents = context.facts_of("documents", DocumentsFacts)
    return NewsCoverage(
        outdated_files=context.facts_of("files", IngestFacts).outdated,
        never_mentioned=documents.never_mentioned,
        doubtful_issuers=documents.doubtful_issuers,
        retention=documents.companies,
    )
