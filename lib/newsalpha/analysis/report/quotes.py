"""Which of a document's lines to quote, so that the reader sees the words that moved its score."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_MOST_HEADLINES = 4
_MOST_PASSAGES = 3
_LINE_CHARACTERS = 240
_END_OF_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")
_LETTER = r"[^\W\d_]"


class Quotes(NamedTuple):
    headlines: list[str]
    more_headlines: int  # that are left out
    passages: list[str]  # sentences with those of the words that no quoted headline has


def choose_quotes(headlines: Sequence[str], text: str, effects: Mapping[str, float]) -> Quotes:
    """Choose headlines by the effects of their words, and then sentences of the text for any word that they lack."""
    distinct = list(dict.fromkeys(headlines))
    weights = {pattern_of(word, text): abs(effect) for word, effect in effects.items()}
    chosen = _covering(distinct, weights, _MOST_HEADLINES)
    others = sorted((line for line in distinct if line not in chosen), key=lambda line: -_weight(line, weights))
    shown = [_shortened(line, weights) for line in [*chosen, *others][:_MOST_HEADLINES]]
    unseen = _not_in(shown, weights)
    passages = _covering(_END_OF_SENTENCE.split(text), unseen, _MOST_PASSAGES)
    return Quotes(shown, len(distinct) - len(shown), [_shortened(line, unseen) for line in passages])


def pattern_of(word: str, text: str) -> re.Pattern[str]:
    """Match a model's word in any case. If the text lacks it whole, it is taken for a stem, such as `compani`."""
    whole = re.compile(f"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})", re.IGNORECASE)
    if whole.search(text):
        return whole
    stem = re.escape(word[:-1]) + "[iy]" if word.endswith("i") else re.escape(word)
    return re.compile(f"(?<!{_LETTER}){stem}{_LETTER}*", re.IGNORECASE)


_Weights = Mapping[re.Pattern[str], float]


def _covering(lines: Sequence[str], weights: _Weights, most: int) -> list[str]:
    """Take, again and again, the line whose words weigh the most among those that no earlier one has."""
    chosen: list[str] = []
    while lines and len(chosen) < most:
        unseen = _not_in(chosen, weights)
        gains = [_weight(line, unseen) for line in lines]
        if not any(gains):
            break
        chosen.append(lines[gains.index(max(gains))])
    return chosen


def _weight(line: str, weights: _Weights) -> float:
    return sum(weight for pattern, weight in weights.items() if pattern.search(line))


def _not_in(lines: Iterable[str], weights: _Weights) -> _Weights:
    joined = "\n".join(lines)
    return {pattern: weight for pattern, weight in weights.items() if not pattern.search(joined)}


def _shortened(line: str, weights: _Weights) -> str:
    """Cut a long line down to the part around its weightiest word."""
    if len(line) <= _LINE_CHARACTERS:
        return line
    matches = (pattern.search(line) for pattern in sorted(weights, key=lambda pattern: -weights[pattern]))
    middle = next((match.start() for match in matches if match), 0)
    start = max(0, min(middle - _LINE_CHARACTERS // 2, len(line) - _LINE_CHARACTERS))
    end = start + _LINE_CHARACTERS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
