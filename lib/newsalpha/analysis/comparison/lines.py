"""A comparison of runs, laid out for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from newsalpha.analysis.comparison.records import Comparison, PairedTest, PairedTests, Row
from newsalpha.core.statistics.estimates import LEAST_DAYS

_TITLES = ("alpha", "lead", "p", "IC", "lead", "p", "Sharpe", "deflated", "trials")


def comparison_lines(found: Mapping[str, object]) -> Iterator[str]:
    """Lay out what `compare` returned: two runs in detail, or more of them in a table."""
    comparison = msgspec.convert(found, Comparison)
    if comparison.tests:
        yield from _lines_of_two(comparison, comparison.tests)
        return
    yield "Settings that differ:" if comparison.settings else "Settings that differ: none"
    for key, values in comparison.settings.items():
        yield f"  {key}: {', '.join(map(str, values))}"
    yield ""
    yield from table_lines(comparison.table, comparison.conclusion)


def table_lines(table: Sequence[Row], conclusion: str) -> Iterator[str]:
    """Lay out a row for each run, and the conclusion."""
    width = max(len(row.name) for row in table)
    yield f"{'':<{width}}{_cells(*_TITLES)}  verdict"
    for number, row in enumerate(table):
        remarks = filter(None, [row.verdict, row.wins_on and f"wins on {row.wins_on}", row.caveat])
        yield f"{row.name:<{width}}{_figures(row, is_first=number == 0)}  {', '.join(remarks)}"
    yield "\nAlpha is net, in bps a day. A lead is over the first row, and its p is corrected for all the tests here."
    yield conclusion


def _figures(row: Row, is_first: bool) -> str:
    alpha_lead = ("", "") if is_first else (_number(row.alpha_lead_bps), _number(row.alpha_p, ".3f"))
    ic_lead = ("", "") if is_first else (_number(row.ic_lead, "+.3f"), _number(row.ic_p, ".3f"))
    luck = (_number(row.sharpe), _number(row.deflated_sharpe, ".0%"), _number(row.trials, ","))
    return _cells(_number(row.net_alpha_bps), *alpha_lead, _number(row.ic, "+.3f"), *ic_lead, *luck)


def _lines_of_two(comparison: Comparison, tests: PairedTests) -> Iterator[str]:
    yield f"A: {comparison.runs[0]}"
    yield f"B: {comparison.runs[1]}"
    yield "\nSettings that differ:" if comparison.settings else "\nSettings that differ: none"
    for key, (a, b) in comparison.settings.items():
        yield f"  {key}: {a} -> {b}"
    yield f"\nOn {comparison.sessions:,} common sessions, {comparison.first_session} to {comparison.last_session}:"
    yield _row("", "A", "B", "B - A", "t", "p") + "   95% interval"
    yield _test_row("net return, bps a day", tests.net_return_bps, "+.2f")
    yield _test_row("net alpha, bps a day", tests.net_alpha_bps, "+.2f")
    yield _test_row("IC on the same rows", tests.ic, "+.3f")
    yield _row("net Sharpe ratio", *map(_number, comparison.sharpe))
    yield _row("forward IC (own period)", *(_number(value, "+.3f") for value in comparison.forward_ic))
    yield f"\n{_conclusion_of_two(comparison, tests)}"


def _cells(*cells: str) -> str:
    return "".join(f"{cell:>9}" for cell in cells)


def _row(title: str, *cells: str) -> str:
    return f"  {title:<24}{_cells(*cells)}"


def _test_row(title: str, test: PairedTest, pattern: str) -> str:
    means = (_number(value, pattern) for value in (test.a, test.b, test.difference))
    interval = " to ".join(_number(end, pattern) for end in test.interval)
    return f"{_row(title, *means, _number(test.t), _number(test.p, '.3f'))}   {interval}"


def _number(value: float | None, pattern: str = "+.2f") -> str:
    return "n/a" if value is None else format(value, pattern)


def _conclusion_of_two(comparison: Comparison, tests: PairedTests) -> str:
    if comparison.ruined_on:
        ruins = zip("AB", comparison.ruined_on, strict=True)
        return " ".join(f"{run} lost all capital on {day}, and traded no more." for run, day in ruins if day)
    lead = tests.net_alpha_bps.interval
    if not lead.is_known:
        return f"Too short to tell: a test needs {LEAST_DAYS} common sessions."
    if lead.is_above_zero:
        return "B has the higher net alpha."
    if lead.is_below_zero:
        return "A has the higher net alpha."
    return "No evidence of a difference in net alpha."
