"""The words of up and down documents."""

from typing import NamedTuple

from newsalpha.analysis.report.corpus import ClassTerm, ScatterTerm
from newsalpha.analysis.report.page.plots import GREEN, RED, Axis, NamedFigures, Trace, as_text, figure
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary

_TERMS_IN_A_CLOUD = 60
_SMALLEST_PIXELS = 11
_LARGEST_PIXELS = 24


class _CloudTerm(NamedTuple):
    term: str
    pixels: float


def _figures(summary: Summary) -> NamedFigures:
    assert summary.news
    terms = summary.news.words.scatter
    if terms:
        traces = [
            _dots("Leans up", [term for term in terms if term.up_score >= term.down_score], GREEN),
            _dots("Leans down", [term for term in terms if term.up_score < term.down_score], RED),
        ]
        yield "words", figure("The commonest words and pairs", traces, Axis("Down score"), Axis("Up score"), 320)


def _dots(name: str, terms: list[ScatterTerm], colour: str) -> Trace:
    return {
        "name": name,
        "x": [term.down_score for term in terms],
        "y": [term.up_score for term in terms],
        "text": as_text(term.term for term in terms),
        "mode": "markers",
        "hovertemplate": "<b>%{text}</b><br>Up score: %{y:.2f}<br>Down score: %{x:.2f}<extra></extra>",
        "marker": {"size": 5, "color": colour, "opacity": 0.55},
    }


def _cloud(terms: list[ClassTerm]) -> list[_CloudTerm]:
    """Size the heaviest terms by their weight, and put the largest in the middle."""
    heaviest = sorted(terms, key=lambda term: -term.weight)[:_TERMS_IN_A_CLOUD]
    largest = max((term.weight for term in heaviest), default=0) or 1
    sized = [
        _CloudTerm(term.term, round(max(_SMALLEST_PIXELS, _LARGEST_PIXELS * (term.weight / largest) ** 0.7), 1))
        for term in heaviest
    ]
    return sized[1::2][::-1] + sized[::2]


SECTION = Section(
    title="Words",
    position=70,
    is_in=lambda summary: summary.news is not None,
    figures=_figures,
    values=lambda summary: {"cloud": _cloud},
)
