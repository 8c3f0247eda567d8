"""Finding our columns in a file's header, whatever they are called there."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from newsalpha.errors import InputError, did_you_mean

SYMBOL = ("symbol", "ticker", "ric", "instrument", "ticker symbol", "stock symbol", "stock", "tic")
DAY = ("date", "day", "session", "trade date", "observation date", "timestamp", "datetime", "datum", "time")

_LETTER = re.compile(r"[^\W\d_]")
_TITLES_SHOWN = 30  # in a message
_TITLE_CHARS_SHOWN = 40
_TITLE_CHARS_REMEMBERED = 100


def fold(name: object) -> str:
    """Strip a name of its letter case, spaces and punctuation, so that spellings of it compare equal."""
    text = str(name)
    return _fold_remembered(text) if len(text) <= _TITLE_CHARS_REMEMBERED else _fold(text)


def _fold(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text)).casefold()


# Each layout that is tried on a file folds the same first rows.
_fold_remembered = lru_cache(maxsize=1 << 16)(_fold)


@dataclass(frozen=True)
class Columns:
    """The columns that a kind of input has.

    In the methods, `given` is the input's `columns` setting, which maps our names to the file's titles.
    """

    usual: Mapping[str, Sequence[str]]  # our name -> what files call it, best first
    required: Sequence[Sequence[str]]  # at least one of each group
    others: Sequence[str] | None = ()  # the titles of further columns to keep; None for all that can name a group

    def locate(self, header: Sequence[str], given: Mapping[str, str]) -> dict[str, int]:
        """Find the place of each of our columns. A column of the file is guessed for one of ours at most."""
        folded = [fold(title) for title in header]
        found = {}
        for ours, title in given.items():
            if title in header:
                found[ours] = header.index(title)
            elif fold(title) in folded:
                found[ours] = folded.index(fold(title))
        for ours, titles in self.usual.items():
            places = [folded.index(title) for title in map(fold, titles) if title in folded]
            free = [place for place in places if place not in found.values()]
            if free and ours not in given:
                found[ours] = free[0]
        return found

    def missing(self, found: Mapping[str, int], given: Mapping[str, str]) -> list[Sequence[str]]:
        """List the required groups of which no column was found. A column that the study names is required."""
        named = [[ours] for ours in given]
        return [group for group in (*named, *self.required) if not any(ours in found for ours in group)]

    def fit(self, headers: Sequence[Sequence[str]], given: Mapping[str, str]) -> bool:
        """Tell whether any of these rows is a header with all that is required."""
        # No usual title is a number, and a wide sheet has thousands of those.
        worded = (header for header in headers if given or _LETTER.search("".join(header)))
        return any(not self.missing(self.locate(header, given), given) for header in worded)

    def choose(
        self, path: str, headers: Sequence[Sequence[str]], given: Mapping[str, str]
    ) -> tuple[int, dict[str, int]]:
        """Return which of these rows is the header, and the places of our columns in it."""
        for ours in given:
            if ours not in self.usual:
                raise InputError(
                    f"{path}: columns: '{ours}' is not a column of this input. {did_you_mean(ours, self.usual)}"
                )
        if not any(any(header) for header in headers):
            raise InputError(f"{path}: the file is empty.")
        for row, header in enumerate(headers):
            found = self.locate(header, given)
            if not self.missing(found, given):
                _refuse_repeats(path, header, found)
                return row, found
        raise self._no_header(path, headers, given)

    def _no_header(self, path: str, headers: Sequence[Sequence[str]], given: Mapping[str, str]) -> InputError:
        """Say what is missing from the row that looks most like a header."""

        def likeness(header: Sequence[str]) -> tuple[int, int]:
            return len(self.locate(header, given)), sum(map(bool, header))

        header = max(headers, key=likeness)
        group = self.missing(self.locate(header, given), given)[0]
        ours = group[0]
        if ours in given:
            return InputError(f"{path}: the column '{given[ours]}' (for {ours}) is missing. {_list_titles(header)}")
        return missing_column(path, group, header)


def missing_column(path: str, group: Sequence[str], header: Sequence[str]) -> InputError:
    """Make the error for a file that has none of the columns in `group`."""
    return InputError(
        f"{path}: the column '{' or '.join(group[:2])}' is missing. {_list_titles(header)} "
        f"If it has another name there, add `columns: {{{group[0]}: NAME}}` to this input."
    )


def _list_titles(header: Sequence[str]) -> str:
    titles = [title[:_TITLE_CHARS_SHOWN] for title in header[:_TITLES_SHOWN] if title]
    return f"The file has: {', '.join(titles)}."


def _refuse_repeats(path: str, header: Sequence[str], found: Mapping[str, int]) -> None:
    for place in found.values():
        title = header[place]
        if title and header.count(title) > 1:
            raise InputError(f"{path}: the column '{title}' appears more than once. Rename or remove the others.")
