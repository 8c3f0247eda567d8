"""Judge each price by the hours of the exchange that made it.

A session's news is all that became known before the study's cut-off. A price that was made before then cannot be
traded on that news, as a Stockholm close cannot in a study of New York's sessions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsalpha.core.instants import MINUTE
from newsalpha.errors import InputError
from newsalpha.inputs.market.exchanges import exchange_of_symbol
from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.prices.rows import PriceRows
from newsalpha.inputs.market.symbols import normalise
from newsalpha.settings import Settings
from newsalpha.settings.corpus import MAX_CUTOFF_MINUTES
from newsalpha.storage.sessions import Sessions, calendar_name

_MOST = 0.9  # of the prices; a few half days are not worth an earlier cut-off on all the others


class TooEarly(NamedTuple):
    """Prices of one exchange that were made before the study's cut-off."""

    exchange: str
    symbols: list[str]
    minutes_ahead: np.ndarray  # of each price, before the study's own


def keep_timely_prices(
    rows: PriceRows, identifiers: Identifiers, sessions: Sessions, settings: Settings
) -> list[TooEarly]:
    """Leave out and count the prices of other exchanges at which the study could not have traded."""
    foreign = _rows_by_foreign_exchange(rows, identifiers, sessions, settings)
    if not foreign:
        return []
    numbers = rows.frame.number.to_numpy()
    hours = _own_hours(foreign, sessions, numbers)
    minutes = settings.documents.cutoff_minutes
    cutoffs = sessions.cutoffs(minutes, settings.entry)

    entries = hours.opens if settings.entry == "open" else hours.closes
    is_too_early = entries < cutoffs[numbers]
    minutes_ahead = (sessions.entries(settings.entry)[numbers] - entries) / MINUTE
    too_early = []
    for exchange, own_rows in foreign.items():
        early_rows = own_rows[is_too_early[own_rows]]
        if len(early_rows):
            too_early.append(TooEarly(exchange, _symbols(rows, early_rows), minutes_ahead[early_rows]))

    # A study that enters at the close still measures what the open would have earned.
    rows.frame["open"] = rows.frame.open.mask(hours.opens < sessions.cutoffs(minutes, "open")[numbers])
    # The next session's decisions take a close as known.
    closes_later = hours.closes > sessions.closes[numbers]
    next_cutoffs = cutoffs[np.minimum(numbers + 1, len(sessions) - 1)]
    rows.drop(
        own_exchange_shut=hours.is_shut,
        before_cutoff=is_too_early,
        after_next_cutoff=closes_later & (hours.closes > next_cutoffs),
    )
    return too_early


def advice_on(too_early: Sequence[TooEarly], settings: Settings) -> list[str]:
    """Give advice on each exchange whose prices come too early."""
    advice = []
    for exchange in sorted({one.exchange for one in too_early}):
        own = [one for one in too_early if one.exchange == exchange]
        symbols = sorted({symbol for one in own for symbol in one.symbols})
        advice.append(_advice(exchange, symbols, np.concatenate([one.minutes_ahead for one in own]), settings))
    return advice


def _rows_by_foreign_exchange(
    rows: PriceRows, identifiers: Identifiers, sessions: Sessions, settings: Settings
) -> dict[str, np.ndarray]:
    """Group the rows that are not of the study's own exchange by the name of their calendar."""
    encoded = rows.symbols()
    symbols = strings(encoded.dictionary)
    of_symbols = [exchange_of_symbol(symbol) for symbol in symbols]
    of_listings: list[str | None] = identifiers.table["exchange"].to_pylist()
    home = calendar_name(settings.exchange)
    others = {name for name in {*of_symbols, *of_listings} if name and calendar_name(name) != home}
    if not others:
        return {}

    symbol_of_row = encoded.indices.to_numpy()
    listings = rows.frame.listing.to_numpy()
    # What the companies file says of a listing's own symbol beats what that symbol looks like.
    own_symbols = set(strings(identifiers.table["symbol"]))
    is_own_symbol = np.array([normalise(symbol) in own_symbols for symbol in symbols])[symbol_of_row] & (listings >= 0)
    goes_by_symbol = np.array([name is not None for name in of_symbols])[symbol_of_row] & ~is_own_symbol
    of_company = identifiers.listing_of_company(rows.frame.owner.to_numpy(), sessions.days[rows.frame.number])
    listings = np.where(listings >= 0, listings, of_company)

    groups = {}
    for name in sorted(others):
        by_symbol = np.array([exchange == name for exchange in of_symbols])[symbol_of_row]
        by_listing = np.array([exchange == name for exchange in of_listings])[listings]
        own_rows = np.flatnonzero(np.where(goes_by_symbol, by_symbol, by_listing))
        if not len(own_rows):
            continue
        if calendar_name(name) is None:
            raise InputError(
                f"{settings.companies.path}: the hours of '{name}', the exchange of {_symbols(rows, own_rows)[0]}, "
                f"are not known. Write there the code of an exchange with the same hours, such as {home}."
            )
        groups[name] = own_rows
    return groups


class _Hours(NamedTuple):
    """When each row's own exchange traded on its day, in microseconds. A shut one has the study's hours."""

    opens: np.ndarray
    closes: np.ndarray
    is_shut: np.ndarray


def _own_hours(foreign: dict[str, np.ndarray], sessions: Sessions, numbers: np.ndarray) -> _Hours:
    hours = _Hours(sessions.opens[numbers], sessions.closes[numbers], is_shut=np.zeros(len(numbers), bool))
    for exchange, own_rows in foreign.items():
        own_sessions = Sessions.of_exchange(exchange)
        own_numbers = own_sessions.number_of(sessions.days[numbers[own_rows]])
        is_open = own_numbers >= 0
        hours.opens[own_rows[is_open]] = own_sessions.opens[own_numbers[is_open]]
        hours.closes[own_rows[is_open]] = own_sessions.closes[own_numbers[is_open]]
        hours.is_shut[own_rows] = ~is_open
    return hours


def _symbols(rows: PriceRows, some_rows: np.ndarray) -> list[str]:
    return sorted(strings(rows.symbols(some_rows).dictionary))


def _advice(exchange: str, symbols: list[str], minutes_ahead: np.ndarray, settings: Settings) -> str:
    """Say which prices were made too early, and which cut-off would keep them."""
    others = f" and {len(symbols) - 1:,} more" if len(symbols) > 1 else ""
    finding = (
        f"Prices of {symbols[0]}{others} that are left out, since {exchange} {settings.entry}s before the study's "
        f"cut-off: {len(minutes_ahead):,}. Study these listings apart, with `exchange: {exchange}`."
    )
    needed = int(np.ceil(np.quantile(minutes_ahead, _MOST, method="higher")))
    if needed > MAX_CUTOFF_MINUTES:
        return finding
    share = "all" if needed >= minutes_ahead.max() else "most"
    return f"{finding} Or take an earlier cut-off: `documents.cutoff_minutes: {needed}` keeps {share} of them."
