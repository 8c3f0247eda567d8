"""Finding the runs of words that a text repeats, in linear time."""

import numpy as np
import pyarrow.compute as pc

from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.corpus.text.characters import ASCII_END, WIDE_STOP, character_classes, wide_character
from newsalpha.corpus.text.interning import HASH_BASE, SCATTER
from newsalpha.corpus.text.words import Words

_SLOTS_PER_WORD = 4  # at least; a table's size is the next power of two
_STOP, _BANG, _QUESTION, _NEW_LINE, _BLANK, _MINUS = b".!?\n -"
_ZERO, _NINE, _LOWER_A, _LOWER_Z = b"09az"


def figures_around(words: Words) -> np.ndarray:
    """Give each word a hash of the figures in its sentence, in their order. It is zero if there are none."""
    return _hash_figures(
        content=words.content,
        starts=words.starts,
        lengths=words.lengths,
        ids=words.ids,
        offsets=words.offsets,
        is_figure=np.array(pc.match_substring_regex(words.spellings, r"[0-9０-９๐-๙०-९]"), np.bool_),
        classes=character_classes(),
    )


@kernel
def _hash_figures(
    content: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    is_figure: np.ndarray,
    classes: np.ndarray,
) -> np.ndarray:
    hashes = np.zeros(len(ids), np.uint64)
    for text in range(len(offsets) - 1):
        sentence_start = offsets[text]
        sentence_hash = np.uint64(0)
        for word in range(offsets[text], offsets[text + 1]):
            gap_start = starts[word]  # of the bytes between the last word and this one
            if word > offsets[text]:
                gap_start = starts[word - 1] + lengths[word - 1]
                is_one_blank = starts[word] == gap_start + 1 and content[gap_start] == _BLANK
                if not is_one_blank and (
                    _starts_sentence(content, gap_start, starts[word], lengths[word - 1])
                    or _has_wide_stop(content, gap_start, starts[word], classes)
                ):
                    hashes[sentence_start:word] = sentence_hash
                    sentence_start = word
                    sentence_hash = np.uint64(0)
            if is_figure[ids[word]]:
                is_negative = False
                for at in range(gap_start, starts[word]):
                    is_negative |= content[at] == _MINUS
                sentence_hash = _with_figure(sentence_hash, ids[word], is_negative)
        hashes[sentence_start : offsets[text + 1]] = sentence_hash
    return hashes


@kernel_part
def _with_figure(sentence_hash: np.uint64, word_id: int, is_negative: bool) -> np.uint64:
    """Mix one more figure into a hash. Each spelling and sign has a code of its own, and none is zero."""
    code = 2 * (word_id + 1)
    if is_negative:
        code += 1
    mixed = (sentence_hash + np.uint64(code)) * SCATTER
    return mixed ^ (mixed >> np.uint64(32))


@kernel_part
def _starts_sentence(content: np.ndarray, gap_start: int, word_start: int, length_before: int) -> bool:
    """Judge by what lies between two words. A wrapped line starts none, nor does the full stop of "U.S." or "vs. 5"."""
    new_lines = 0
    has_stop = False
    has_space = False
    for at in range(gap_start, word_start):
        if content[at] == _NEW_LINE:
            new_lines += 1
        has_space |= content[at] <= _BLANK
        has_stop |= (content[at] == _STOP) | (content[at] == _BANG) | (content[at] == _QUESTION)
    if new_lines > 1:
        return True
    starts_with_digit = _ZERO <= content[word_start] <= _NINE
    if starts_with_digit:
        return False
    follows_an_initial = length_before == 1 and content[gap_start - 1] > _NINE
    if has_stop and has_space and not follows_an_initial:
        return True
    starts_in_lower_case = _LOWER_A <= content[word_start] <= _LOWER_Z
    return new_lines == 1 and not starts_in_lower_case


@kernel_part
def _has_wide_stop(content: np.ndarray, at: int, end: int, classes: np.ndarray) -> bool:
    """Look for a mark such as 。, which ends a sentence whatever follows."""
    while at < end:
        if content[at] < ASCII_END:
            at += 1
            continue
        kind, width = wide_character(content, at, classes)
        if kind == WIDE_STOP:
            return True
        at += width
    return False


@kernel
def repeated(ids: np.ndarray, offsets: np.ndarray, window: int) -> np.ndarray:
    """Mark the words that lie in a run of `window` words that has occurred, starting earlier, in the same text.

    A rolling hash only proposes an earlier run, which is then compared word by word. So the result is exact.
    """
    is_repeat = np.zeros(len(ids), np.bool_)
    longest_text = 1
    for text in range(len(offsets) - 1):
        longest_text = max(longest_text, offsets[text + 1] - offsets[text])
    # A hash table of where runs start. It is never cleared: a start in an earlier text counts as an empty slot.
    run_starts = np.full(1 << _table_bits(longest_text), -1, np.int64)
    leaving_weight = np.uint64(1)  # in the hash, of the word that has just left the window
    for _ in range(window):
        leaving_weight *= HASH_BASE

    for text in range(len(offsets) - 1):
        text_start = offsets[text]
        text_end = offsets[text + 1]
        bits = _table_bits(text_end - text_start)
        run_hash = np.uint64(0)
        for last in range(text_start, text_end):
            start = last - window + 1
            run_hash = run_hash * HASH_BASE + np.uint64(ids[last])
            if start > text_start:
                run_hash -= leaving_weight * np.uint64(ids[start - 1])
            if start < text_start:
                continue

            slot = np.int64((run_hash * SCATTER) >> np.uint64(64 - bits))
            while run_starts[slot] >= text_start:
                matched = 0
                while matched < window and ids[run_starts[slot] + matched] == ids[start + matched]:
                    matched += 1
                if matched == window:
                    for at in range(start, last + 1):
                        is_repeat[at] = True
                    break
                slot = (slot + 1) & ((1 << bits) - 1)
            if run_starts[slot] < text_start:
                run_starts[slot] = start
    return is_repeat


@kernel_part
def _table_bits(word_count: int) -> int:
    """Size the hash table for one text, as a power of two."""
    bits = 1
    while (1 << bits) < _SLOTS_PER_WORD * word_count:
        bits += 1
    return bits
