"""The tables of the market, and of a user's own signals."""

import pyarrow as pa

from newsalpha.storage.schemas.columns import COUNT, DATE, INSTANT, INTEGER, REAL, TEXT, TEXTS, schema

TABLES = {
    "sessions": schema(session=DATE, number=INTEGER, opens_at=INSTANT, closes_at=INSTANT, zone=TEXT),
    "symbols": schema(symbol=TEXT),
    "companies": schema(
        company=TEXT,
        symbol=TEXT,
        spellings=TEXTS,
        name=TEXT,
        aliases=TEXTS,
        sector=TEXT,
        first_day=DATE,
        last_day=DATE,
    ),
    "membership": schema(company=TEXT, joined_on=DATE, left_on=DATE),
    "prices": schema(
        company=TEXT,
        session=DATE,
        number=INTEGER,
        close=REAL,
        open=REAL,
        volume=REAL,
        traded_close=REAL,
        symbol=TEXT,
        high=REAL,
        low=REAL,
    ),
    # The closes or the opens of a year, from its first session on, with NaN where there is none.
    "entry_prices": schema(company=TEXT, session=DATE, number=INTEGER, prices=pa.list_(REAL)),
    "market_values": schema(company=TEXT, session=DATE, number=INTEGER, market_value=REAL),
    "price_faults": schema(company=TEXT, session=DATE, fault=TEXT, size=REAL),
    "ticks": schema(
        symbol=TEXT,
        known_at=INSTANT,
        starts_at=INSTANT,
        price=REAL,
        open=REAL,
        bid=REAL,
        ask=REAL,
        volume=REAL,
        source=TEXT,
        position=COUNT,
    ),
    "index": schema(session=DATE, number=INTEGER, close=REAL, open=REAL),
    # What each session earned. The factors are null unless the study names a file of them.
    "factors": schema(
        session=DATE,
        number=INTEGER,
        risk_free=REAL,
        market_excess=REAL,
        smb=REAL,
        smb5=REAL,
        hml=REAL,
        rmw=REAL,
        cma=REAL,
        mom=REAL,
    ),
    "signals": schema(signal_id=TEXT, company=TEXT, session=DATE, known_at=INSTANT, score=REAL, other_columns=TEXTS),
}
