"""Texts as integer word ids. Whatever is asked of a word is then worked out once, for its spelling.

The kernels index with unsigned numbers in their innermost loops, which spares numba its check for negative indices.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from newsalpha.core.kernels import kernel, kernel_part, string_buffers, strings_from
from newsalpha.corpus.text.characters import (
    APOSTROPHE,
    ASCII_END,
    HANGUL,
    LETTER,
    MARK,
    SPACE,
    UNSPACED,
    WIDE_BRACKET,
    character_classes,
    wide_character,
)
from newsalpha.corpus.text.interning import number_words

# The bits of a word's mark, which says what stands before it.
AFTER_SPACE = 1  # or after what takes a space's place in a script without any
AFTER_DOLLAR = 2
AFTER_BRACKET = 4
# These are for the words that are one character of such a script.
CHARACTER = 8
JOINED = 16  # it directly follows another one
INSIDE_WORD = 32  # and surely starts no word: Hangul after Hangul, or katakana after katakana
_SYLLABLE = 64  # of Korean, whose words can be counted by their spaces

_CHARACTERS_PER_WORD = 2  # roughly
_DOLLAR, _LESS, _PARENTHESIS, _COLON, _BLANK, _NINE = b"$<(: 9"


@dataclass(frozen=True)
class Words:
    """The words of some texts. A word is a run of letters and digits, with any apostrophes inside it.

    In a script without spaces each character is a word, so that a name is found wherever it stands.
    """

    ids: np.ndarray  # into `spellings`
    offsets: np.ndarray  # where each text's words start, and the end
    marks: np.ndarray  # what stands before each word
    spellings: pa.Array
    content: np.ndarray  # the texts' bytes
    starts: np.ndarray  # of each word, in `content`
    lengths: np.ndarray  # of each word, in bytes

    def per_text(self, counts: np.ndarray) -> np.ndarray:
        """Sum a number that each word has over each text."""
        running_total = np.append(0, np.cumsum(counts, dtype=np.int64))
        return np.diff(running_total[self.offsets])

    def word_counts(self) -> np.ndarray:
        """Count each text's words as white space parts them. Where a script has none, two characters are a word."""
        is_unspaced = self.marks & (CHARACTER | _SYLLABLE) == CHARACTER
        is_spaced = (self.marks & AFTER_SPACE > 0) & ~is_unspaced
        if not is_unspaced.any():
            return self.per_text(is_spaced)
        return self.per_text(is_spaced) + self.per_text(is_unspaced) / _CHARACTERS_PER_WORD


def split_words(texts: pa.Array | pa.ChunkedArray) -> Words:
    """Find the words of each text, and number their spellings in order of first use."""
    content, bounds = string_buffers(texts)
    return numbered(content, *_find_words(content, bounds, character_classes()))


def split_terms(texts: pa.Array | pa.ChunkedArray) -> Words:
    """Split cleaned texts, in which spaces part the terms of every script."""
    content, bounds = string_buffers(texts)
    return numbered(content, *_find_words(content, bounds, character_classes(splits_unspaced=False)))


def numbered(
    content: np.ndarray, starts: np.ndarray, lengths: np.ndarray, marks: np.ndarray, offsets: np.ndarray
) -> Words:
    """Make the words that lie at these places of the texts' bytes."""
    ids, first_uses = number_words(content, starts, lengths)
    spellings = strings_from(*_gather(content, starts[first_uses], lengths[first_uses]))
    return Words(
        ids=ids, offsets=offsets, marks=marks, spellings=spellings, content=content, starts=starts, lengths=lengths
    )


def join_words(ids: np.ndarray, offsets: np.ndarray, spellings: pa.Array) -> pa.Array:
    """Write out each text's words, with a space between them."""
    content, bounds = string_buffers(spellings)
    return strings_from(*_join(ids, offsets, content, bounds))


@kernel_part
def _mark_after(mark: int, kind: int, byte: int) -> int:
    """Update the next word's mark for one more character before it. Only AFTER_SPACE outlasts punctuation."""
    mark = AFTER_SPACE if (kind == SPACE) | (kind >= WIDE_BRACKET) else mark & AFTER_SPACE
    if byte == _DOLLAR:
        mark |= AFTER_DOLLAR
    elif (byte == _LESS) | (byte == _PARENTHESIS) | (byte == _COLON) | (kind == WIDE_BRACKET):
        mark |= AFTER_BRACKET
    return mark


@kernel_part
def _character_mark(kind: int, kind_before: int) -> int:
    """Mark a character of a script without spaces, given the class of the letter that touches it, if any."""
    mark = CHARACTER | _SYLLABLE if kind == HANGUL else CHARACTER
    if kind_before >= UNSPACED:
        mark |= JOINED
    if kind == kind_before and kind != UNSPACED:
        mark |= INSIDE_WORD
    return mark


@kernel
def _find_words(
    content: np.ndarray, bounds: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the starts, lengths, marks and offsets that `Words` describes."""
    most_words = (bounds[-1] - bounds[0]) // 2 + len(bounds)  # pages that are never touched cost nothing
    starts = np.empty(most_words, np.int64)
    lengths = np.empty(most_words, np.int32)
    marks = np.empty(most_words, np.uint8)
    offsets = np.zeros(len(bounds), np.int64)
    count = 0
    for text in range(len(bounds) - 1):
        at = bounds[text]
        end = bounds[text + 1]
        mark = AFTER_SPACE
        continues_at = -1  # a letter here belongs to the last word
        character_end = -1  # of the last word that is one character
        character_kind = UNSPACED
        while at < end:
            byte = content[np.uint64(at)]
            if byte < ASCII_END:
                kind, width = classes[byte], 1
            else:
                kind, width = wide_character(content, at, classes)

            if kind < LETTER:
                if kind == APOSTROPHE and count > offsets[text] and at != character_end:
                    last_word_end = starts[count - 1] + lengths[count - 1]
                    if at == last_word_end:
                        continues_at = at + width
                mark = _mark_after(mark, kind, byte)
                at += width
                continue

            if kind >= UNSPACED:
                starts[count] = at
                lengths[count] = width
                marks[count] = mark | _character_mark(kind, character_kind if at == character_end else LETTER)
                count += 1
                mark = 0
                at += width
                character_end = at
                character_kind = kind
                continue
            if at == character_end:
                if kind == MARK:
                    lengths[count - 1] += width
                    at += width
                    character_end = at
                    continue
                if byte > _NINE:  # a ticker may start here, but a number is most likely an amount
                    mark = AFTER_SPACE

            if at != continues_at:
                starts[count] = at
                marks[count] = mark
                count += 1
                mark = 0
            at += width
            while at < end:  # a quick run over the ASCII letters that follow
                byte = content[np.uint64(at)]
                if byte >= ASCII_END or classes[byte] != LETTER:
                    break
                at += 1
            lengths[count - 1] = at - starts[count - 1]
            continues_at = at
        offsets[text + 1] = count
    return starts[:count], lengths[:count], marks[:count], offsets


@kernel
def _gather(content: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Copy these words end to end, and return the bytes and the bounds of an array of strings."""
    bounds = np.zeros(len(starts) + 1, np.int64)
    for word in range(len(starts)):
        bounds[word + 1] = bounds[word] + lengths[word]
    gathered = np.empty(bounds[-1], np.uint8)
    for word in range(len(starts)):
        for at in range(lengths[word]):
            gathered[bounds[word] + at] = content[starts[word] + at]
    return gathered, bounds


@kernel
def _join(
    ids: np.ndarray, offsets: np.ndarray, spellings: np.ndarray, spelling_bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes and the bounds of the joined texts."""
    most_bytes = 0
    for word in ids:
        most_bytes += spelling_bounds[word + 1] - spelling_bounds[word] + 1
    joined = np.empty(most_bytes, np.uint8)
    bounds = np.zeros(len(offsets), np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            if place > offsets[text]:
                joined[size] = _BLANK
                size += 1
            word = ids[place]
            for at in range(spelling_bounds[word], spelling_bounds[word + 1]):
                joined[np.uint64(size)] = spellings[np.uint64(at)]
                size += 1
        bounds[text + 1] = size
    return joined[:size], bounds
