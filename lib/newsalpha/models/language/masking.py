"""A document's own company: its name on that day, and the text without it."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.corpus.text.names import Names
from newsalpha.corpus.text.words import split_words
from newsalpha.inputs.market.identifiers import Identifiers

MASK = "the company"
_WITHIN_A_NAME = re.compile(rb" ?[&.,-]? ?")  # what parts two of its words, as in "Procter & Gamble"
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
            starts = words.starts[own_words] - text_start
            stories.append(Story(MASK, _with_masks(content, starts, ends=starts + words.lengths[own_words])))
            text_start += len(content)
        return stories

    @cached_property
    def _identifiers(self) -> Identifiers:
        return Identifiers(self._companies)

    @cached_property
    def _names(self) -> Names:
        return Names(self._companies)


def _with_masks(content: bytes, starts: np.ndarray, ends: np.ndarray) -> str:
    """Replace the words at these bytes. Those that follow each other are one mention, and get one mask."""
    pieces = []
    copied_to = 0
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        between = content[copied_to:start]
        continues_a_mention = copied_to > 0 and _WITHIN_A_NAME.fullmatch(between)
        if not continues_a_mention:
            pieces += [between.decode(), MASK]
        if content[start:end].endswith(_POSSESSIVES):
            pieces.append("'s")
        copied_to = end
    return "".join([*pieces, content[copied_to:].decode()])
