"""CRSP's daily file, legacy or CIZ. Its prices are not adjusted, so closes are built from its returns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.layouts import Head, IsSymbol, PriceFile, PriceLayout, crsp_index
from newsalpha.inputs.market.layouts._crsp_listings import NAME, listings, permnos_in
from newsalpha.inputs.market.layouts._stretches import read_stretches, regrouped
from newsalpha.inputs.market.layouts.crsp_index import IndexReturns, read_returns
from newsalpha.inputs.market.quotes import Quotes, market_values, optional_numbers
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import Columns, fold
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.inputs.reading.table import read_table

COLUMNS = Columns(
    {
        "permno": ("permno",),
        "date": crsp_index.DATE,
        "symbol": ("ticker",),
        "name": NAME,
        "return": ("ret", "dlyret", "retx", "dlyretx"),  # those that end in x hold no dividends
        "price": ("prc", "dlyprc"),
        "open": ("openprc", "dlyopen"),
        "high": ("askhi", "dlyhigh"),
        "low": ("bidlo", "dlylow"),
        "volume": ("vol", "dlyvol"),
        "market_value": ("dlycap",),
        "shares": ("shrout",),
        "delisting_return": ("dlret", "delret", "dlretx"),
        "delisting_code": ("dlstcd",),
        "delisting_action": ("delactiontype",),
        "delisted": ("dlydelflg",),
    },
    required=[["permno"], ["date"], ["return"]],
)
_FAILURE_CODES = (500, *range(520, 585))  # of a delisting for poor performance
_NO_FAILURE = "(?i)^(MER|GEX|GLI)$"  # CIZ's actions for a merger, an exchange of shares and a liquidation
_WORTHLESS = 1e-9  # what a total loss leaves, since a close of zero would count as no close
_SIZE_UNIT = 1000  # shares outstanding and market values are in thousands


def recognises(head: Head, is_symbol: IsSymbol) -> bool:
    return COLUMNS.fit(head, {})


def read(file: PriceFile) -> PriceFile | IndexReturns:
    """Read an index. A file of stocks waits for `join`, since their returns are chained through all files."""
    if file.is_index:
        cells = _with_keys(read_table(file.source, file.path, COLUMNS), file)
        if _means_the_market(file, _symbols(cells, file.identifiers, needs_names=_lacks_known_permnos(cells, file))):
            return crsp_index.read(file)
    return replace(file, head=[])


def join(tables: list[PriceFile | IndexReturns]) -> Iterator[Quotes]:
    """Make the quotes of some stocks at a time."""
    indices = [table for table in tables if isinstance(table, IndexReturns)]
    if indices:
        yield from crsp_index.join(indices)
        return
    files = [table for table in tables if isinstance(table, PriceFile)]
    needs_names = [True] * len(files)

    def stretches() -> Iterator[tuple[int, Cells]]:
        for number, file in enumerate(files):
            for written in read_stretches(file.source, file.path, COLUMNS):
                cells = _with_keys(written, file)
                needs_names[number] &= _lacks_known_permnos(cells, file)
                yield number, cells

    for by_file in regrouped(stretches(), "permno"):
        yield from _chained([_quotes(files[number], cells, needs_names[number]) for number, cells in by_file.items()])


def _with_keys(cells: Cells, file: PriceFile) -> Cells:
    return cells.with_columns(permno=permnos_in(cells), date=pa.array(exchange_days(cells, "date", file.sessions)))


def _lacks_known_permnos(cells: Cells, file: PriceFile) -> bool:
    """Share classes have one name, so it serves only in a file in which nothing else does."""
    return "symbol" not in cells and not any(map(file.identifiers.knows, strings(cells.text("permno").unique())))


def _quotes(file: PriceFile, cells: Cells, needs_names: bool) -> Quotes:
    """Until they are chained, each close is the factor by which a holding grew that day."""
    days = cells.days("date")[0]
    prices = np.abs(cells.numbers("price"))  # a minus sign marks a bid-ask midpoint
    prices[prices == 0] = np.nan
    returns = read_returns(cells, "return")
    title = fold(cells.titles["return"])
    if title.startswith("dly"):
        settled, is_settlement = _ciz_delistings(cells, days, returns, file.source.missing_delisting_return)
    else:
        settled = _legacy_delistings(cells, file.source.missing_delisting_return)
        is_settlement = ~np.isnan(settled)
    return Quotes(
        cells=cells,
        symbols=_symbols(cells, file.identifiers, needs_names),
        days=days,
        close=_growth(returns, settled),
        volume=_volumes(cells, is_settlement),
        open=np.abs(cells.numbers("open")),
        high=optional_numbers(cells, "high"),  # a minus sign marks a quote, which is dropped as no price
        low=optional_numbers(cells, "low"),
        traded_close=prices,
        holds_dividends=not title.endswith("x"),
        market_value=market_values(cells, prices, unit=_SIZE_UNIT),
        is_settlement=is_settlement,
    )


def _chained(files: list[Quotes]) -> list[Quotes]:
    """Chain each stock's returns through all files, so that a split between two of them makes no jump."""
    # Of two rows for one day the first counts, which is to be the one with dividends.
    files = sorted(files, key=lambda file: not file.holds_dividends)
    rows = pd.DataFrame(
        {
            "permno": _numbered(pa.concat_arrays([file.cells.text("permno") for file in files])),
            "day": np.concatenate([file.days for file in files]),
            "price": np.concatenate([file.traded_close for file in files]),
            "growth": np.concatenate([file.close for file in files]),
        }
    ).sort_values(["permno", "day"], kind="stable")
    ends = np.cumsum([len(file) for file in files])
    closes_by_file = np.split(_chained_closes(rows), ends[:-1])
    return [file.with_closes(closes) for file, closes in zip(files, closes_by_file, strict=True)]


def inputs(head: Head) -> set[str]:
    return {"prices", "companies"} | ({"index"} if crsp_index.COLUMNS.fit(head, {}) else set())


def _means_the_market(file: PriceFile, symbols: pa.StringArray) -> bool:
    """Tell whether the index is the one beside the stocks. It may also be one of them, such as a fund."""
    if file.source.symbol:
        return fold(file.source.symbol) in crsp_index.INDICES
    is_one_fund = len(symbols.unique()) == 1 and not file.identifiers.knows(str(symbols[0]))
    return "index" in inputs(file.head) and not is_one_fund


def _numbered(permnos: pa.Array) -> np.ndarray:
    return permnos.dictionary_encode().indices.to_numpy()


def _legacy_delistings(cells: Cells, assumed: float) -> np.ndarray:
    """Read the delisting returns. One that is missing after a failure is the `assumed` one."""
    has_failed = np.isin(cells.numbers("delisting_code"), _FAILURE_CODES)
    returns = read_returns(cells, "delisting_return")
    return np.where(np.isnan(returns) & has_failed, assumed, returns)


def _ciz_delistings(
    cells: Cells, days: np.ndarray, returns: np.ndarray, assumed: float
) -> tuple[np.ndarray, np.ndarray]:
    """Find the delisting returns that the daily ones do not hold already, and mark the rows that hold either.

    Users join the columns of a delisting to its own row, to the last day of trading, or to all rows of the stock.
    """
    is_flagged = cells.matches("delisted", "(?i)^y$")
    rows = pd.DataFrame(
        {
            "day": days,
            "is_flagged": is_flagged,
            "joined": _legacy_delistings(cells, assumed),
            "is_no_failure": cells.matches("delisting_action", _NO_FAILURE) | (cells.numbers("delisting_code") < 500),
        }
    )
    of_stock = rows.groupby(_numbered(cells.text("permno"))).transform("max")
    joined = of_stock.joined.to_numpy()
    ends_unflagged = ((rows.day == of_stock.day) & ~of_stock.is_flagged & rows.joined.notna()).to_numpy()
    is_settlement = is_flagged | ends_unflagged

    # A last row that is flagged N is a day of trading, and the row of the delisting was left out.
    lacks_it = is_settlement & (np.isnan(returns) | cells.matches("delisted", "(?i)^n$"))
    settled = np.where(np.isnan(joined) & ~of_stock.is_no_failure.to_numpy(), assumed, joined)
    return np.where(lacks_it, settled, np.nan), is_settlement


def _growth(returns: np.ndarray, delisting_returns: np.ndarray) -> np.ndarray:
    """Compound each day's two returns into the factor by which a holding grew. NaN where both are missing."""
    is_unknown = np.isnan(returns) & np.isnan(delisting_returns)
    compounded = (1 + np.nan_to_num(returns)) * (1 + np.nan_to_num(delisting_returns))
    return np.where(is_unknown, np.nan, compounded)


def _chained_closes(rows: pd.DataFrame) -> np.ndarray:
    """Chain each stock's returns from its first price on. `rows` are sorted; the result is in the file's order."""
    prices_by_stock = rows.groupby("permno").price
    # A day with several distributions has several rows, which all get the first one's close.
    is_repeat = rows.duplicated(["permno", "day"])

    # Where a price comes without a return, the ratio to the last price links it to the chain.
    last_prices = prices_by_stock.ffill().groupby(rows.permno).shift().fillna(1)
    steps = rows.growth.fillna(rows.price / last_prices)
    steps = steps.clip(lower=_WORTHLESS).mask(is_repeat, 1)
    levels = steps.groupby(rows.permno).cumprod()
    scale_to_first_price = (rows.price / levels).groupby(rows.permno).transform("first").fillna(1)

    # Such a close serves only as the start of the next day's return. It is left out if it would make one of its own.
    would_make_a_return = rows.growth.isna() & prices_by_stock.shift().notna() & ~is_repeat
    closes = (levels * scale_to_first_price).mask(would_make_a_return)
    first_of_the_day = closes.groupby([rows.permno, rows.day]).transform("first")
    return first_of_the_day.sort_index().to_numpy()


def _symbols(cells: Cells, identifiers: Identifiers, needs_names: bool) -> pa.StringArray:
    """Name each row by its PERMNO, its ticker or its name, whichever the companies file knows."""
    permnos = cells.text("permno")
    stocks = _numbered(permnos)
    order = np.lexsort((cells.days("date")[0], stocks))

    def last_filled(column: str) -> pa.StringArray:
        """The row of a delisting can lack its ticker and its name."""
        is_own = cells.matches(column, ".")[order] | (np.diff(stocks[order], prepend=-1) != 0)
        taken_from = np.empty(len(order), int)
        taken_from[order] = order[np.maximum.accumulate(np.where(is_own, np.arange(len(order)), 0))]
        return cells.text(column).take(taken_from)

    return identifiers.first_known([permnos, last_filled("symbol")], last_filled("name") if needs_names else None)


def _volumes(cells: Cells, is_settlement: np.ndarray) -> np.ndarray:
    volumes = cells.numbers("volume")
    # What holders got at a delisting counts as a price, though nothing was traded for it.
    is_unknown = (volumes < 0) | (is_settlement & (volumes == 0))
    return np.where(is_unknown, np.nan, volumes)


# Before the tidy layout, whose columns such a file may have too.
LAYOUT = PriceLayout(
    order=10,
    recognises=recognises,
    read=read,
    join=join,
    inputs=inputs,
    listings=listings,
    exchange=lambda tables: "XNYS",
)
