"""Where the score works."""

from itertools import groupby

from newsalpha.analysis.report.page.plots import (
    BLUE,
    IC,
    LIGHT_GREY,
    Axis,
    NamedFigures,
    Trace,
    as_text,
    rows_figure,
    with_whiskers,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.slices import SliceGroup
from newsalpha.analysis.report.summary import Summary

# Of one slice, the largest groups are shown.
_MOST_IN_THE_CHART = 5
_MOST_IN_THE_TABLE = 20
_LEAST_SHARE = 0.01  # of the largest group; a smaller one's interval would dwarf the others in the chart


def _largest(summary: Summary, most: int) -> list[SliceGroup]:
    shown = []
    for _, of_slice in groupby(summary.slices.groups, key=lambda group: group.slice):
        groups = list(of_slice)
        largest = sorted(groups, key=lambda group: -group.documents)[:most]
        shown += [group for group in groups if group in largest]
    return shown


def _is_significant(group: SliceGroup) -> bool:
    return group.ic_low is not None and group.ic_high is not None and group.ic_low * group.ic_high > 0


def _figures(summary: Summary) -> NamedFigures:
    tested = [group for group in _largest(summary, _MOST_IN_THE_CHART) if group.ic_low is not None]
    least = _LEAST_SHARE * max((group.documents for group in tested), default=0)
    groups = [group for group in tested if group.documents >= least]
    if not groups:
        return

    def dots(name: str, colour: str, is_significant: bool) -> Trace:
        trace = {
            "name": name,
            "x": as_text(f"{group.slice.capitalize()}: {group.group}" for group in groups),
            "y": [group.ic if _is_significant(group) == is_significant else None for group in groups],
            "mode": "markers",
            "marker": {"color": colour, "size": 9},
        }
        return with_whiskers(trace, [(group.ic_low, group.ic_high) for group in groups])

    traces = [dots("Differs from zero", BLUE, True), dots("May be zero", LIGHT_GREY, False)]
    yield "slices", rows_figure("IC by group", traces, Axis("Group"), IC.having(rangemode="tozero"))


def _values(summary: Summary) -> dict[str, object]:
    tested = [group for group in summary.slices.groups if group.ic_low is not None]
    return {
        "groups": _largest(summary, _MOST_IN_THE_TABLE),
        "tested": len(tested),
        "above_zero": sum((group.ic_low or 0) > 0 for group in tested),
        "most_charted": _MOST_IN_THE_CHART,
        "most_listed": _MOST_IN_THE_TABLE,
    }


SECTION = Section(
    title="Where", position=30, is_in=lambda summary: bool(summary.slices.groups), figures=_figures, values=_values
)
