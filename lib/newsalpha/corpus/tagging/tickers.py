"""Symbols that a text itself marks as such: $AAPL, (NASDAQ: AAPL) and <AAPL.O>."""

import re
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.symbols import HOME_VENUES
from newsalpha.storage.arrays import flatten_lists

# How press releases name each exchange. The study's other listings never match: (TSX: ABX) is not New York's ABX.
_EXCHANGES = {
    "XSTO": r"(?:nasdaq |omx )*stockholm|sto",
    "XHEL": r"(?:nasdaq |omx )*helsinki|hel",
    "XCSE": r"(?:nasdaq |omx )*copenhagen|cph",
    "XOSL": r"oslo b[øo]rs|ose",
    "XLON": r"lse|lon|aim",
    "XETR": r"xetra|etr|fse|frankfurt",
    "XPAR": r"euronext(?: growth)? paris|epa",
    "XAMS": r"euronext amsterdam|ams",
    "XTKS": r"tyo|tokyo",
    "XTSE": r"tsx",
    "XHKG": r"hkex|sehk|hkg",
    "XNYS": r"nasdaq ?(?:gs|gm|cm|(?:global select|global|capital) market)?|nyse(?: ?(?:american|amex|mkt|arca))?|amex",
}
_TICKER = r"[A-Z0-9]+(?:[.-][A-Z]{1,2}\b)?"
_AFTER_EXCHANGE = rf"\b(?i:{'|'.join(_EXCHANGES.values())}) ?[:：] ?{_TICKER}\b"
_CASHTAG = r"\B\$[A-Za-z]+(?:\.[A-Za-z]{1,2})?\b"  # not the dollars of "US$M"
_RIC = r"[<(][A-Z0-9]+[a-z]?\.[A-Z]{1,2}[>)]"
_MARKED = f"{_AFTER_EXCHANGE}|{_CASHTAG}|{_RIC}"
_CUT = "\x1f"


class Marked(NamedTuple):
    symbols: pa.Array  # a ticker after an exchange comes once for each suffix that the exchange's RICs can have
    texts: np.ndarray  # the text that each stands in


def marked_symbols(texts: pa.Array) -> Marked:
    """Find the marked symbols of each text, in the spellings that the companies table knows."""
    rows = np.flatnonzero(np.asarray(pc.match_substring_regex(texts, r"[$:：<(]")))
    rows = rows[np.asarray(pc.match_substring_regex(texts.take(rows), _MARKED))]
    # Arrow extracts only a text's first match. So each is set between two cuts, and every second piece is one.
    without_cuts = pc.replace_substring(texts.take(rows), _CUT, " ")
    cut = pc.split_pattern(pc.replace_substring_regex(without_cuts, _MARKED, rf"{_CUT}\0{_CUT}"), _CUT)
    pieces, row_of_piece = flatten_lists(cut)
    is_match = (np.arange(len(pieces)) - np.asarray(cut.offsets)[row_of_piece]) % 2 == 1

    encoded = pieces.filter(is_match).dictionary_encode()
    spelled = pa.array([_spellings(match) for match in encoded.dictionary.to_pylist()], pa.list_(pa.string()))
    symbols, match_of_symbol = flatten_lists(cast(pa.ListArray, spelled.take(encoded.indices)))
    return Marked(symbols, rows[row_of_piece[is_match][match_of_symbol]])


def _spellings(match: str) -> list[str]:
    if match.startswith("$"):
        return [match[1:].upper()]
    label, colon, ticker = match.replace("：", ":").partition(":")
    if not colon:
        return [match[1:-1]]
    exchange = next(code for code, pattern in _EXCHANGES.items() if re.fullmatch(pattern, label.strip().lower()))
    stem = ticker.strip().replace(".", "-")
    return [f"{stem}.{venue}" for venue in HOME_VENUES[exchange] if venue != "A"]
