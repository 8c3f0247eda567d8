"""The steps from news items to documents, in their order. They work on Arrow tables and need no Spark."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros, to_micros
from newsalpha.corpus.documents import versions
from newsalpha.corpus.documents.assembly import Assembler
from newsalpha.corpus.documents.issuers import OVERRIDES, Issuers
from newsalpha.corpus.documents.items import Items
from newsalpha.corpus.documents.mentions import Mentions
from newsalpha.corpus.documents.readable import ReadableTexts
from newsalpha.corpus.documents.relevance import drop_irrelevant
from newsalpha.corpus.documents.tagging import find_mentions, has_too_many_companies
from newsalpha.corpus.tagging.tagger import Tagger
from newsalpha.corpus.text.cleaning import Cleaner
from newsalpha.corpus.text.error_pages import holds_only_an_error
from newsalpha.corpus.text.names import Names
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.membership import member_spells
from newsalpha.inputs.news.items import WITHDRAWAL
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.table import read_tables
from newsalpha.settings import Documents, Settings, Text
from newsalpha.storage.arrays import joined, string_column
from newsalpha.storage.files import NEVER
from newsalpha.storage.filesystem import Found
from newsalpha.storage.parts import BATCH_BYTES
from newsalpha.storage.schemas import SCHEMAS, conform
from newsalpha.storage.sessions import Sessions, session_numbers


class Built(NamedTuple):
    mentions: pa.Table
    documents: pa.Table  # with their topics


class DocumentBuilder:
    """Turns rows of the stories table into documents, and gives a reason for each item that it leaves out."""

    def __init__(
        self,
        sessions: Sessions,
        companies: pa.Table,
        membership: pa.Table,
        settings: Documents,
        text: Text,
        *,
        as_of: datetime | None = None,
        entry: str = "close",
        ignore_clock: bool = False,
        overrides: Sequence[Cells] = (),
    ) -> None:
        self.sessions = sessions
        self.cutoffs = sessions.cutoffs(settings.cutoff_minutes, entry, ignore_clock)
        self.known_until = to_micros(as_of) if as_of else NEVER
        self.identifiers = Identifiers(companies)
        self.membership = membership
        self._members = member_spells(membership, self.identifiers)
        self.issuers = Issuers(self.identifiers, overrides)
        self._tagger = Tagger(self.identifiers)
        self._settings = settings
        self._text = text
        self._names = Names(companies)
        self._assembler = Assembler(self.identifiers, self._names, Cleaner(text), by_story=settings.unit != "session")

    def session_numbers(self, stories: pa.Table) -> np.ndarray:
        """Find each story's session. One that comes after the calendar's end is given the last."""
        numbers = session_numbers(micros(stories["known_at"]), self.cutoffs)
        return np.minimum(numbers, len(self.sessions) - 1)

    def whole_sessions(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Regroup stories that come in order of `known_at`, so that no session is split between two tables."""
        waiting = SCHEMAS["stories"].empty_table()
        for batch in batches:
            waiting = pa.concat_tables([waiting, conform(batch, "stories")])
            if waiting.nbytes < BATCH_BYTES:
                continue
            numbers = self.session_numbers(waiting)
            last_session_start = int(np.searchsorted(numbers, numbers[-1]))  # the next batch may add to that session
            if last_session_start > 0:
                yield waiting.slice(0, last_session_start)
                waiting = waiting.slice(last_session_start)
        if len(waiting):
            yield waiting

    def build(self, stories: pa.Table, stale: pa.Table | None = None) -> Built:
        """Build the documents of some sessions from all the story versions of those sessions.

        `stale` holds rows of the novelty table whose stories are to be left out.
        """
        settings = self._settings
        items = Items.of(stories, self.session_numbers(stories), self.sessions)
        is_known = items.known_at <= self.known_until
        mentions = find_mentions(items, self.sessions, self.identifiers, self.issuers, self._tagger)

        mentions.drop_items("after_as_of", ~is_known)
        self._drop_outside_the_study(mentions)
        mentions.drop_items("error_page", holds_only_an_error(items.headline, items.body))
        versions.drop_duplicates(mentions)
        if settings.unit != "first":  # a first version is traded at once, so nothing that comes later may change it
            versions.drop_withdrawn(mentions, is_known)
            versions.drop_replaced(mentions)
        mentions.drop_items("too_many_companies", has_too_many_companies(mentions, settings.max_companies))
        if settings.relevance != "tags":
            drop_irrelevant(mentions, self._names, settings)
        if stale is not None and len(stale):
            self._drop_stale(mentions, stale)

        kept = mentions.kept()
        texts = ReadableTexts(items, mentions.item[kept], self._text)
        mentions.drop("no_text", kept[texts.is_empty(mentions.item[kept])])
        if settings.unit == "first":
            versions.drop_later_versions(mentions)

        documents = self._assembler.assemble(mentions, texts)
        return Built(mentions.table(self.identifiers, string_column(documents, "document_id")), documents)

    def _drop_outside_the_study(self, mentions: Mentions) -> None:
        """Drop what is not news in the study's calendar, language and index."""
        items = mentions.items
        is_in_calendar = (self.sessions.opens[0] <= items.known_at) & (items.known_at < self.cutoffs[-1])
        mentions.drop_items("outside_calendar", ~is_in_calendar)
        mentions.drop_items("withdrawal", items.is_kind(WITHDRAWAL))
        is_foreign = pc.not_equal(items.language, pa.scalar(self._text.language)).fill_null(False)
        mentions.drop_items("other_language", np.asarray(is_foreign))
        spells = self._members.find(mentions.company, items.session[mentions.item])
        mentions.drop("not_in_index", spells < 0)

    def _drop_stale(self, mentions: Mentions, stale: pa.Table) -> None:
        items = mentions.items
        companies = self.identifiers.names(mentions.company)
        keys = joined(companies, pa.array(items.session[mentions.item]), items.story_id.take(mentions.item))
        stale_keys = joined(stale["company"], stale["session"], stale["story_id"])
        mentions.drop("stale", np.asarray(pc.is_in(keys, stale_keys)))


def builder_of(
    tables: Tables, settings: Settings, found: Found, documents: Documents | None = None, text: Text | None = None
) -> DocumentBuilder:
    """Make the study's builder. `documents` and `text`, if given, stand in for those sections of its settings."""
    return DocumentBuilder(
        sessions=tables.sessions(),
        companies=tables.read("companies"),
        membership=tables.read("membership"),
        settings=documents or settings.documents,
        text=text or settings.text,
        as_of=settings.as_of,
        entry=settings.entry,
        ignore_clock="ignore_clock" in settings.shortcuts,
        overrides=read_tables(settings.documents.overrides, found, OVERRIDES),
    )
