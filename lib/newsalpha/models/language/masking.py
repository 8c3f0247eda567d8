"""A document's own company: its name on that day, and the text without it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.text.names import Names
from newsalpha.corpus.text.words import Words, split_words
from newsalpha.inputs.market.identifiers import Identifiers

MASK = "the company"
_LONGEST_GAP = 3  # bytes between two words of one mention, as in "Procter & Gamble"
_POSSESSIVES = tuple(ending.encode() for ending in ("'s", "’s", "'S", "’S"))


class Story(NamedTuple):
    """What a model is shown of one document."""

    company: str
    text: str


class CompanyNames:
    """Names and masks the companies of a study. What it needs is built on first use, since most models never ask."""

    def __init__(self, companies: pa.Table) -> None:
        self._companies = companies

    def listings(self, companies: np.ndarray, sessions: np.ndarray) -> np.ndarray:
        """Find each company's row of the companies table on its session, or -1."""
        owners = pc.index_in(pa.array(companies, pa.string()), self._identifiers.names()).fill_null(-1).to_numpy()
        return self._identifiers.listing_of_company(owners, sessions)

    def named(self, texts: list[str], listings: np.ndarray) -> list[Story]:
        """Pair each text with the name that its company had then."""
        names = self._companies["name"].take(pa.array(listings, mask=listings < 0)).to_pylist()
        return [Story(name or MASK, text) for name, text in zip(names, texts, strict=True)]

    def masked(self, texts: list[str], listings: np.ndarray) -> list[Story]:
        """Replace each mention of a text's own company, by name, alias or ticker. Other companies stay."""
        words = split_words(pa.array(texts, pa.large_string()))
        listed = np.flatnonzero(listings >= 0)
        name_words = np.flatnonzero(self._names.find(words, listed, listings[listed]).is_name)
        by_text = np.split(name_words, np.searchsorted(name_words, words.offsets[1:-1]))
        stories = []
        text_start = 0
        for text, own_words in zip(texts, by_text, strict=True):
            content = text.encode()
            stories.append(Story(MASK, _with_masks(content, _mentions(words, own_words) - text_start)))
            text_start += len(content)
        return stories

    @cached_property
    def _identifiers(self) -> Identifiers:
        return Identifiers(self._companies)

    @cached_property
    def _names(self) -> Names:
        return Names(self._companies)


def _mentions(words: Words, name_words: np.ndarray) -> np.ndarray:
    """Join words that follow each other, and return each mention's first byte and its end."""
    starts = words.starts[name_words]
    ends = starts + words.lengths[name_words]
    is_first = np.ones(len(name_words), bool)
    is_first[1:] = (np.diff(name_words) > 1) | (starts[1:] - ends[:-1] > _LONGEST_GAP)
    is_last = np.roll(is_first, -1)
    return np.column_stack([starts[is_first], ends[is_last]])


def _with_masks(content: bytes, mentions: np.ndarray) -> str:
    pieces = []
    copied_to = 0
    for start, end in mentions.tolist():
        mask = f"{MASK}'s" if content[start:end].endswith(_POSSESSIVES) else MASK
        pieces += [content[copied_to:start].decode(), mask]
        copied_to = end
    return "".join([*pieces, content[copied_to:].decode()])
