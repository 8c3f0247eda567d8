"""A story's overlap with the company's last stories: the share of their distinct words that both hold."""

import zlib
from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.core.kernels import kernel, kernel_part
from newsalpha.corpus.text.words import split_terms
from newsalpha.storage.arrays import gather_lists, list_column, nan_as_null, string_column
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.schemas import SCHEMAS, conform

_HASH_BITS = 31  # so that a hash is a positive int32


def word_sets(texts: pa.ChunkedArray) -> pa.ListArray:
    """List each text's distinct words, sorted, as hashes that are the same in every task."""
    words = split_terms(texts)
    spellings = words.spellings.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    checksums = np.array([zlib.crc32(spelling) for spelling in spellings], np.int64)
    hashes = checksums >> (32 - _HASH_BITS)

    # With the text's number in the high bits, one sort orders and dedups the words of all texts.
    text_of_word = np.repeat(np.arange(len(texts)), np.diff(words.offsets))
    keys = np.sort((text_of_word << _HASH_BITS) | hashes[words.ids])
    keys = keys[np.diff(keys, prepend=-1) > 0]  # np.unique would hash them, which takes many times as long
    distinct_hashes = keys & ((1 << _HASH_BITS) - 1)
    return gather_lists(pa.array(distinct_hashes.astype(np.int32)), keys >> _HASH_BITS, len(texts))


class History:
    """Scores stories that come a whole number of sessions at a time, in order. It keeps each company's last few."""

    def __init__(self, stories: int) -> None:
        self._stories_per_company = stories
        self._recent = SCHEMAS["story_words"].empty_table()

    def remember(self, stories: pa.Table) -> None:
        """Take in rows of story_words without scoring them."""
        rows = _by_company_and_time(pa.concat_tables([self._recent, stories]))
        self._keep_last(rows, _company_numbers(rows))

    @classmethod
    def before(cls, session: date, months: Sequence[Piece], companies: pa.Array, stories: int) -> "History":
        """Read back through pieces of story_words, in time order, until each company has enough stories."""
        history = cls(stories)
        found = [history._recent]
        lacking = np.full(len(companies), stories)
        for piece in reversed(months):
            is_wanted = pc.field("company").isin(companies.filter(lacking > 0)) & (pc.field("session") < session)
            # Most months have nothing for the few companies that still lack stories, and words are slow to read.
            keys = read_pieces("story_words", [piece], ["company", "session"]).filter(is_wanted)
            if not len(keys):
                continue
            of_month = cls(stories)
            for rows in piece.stream():
                of_month.remember(rows.filter(is_wanted))
            found.append(of_month._recent)
            lacking -= np.bincount(pc.index_in(keys["company"], companies).to_numpy(), minlength=len(companies))
            if not (lacking > 0).any():
                break
        history.remember(pa.concat_tables(found))
        return history

    def score(self, new: pa.Table) -> pa.Table:
        """Make the rows of the novelty table from the next rows of story_words, and remember those."""
        rows = pa.concat_tables([self._recent, new])
        rows = rows.append_column("is_new", pa.array(np.arange(len(rows)) >= len(self._recent)))
        rows = _by_company_and_time(rows)
        companies = _company_numbers(rows)
        words = list_column(rows, "words")
        is_new = rows["is_new"].to_numpy()
        mean_overlap, largest_overlap = _overlaps(
            companies=companies,
            times=micros(rows["known_at"]),
            is_new=is_new,
            offsets=words.offsets.to_numpy(),
            words=words.values.to_numpy(),
            most_compared=self._stories_per_company,
        )

        self._keep_last(rows, companies)
        rows = rows.append_column("novelty", nan_as_null(1 - largest_overlap))
        rows = rows.append_column("staleness", nan_as_null(mean_overlap))
        return conform(rows.filter(is_new), "novelty").sort_by("session")

    def _keep_last(self, rows: pa.Table, companies: np.ndarray) -> None:
        company_ends = np.searchsorted(companies, companies, side="right")
        is_recent = company_ends - np.arange(len(rows)) <= self._stories_per_company
        self._recent = conform(rows.filter(is_recent), "story_words")


def _by_company_and_time(rows: pa.Table) -> pa.Table:
    return rows.sort_by([("company", "ascending"), ("known_at", "ascending"), ("story_id", "ascending")])


def _company_numbers(rows: pa.Table) -> np.ndarray:
    return string_column(rows, "company").dictionary_encode().indices.to_numpy()


@kernel
def _overlaps(
    companies: np.ndarray,
    times: np.ndarray,
    is_new: np.ndarray,
    offsets: np.ndarray,
    words: np.ndarray,
    most_compared: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each new row's mean and largest overlap with the company's earlier rows, or NaN if it has none."""
    mean = np.full(len(times), np.nan)
    largest = np.full(len(times), np.nan)
    company_start = 0
    earlier_end = 0  # the company's first row that is not strictly earlier than this one
    for row in range(len(times)):
        if companies[row] != companies[company_start]:
            company_start = row
            earlier_end = row
        if times[row] != times[earlier_end]:
            earlier_end = row
        earlier_start = max(company_start, earlier_end - most_compared)
        compared = earlier_end - earlier_start
        if not is_new[row] or compared == 0:
            continue
        mean[row] = 0.0
        largest[row] = 0.0
        own_words = words[offsets[row] : offsets[row + 1]]
        for other in range(earlier_start, earlier_end):
            overlap = _overlap(own_words, words[offsets[other] : offsets[other + 1]])
            mean[row] += overlap / compared
            largest[row] = max(largest[row], overlap)
    return mean, largest


@kernel_part
def _overlap(words: np.ndarray, other_words: np.ndarray) -> float:
    """Divide the number of words in both sorted sets by the number in either. Two empty sets are alike."""
    place = 0
    other_place = 0
    in_both = 0
    while place < len(words) and other_place < len(other_words):
        word = words[place]
        other_word = other_words[other_place]
        # The side with the smaller word moves on. Comparisons are added since branches on hashes are mispredicted.
        in_both += word == other_word
        place += word <= other_word
        other_place += word >= other_word
    in_either = len(words) + len(other_words) - in_both
    return in_both / in_either if in_either else 1.0
