"""The event study: abnormal returns around the news, by signal, predicted class and category."""

from collections import defaultdict
from itertools import accumulate, cycle

from newsalpha.analysis.report.page.plots import (
    CLASS_COLOURS,
    PALETTE,
    Axis,
    NamedFigures,
    Trace,
    figure,
    line,
    percent_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import EventTest, Summary
from newsalpha.core.statistics.estimates import LEAST_ROWS

# A group of events has a name such as "signal: long". These are the kinds of group, and what a title calls each.
_KINDS = {"signal": "signal", "predicted": "predicted class", "category": "news category"}
_NAME_CHARACTERS = 30
_FIRST_DAY = -10
_FIRST_DAYS_IN_TABLES = (_FIRST_DAY, 0, 1)


def _large_enough(summary: Summary) -> list[EventTest]:
    return [test for test in summary.events.tests if test.events >= LEAST_ROWS]


def _figures(summary: Summary) -> NamedFigures:
    days_by_group: dict[str, list[EventTest]] = defaultdict(list)
    for test in _large_enough(summary):
        days = days_by_group[test.group]
        if test.first_day == test.last_day:
            days.append(test)
    x = Axis("Sessions from the news")
    y = percent_axis("Cumulative abnormal return")
    for kind, noun in _KINDS.items():
        groups = [group for group in days_by_group if group.startswith(kind)]
        traces = [_cumulative(group, days_by_group[group], colour) for group, colour in zip(groups, cycle(PALETTE))]
        if traces:
            yield f"events_{kind}", figure(f"Abnormal returns by {noun}", traces, x, y)


def _cumulative(group: str, days: list[EventTest], colour: str) -> Trace:
    _, _, name = group.partition(": ")
    sums = list(accumulate(day.mean or 0.0 for day in days))
    title = name.capitalize() if name in CLASS_COLOURS else name[:_NAME_CHARACTERS]
    return line(title, [day.first_day for day in days], sums, CLASS_COLOURS.get(name, colour))


def _values(summary: Summary) -> dict[str, object]:
    """Choose the windows for the tables: the run-up to the news, its own day, and those that follow it."""
    shown = [
        test
        for test in _large_enough(summary)
        if test.first_day in _FIRST_DAYS_IN_TABLES and test.last_day != _FIRST_DAY
    ]
    shown.sort(key=lambda test: (test.group.lower(), test.first_day, test.last_day))
    return {"shown": shown, "least_events": LEAST_ROWS}


SECTION = Section(title="Events", position=50, figures=_figures, values=_values)
