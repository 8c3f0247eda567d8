"""The novelty stage. Tasks find each story's words month by month, and other tasks then score them."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.documents.build import DocumentBuilder, builder_of
from newsalpha.corpus.documents.months import run_by_month
from newsalpha.corpus.documents.sources import MonthSources
from newsalpha.corpus.novelty.scores import word_sets
from newsalpha.corpus.novelty.scoring import score_months
from newsalpha.corpus.text.stems import has_stemmer
from newsalpha.engine.context import Context
from newsalpha.engine.tables import Tables
from newsalpha.engine.writers import Outputs
from newsalpha.settings import Settings
from newsalpha.storage.filesystem import Found
from newsalpha.storage.parts import Part
from newsalpha.storage.schemas import conform


def story_builder(tables: Tables, settings: Settings, found: Found) -> DocumentBuilder:
    """Make a builder whose documents are single stories, with stems for words if the language has a stemmer."""
    unit = "first" if settings.documents.unit == "first" else "story"
    documents = settings.documents.model_copy(update={"unit": unit})
    text = settings.text.model_copy(update={"stem": has_stemmer(settings.text.language)})
    return builder_of(tables, settings, found, documents=documents, text=text)


def story_words(builder: DocumentBuilder, stories: pa.Table) -> pa.Table:
    """Make the rows of the story_words table from the stories of whole sessions."""
    mentions, documents = builder.build(stories)
    first_mentions = pc.index_in(documents["document_id"], mentions["document_id"].combine_chunks())
    documents = documents.append_column("story_id", mentions["story_id"].take(first_mentions))
    documents = documents.append_column("words", word_sets(documents["text"]))
    return conform(documents, "story_words")


def run(context: Context) -> None:
    assert context.settings.novelty
    builder = story_builder(context, context.settings, context.input_files)
    sources = MonthSources(context, builder)
    due = context.keep_current(sources.digests())
    write = partial(_write_words, builder=builder, outputs=context.outputs, digests=due)
    context.add(run_by_month(context, sources, builder.cutoffs, due, write))
    score_months(context, context.settings.novelty.stories)


def _write_words(
    batches: Iterator[pa.Table], builder: DocumentBuilder, outputs: Outputs, digests: dict[str, str]
) -> list[Part]:
    writer = outputs.months("story_words", digests)
    for stories in builder.whole_sessions(batches):
        writer.write(story_words(builder, stories))
    return writer.close()
