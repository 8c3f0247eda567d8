"""A comparison as a page."""

import os
import posixpath
import re
from collections.abc import Callable
from urllib.parse import quote

from newsalpha.analysis.comparison.contest import CHANCE
from newsalpha.analysis.comparison.records import Comparison, PairedTest, PairedTests
from newsalpha.analysis.report.page.plots import (
    ALPHA,
    BLUE,
    IC,
    LIGHT_GREY,
    Axis,
    Figure,
    Trace,
    bars,
    rows_figure,
    with_whiskers,
)
from newsalpha.analysis.report.page.render import render
from newsalpha.storage import filesystem
from newsalpha.storage.owned import Owned

_SECTIONS = re.compile(r"(?:\w+\.)+(?=\w+=)")  # of a dotted key; an axis has room only for its last part


def write_page(comparison: Comparison, title: str, path: str) -> None:
    """Write a page that links to each run's report, unless a file of the user's is in the way."""
    figures = {"alpha": _leads(comparison, "Lead in net alpha", ALPHA, lambda tests: tests.net_alpha_bps)}
    if any(row.ic_lead for row in comparison.table):  # variants of the rule have the same scores
        figures["ic"] = _leads(comparison, "Lead in IC", IC, lambda tests: tests.ic)
    links = [_link(filesystem.join(out, "report.html"), path) for out in comparison.runs]
    conclusion = comparison.conclusion
    for row in comparison.table:
        conclusion = conclusion.replace(f"[{row.name}]", f"“{row.name}”")
    page = render(
        "comparison.html", figures, name=title, comparison=comparison, conclusion=conclusion, links=links, chance=CHANCE
    )
    folder, name = posixpath.split(path)
    Owned(folder).write(name, page.encode())


def _link(report: str, page: str) -> str | None:
    """Link by a relative path, so that the folder may move. A browser cannot follow one from a disk to S3."""
    if not (filesystem.is_local(report) and filesystem.is_local(page)):
        return None
    return quote(os.path.relpath(report, os.path.dirname(page)))


def _leads(comparison: Comparison, title: str, axis: Axis, test_of: Callable[[PairedTests], PairedTest]) -> Figure:
    """Draw each run's lead over the first, under its number in the table."""
    tests = [test_of(pair.tests) for pair in comparison.pairs]
    names = [f"{number}. {_SECTIONS.sub('', row.name)}" for number, row in enumerate(comparison.table[1:], 1)]

    def trace(name: str, colour: str, passes: bool) -> Trace:
        leads = [test.difference if _passes(test) == passes else None for test in tests]
        return with_whiskers(bars(name, names, leads, colour), [test.interval for test in tests])

    traces = [trace("Outlasts the correction", BLUE, passes=True), trace("May be luck", LIGHT_GREY, passes=False)]
    return rows_figure(title, traces, Axis("Run"), axis)


def _passes(test: PairedTest) -> bool:
    return test.p_corrected is not None and test.p_corrected <= CHANCE
