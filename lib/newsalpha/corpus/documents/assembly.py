"""Joining the mentions that passed every filter into documents."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.documents.groups import group_max, is_first
from newsalpha.corpus.documents.mentions import Mentions
from newsalpha.corpus.documents.readable import ReadableTexts
from newsalpha.corpus.text.cleaning import Cleaner
from newsalpha.corpus.text.names import Names
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.storage.arrays import flatten_lists, gather_lists, joined
from newsalpha.storage.schemas import conform


@dataclass(frozen=True)
class _Grouping:
    """The kept mentions in the order of their documents, and within one in order of issue."""

    rows: np.ndarray  # places among all mentions
    document: np.ndarray  # of each of these rows
    offsets: np.ndarray  # where each document's rows start, and the end

    def first_rows(self) -> np.ndarray:
        return self.rows[self.offsets[:-1]]

    def last_rows(self) -> np.ndarray:
        return self.rows[self.offsets[1:] - 1]

    def lists(self, values: pa.Array) -> pa.LargeListArray:
        """Gather a value of each row into a list for each document."""
        return pa.LargeListArray.from_arrays(pa.array(self.offsets, pa.int64()), values)

    def largest(self, values: np.ndarray) -> np.ndarray:
        """Find the largest of each document's values."""
        return group_max(self.document, values)[self.offsets[:-1]]

    def union(self, lists: pa.ListArray) -> pa.ListArray:
        """Gather the distinct values in the lists of each document's rows."""
        values, row_of_value = flatten_lists(lists)
        document = self.document[row_of_value]
        is_new = is_first(document, values)
        return gather_lists(values.filter(is_new), document[is_new], len(self.offsets) - 1)


@dataclass(frozen=True)
class Assembler:
    identifiers: Identifiers
    names: Names
    cleaner: Cleaner
    by_story: bool  # whether a document is one story, and not all of a company's news in a session

    def assemble(self, mentions: Mentions, texts: ReadableTexts) -> pa.Table:
        """Make the rows of the documents table, with the columns of `topics`, and note each mention's document."""
        items = mentions.items
        grouping = self._group(mentions)
        mentions.document[grouping.rows] = grouping.document
        item = mentions.item[grouping.rows]

        first_rows = grouping.first_rows()
        first_items = mentions.item[first_rows]
        companies = self.identifiers.names(mentions.company[first_rows])
        sessions = pa.array(items.session[first_items])
        id_parts = [companies, sessions]
        if self.by_story:
            id_parts.append(items.story_id.take(first_items))

        readable = _as_paragraphs(grouping.lists(texts.of(item)))
        cleaned = self.cleaner.clean(readable, self.names, listings=mentions.listing[grouping.last_rows()])
        columns = {
            "document_id": joined(*id_parts),
            "company": companies,
            "session": sessions,
            "known_at": pa.array(grouping.largest(items.known_at[item])),
            "text": cleaned.texts(),
            "readable": readable,
            "headlines": grouping.lists(items.headline.take(item)),
            "versions": grouping.lists(items.version_id.take(item)),
        }
        documents = conform(pa.table(columns), "documents")
        last_items = mentions.item[grouping.last_rows()]
        documents = documents.append_column("topics", grouping.union(items.topics.take(item)))
        documents = documents.append_column("last_topics", items.topics.take(last_items))
        return documents.append_column("other_columns", items.other_columns.take(last_items))

    def _group(self, mentions: Mentions) -> _Grouping:
        """Order the documents by session, then by company, and then by story."""
        kept = mentions.kept()
        session_number = mentions.items.session_number[mentions.item[kept]]
        keys = session_number * len(self.identifiers.companies) + mentions.company[kept]
        if self.by_story:
            keys = keys * len(mentions) + mentions.story[kept]
        order = np.argsort(keys, kind="stable")
        _, starts, document = np.unique(keys[order], return_index=True, return_inverse=True)
        return _Grouping(rows=kept[order], document=document, offsets=np.append(starts, len(kept)))


def _as_paragraphs(texts: pa.LargeListArray) -> pa.LargeStringArray:
    blank_line = pa.scalar("\n\n", pa.large_string())
    return cast(pa.LargeStringArray, pc.binary_join(texts, blank_line))
