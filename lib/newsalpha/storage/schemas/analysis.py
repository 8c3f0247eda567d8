"""The tables that the report's statistics come from."""

from newsalpha.storage.schemas.columns import COUNT, DATE, FLAG, INTEGER, REAL, TEXT, TEXTS, reals, schema

TABLES = {
    "event_study": schema(
        group=TEXT,
        first_day=INTEGER,
        last_day=INTEGER,
        events=COUNT,
        **reals("mean t patell bmp kolari_pynnonen rank sign"),
    ),
    # Each document or signal of the test period that has a forward return, with what it can be grouped by.
    "scored": schema(
        id=TEXT,
        company=TEXT,
        session=DATE,
        number=INTEGER,
        fold=INTEGER,
        score=REAL,
        forward_return=REAL,
        is_doubtful=FLAG,
        **reals("size liquidity"),  # the share of the members that ranked lower when the month began
        sector=TEXT,
        in_hours=FLAG,
        novelty=REAL,
        source=TEXT,
        topics=TEXTS,
        other_columns=TEXTS,
    ),
    "slices": schema(
        slice=TEXT,
        group=TEXT,
        documents=COUNT,
        sessions=COUNT,
        **reals("ic ic_low ic_high daily_ic spread_bps spread_low spread_high"),
        level=REAL,  # of each interval
        note=TEXT,
    ),
    "cumulative_effect": schema(
        day=INTEGER,
        documents=COUNT,
        **reals("cumulative_bps cumulative_low cumulative_high"),
        **reals("from_entry_bps from_entry_low from_entry_high"),
        **reals("from_open_bps from_open_low from_open_high"),
    ),
    "corpus": schema(month=TEXT, kind=TEXT, value=COUNT, count=COUNT),
    "words": schema(
        term=TEXT,
        words=INTEGER,
        count=COUNT,
        **reals("up up_rate up_frequency up_score down down_rate down_frequency down_score"),
    ),
}
