"""What the figures in a text say: above or below the expected, and the sign and size of a change.

The patterns are English, and RE2's, so no text can make them slow.
"""

from typing import NamedTuple, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.storage.arrays import flatten_lists

FIGURES = ("surprise", "change")

_PERCENT = r"(?:%|pct\b|percent\b|per cent\b)"
_UNITS = {"c": 0.01, "k": 1e3, "t": 1e3, "m": 1e6, "b": 1e9}  # by first letter
_UNIT = rf"{_PERCENT}|(?:cents?|cts|c|k|thousand|mln|million|m|bln|billion|bn|b)\b"
_EXPECTED = r"expect|consensus|estimat|\best\b|forecast|\bview\b|analyst|\bstreet\b|\bpoll\b|i/b/e/s"
_RISE = r"up|ris(?:es?|ing)|rose|gain|jump|climb|gr[eo]w|surg|soar|increas|rais|boost|higher"
_FALL = r"down|f[ae]ll|drop|declin|sl[ia]d|slip|s[ia]nk|plung|tumbl|decreas|cut|lower|shr[ia]nk"
_ENDING = r"(?:e|s|es|ed|ing|th|ped|ping)?\b"


def _amount(name: str) -> str:
    """Make the pattern of an amount, with the groups NAME_sign, NAME and NAME_unit."""
    sign = rf"(?P<{name}_sign>(?:\B[-−(])?[$€£]?[-−(]?)"
    return rf"{sign}\b(?P<{name}>\d{{1,15}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,9}})?)\)?\s?(?P<{name}_unit>{_UNIT}|)"


_AGAINST = r"vs|versus|compared|against|from|beat\w*|top\w*|miss\w*|above|below|ahead|short"
# "EPS $1.20 vs. $1.05 expected". The group `loss` is filled where the new amount is called one.
_NEW_FIRST = (
    rf"(?i)(?P<loss>\bloss\b\D{{0,24}}?|){_amount('new')}(?:[\s,(/]\D{{0,24}}?)?\b(?:{_AGAINST})\b"
    rf"(?P<between>\D{{0,40}}?){_amount('old')}(?P<after>\D{{0,24}})"
)
# "from $1.05 to $1.20"
_OLD_FIRST = (
    rf"(?i)(?P<loss>\bloss\b\D{{0,24}}?|)\bfrom\s(?P<between>\D{{0,12}}?){_amount('old')}(?:\s\D{{0,12}}?)?"
    rf"\bto\s{_amount('new')}(?P<after>)"
)
_SIZE = rf"(?P<size>\d{{1,6}}(?:\.\d{{1,9}})?)\s?{_PERCENT}"
# "rose 5%", "a 5% rise" and "+5%". The group `rise` is empty for a fall.
_MOVES = (
    rf"(?i)(?:\b(?:(?P<rise>{_RISE})|{_FALL}){_ENDING}\s(?:(?:by|of|about|nearly|over)\s)?){_SIZE}",
    rf"(?i)\b{_SIZE}\s(?:(?P<rise>{_RISE})|{_FALL}){_ENDING}",
    rf"(?i)\B(?:(?P<rise>\+)|[-−]){_SIZE}",
)
# A quick test, which spares most texts the patterns above.
_HAS_FIGURES = rf"\d\s?{_PERCENT}|\b(?:{_AGAINST})\b\D{{0,42}}\d"
_SENTENCE_END = r"([A-Za-z]{4}|\d|%)\.\s"  # but not the full stop of a short abbreviation, such as "vs."
_YEAR = r"^(19|20)\d\d$"

_Groups = dict[str, pa.StringArray]  # what each named group of a pattern matched


class _Amounts(NamedTuple):
    """One side of each comparison."""

    number: np.ndarray
    unit: np.ndarray  # what the number is multiplied by, which is 1 without a unit
    is_negative: np.ndarray
    is_percent: np.ndarray
    is_year: np.ndarray

    @classmethod
    def of(cls, groups: _Groups, name: str) -> Self:
        sign = groups[f"{name}_sign"]
        digits = groups[name]
        unit = groups[f"{name}_unit"]
        is_bare = ~_says(sign, "[$€£]") & ~_is_given(unit)
        return cls(
            number=_numbers(digits),
            unit=_multipliers(unit),
            is_negative=_says(sign, r"[-−]|\("),
            is_percent=_says(unit, _PERCENT),
            is_year=is_bare & _says(digits, _YEAR),
        )


def figures_of(texts: pa.Array | pa.ChunkedArray) -> dict[str, np.ndarray]:
    """Find the mean `surprise` and the mean `change` of each text's clauses, or NaN where none has one.

    Both are shares between -1 and 1: "EPS $1.20 vs. $1.05 expected" is a surprise of 0.15 / 1.20.
    """
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    clauses, text_of_clause = _clauses_with_figures(texts)
    values, is_surprise = _clause_values(clauses)
    is_change = ~is_surprise & ~np.isnan(values)

    def mean_by_text(is_counted: np.ndarray) -> np.ndarray:
        owners = text_of_clause[is_counted]
        counts = np.bincount(owners, minlength=len(texts))
        totals = np.bincount(owners, weights=np.clip(values[is_counted], -1, 1), minlength=len(texts))
        return totals / np.where(counts > 0, counts, np.nan)

    return {"surprise": mean_by_text(is_surprise), "change": mean_by_text(is_change)}


def _clauses_with_figures(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return the clauses that may hold a figure, and the text that each comes from."""
    rows = np.flatnonzero(_says(texts, _HAS_FIGURES))
    with_semicolons = pc.replace_substring_regex(texts.take(rows), _SENTENCE_END, r"\1;")
    clauses, row_of_clause = flatten_lists(pc.split_pattern_regex(with_semicolons, r";|\n\s"))
    is_wanted = _says(clauses, _HAS_FIGURES)
    return clauses.filter(is_wanted), rows[row_of_clause[is_wanted]]


def _clause_values(clauses: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Value each clause by the first pattern that gives a value, and mark those that compare with the expected."""
    values = np.full(len(clauses), np.nan)
    is_surprise = np.zeros(len(clauses), bool)
    for pattern in (_NEW_FIRST, _OLD_FIRST):
        rows, groups = _matches(clauses, pattern, among=np.isnan(values))
        if len(rows):
            values[rows] = _relative_difference(groups)
            names_the_expected = _says(groups["between"], _EXPECTED) | _says(groups["after"], _EXPECTED)
            is_surprise[rows] = names_the_expected & ~np.isnan(values[rows])
    for pattern in _MOVES:
        rows, groups = _matches(clauses, pattern, among=np.isnan(values))
        direction = np.where(_is_given(groups["rise"]), 1, -1)
        values[rows] = direction * _numbers(groups["size"]) / 100
    return values, is_surprise


def _matches(clauses: pa.Array, pattern: str, among: np.ndarray) -> tuple[np.ndarray, _Groups]:
    """Try a pattern on the marked clauses, and return those that match and their groups."""
    rows = np.flatnonzero(among)
    found = pc.extract_regex(clauses.take(rows), pattern)
    names = [field.name for field in found.type]
    matched = cast(list[pa.StringArray], found.drop_null().flatten())
    groups = dict(zip(names, matched, strict=True))
    return rows[np.asarray(found.is_valid())], groups


def _relative_difference(groups: _Groups) -> np.ndarray:
    """Divide the new amount less the old by the larger of them. It is NaN where they are not of one kind."""
    new = _Amounts.of(groups, "new")
    old = _Amounts.of(groups, "old")
    # In "2.1 vs 2.0 bln" one unit serves both, but not in "95 cents vs $1.02".
    shares_unit = (new.unit == 1) & (old.unit > 1) & (new.number < 1000)
    new_size = new.number * np.where(shares_unit, old.unit, new.unit)
    old_size = old.number * old.unit

    is_loss = _is_given(groups["loss"])
    was_profit = _says(groups["between"], "profit|earn|income")
    was_loss = _says(groups["between"], r"\bloss") | (is_loss & ~was_profit)
    new_value = np.where(is_loss | new.is_negative, -new_size, new_size)
    old_value = np.where(was_loss | old.is_negative, -old_size, old_size)

    larger_size = np.maximum(np.maximum(new_size, old_size), 1e-12)  # zero against zero is no difference
    is_comparable = (new.is_percent == old.is_percent) & ~new.is_year & ~old.is_year
    return np.where(is_comparable, (new_value - old_value) / larger_size, np.nan)


def _says(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern, ignore_case=True).fill_null(False))


def _is_given(texts: pa.StringArray) -> np.ndarray:
    return np.asarray(pc.binary_length(texts)) > 0


def _numbers(digits: pa.StringArray) -> np.ndarray:
    return np.asarray(pc.replace_substring(digits, ",", "").cast(pa.float64()))


def _multipliers(units: pa.StringArray) -> np.ndarray:
    first_letters = pc.utf8_lower(pc.utf8_slice_codeunits(units, 0, 1))
    places = pc.index_in(first_letters, pa.array(list(_UNITS), first_letters.type))
    multipliers = pa.array(list(_UNITS.values())).take(places)
    return np.asarray(multipliers.fill_null(1.0))
