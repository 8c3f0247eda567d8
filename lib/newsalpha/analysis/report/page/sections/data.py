"""The data behind the result: notes on it, the funnel, the corpus and the labelings."""

from collections.abc import Sequence

from newsalpha.analysis.report.corpus import HALF_HOURS, CorpusFigures, Months
from newsalpha.analysis.report.news import SET_ASIDE
from newsalpha.analysis.report.page.plots import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    ORANGE,
    SMALL_HEIGHT,
    Axis,
    Figure,
    NamedFigures,
    bars,
    category_axis,
    count_axis,
    figure,
    line,
    month_axis,
    percent_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary
from newsalpha.analysis.report.symbols import market_by_symbol
from newsalpha.corpus.documents.reasons import REASONS as NEWS_REASONS
from newsalpha.corpus.labels.facts import ClassShares
from newsalpha.inputs.market.notes import FAULTS, fault_notes
from newsalpha.inputs.news.tally import first_few
from newsalpha.inputs.signals.reader import REASONS as SIGNAL_REASONS

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_TIMES_OF_DAY = [f"{half_hour // 2:02}:{half_hour % 2 * 30:02}" for half_hour in range(HALF_HOURS)]


def _figures(summary: Summary) -> NamedFigures:
    labels = summary.choices.labels
    if summary.news and labels:
        yield "coverage", _coverage(summary.news.corpus.months, has_index=bool(summary.settings["membership"]))
        yield from _corpus(summary.news.corpus)
        shares = [row for row in summary.news.labelings.shares if row.measure == labels.baseline]
        yield "label_shares", _class_shares(shares)


def _corpus(corpus: CorpusFigures) -> NamedFigures:
    months = corpus.months
    lengths = corpus.length
    times = category_axis("Time of day").having(dtick=12)
    yield (
        "documents_by_year",
        _counts("Documents", category_axis("Year"), list(corpus.years), list(corpus.years.values())),
    )
    yield "documents_by_month", _counts("Documents", month_axis(months.month), months.month, months.documents)
    yield (
        "lengths",
        _counts("Documents", category_axis("Words, at least"), lengths.bin_starts, lengths.documents, "length"),
    )
    yield "items_by_weekday", _counts("Kept items", category_axis("Weekday"), _WEEKDAYS, corpus.weekdays)
    yield "items_by_time", _counts("Kept items", times, _TIMES_OF_DAY, corpus.half_hours, "the exchange's time")


def _counts(noun: str, x: Axis, names: Sequence[object], counts: Sequence[int], by: str = "") -> Figure:
    return figure(f"{noun} by {by or x.label.lower()}", [bars(noun, names, counts)], x, count_axis(noun), SMALL_HEIGHT)


def _coverage(months: Months, has_index: bool) -> Figure:
    """Without a list of members, the study's companies are all that it knows of."""
    traces = [line("In the index" if has_index else "In the study", months.month, months.members, GREY)]
    if months.listed_members != months.members:
        traces.append(line("In the companies file", None, months.listed_members, ORANGE, width=4))
    traces.append(line("With news", None, months.companies, BLUE))
    title = "Coverage of the index" if has_index else "Coverage of the study's companies"
    return figure(
        title, traces, month_axis(months.month), count_axis("Companies").having(rangemode="tozero"), SMALL_HEIGHT
    )


def _class_shares(rows: list[ClassShares]) -> Figure:
    thresholds = [f"{row.threshold:g}" for row in rows]
    traces = [
        bars(name.capitalize(), thresholds, [getattr(row, name) for row in rows], CLASS_COLOURS[name])
        for name in ("down", "stable", "up")
    ]
    y = percent_axis("Share of documents")
    return figure("Labels by threshold", traces, category_axis("Threshold"), y, SMALL_HEIGHT, barmode="stack")


def _values(summary: Summary) -> dict[str, object]:
    market = market_by_symbol(summary.coverage.market, summary.coverage.symbols)
    shown_elsewhere = {*summary.caveats, *summary.verdict.advice, *fault_notes(market)}
    return {
        "market": market,
        "notes": [note for note in summary.notes if note not in shown_elsewhere],
        "faults": FAULTS,
        "reasons": NEWS_REASONS | SET_ASIDE if summary.news else SIGNAL_REASONS,
        "first_few": first_few,
    }


SECTION = Section(title="Data", position=80, figures=_figures, values=_values)
