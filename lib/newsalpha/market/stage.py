"""The market stage. Its files are small enough for one machine, so it starts no JVM."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from newsalpha.core.context import Context
from newsalpha.core.schemas import INSTANT, padded
from newsalpha.core.sessions import Sessions
from newsalpha.errors import InputError
from newsalpha.market import companies, membership, prices, rates
from newsalpha.market.companies import FOR_EVER
from newsalpha.market.identifiers import Identifiers
from newsalpha.market.membership import Spell
from newsalpha.market.quotes import Quotes, read_quotes
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import Columns
from newsalpha.reading.table import files_of, read_table
from newsalpha.settings import PriceSource, Source


def run(context: Context) -> None:
    settings = context.settings

    def paths(source: Source) -> list[str]:
        return files_of(source, context.input_files[source.path])

    def tables(source: Source, columns: Columns) -> list[Cells]:
        return [read_table(source, path, columns) for path in paths(source)]

    sessions = Sessions.of_exchange(settings.exchange)
    closed = sessions.closed_by(settings.as_of)
    listings = companies.build_companies(tables(settings.companies, companies.COLUMNS), settings.exchange)
    identifiers = Identifiers(listings)

    stock_files = [read_quotes(settings.prices, path) for path in paths(settings.prices)]
    stock_rows = prices.Rows(stock_files, sessions, closed)
    price_table, unknown_symbols = prices.price_table(settings.prices.path, stock_rows, identifiers, sessions)
    index_files = [read_quotes(settings.index, path) for path in paths(settings.index)]
    index_rows = prices.Rows(index_files, sessions, closed)
    index_table = prices.index_table(settings.index.path, index_rows, sessions)

    first_prices = price_table.group_by("company").aggregate([("session", "min")])
    if settings.membership:
        written = membership.read_spells(
            tables(settings.membership, membership.COLUMNS), settings.membership.end_inclusive
        )
        spells, unknown = membership.resolve_spells(written, identifiers)
        if not spells:
            examples = ", ".join(sorted({spell.member for spell in unknown})[:5])
            raise InputError(f"{settings.membership.path}: none of its symbols ({examples}) is in the companies file.")
    else:
        # Not "until its last price": on any day, that is still in the future.
        starts = zip(first_prices["company"].to_pylist(), first_prices["session_min"].to_numpy(), strict=True)
        spells, unknown = [Spell(company, day, FOR_EVER) for company, day in starts], []
    today = sessions.local_days(pa.array([settings.as_of], INSTANT))[0] if settings.as_of else FOR_EVER

    risk_free = rates.session_rates(tables(settings.rates, rates.COLUMNS), sessions) if settings.rates else np.empty(0)
    known = np.flatnonzero(~np.isnan(risk_free[: price_table["number"].to_numpy().max() + 1]))
    factors = pa.table({"session": sessions.days[known], "number": known, "risk_free": risk_free[known]})

    context.write("sessions", sessions.to_table())
    context.write(
        "symbols", pa.table({"symbol": sorted(set(listings["spellings"].combine_chunks().flatten().to_pylist()))})
    )
    context.write("companies", listings)
    context.write("membership", membership.membership_table(spells, today))
    context.write("prices", price_table)
    context.write("index", index_table)
    context.write("factors", padded(factors, "factors"))

    first, last = price_table["session"].to_numpy().min(), price_table["session"].to_numpy().max()
    context.facts.update(
        companies=len(identifiers.companies),
        price_rows=dict(stock_rows.counts, kept=len(price_table)),
        index_rows=dict(index_rows.counts, kept=len(index_table)),
        priced_symbols_without_company=unknown_symbols,
        companies_without_prices=sorted(set(identifiers.companies) - set(first_prices["company"].to_pylist())),
        members_without_company=sorted({s.member for s in unknown if s.joined_on <= last and s.left_on > first}),
        dividends={
            "prices": _holds_dividends(settings.prices, stock_files),
            "index": _holds_dividends(settings.index, index_files),
        },
    )


def _holds_dividends(source: PriceSource, files: Sequence[Quotes]) -> bool | None:
    told = {file.dividends for file in files}
    return source.dividends if source.dividends is not None else told.pop() if len(told) == 1 else None
