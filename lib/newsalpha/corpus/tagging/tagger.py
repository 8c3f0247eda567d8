"""Which companies the stories of a feed without symbols name, as of each story's day."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.tagging.lookup import NameIndex
from newsalpha.corpus.tagging.prose import Prose
from newsalpha.corpus.tagging.rules import meant
from newsalpha.corpus.tagging.tickers import marked_symbols
from newsalpha.corpus.text import boilerplate
from newsalpha.corpus.text.entities import decode_entities
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.storage.arrays import gather_lists, list_column, string_column

Strip = Callable[[pa.StringArray], pa.StringArray]


class Tags(NamedTuple):
    """The distinct pairs of a story and a listing that it names, in order of story."""

    story: np.ndarray
    listing: np.ndarray
    is_in_headline: np.ndarray


def is_untagged(stories: pa.Table) -> np.ndarray:
    """Mark the rows of the stories table that come from a feed without symbols."""
    return np.asarray(stories["symbols"].is_null()) & np.asarray(stories["issuer"].is_null())


class Tagger:
    """Finds companies by the names, aliases and symbols that they had on a story's day.

    A story's tags depend on its own text and day alone, so they are the same in whichever batch it comes.
    """

    def __init__(self, identifiers: Identifiers) -> None:
        self._identifiers = identifiers

    @cached_property
    def _index(self) -> NameIndex:
        """Built on first use, so that feeds with symbols do not pay for it."""
        return NameIndex(self._identifiers.table)

    def tag(self, headlines: pa.StringArray, bodies: pa.StringArray, days: np.ndarray) -> Tags:
        """Find the listings that each story names on its day. The texts' HTML entities must have been decoded."""
        in_headlines = self._pairs(headlines, boilerplate.strip_headlines, days)
        in_bodies = self._pairs(bodies, boilerplate.strip_bodies, days)
        pairs, first_places = np.unique(np.append(in_headlines, in_bodies), return_index=True)
        story, listing = np.divmod(pairs, len(self._identifiers.table))
        return Tags(story, listing, is_in_headline=first_places < len(in_headlines))

    def tag_stories(self, stories: pa.Table, days: np.ndarray) -> pa.Table:
        """Give the untagged rows of the stories table their `symbols`, which are empty where no company is named."""
        rows = np.flatnonzero(is_untagged(stories))
        untagged = stories.take(rows)
        headlines = decode_entities(string_column(untagged, "headline"))
        bodies = decode_entities(string_column(untagged, "body"))
        tags = self.tag(headlines, bodies, days[rows])
        symbols = string_column(self._identifiers.table, "symbol").take(tags.listing)
        found = gather_lists(symbols, rows[tags.story], len(stories))
        filled = pc.if_else(pa.array(is_untagged(stories)), found, list_column(stories, "symbols"))
        return stories.set_column(stories.column_names.index("symbols"), "symbols", filled)

    def _pairs(self, texts: pa.StringArray, strip: Strip, days: np.ndarray) -> np.ndarray:
        """Find each text's listings. A pair of a text and a listing is written as one number."""
        identifiers = self._identifiers
        rows = np.flatnonzero(np.asarray(pc.binary_length(texts).fill_null(0)))
        if not len(rows):
            return rows
        texts, days = texts.take(rows), days[rows]

        marked = marked_symbols(texts)
        by_symbol = identifiers.listing_on(marked.symbols, days[marked.texts])

        prose = Prose(strip(texts))
        found = self._index.find(prose)
        written_on = days[prose.text[found.first]]
        had_begun = identifiers.first_days[found.listing] <= written_on
        had_ended = identifiers.last_days[found.listing] < written_on
        named = meant(prose, found.take(had_begun & ~had_ended))

        text = np.append(marked.texts[by_symbol >= 0], prose.text[named.first])
        listing = np.append(by_symbol[by_symbol >= 0], named.listing)
        return rows[text] * len(identifiers.table) + listing
