"""From stories to predictions, by the steps and the models of the pipeline."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.covariates.values import Covariates
from newsalpha.corpus.documents.build import builder_of
from newsalpha.corpus.documents.months import in_time_order
from newsalpha.corpus.documents.stage import stale_among
from newsalpha.corpus.novelty.scores import History
from newsalpha.corpus.novelty.stage import story_builder, story_words
from newsalpha.corpus.text.error_pages import is_error_page
from newsalpha.engine.tables import Tables
from newsalpha.models.opening import corpus_of
from newsalpha.models.saving import load_model
from newsalpha.models.training.facts import TrainingFacts, fold_of
from newsalpha.models.training.outputs import OUTPUTS, outputs_of
from newsalpha.settings import Settings
from newsalpha.storage import filesystem
from newsalpha.storage.schemas import SCHEMAS, beside


class Built(NamedTuple):
    documents: pa.Table  # with their covariates
    mentions: pa.Table
    error_page_sessions: np.ndarray  # the day of each story whose headline or body is an error page


def documents_of(tables: Tables, settings: Settings, stories: Iterable[pa.Table]) -> Built:
    """Build the documents of these stories, as the stages would."""
    found = {path: filesystem.find(path) for path in settings.paths(["documents"])}
    builder = builder_of(tables, settings, found)
    batches = list(builder.whole_sessions(in_time_order(stories)))
    if not batches:
        no_documents = beside(SCHEMAS["documents"].empty_table(), SCHEMAS["covariates"].empty_table())
        return Built(no_documents, SCHEMAS["mentions"].empty_table(), np.empty(0, "datetime64[D]"))

    novelty = None
    stale = None
    if settings.novelty:
        each_story = story_builder(tables, settings, found)
        words = pa.concat_tables(story_words(each_story, batch) for batch in batches)
        if len(words):
            months = tables.source("story_words").pieces("story_words")
            first_session = pc.min(words["session"]).as_py()
            history = History.before(first_session, months, words["company"].unique(), settings.novelty.stories)
            novelty = history.score(words)
            stale = stale_among(novelty, settings.novelty)

    built = [builder.build(batch, stale) for batch in batches]
    documents = pa.concat_tables(one.documents for one in built)
    covariates = Covariates.of(tables, settings.entry).table(documents, novelty)
    error_pages = pa.concat_tables(
        batch.filter(is_error_page(batch["headline"]) | is_error_page(batch["body"])) for batch in batches
    )
    return Built(
        documents=beside(documents, covariates),
        mentions=pa.concat_tables(one.mentions for one in built),
        error_page_sessions=builder.sessions.days[builder.session_numbers(error_pages)],
    )


def predict(tables: Tables, documents: pa.Table, trusted: Sequence[str]) -> pd.DataFrame:
    """Score each document with the selected model of its session's fold, into rows like the predictions table's.

    The score is NaN where a language model failed to answer.
    """
    training = tables.source("predictions")
    folds = training.facts(TrainingFacts).folds
    corpus = corpus_of(documents, tables)
    sessions = documents["session"].to_numpy().tolist()
    fold_numbers = np.array([fold_of(folds, session) for session in sessions], int)
    outputs = np.empty((len(documents), len(OUTPUTS)))
    for number in np.unique(fold_numbers):
        is_in_fold = fold_numbers == number
        model = load_model(training.file(folds[number].selected_fit.file), trusted)
        outputs[is_in_fold] = outputs_of(model, corpus.take(np.flatnonzero(is_in_fold)))
    keys = documents.select(["session", "company"]).to_pandas(date_as_object=False)
    return keys.assign(fold=fold_numbers, part="test", **dict(zip(OUTPUTS, outputs.T, strict=True)))
