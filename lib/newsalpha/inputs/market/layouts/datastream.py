"""Datastream's time series, with dates down the first column or across a row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.identifiers import strings
from newsalpha.inputs.market.layouts import Head, IsSymbol, PriceFile, PriceLayout
from newsalpha.inputs.market.layouts._datastream_labels import (
    Label,
    exchange,
    labels_across,
    labels_down,
    listings,
    row_of_dates,
)
from newsalpha.inputs.market.layouts._series import join_series
from newsalpha.inputs.market.layouts._sheets import (
    UNUSED,
    Header,
    Series,
    Sheet,
    field_of_sheet,
    long_tables,
    read_columns,
)
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.inputs.reading.table import read_table
from newsalpha.inputs.reading.times import is_date

_PRICE_INDEX = "price_index"  # serves as the close of what has no price
# Our field for each datatype, as a code and as a name spell it.
_FIELDS = {
    "RI": "adjusted_close",
    "TOT RETURN IND": "adjusted_close",
    "P": "close",
    "PI": _PRICE_INDEX,
    "PRICE INDEX": _PRICE_INDEX,
    "PO": "open",
    "OPENING PRICE": "open",
    "PH": "high",
    "PRICE HIGH": "high",
    "PL": "low",
    "PRICE LOW": "low",
    "VO": "volume",
    "TURNOVER BY VOLUME": "volume",
    "MV": "market_value",
    "MARKET VALUE": "market_value",
}
# Other datatypes, after which a sheet may be named whose labels state none.
_OTHER_DATATYPES = ("PA", "PB", "UP", "VA", "DY", "DPS", "NOSH", "PTBV", "MTBV")
_VOLUME_UNIT = 1000
_MARKET_VALUE_UNIT = 1_000_000
_PADDING_REPEATS = 5  # repeats in a row, from which on they are padding and no coincidence


class _Sheet(NamedTuple):
    sheet: Sheet
    dead: set[str]  # the symbols of those whose name says that they are dead


def recognises(head: Head, is_symbol: IsSymbol) -> bool:
    return bool(labels_down(Header.of(head))) or row_of_dates(head) is not None


def read(file: PriceFile) -> _Sheet:
    row = row_of_dates(file.head)
    if row is not None:
        return _read_across(file, row)
    header = Header.of(file.head)
    series, dead = _contents(file, labels_down(header))
    return _Sheet(read_columns(file, header, series), dead)


def join(sheets: list[_Sheet]) -> Iterator[Quotes]:
    dead = {symbol for sheet in sheets for symbol in sheet.dead}
    return (
        replace(
            quotes,
            volume=quotes.volume * _VOLUME_UNIT,
            market_value=None if quotes.market_value is None else quotes.market_value * _MARKET_VALUE_UNIT,
            holds_dividends="adjusted_close" in quotes.cells,
            is_padding=_is_padding(quotes, dead),
        )
        for tables in long_tables([one.sheet for one in sheets])
        for quotes in join_series(_with_price_indices(tables))
    )


def _with_price_indices(sheets: list[Cells]) -> Iterator[Cells]:
    """Take the price index for the close of what has no price in any sheet. Its other prices are on another scale."""
    if not any(_PRICE_INDEX in sheet for sheet in sheets):
        yield from sheets
        return
    priced = pa.concat_arrays([sheet.text("symbol").filter(~np.isnan(sheet.numbers("close"))) for sheet in sheets])
    for sheet in sheets:
        has_price = np.asarray(pc.is_in(sheet.text("symbol"), priced.unique()))
        closes = np.where(has_price, sheet.numbers("close"), sheet.numbers(_PRICE_INDEX))
        beside = [name for name in ("open", "high", "low") if name in sheet]
        others = {name: pa.array(np.where(has_price, sheet.numbers(name), np.nan)) for name in beside}
        columns = {name: column for name, column in sheet.columns.items() if name != _PRICE_INDEX}
        yield replace(sheet, columns=columns).with_columns(close=pa.array(closes), **others)


def _read_across(file: PriceFile, header_row: int) -> _Sheet:
    """Read a sheet with a row for each series."""
    sheet = read_table(file.source, file.path, header_row)
    titles = file.head[header_row]
    dated = [place for place, title in enumerate(titles) if is_date(title)]
    series, dead = _contents(file, labels_across(sheet, titles))

    lines = np.full(len(dated), header_row + 1)
    dates = replace(sheet, columns={"date": pa.array([titles[place] for place in dated])}, lines=lines)
    by_date = pa.concat_arrays([sheet.text(str(place)) for place in dated])
    across = Sheet(
        cells=sheet,
        days=exchange_days(dates, "date", file.sessions),
        lines=sheet.lines[:, np.newaxis],  # in this sheet a line belongs to a series, and not to a date
        series=series,
        values=[by_date.take(np.arange(row, len(by_date), len(sheet))) for row in range(len(sheet))],
    )
    return _Sheet(across, dead)


def _contents(file: PriceFile, labels: Sequence[Label]) -> tuple[list[Series | None], set[str]]:
    """Work out what each series is, and which symbols are dead."""
    identifiers = [*zip(*(label.codes for label in labels), strict=True), [label.ticker for label in labels]]
    choices = [pa.array(choice, pa.string()) for choice in identifiers]
    names = pa.array([label.name for label in labels], pa.string())
    symbols = strings(file.identifiers.first_known(choices, names=names))

    unstated = UNUSED if file.sheet in _OTHER_DATATYPES else _FIELDS.get(file.sheet) or field_of_sheet(file)
    series = [
        Series(symbol, _field_of(label.datatype) if label.datatype else unstated) if symbol else None
        for symbol, label in zip(symbols, labels, strict=True)
    ]
    return series, {symbol for symbol, label in zip(symbols, labels, strict=True) if label.is_dead}


def _field_of(datatype: str) -> str:
    """Look up a datatype without its padding and its currency, as in P#T and X(RI)~U$."""
    return _FIELDS.get(re.sub(r"^X\(|[#)~].*", "", datatype), UNUSED)


def _is_padding(quotes: Quotes, dead: set[str]) -> np.ndarray:
    """Mark where a suspended or dead stock repeats its last value. Holidays do too, but the calendar removes those."""
    encoded = quotes.encoded_symbols
    order = np.lexsort((quotes.days, encoded.indices.to_numpy()))
    stocks = encoded.indices.to_numpy()[order]
    closes = quotes.close[order]

    is_repeat = np.append(False, (stocks[1:] == stocks[:-1]) & (closes[1:] == closes[:-1]))
    run_of_row = np.cumsum(~is_repeat) - 1  # a run is a close and its repeats
    is_padded_run = np.bincount(run_of_row) > _PADDING_REPEATS
    # A dead stock's last run is padding, however short it is.
    last_rows = np.flatnonzero(np.diff(stocks, append=-1))
    is_dead = np.array([symbol in dead for symbol in encoded.dictionary.to_pylist()], bool)
    is_padded_run[run_of_row[last_rows]] |= is_dead[stocks[last_rows]]

    # Once a stock has shown a volume, that day's own tells, unless it is a repeat too.
    volumes = quotes.volume[order]
    is_traded = volumes > 0
    has_shown_volume = np.maximum.accumulate(np.where(is_traded, stocks, -1)) == stocks
    volume_tells = has_shown_volume & (volumes != np.roll(volumes, 1))

    is_padding = np.empty(len(order), bool)
    is_padding[order] = is_repeat & np.where(volume_tells, ~is_traded, is_padded_run[run_of_row])
    return is_padding


LAYOUT = PriceLayout(
    order=50,
    recognises=recognises,
    read=read,
    join=join,
    is_wide=True,
    inputs=lambda head: {"prices", "companies"},
    listings=listings,
    exchange=exchange,
)
