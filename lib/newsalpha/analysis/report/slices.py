"""Where the score works, and for how long."""

from newsalpha.analysis.report.lookup import read_frame
from newsalpha.analysis.report.plain import Record, records
from newsalpha.engine.tables import Tables


class SliceGroup(Record, frozen=True):
    """One group of a slice. The intervals allow for the number of groups in that slice."""

    slice: str
    group: str
    documents: int
    sessions: int
    ic: float | None
    ic_low: float | None
    ic_high: float | None
    daily_ic: float | None
    spread_bps: float | None
    spread_low: float | None
    spread_high: float | None


class EffectDay(Record, frozen=True):
    """The spread between the top and the bottom fifth, added up to one day from each of three starts."""

    day: int
    documents: int
    cumulative_bps: float | None
    cumulative_low: float | None
    cumulative_high: float | None
    from_entry_bps: float | None
    from_entry_low: float | None
    from_entry_high: float | None
    from_open_bps: float | None
    from_open_low: float | None
    from_open_high: float | None


class SlicesSummary(Record, frozen=True):
    groups: list[SliceGroup]
    cumulative_effect: list[EffectDay]


def summarise_slices(tables: Tables) -> SlicesSummary:
    return SlicesSummary(
        groups=records(read_frame(tables, "slices"), SliceGroup),
        cumulative_effect=records(read_frame(tables, "cumulative_effect"), EffectDay),
    )
