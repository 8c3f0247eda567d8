"""Counting, file by file, what became of the items that were not stored, and saying so."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from newsalpha.inputs.market.symbols import names_a_company
from newsalpha.inputs.news.facts import Tally
from newsalpha.inputs.news.items import BROKEN, ERROR_REPLY, NO_DISCLOSURE, STRAY_DATE, Items

_SYMBOLS_HELD = 20_000  # while a file is read
_SYMBOLS_KEPT = 20  # for each file, and for the study
_LONGEST_SYMBOL = 40  # anything longer is text in the wrong column
_NAMED = 5
_SET_ASIDE = {
    STRAY_DATE: "Items dated before 1971, or over a week after their file was written, are set aside",
    ERROR_REPLY: "Saved replies that hold an error in place of news are set aside",
    NO_DISCLOSURE: "Pages that are no disclosure, which `newsalpha collect` fetches again, are set aside",
}


class Tallier:
    """Adds up batches of items, or the tallies of files, in bounded memory."""

    def __init__(self) -> None:
        self._unmatched: Counter[str] = Counter()
        self._set_aside: Counter[str] = Counter()
        self._other_forms: Counter[str] = Counter()

    def add_items(self, items: Items) -> None:
        set_aside = Counter(reject.kind for reject in items.rejects if reject.kind != BROKEN)
        self.add(Tally(unmatched=items.unmatched, set_aside=set_aside, other_forms=items.other_forms))

    def add(self, tally: Tally) -> None:
        self._set_aside.update(tally.set_aside)
        self._other_forms.update(tally.other_forms)
        self._unmatched.update(tally.unmatched)
        if len(self._unmatched) > _SYMBOLS_HELD:
            self._unmatched = Counter(_commonest(self._unmatched, _SYMBOLS_HELD // 2))

    def merge(self, other: "Tallier") -> None:
        self.add(Tally(unmatched=other._unmatched, set_aside=other._set_aside, other_forms=other._other_forms))

    def tally(self) -> Tally:
        return Tally(
            unmatched=_commonest(self._unmatched, _SYMBOLS_KEPT),
            set_aside=dict(self._set_aside),
            other_forms=dict(self._other_forms.most_common()),
        )


def total_of(tallies: Iterable[Tally]) -> Tally:
    tallier = Tallier()
    for tally in tallies:
        tallier.add(tally)
    return tallier.tally()


def _commonest(counts: Mapping[str, int], how_many: int) -> dict[str, int]:
    """Choose the commonest of the symbols that may be a company's. Ties go by the alphabet."""
    chosen: dict[str, int] = {}
    for symbol in sorted(counts, key=lambda symbol: (-counts[symbol], symbol)):
        if len(chosen) == how_many:
            break
        if 0 < len(symbol) <= _LONGEST_SYMBOL and names_a_company(symbol):
            chosen[symbol] = counts[symbol]
    return chosen


def first_few(counts: Mapping[str, int]) -> str:
    """Word the first counts, as in "OLD.O (5), GONE.N (2)"."""
    return ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:_NAMED])


def set_aside_notes(tallies: Mapping[str, Tally]) -> Iterator[str]:
    """Word a warning for each reason for which items were set aside. `tallies` are by file."""
    for kind, sentence in _SET_ASIDE.items():
        counts = {path: tally.set_aside[kind] for path, tally in tallies.items() if kind in tally.set_aside}
        if counts:
            yield f"{sentence}: {sum(counts.values()):,}, the first in {min(counts)}."
