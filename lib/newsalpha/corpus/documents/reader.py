"""Reading the stories of some months from a file of the stories table, inside a task."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.corpus.documents.sources import MonthSources, month_numbers
from newsalpha.engine.tables import Tables
from newsalpha.inputs.news.items import STORY, WITHDRAWAL
from newsalpha.storage.files import NEVER, Piece
from newsalpha.storage.schemas import SCHEMAS
from newsalpha.storage.schemas.columns import INSTANT, INTEGER

SCHEMA = SCHEMAS["stories"].append(pa.field("month", INTEGER))


@dataclass(frozen=True)
class MonthReader:
    bounds: np.ndarray  # as in MonthSources
    known_until: int
    story_starts: pa.Table | None  # when each story began, if versions are backdated to then

    @classmethod
    def of(cls, tables: Tables, sources: MonthSources) -> Self:
        story_starts = None
        if sources.backdates:
            versions = tables.read("stories", ["story_id", "known_at"])
            story_starts = versions.group_by("story_id").aggregate([("known_at", "min")])
        return cls(sources.bounds, sources.known_until, story_starts)

    def read(self, piece: Piece, months: np.ndarray) -> Iterator[pa.Table]:
        """Read the stories of the months with these numbers, in ascending order, and add each story's `month`."""
        start = self.bounds[months[0]]
        end = self.bounds[months[-1] + 1] if self.story_starts is None else NEVER
        for stories in piece.stream(known_within=(start, end)):
            if self.story_starts is not None:
                stories = self._backdated(stories, self.story_starts)
            month = month_numbers(micros(stories["known_at"]), self.bounds)
            stories = stories.append_column("month", pa.array(month, INTEGER))
            is_wanted = np.isin(month, months)
            yield stories if is_wanted.all() else stories.filter(is_wanted)

    def _backdated(self, stories: pa.Table, starts: pa.Table) -> pa.Table:
        """Apply the shortcut `last_version`: every version is a reissue, known when its story began."""
        places = pc.index_in(stories["story_id"], starts["story_id"].combine_chunks())
        began_at = starts["known_at_min"].take(places)
        is_known = pa.array(micros(stories["known_at"]) <= self.known_until, pa.bool_())
        is_withdrawal = pc.equal(stories["kind"], pa.scalar(WITHDRAWAL))

        columns = {name: stories[name] for name in stories.column_names}
        changed = {
            "known_at": pc.if_else(is_known, began_at, stories["known_at"]).cast(INSTANT),
            "kind": pc.if_else(is_withdrawal, stories["kind"], pa.chunked_array([pa.repeat(STORY, len(stories))])),
        }
        return pa.table(columns | changed)
