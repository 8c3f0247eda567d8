"""From readable text to the words that models see."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from newsalpha.core.kernels import kernel
from newsalpha.corpus.text.characters import UNSPACED, character_class
from newsalpha.corpus.text.dedup import figures_around, repeated
from newsalpha.corpus.text.names import Names
from newsalpha.corpus.text.pairs import in_pairs
from newsalpha.corpus.text.stems import stemmer
from newsalpha.corpus.text.wordlists import LANGUAGES, word_list
from newsalpha.corpus.text.words import Words, join_words, split_terms, split_words
from newsalpha.settings import Text

_IRREGULAR = {"won't": "will not", "can't": "can not", "cannot": "can not", "shan't": "shall not", "ain't": "is not"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would", "'m": " am"}
_MOST_REMEMBERED_SPELLINGS = 1 << 19


@dataclass(frozen=True)
class Cleaned:
    """The words that are left of some texts."""

    ids: np.ndarray  # into `vocabulary`
    offsets: np.ndarray  # where each text's words start, and the end
    vocabulary: pa.Array

    def texts(self) -> pa.Array:
        return join_words(self.ids, self.offsets, self.vocabulary)

    def without(self, is_dropped: np.ndarray) -> "Cleaned":
        dropped_before = np.searchsorted(np.flatnonzero(is_dropped), self.offsets)
        return Cleaned(self.ids[~is_dropped], self.offsets - dropped_before, self.vocabulary)

    def stemmed(self, language: str) -> "Cleaned":
        stems = stemmer(language).stemWords(self.vocabulary.to_pylist())
        encoded = pa.array(stems, pa.large_string()).dictionary_encode()
        return Cleaned(encoded.indices.to_numpy()[self.ids], self.offsets, encoded.dictionary)


class Cleaner:
    """Applies the steps that the `text` settings turn on, from `lower_case` to `stem`."""

    def __init__(self, settings: Text) -> None:
        self._settings = settings
        self._dropped = _dropped_words(settings)
        self._remembered: dict[str, str] = {}  # what each spelling becomes
        if settings.stem:
            stemmer(settings.language)  # refuses an unknown language before any work

    def clean(self, texts: pa.Array, names: Names | None = None, listings: np.ndarray | None = None) -> Cleaned:
        """Clean each text. `listings` says whose name to drop from each, and other companies' names stay."""
        settings = self._settings
        words = split_words(texts)
        is_name = np.zeros(len(words.ids), bool)
        if settings.company_names and names and listings is not None:
            is_name = names.find(words, np.arange(len(texts)), listings).is_name
        words, is_name = in_pairs(words, is_name)

        replacements = self._clean_spellings(words.spellings)
        ids, offsets, origins = _replace(words.ids, words.offsets, replacements.ids, replacements.offsets)
        is_dropped = is_name[origins]
        if settings.dedup_window:
            keys = ids.astype(np.uint64)
            if settings.dedup_by_figures:  # a word then repeats only among the same figures
                keys += figures_around(words)[origins]
            is_dropped |= repeated(keys, offsets, settings.dedup_window)

        cleaned = Cleaned(ids, offsets, replacements.spellings).without(is_dropped)
        return cleaned.stemmed(settings.language) if settings.stem else cleaned

    def _clean_spellings(self, spellings: pa.Array) -> Words:
        """Turn each spelling into a small text of the words that it becomes."""
        if len(self._remembered) > _MOST_REMEMBERED_SPELLINGS:
            self._remembered = {}  # not cleared, since another thread may be using it
        remembered = self._remembered
        written = spellings.to_pylist()
        for spelling in written:
            if spelling not in remembered:
                remembered[spelling] = self._clean_word(spelling)
        return split_terms(pa.array([remembered[spelling] for spelling in written], pa.string()))

    def _clean_word(self, word: str) -> str:
        """Work out what one written word becomes: no word, one, or several."""
        settings = self._settings
        if not word.isascii():
            word = unicodedata.normalize("NFKC", word).replace("’", "'")
        if settings.lower_case:
            word = word.lower()
        if settings.contractions and settings.language == "en":
            word = _expand_contraction(word)
        if settings.letters_only and not word.isalpha():
            word = re.sub(r"[\d']+", " ", word)
        return " ".join(filter(self._is_kept, word.split()))

    def _is_kept(self, word: str) -> bool:
        # One Chinese character can be the whole news, as 涨 (rises) is in "涨5%".
        if len(word) == 1 and self._settings.one_letter_words and character_class(word) < UNSPACED:
            return False
        return word.lower() not in self._dropped


def _dropped_words(settings: Text) -> set[str]:
    dropped = {word.lower() for word in settings.drop_words}
    if settings.language in LANGUAGES:
        if settings.stop_words:
            dropped |= word_list(f"stop-{settings.language}")
        if settings.wire_noise:
            dropped |= word_list(f"noise-{settings.language}")
    return dropped - {word.lower() for word in settings.keep_words}


def _expand_contraction(word: str) -> str:
    lower = word.lower()
    if lower in _IRREGULAR:
        return _IRREGULAR[lower]
    if "'" in word:
        for ending, expanded in _ENDINGS.items():
            if lower.endswith(ending):
                return word[: -len(ending)] + expanded
    return word


@kernel
def _replace(
    ids: np.ndarray, offsets: np.ndarray, new_ids: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put `new_ids[bounds[id]:bounds[id + 1]]` in the place of each id.

    Returns the texts' new ids and offsets, and the place in `ids` that each new id came from.
    """
    total = 0
    for word in ids:
        total += bounds[word + 1] - bounds[word]
    replaced = np.empty(total, np.int32)
    origins = np.empty(total, np.int64)
    new_offsets = np.zeros(len(offsets), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            word = ids[place]
            for at in range(bounds[word], bounds[word + 1]):
                replaced[count] = new_ids[at]
                origins[count] = place
                count += 1
        new_offsets[text + 1] = count
    return replaced, new_offsets, origins
