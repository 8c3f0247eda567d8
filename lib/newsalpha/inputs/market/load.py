"""All of a study's market files, as tables and as facts about them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.errors import InputError
from newsalpha.inputs.market import companies, member_lists
from newsalpha.inputs.market.companies import FOR_EVER
from newsalpha.inputs.market.facts import HoldsDividends, MarketFacts
from newsalpha.inputs.market.identifiers import Identifiers, strings
from newsalpha.inputs.market.layouts import read_companies, read_prices
from newsalpha.inputs.market.membership import ResolvedSpells, Spell, membership_table, resolve_spells
from newsalpha.inputs.market.prices.batches import LARGE_TABLES, PriceBatch, stock_prices
from newsalpha.inputs.market.prices.faults import count_faults, fault_table
from newsalpha.inputs.market.prices.index import index_levels
from newsalpha.inputs.market.rates import factor_table
from newsalpha.inputs.reading.days import with_exchange_days
from newsalpha.inputs.reading.table import files_of, read_tables
from newsalpha.settings import MembershipSource, Settings
from newsalpha.storage.filesystem import Found
from newsalpha.storage.schemas.columns import INSTANT
from newsalpha.storage.sessions import Sessions


class MarketData(NamedTuple):
    tables: dict[str, pa.Table]  # by name
    facts: MarketFacts


def read_market(settings: Settings, found: Found) -> MarketData:
    """Read every market file of a study, and write nothing. `found` has the files that each input's path matched."""
    by_turn: dict[int, dict[str, pa.Table]] = {}
    market = stream_market(settings, found, lambda batch: by_turn.update({batch.turn: batch.tables()}))
    large = {name: pa.concat_tables(by_turn[turn][name] for turn in sorted(by_turn)) for name in LARGE_TABLES}
    return market._replace(tables=market.tables | large)


def survey_market(settings: Settings, found: Found) -> MarketData:
    """Do as `read_market`, but keep of the prices only each `session` that has any, and no market values."""
    priced: list[pa.Array] = []
    market = stream_market(settings, found, lambda batch: priced.append(batch.rows["session"].unique()))
    return market._replace(tables=market.tables | {"prices": pa.table({"session": pa.chunked_array(priced).unique()})})


def stream_market(settings: Settings, found: Found, take: Callable[[PriceBatch], None]) -> MarketData:
    """Do as `read_market`, but hand the large tables to `take` some companies at a time, from several threads."""
    sessions = Sessions.of_exchange(settings.exchange)
    company_files = read_companies(files_of(settings.companies, found), sessions)
    listings = companies.build_companies(company_files, settings.exchange, settings.companies.same_as)
    identifiers = Identifiers(listings)

    stock_files = read_prices(files_of(settings.prices, found), identifiers, sessions)
    index_files = read_prices(files_of(settings.index, found), identifiers, sessions, is_index=True)
    stocks = stock_prices(settings, stock_files, found, identifiers, sessions, take)
    index = index_levels(settings, index_files, sessions)
    spells = _member_spells(settings, found, identifiers, sessions, stocks.spans)

    priced_numbers = stocks.priced_numbers
    factors = factor_table(
        rate_files=files_of(settings.rates, found),
        factor_files=files_of(settings.factors, found),
        sessions=sessions,
        end=int(priced_numbers.max()) + 1,
    )
    tables = {
        "sessions": sessions.to_table(),
        "symbols": pa.table({"symbol": pc.list_flatten(listings["spellings"]).unique().sort()}),
        "companies": listings,
        "membership": membership_table(spells.known, _last_known_day(settings, sessions)),
        "index": index.table,
        "factors": factors,
        "price_faults": fault_table([*stocks.faults, index.faults], identifiers, sessions),
    }

    priced_companies = _companies_in(stocks.spans)
    priced_days = sessions.days[priced_numbers]
    facts = MarketFacts(
        companies=len(identifiers.companies),
        price_rows=stocks.funnel,
        priced_symbols_without_company=stocks.unknown_symbols,
        too_early=stocks.too_early,
        copied_opens=stocks.copied_opens,
        actions=stocks.action_counts,
        index_rows=index.funnel,
        companies_without_prices=sorted(set(identifiers.companies) - priced_companies),
        members_without_company=sorted(_members_during(priced_days, spells.unknown)),
        absent_members=_members_by_month(priced_days, spells.unknown),
        companies_never_members=sorted(priced_companies - _members_during(priced_days, spells.known)),
        sessions_without_index=len(
            np.setdiff1d(priced_numbers, index.table.filter(pc.field("close") > 0)["number"].to_numpy())
        ),
        price_faults=count_faults(tables["price_faults"]),
        dividends=HoldsDividends(prices=stocks.holds_dividends, index=index.holds_dividends),
    )
    return MarketData(tables, facts)


def _member_spells(
    settings: Settings, found: Found, identifiers: Identifiers, sessions: Sessions, spans: pa.Table
) -> ResolvedSpells:
    if settings.membership:
        spells = _read_membership(settings.membership, found, identifiers, sessions)
    else:
        spells = ResolvedSpells(known=_from_first_price_on(spans), unknown=[])
    if "survivors_only" not in settings.shortcuts:
        return spells
    survivors = _companies_in(spans.filter(pc.field("last") == pc.max(spans["last"])))
    return spells._replace(known=[spell for spell in spells.known if spell.member in survivors])


def _read_membership(
    source: MembershipSource, found: Found, identifiers: Identifiers, sessions: Sessions
) -> ResolvedSpells:
    files = read_tables(source, found, member_lists.COLUMNS)
    by_symbol = member_lists.read_spells(
        files=[with_exchange_days(cells, member_lists.DATE_COLUMNS, sessions) for cells in files],
        current=read_tables(source.current, found, member_lists.COLUMNS),
        end_inclusive=source.end_inclusive,
        identifiers=identifiers,
    )
    spells = resolve_spells(by_symbol, identifiers)
    if not spells.known:
        examples = sorted({spell.member for spell in spells.unknown})[:5]
        raise InputError(f"{source.path}: none of its symbols ({', '.join(examples)}) is in the companies file.")
    return spells


def _from_first_price_on(spans: pa.Table) -> list[Spell]:
    """Make each company a member for ever from its first price on. Its last price is, on any day, still unknown."""
    joined = zip(strings(spans["company"]), spans["first"].to_numpy(), strict=True)
    return [Spell(company, joined_on=day, left_on=FOR_EVER) for company, day in joined]


def _last_known_day(settings: Settings, sessions: Sessions) -> np.datetime64:
    if settings.as_of is None:
        return FOR_EVER
    day: np.datetime64 = sessions.local_days(pa.array([settings.as_of], INSTANT))[0]
    return day


def _companies_in(spans: pa.Table) -> set[str]:
    return set(strings(spans["company"]))


def _members_during(days: np.ndarray, spells: Sequence[Spell]) -> set[str]:
    """Name those that were members at any time from the earliest of these days to the latest."""
    first, last = days.min(), days.max()
    return {spell.member for spell in spells if spell.joined_on <= last and spell.left_on > first}


def _members_by_month(days: np.ndarray, spells: Sequence[Spell]) -> dict[str, int]:
    """Count the members of each month that these days span. Without spells, no month is listed."""
    if not spells:
        return {}
    names, joined_on, left_on = map(np.array, zip(*spells, strict=True))
    months = np.arange(days.min().astype("datetime64[M]"), days.max().astype("datetime64[M]") + 1)
    return {str(month): len(set(names[(joined_on < month + 1) & (left_on > month)])) for month in months}
