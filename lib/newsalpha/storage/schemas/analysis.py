"""The tables that the report's statistics come from."""

from newsalpha.storage.schemas.columns import COUNT, INTEGER, TEXT, reals, schema

TABLES = {
    "event_study": schema(
        group=TEXT,
        first_day=INTEGER,
        last_day=INTEGER,
        events=COUNT,
        **reals("mean t patell bmp kolari_pynnonen rank sign"),
    ),
    "corpus": schema(month=TEXT, kind=TEXT, value=COUNT, count=COUNT),
    "words": schema(
        term=TEXT,
        words=INTEGER,
        count=COUNT,
        **reals("up up_rate up_frequency up_score down down_rate down_frequency down_score"),
    ),
}
