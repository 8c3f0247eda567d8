"""Companies by their symbols, since an identifier such as a vendor's number tells a reader nothing."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.facts import FaultCount, MarketFacts

Symbols = Mapping[str, str]  # by company


def last_symbols(tables: Tables) -> dict[str, str]:
    """Find the latest symbol of each company whose identifier is something else."""
    listings = tables.read("companies", ["company", "symbol", "last_day"]).sort_by("last_day")
    latest = {listing["company"]: listing["symbol"] for listing in listings.to_pylist()}
    return {company: symbol for company, symbol in sorted(latest.items()) if symbol != company}


def by_symbol(companies: Iterable[str], symbols: Symbols) -> list[str]:
    return [symbols.get(company, company) for company in companies]


def market_by_symbol(market: MarketFacts, symbols: Symbols) -> MarketFacts:
    def renamed(fault: FaultCount) -> FaultCount:
        company, on, day = fault.first.rpartition(" on ")
        return FaultCount(count=fault.count, first=symbols.get(company, company) + on + day)

    return structs.replace(
        market,
        companies_without_prices=by_symbol(market.companies_without_prices, symbols),
        companies_never_members=by_symbol(market.companies_never_members, symbols),
        price_faults={kind: renamed(fault) for kind, fault in market.price_faults.items()},
    )
