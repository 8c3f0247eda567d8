"""What readers hand on: batches of story versions, the items that are broken, and how many there were in all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.storage.schemas import SCHEMAS, in_schema

# The stories table as a reader makes it. The stage adds `source`.
STORIES = SCHEMAS["stories"].remove(SCHEMAS["stories"].get_field_index("source"))

# The kinds of version that a story can have.
ALERT = "alert"  # a headline, sent ahead of the text
STORY = "story"  # the whole text
TAKE = "take"  # more text, which adds to the earlier versions
WITHDRAWAL = "withdrawal"

# The kinds of reject. Only the first suggests that a file is misread, and counts against `ingest.max_broken_share`.
BROKEN = "broken"
STRAY_DATE = "stray_date"
ERROR_REPLY = "error_reply"  # what a vendor sent in place of news
NO_DISCLOSURE = "no_disclosure"  # a page such as a check for robots

SOURCE_MARK = "source:"  # starts the topic that says who published a story
_LANGUAGES = {"english": "en", "eng": "en", "swedish": "sv", "svenska": "sv", "swe": "sv"}


class Row(NamedTuple):
    """One version of a story. Each field is understood as the column of that name in a table of news is."""

    time: date | str | int  # a datetime, a date, either of them as text, or a Unix time
    symbols: Sequence[str] | str
    headline: str | None
    body: str | None = None
    id: str | int | None = None  # rows with the same id are versions of one story, whichever file they are in
    updated: date | str | int | None = None  # if later than `time`, the text counts as known then
    issuer: str | None = None  # the company's name, which is used if there are no symbols
    language: str | None = None
    topics: Sequence[str] | str = ()
    source: str | None = None  # who published it


class Reject(NamedTuple):
    """An item that cannot be read, or is set aside."""

    position: int  # counted from 1 within the file
    place: str  # as a message names it, such as "line 12"
    cause: str
    text: str
    kind: str = BROKEN


@dataclass
class Items:
    """A batch of a file's items. Each one that was read is a story, a reject, filtered or skipped."""

    stories: pa.Table  # the stories table's columns, without `source`
    rejects: list[Reject]
    read: int
    filtered: int = 0  # left out by the input's `where`
    other_forms: Counter[str] = field(default_factory=Counter)  # the filtered filings, by their form
    unmatched: Counter[str] = field(default_factory=Counter)  # the symbols of the skipped items
    # The positions of the skipped items, from a format that takes `where`.
    skipped_at: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    date_order: str | None = None  # "dmy" or "mdy", once the study or the rows so far have settled it

    def __post_init__(self) -> None:
        if "other_columns" not in self.stories.column_names:  # only a table of news has any
            self.stories = in_schema(self.stories, STORIES)

    @classmethod
    def none(cls) -> "Items":
        return cls(STORIES.empty_table(), rejects=[], read=0)

    @property
    def broken(self) -> list[Reject]:
        """List the rejects that could not be read, without those that were set aside."""
        return [reject for reject in self.rejects if reject.kind == BROKEN]

    @property
    def skipped(self) -> int:
        """Count the items that are about no company of the study."""
        return self.read - len(self.stories) - len(self.rejects) - self.filtered


def language_codes(languages: pa.Array) -> pa.Array:
    """Spell each language one way: `EN`, `en-US` and `English` become `en`, and an empty one becomes null."""
    encoded = languages.dictionary_encode()
    codes = [_language_code(written) for written in encoded.dictionary.to_pylist()]
    return pa.array(codes, pa.string()).take(encoded.indices)


def _language_code(written: str) -> str | None:
    without_region = written.lower().replace("_", "-").partition("-")[0]
    return _LANGUAGES.get(without_region, without_region) or None


def outdated_notes(paths: Sequence[str]) -> list[str]:
    """Word the warning about files that cannot be read again, if there are any."""
    if not paths:
        return []
    return [
        f"News files that are gone, such as {paths[0]}, keep their rows as they were first read: {len(paths):,}. The "
        "symbols, their settings or the reader have changed since, so a new company has no news from them."
    ]
