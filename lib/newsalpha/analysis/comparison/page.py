"""A comparison as a page."""

import os
import posixpath
from collections.abc import Callable
from urllib.parse import quote

from newsalpha.analysis.comparison.contest import CHANCE
from newsalpha.analysis.comparison.records import Comparison, PairedTest, PairedTests
from newsalpha.analysis.report.page.plots import BLUE, LIGHT_GREY, Figure, bars, figure, with_intervals
from newsalpha.analysis.report.page.render import render
from newsalpha.storage import filesystem
from newsalpha.storage.owned import Owned


def write_page(comparison: Comparison, title: str, path: str) -> None:
    """Write a page that links to each run's report, unless a file of the user's is in the way."""
    figures = {"alpha": _leads(comparison, "Lead in net alpha, bps a day", lambda tests: tests.net_alpha_bps)}
    if any(row.ic_lead for row in comparison.table):  # variants of the rule have the same scores
        figures["ic"] = _leads(comparison, "Lead in IC", lambda tests: tests.ic)
    links = [_link(filesystem.join(out, "report.html"), path) for out in comparison.runs]
    page = render("comparison.html", figures, name=title, comparison=comparison, links=links, chance=CHANCE)
    folder, name = posixpath.split(path)
    Owned(folder).write(name, page.encode())


def _link(report: str, page: str) -> str | None:
    """Link by a relative path, so that the folder may move. A browser cannot follow one from a disk to S3."""
    if not (filesystem.is_local(report) and filesystem.is_local(page)):
        return None
    return quote(os.path.relpath(report, os.path.dirname(page)))


def _leads(comparison: Comparison, title: str, test_of: Callable[[PairedTests], PairedTest]) -> Figure:
    """Draw each run's lead over the first, by its number in the table. Those that outlast the correction are blue."""
    tests = [test_of(pair.tests) for pair in comparison.pairs]
    colours = [BLUE if test.p_corrected is not None and test.p_corrected <= CHANCE else LIGHT_GREY for test in tests]
    trace = bars("", range(1, len(tests) + 1), [test.difference for test in tests], colours)
    return figure(title, [with_intervals(trace, [test.interval for test in tests])], x={"title": "run"})
