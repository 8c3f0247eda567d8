"""The data behind the result: the funnel, the corpus, the labelings, the settings and the versions."""

from collections.abc import Sequence

import yaml

from newsalpha.analysis.report.corpus import HALF_HOURS, CorpusFigures, Months
from newsalpha.analysis.report.news import SET_ASIDE
from newsalpha.analysis.report.page.plots import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    PERCENT,
    SMALL_HEIGHT,
    Axis,
    Figure,
    NamedFigures,
    bars,
    figure,
    line,
    month_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary
from newsalpha.corpus.documents.reasons import REASONS as NEWS_REASONS
from newsalpha.corpus.labels.facts import ClassShares
from newsalpha.inputs.news.tally import first_few
from newsalpha.inputs.signals.reader import REASONS as SIGNAL_REASONS

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_TIMES_OF_DAY = [f"{half_hour // 2:02}:{half_hour % 2 * 30:02}" for half_hour in range(HALF_HOURS)]


def _figures(summary: Summary) -> NamedFigures:
    labels = summary.choices.labels
    if summary.news and labels:
        yield from _corpus(summary.news.corpus)
        yield (
            "label_shares",
            _class_shares([row for row in summary.news.labelings.shares if row.measure == labels.baseline]),
        )


def _corpus(corpus: CorpusFigures) -> NamedFigures:
    months = corpus.months
    lengths = corpus.length
    yield "documents_by_year", _counts("Documents by year", list(corpus.years), list(corpus.years.values()))
    yield "documents_by_month", _counts("Documents by month", months.month, months.documents, month_axis(months.month))
    yield "coverage", _coverage(months)
    yield "items_by_weekday", _counts("Kept items by weekday", _WEEKDAYS, corpus.weekdays)
    yield (
        "items_by_time",
        _counts("Kept items by the exchange's time of day", _TIMES_OF_DAY, corpus.half_hours, {"dtick": 8}),
    )
    yield "lengths", _counts("Documents by length", lengths.bin_starts, lengths.documents, {"title": "words, from"})


def _counts(title: str, names: Sequence[object], counts: Sequence[int], axis: Axis | None = None) -> Figure:
    return figure(title, [bars("", names, counts)], x=axis, height=SMALL_HEIGHT)


def _coverage(months: Months) -> Figure:
    return figure(
        "Coverage of the index, by month",
        [line("members", months.month, months.members, GREY), line("with news", None, months.companies, BLUE)],
        x=month_axis(months.month),
        y={"rangemode": "tozero"},
        height=SMALL_HEIGHT,
    )


def _class_shares(rows: list[ClassShares]) -> Figure:
    thresholds = [f"{row.threshold:g}" for row in rows]
    shares = {
        "down": [row.down for row in rows],
        "stable": [row.stable for row in rows],
        "up": [row.up for row in rows],
    }
    traces = [bars(name, thresholds, values, CLASS_COLOURS[name]) for name, values in shares.items()]
    return figure("Class shares by threshold", traces, x={"title": "threshold"}, y=PERCENT, barmode="stack")


def _values(summary: Summary) -> dict[str, object]:
    return {
        "reasons": NEWS_REASONS | SET_ASIDE if summary.news else SIGNAL_REASONS,
        "first_few": first_few,
        "settings_text": yaml.safe_dump(summary.settings, sort_keys=False, allow_unicode=True),
    }


SECTION = Section(title="Data", position=80, figures=_figures, values=_values)
