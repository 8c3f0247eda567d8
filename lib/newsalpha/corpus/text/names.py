"""Finding a company's name and ticker in text."""

import unicodedata
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.corpus.text.phrases import CAPITALISED, MARKED_TICKER, TICKER, phrases_of
from newsalpha.corpus.text.words import (
    AFTER_BRACKET,
    AFTER_DOLLAR,
    AFTER_SPACE,
    INSIDE_WORD,
    JOINED,
    Words,
    split_words,
)


class Found(NamedTuple):
    counts: np.ndarray  # of the mentions in each pair of a text and a listing
    is_name: np.ndarray  # for each word, whether it belongs to any of those mentions


class _Phrases(NamedTuple):
    """All listings' phrases, as the kernels read them."""

    listing_offsets: np.ndarray  # where each listing's phrases start, and the end
    word_offsets: np.ndarray  # where each phrase's words start, and the end
    kinds: np.ndarray
    marks: np.ndarray  # of each word
    exact: np.ndarray  # each word's number among the phrases' words as they are written
    folded: np.ndarray  # and among the phrases' words in lower case


class _Texts(NamedTuple):
    """The words of some texts, as the kernels read them."""

    ids: np.ndarray
    offsets: np.ndarray
    marks: np.ndarray
    exact: np.ndarray  # by word id: the numbers of `_Phrases`, or -1 for a word that is in no phrase
    folded: np.ndarray
    is_lower: np.ndarray  # by word id


class Names:
    """The phrases that mention each listing of the companies table."""

    def __init__(self, companies: pa.Table) -> None:
        by_listing = [phrases_of(row["name"], row["aliases"], row["spellings"]) for row in companies.to_pylist()]
        phrases = [phrase for listed in by_listing for phrase in listed]
        words = split_words(pa.array([unicodedata.normalize("NFC", phrase.text) for phrase in phrases]))
        in_lower_case = folded(words.spellings)
        as_written = _plain(words.spellings)
        self._exact_words = as_written.unique()
        self._folded_words = in_lower_case.unique()
        self._phrases = _Phrases(
            listing_offsets=np.cumsum([0, *map(len, by_listing)]),
            word_offsets=words.offsets,
            kinds=np.array([phrase.kind for phrase in phrases]),
            marks=words.marks,
            exact=places(as_written, self._exact_words)[words.ids],
            folded=places(in_lower_case, self._folded_words)[words.ids],
        )

    def find(self, words: Words, texts: np.ndarray, listings: np.ndarray) -> Found:
        """Look for the mentions of `listings[n]` in the text numbered `texts[n]`, for each n."""
        as_written = _plain(words.spellings)
        searched = _Texts(
            ids=words.ids,
            offsets=words.offsets,
            marks=words.marks,
            exact=places(as_written, self._exact_words),
            folded=places(pc.utf8_lower(as_written), self._folded_words),
            is_lower=np.array(pc.utf8_is_lower(words.spellings), np.bool_),
        )
        return Found(*_find(searched, self._phrases, texts.astype(np.int64), listings.astype(np.int64)))


def _plain(spellings: pa.Array) -> pa.StringArray:
    """Write spellings without a possessive, and with ordinary letters for full-width ones."""
    bare = pc.replace_substring_regex(spellings, "['’][sS]$", "")
    return cast(pa.StringArray, pc.utf8_normalize(pc.replace_substring(bare, "’", "'"), "NFKC"))


def folded(spellings: pa.Array) -> pa.Array:
    """Write spellings so that case, full-width forms and a possessive make no difference."""
    return pc.utf8_lower(_plain(spellings))


def places(values: pa.Array, known: pa.Array) -> np.ndarray:
    """Find each value's place among the known ones, or -1."""
    return np.array(pc.index_in(values, known).fill_null(-1), np.int32)


@kernel
def _find(words: _Texts, phrases: _Phrases, texts: np.ndarray, listings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros(len(texts), np.int64)
    is_name = np.zeros(len(words.ids), np.bool_)
    for pair in range(len(texts)):
        at = words.offsets[texts[pair]]
        end = words.offsets[texts[pair] + 1]
        listing = listings[pair]
        while at < end:
            first_word = words.folded[words.ids[at]]
            longest = 0  # the longest phrase wins, so that "Ford Motor" is one mention
            if first_word >= 0:
                for phrase in range(phrases.listing_offsets[listing], phrases.listing_offsets[listing + 1]):
                    start = phrases.word_offsets[phrase]
                    length = phrases.word_offsets[phrase + 1] - start
                    could_win = longest < length <= end - at and phrases.folded[start] == first_word
                    if could_win and _stands_at(words, at, phrases, phrase):
                        longest = length
            if longest == 0:
                at += 1
                continue
            is_name[at : at + longest] = True
            counts[pair] += 1
            at += longest
    return counts, is_name


@kernel_part
def _stands_at(words: _Texts, at: int, phrases: _Phrases, phrase: int) -> bool:
    """Check whether the words from `at` on are this phrase, written as its kind requires."""
    kind = phrases.kinds[phrase]
    mark = words.marks[at]
    if mark & INSIDE_WORD:
        return False
    is_ticker = kind in (TICKER, MARKED_TICKER)
    case_matters = is_ticker and not mark & AFTER_DOLLAR
    if case_matters:
        # A ticker starts a word, which the S of "U.S." does not.
        allowed_marks = AFTER_BRACKET if kind == MARKED_TICKER else AFTER_BRACKET | AFTER_SPACE
        if not mark & allowed_marks:
            return False
    if kind == CAPITALISED and words.is_lower[words.ids[at]]:
        return False

    start = phrases.word_offsets[phrase]
    for step in range(phrases.word_offsets[phrase + 1] - start):
        word = words.ids[at + step]
        if case_matters:
            is_same = words.exact[word] == phrases.exact[start + step]
        else:
            is_same = words.folded[word] == phrases.folded[start + step]
        is_parted = phrases.marks[start + step] & JOINED and not words.marks[at + step] & JOINED
        if is_parted or not is_same:
            return False
    return True
