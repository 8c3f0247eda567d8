"""The ways in which one listing is spelled: `BRKb.N` on the wire, `BRK.B` in a member list, `BRK-B` at Yahoo."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from newsalpha.errors import InputError
from newsalpha.inputs.market.exchanges import exchange_of_symbol
from newsalpha.settings import SymbolSource
from newsalpha.storage import filesystem

_NASDAQ = ("O", "OQ")
_NYSE_AMERICAN = "A"
_AMERICAN = ("N", *_NASDAQ, _NYSE_AMERICAN, "P", "K")
# The suffixes that the RICs of each exchange have.
HOME_VENUES: dict[str, tuple[str, ...]] = {
    "XNYS": _AMERICAN,
    "XNAS": _AMERICAN,
    "NYSE": _AMERICAN,
    "NASDAQ": _AMERICAN,
    "XSTO": ("ST",),
    "XHEL": ("HE",),
    "XCSE": ("CO",),
    "XOSL": ("OL",),
    "XICE": ("IC",),
    "XLON": ("L",),
    "XETR": ("DE",),
    "XPAR": ("PA",),
    "XAMS": ("AS",),
    "XTKS": ("T",),
    "XTSE": ("TO",),
    "XHKG": ("HK",),
    "XBKK": ("BK",),
    "XKRX": ("KS", "KQ"),
    "XSHG": ("SS", "SZ"),
    "XTAI": ("TW", "TWO"),
    "XKLS": ("KL",),
    "XBOM": ("NS", "BO"),
}
_ROOT = r"[A-Z0-9&]+"
# A RIC has its share class in lower case, and a ticker has it after a mark.
_TICKER = re.compile(rf"(?P<root>{_ROOT})(?:(?P<lower_class>[a-z]+)|[-. /](?P<marked_class>[A-Z]{{1,3}}))?")
_CLASS_MARKS = "-. /"
_CLASSES_AFTER_A_DOT = ("A", "B", "C")  # anything else there is a foreign venue
# A cashtag, Datastream's and Google's prefixes, a delisted RIC's month and year, a full stop, and the end of a code
# that was saved as a decimal number.
_MARKS = re.compile(r"^(\$|@|U:|NYSE: ?|NASDAQ: ?)|\^[A-L]\d\d$|\.$|(?<=\d)\.0$")
_NUMERIC_CODE = re.compile(r"(?P<prefix>[A-Z]+: ?)?(?P<digits>\d+)(?P<rest>[. ].+)?")
_LONGEST_CODE = 6  # digits
# In Taiwan 006205 is a fund and 6205 is a company, so only the codes of four digits can have lost their zeros.
_LONGEST_CODE_IN = {"XTAI": 4}
_DATES_AND_EXTENSIONS = re.compile(
    r"(-\d{4}-\d\d-\d\d)*(\.(csv|tsv|txt|jsonl?|parquet|xls[xmb]?|ods|gz|zip))+$", re.IGNORECASE
)
CIK_MARK = "CIK"
_THOUSANDS_MARK = re.compile(r"(?<=\d)[,. ](?=\d{3}(?!\d))")
# In a file's name these are no symbols, even if a company has them.
_PLAIN_WORDS = {"news", "prices", "data", "all", "feed", "wire", "full", "raw", "rss"}
_REMEMBERED = 1 << 16  # symbols, of which each batch of news has much the same


@lru_cache(maxsize=_REMEMBERED)
def normalise(symbol: str) -> str:
    """Remove the marks around a symbol. Mixed case is kept: in a RIC it names the share class."""
    symbol = _MARKS.sub("", unicodedata.normalize("NFKC", symbol).strip())
    return symbol.upper() if symbol.islower() else symbol


def cik_symbol(written: str) -> str | None:
    """Spell the SEC's number for a filer as a symbol: `320193` and `0000320193` become `CIK0000320193`."""
    text = _THOUSANDS_MARK.sub("", unicodedata.normalize("NFKC", written).strip())
    number = re.fullmatch(r"(?:CIK)?\s*0*([1-9]\d{0,9})(?:\.0+)?", text, re.IGNORECASE)
    return f"{CIK_MARK}{int(number[1]):010d}" if number else None


def spellings(symbol: str, exchange: str) -> list[str]:
    """List the symbol, then its other spellings. Only on the study's exchange may the venue go: BA.L is not BA."""
    if not _NUMERIC_CODE.fullmatch(symbol):
        return _by_class_and_venue(symbol, exchange)
    is_american = HOME_VENUES.get(exchange) == _AMERICAN  # where a number is an identifier, and never has a venue
    unpadded = [symbol] if is_american else _by_class_and_venue(symbol, exchange)
    own_exchange = exchange_of_symbol(symbol) or exchange
    return list(dict.fromkeys(padded for spelling in unpadded for padded in paddings(spelling, own_exchange)))


def paddings(symbol: str, exchange: str = "") -> list[str]:
    """List the symbol, then, if it is a numeric code, the same with each number of leading zeros from none on."""
    code = _NUMERIC_CODE.fullmatch(symbol)
    longest = _LONGEST_CODE_IN.get(exchange, _LONGEST_CODE)
    if code is None or len(code["digits"]) > longest:
        return [symbol]
    number = str(int(code["digits"]))
    padded = [number.zfill(width) for width in range(len(number), longest + 1)]
    return [symbol, *(f"{code['prefix'] or ''}{digits}{code['rest'] or ''}" for digits in padded)]


def _by_class_and_venue(symbol: str, exchange: str) -> list[str]:
    home_venues = HOME_VENUES.get(exchange, ())
    ticker, venue = _split_venue(symbol, home_venues)
    parts = _TICKER.fullmatch(ticker)
    if parts is None:
        return [symbol]
    is_foreign = "." in ticker and parts["marked_class"] not in _CLASSES_AFTER_A_DOT
    if is_foreign:
        return [symbol]

    root = parts["root"]
    share_class = (parts["lower_class"] or parts["marked_class"] or "").upper()
    tickers = [f"{root}{mark}{share_class}" for mark in _CLASS_MARKS] if share_class else [root]
    stems = (root + share_class.lower(), tickers[0])  # as Reuters and as Yahoo write it before a venue
    with_venues = [f"{stem}.{suffix}" for stem in stems for suffix in _possible_venues(venue, home_venues)]
    return list(dict.fromkeys([symbol, *tickers, *with_venues]))


def _split_venue(symbol: str, home_venues: tuple[str, ...]) -> tuple[str, str]:
    """Split a symbol into its ticker and its venue, which is empty unless it is one of these."""
    ticker, _, venue = symbol.rpartition(".")
    # BRK.A is a share class far more often than it is a RIC of NYSE American.
    is_share_class = venue == _NYSE_AMERICAN and ticker.isupper()
    if ticker and venue in home_venues and not is_share_class:
        return ticker, venue
    return symbol, ""


def _possible_venues(venue: str, home_venues: tuple[str, ...]) -> tuple[str, ...]:
    if venue in _NASDAQ:
        return _NASDAQ
    if venue:
        return (venue,)
    # A bare ticker is not taken to be on NYSE American, since BRK.A is not BRK.
    return tuple(home for home in home_venues if home != _NYSE_AMERICAN)


@lru_cache(maxsize=_REMEMBERED)
def root_of(symbol: str) -> str:
    """Return what the listings of one company have in common, as far as their spelling tells."""
    found = re.match(_ROOT, symbol)
    return found[0] if found else symbol


@lru_cache(maxsize=_REMEMBERED)
def names_a_company(symbol: str) -> bool:
    """Rule out the RICs of indices (.SPX), currencies and bonds (EUR=), chains (0#.DJI) and futures (CLc1)."""
    return not re.search(r"^[.^]|[=#]|c\d+$", symbol)


def symbol_of_file(source: SymbolSource, path: str, is_known: Callable[[str], bool]) -> str | None:
    """Find the symbol of a file without that column: as the study says, or the one known symbol in the file's name."""
    if source.symbol:
        return source.symbol
    if source.symbol_pattern:
        found = re.search(source.symbol_pattern, path)
        if not found:
            raise InputError(f"{path}: symbol_pattern '{source.symbol_pattern}' finds no symbol in this path.")
        return filesystem.base_name(found[1])

    name = name_of_file(path)
    if is_known(name) and name not in _PLAIN_WORDS:
        return name
    known_words = {word for word in re.split(r"[_ ]", name) if is_known(word)} - _PLAIN_WORDS
    return known_words.pop() if len(known_words) == 1 else None


def name_of_file(path: str) -> str:
    """Return a file's name without its extensions, and without the dates that Nasdaq Nordic adds."""
    return _DATES_AND_EXTENSIONS.sub("", filesystem.base_name(path))
