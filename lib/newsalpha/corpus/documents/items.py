"""The news items of some whole sessions, as the steps that build documents see them."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.corpus.documents.groups import group_numbers
from newsalpha.corpus.tagging.tagger import is_untagged
from newsalpha.corpus.text.entities import decode_entities
from newsalpha.storage.arrays import list_column, string_column
from newsalpha.storage.sessions import Sessions

# Kinds sort in the order in which a wire issues them: alert, story, take, withdrawal.
_ISSUE_ORDER = ("number", "issued_at", "known_at", "kind", "take", "version_id", "story_id", "source", "position")


@dataclass(frozen=True)
class Items:
    """Rows of the stories table, by session and then in order of issue. Each is one version of a story."""

    session_number: np.ndarray
    session: np.ndarray  # datetime64[D]
    known_at: np.ndarray  # microseconds since 1970
    written_on: np.ndarray  # the day of `known_at` on the exchange's clock
    story: np.ndarray  # a number that the versions of one story within one session share
    story_id: pa.StringArray
    version_id: pa.StringArray
    kind: pa.StringArray
    take_number: pa.Array
    language: pa.StringArray
    symbols: pa.ListArray
    issuer: pa.StringArray
    topics: pa.ListArray
    headline: pa.StringArray
    body: pa.StringArray
    source: pa.StringArray
    position: pa.Array
    other_columns: pa.ListArray

    @classmethod
    def of(cls, stories: pa.Table, session_numbers: np.ndarray, sessions: Sessions) -> Self:
        """Sort rows of the stories table, given the number of each one's session."""
        rows = stories.append_column("number", pa.array(session_numbers))
        rows = rows.sort_by([(column, "ascending") for column in _ISSUE_ORDER])
        numbers = rows["number"].to_numpy()
        story_ids = string_column(rows, "story_id")
        return cls(
            session_number=numbers,
            session=sessions.days[numbers],
            known_at=micros(rows["known_at"]),
            written_on=sessions.local_days(rows["known_at"].combine_chunks()),
            story=group_numbers(numbers, story_ids),
            story_id=story_ids,
            version_id=string_column(rows, "version_id"),
            kind=string_column(rows, "kind"),
            take_number=rows["take"].combine_chunks(),
            language=string_column(rows, "language"),
            symbols=list_column(rows, "symbols"),
            issuer=string_column(rows, "issuer"),
            topics=list_column(rows, "topics"),
            headline=decode_entities(string_column(rows, "headline")),
            body=decode_entities(string_column(rows, "body")),
            source=string_column(rows, "source"),
            position=rows["position"].combine_chunks(),
            other_columns=list_column(rows, "other_columns"),
        )

    def __len__(self) -> int:
        return len(self.known_at)

    def is_kind(self, kind: str) -> np.ndarray:
        return np.asarray(pc.equal(self.kind, pa.scalar(kind)))

    def is_untagged(self) -> np.ndarray:
        """Mark the items of a feed without symbols."""
        return is_untagged(pa.table({"symbols": self.symbols, "issuer": self.issuer}))

    def issuer_to_match(self) -> pa.StringArray:
        """Give the issuers that are to be found by name. Where a disclosure has symbols, those decide."""
        has_symbols = pc.greater(pc.list_value_length(self.symbols), pa.scalar(0)).fill_null(False)
        return cast(pa.StringArray, pc.if_else(has_symbols, pa.scalar(None, pa.string()), self.issuer))

    def has_issuer(self) -> np.ndarray:
        """Mark the disclosures, which name the company that released them."""
        return np.asarray(self.issuer.is_valid())
