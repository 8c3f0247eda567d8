"""A user's file of what each stock costs to borrow, and whether it can be borrowed at all."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.panel import Panel
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import DAY, SYMBOL, Columns
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.inputs.reading.table import read_tables
from newsalpha.settings import Source
from newsalpha.storage import filesystem
from newsalpha.storage.sessions import Sessions
from newsalpha.trading.costs.price_columns import spans_of, values_before

COLUMNS = Columns(
    {
        "date": DAY,
        "symbol": (*SYMBOL, "company", "isin", "permno", "sym"),
        "fee_bps": ("fee bps", "borrow bps", "borrow fee bps"),
        "fee": ("fee", "fee rate", "borrow fee", "borrow rate", "fee percent"),
        "available": ("available", "shortable", "borrowable", "shares available", "availability"),
    },
    required=[["date"], ["symbol"], ["fee", "fee_bps", "available"]],
)
_BPS_A_PERCENT = 100
_YES = r"(?i)^(true|yes|y|t|>.*)$"  # brokers write a large supply as >10000000
_NO = r"(?i)^(false|no|n|f)$"


@dataclass(frozen=True, kw_only=True)
class Lending:
    """A row counts from the first session after its date until the company's next row does."""

    fees_bps: Panel  # a year; NaN where the file names none
    bans: Panel  # in the same layout: 1 where the stock cannot be borrowed
    rows_without_company: int = 0

    @classmethod
    def of_file(cls, source: Source, tables: Tables) -> "Lending":
        identifiers = Identifiers(tables.read("companies"))
        sessions = tables.sessions()
        files = read_tables(source, {source.path: filesystem.find(source.path)}, COLUMNS)
        rows = pd.concat([_rows_of(cells, identifiers, sessions) for cells in files], ignore_index=True)
        known = rows[rows.owner >= 0].drop_duplicates().sort_values(["owner", "day"])
        if known.empty:
            raise InputError(f"{source.path}: none of its rows is of a company in the companies file.")
        clashes = known[known.duplicated(["owner", "day"])]
        if len(clashes):
            company = identifiers.companies[clashes.owner.iloc[0]]
            raise InputError(f"{source.path}: {company} has two different rows for {clashes.day.iloc[0]:%Y-%m-%d}.")
        lending = cls.of_rows(known.drop_duplicates(["owner", "number"], keep="last"), identifiers.names())
        return replace(lending, rows_without_company=int((rows.owner < 0).sum()))

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, names: pa.StringArray) -> "Lending":
        """Lay out rows that are in order of `owner` and `number`. An owner is a place in `names`."""
        keys = pa.table({"company": names.take(rows.owner.to_numpy()), "number": rows.number.to_numpy()})
        places = Panel.of(keys, np.arange(len(rows)))
        latest = np.nan_to_num(np.fmax.accumulate(places.values), nan=-1).astype(np.int32)
        latest[places.offsets + places.firsts - 1] = -1  # nothing is known before a company's first row
        fees_bps = np.append(rows.fee_bps, np.nan)[latest]
        bans = np.append(rows.is_banned, False).astype(np.int8)[latest]
        return cls(fees_bps=replace(places, values=fees_bps), bans=replace(places, values=bans))

    @classmethod
    def unrestricted(cls) -> "Lending":
        no_rows = pd.DataFrame(columns=["owner", "number", "fee_bps", "is_banned"], dtype=int)
        return cls.of_rows(no_rows, pa.array([], pa.string()))

    def can_borrow(self, names: pa.StringArray, companies: np.ndarray, sessions: np.ndarray) -> np.ndarray:
        """Say whether each company, given by its place in `names`, can be sold short in the session of its number."""
        return np.asarray(values_before(self.bans.values, spans_of(self.bans, names), companies, sessions) == 0)


def _rows_of(cells: Cells, identifiers: Identifiers, sessions: Sessions) -> pd.DataFrame:
    days = exchange_days(cells, "date", sessions)
    fee_column, unit = ("fee_bps", 1) if "fee_bps" in cells else ("fee", _BPS_A_PERCENT)
    fees_bps = cells.numbers(fee_column) * unit
    cells.refuse((fees_bps < 0) | np.isinf(fees_bps), fee_column, "is not a fee of zero or more.")

    says_no = cells.matches("available", _NO)
    is_a_word = says_no | cells.matches("available", _YES)
    shares = np.full(len(cells), np.nan)
    shares[~is_a_word] = cells.where(~is_a_word).numbers("available")
    columns = {
        "owner": identifiers.company_on(cells.filled("symbol"), days).owners,
        "day": days,
        "number": np.maximum(sessions.on_or_before(days), 0),
        "fee_bps": fees_bps,
        "is_banned": says_no | (shares <= 0),
    }
    return pd.DataFrame(columns)
