"""How the pages write numbers, and the keys of the study file and the tables. Each filter is for the templates."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from markupsafe import Markup, escape

from newsalpha.analysis.report.drivers import WordEffect
from newsalpha.analysis.report.quotes import pattern_of

# Each is a filter that formats a number. The filter `styled` takes one by its name.
_NUMBER_FORMATS = {
    "count": ",.0f",
    "percent": "z,.1%",
    "whole_percent": "z,.0%",
    "fine_percent": "z,.2%",
    "one": "z,.1f",
    "two": "z,.2f",
    "three": "z.3f",
    "short": "g",
}
_LEAST_PROBABILITY = 0.001
_LARGE_NUMBERS = {"trillion": 1e12, "billion": 1e9, "million": 1e6}
# What stands between backticks, or is spelled like a key: `backtest.min_price`, `documents.overrides`, `as_of`.
_CODE = re.compile(
    r"`([^`]+)`|(?<![\w/.-])((?:[a-z]+\.)*[a-z]+(?:_[a-z]+)+|(?:backtest|documents)\.[a-z]+)(?![\w/]|\.\w)"
)

# By the kind of key. One that is not listed is written with spaces for its underscores.
_TITLES: dict[str, Mapping[str, str]] = {
    "model": {
        "zero_r": "Commonest class",
        "company": "Company alone",
        "prices": "Past prices alone",
        "signals": "Your signal",
        "stack": "Stacked model",
        "logistic": "Logistic regression",
        "ridge": "Ridge regression",
        "naive_bayes": "Naive Bayes",
        "linear_svc": "Linear SVM",
        "rbf_svc": "RBF SVM",
        "sgd_svm": "SVM by SGD",
        "nbsvm": "NB-SVM",
        "sestm": "SESTM",
        "bert": "BERT",
        "llm": "Language model",
        "tone": "Word list",
    },
    "measure": {
        "plain": "Plain return",
        "rolling_mean": "Over its own mean",
        "market": "Over the index",
        "jensen": "Jensen's alpha",
        "hedged": "Hedged",
        "ff3": "Fama-French 3",
        "ff5": "Fama-French 5",
    },
    "factors": {"capm": "The index", "ff3": "Fama-French 3", "ff5": "Fama-French 5", "ff6": "Those 5 and momentum"},
    "factor": {
        "market_excess": "Market",
        "smb": "Size",
        "smb5": "Size",
        "hml": "Value",
        "rmw": "Profitability",
        "cma": "Investment",
        "mom": "Momentum",
    },
    "side": {"long": "long only", "long_short": "long and short"},
    "verdict": {
        "predicts_only": "Predicts only",
        "opposite": "Predicts the opposite",
        "exposed": "Cannot be judged",
    },
    "shortcut": {
        "ignore_clock": "Trading on later news",
        "last_version": "Backdated stories",
        "upsample_first": "Copies on both sides",
        "random_split": "A random split",
        "select_on_test": "Choosing on the test",
        "survivors_only": "Survivors only",
        "nearest_tick": "Fills before the order",
        "no_costs": "No costs",
    },
}
_NETWORK = re.compile(r"[cd]?nn(_e)?_\d")


def title_of(key: str, kind: str = "") -> str:
    """Put a key into words."""
    if key in _TITLES.get(kind, {}):
        return _TITLES[kind][key]
    if _NETWORK.fullmatch(key):
        return key.upper().replace("_", "-")
    return key[:1].upper() + key[1:].replace("_", " ")


def number(value: float | None, style: str) -> str:
    return "n/a" if value is None else format(value, _NUMBER_FORMATS[style]).replace("-", "−")


def _signed(value: float | None, style: str) -> str:
    text = number(value, style)
    is_shown_above_zero = (value or 0) > 0 and text != number(0, style)
    return f"+{text}" if is_shown_above_zero else text


def _probability(value: float | None) -> str:
    """No estimate is certain, though it may round to that."""
    if value is None or _LEAST_PROBABILITY <= value <= 1 - _LEAST_PROBABILITY:
        return number(value, "percent")
    return "< 0.1%" if value < _LEAST_PROBABILITY else "> 99.9%"


def _interval(ends: tuple[float | None, float | None], style: str) -> str:
    low, high = ends
    return "too few to tell" if low is None or high is None else f"{_signed(low, style)} to {_signed(high, style)}"


def _money(amount: float) -> str:
    for word, size in _LARGE_NUMBERS.items():
        if amount >= size:
            return f"{amount / size:g} {word}"
    return number(amount, "count")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _with_code(text: str) -> Markup:
    """Set apart what a user would type."""
    return _wrapped(text, _CODE.finditer(text), Markup("<code>{}</code>"))


def _with_words_marked(line: str, words: Iterable[WordEffect]) -> Markup:
    matches = [match for word, _ in words for match in pattern_of(word, line).finditer(line)]
    return _wrapped(line, sorted(matches, key=lambda match: match.start()), Markup("<mark>{}</mark>"))


def _wrapped(text: str, matches: Iterable[re.Match[str]], wrapper: Markup) -> Markup:
    """Escape a text, and put each match, or its group if it has one, into a tag. Overlaps are skipped."""
    pieces = []
    done = 0
    for match in matches:
        if match.start() >= done:
            pieces += [escape(text[done : match.start()]), wrapper.format(match[match.lastindex or 0])]
            done = match.end()
    return Markup().join([*pieces, text[done:]])


FILTERS: dict[str, Callable[..., Any]] = {
    **{style: partial(number, style=style) for style in _NUMBER_FORMATS},
    "styled": number,
    "signed": _signed,
    "probability": _probability,
    "interval": _interval,
    "money": _money,
    "counted": _counted,
    "title_of": title_of,
    "with_code": _with_code,
    "with_words_marked": _with_words_marked,
}
