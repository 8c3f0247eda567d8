"""Where the score works, and for how long."""

from newsalpha.analysis.report.page.plots import BLUE, GREY, ORANGE, NamedFigures, Trace, figure, line
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.slices import EffectDay
from newsalpha.analysis.report.summary import Summary

_MOST_GROUPS = 20  # of one slice on the page; the largest are shown
_CURVES = {"from_entry": ("from the entry", BLUE), "from_open": ("from the first open", ORANGE)}


def _figures(summary: Summary) -> NamedFigures:
    days = summary.slices.cumulative_effect
    x = {"title": "sessions from the news"}
    y = {"title": "top less bottom fifth, in bps"}
    if around := _curve(days, "cumulative", "from day −5", GREY):
        yield "effect_around", figure("Cumulative effect around the news", around, x=x, y=y)
    starts = ["from_entry"] if summary.choices.entry == "open" else list(_CURVES)
    if earned := [trace for start in starts for trace in _curve(days, start, *_CURVES[start])]:
        yield "effect_after", figure("Cumulative effect that comes after it", earned, x=x, y=y)


def _curve(days: list[EffectDay], start: str, name: str, colour: str) -> list[Trace]:
    """Draw one curve, and the ends of its interval as dotted lines."""
    known = [day for day in days if getattr(day, f"{start}_bps") is not None]

    def trace(column: str, **style: object) -> Trace:
        values = [getattr(day, f"{start}_{column}") for day in known]
        return line(name, [day.day for day in known], values, colour, **style) | {"legendgroup": start}

    ends = [trace(end, dash="dot", width=1) | {"showlegend": False, "mode": "lines"} for end in ("low", "high")]
    return [trace("bps"), *ends] if known else []


def _values(summary: Summary) -> dict[str, object]:
    groups = summary.slices.groups
    slices = {}
    for name in dict.fromkeys(group.slice for group in groups):
        own = [group for group in groups if group.slice == name]
        largest = set(sorted(own, key=lambda group: -group.documents)[:_MOST_GROUPS])
        slices[name] = [group for group in own if group in largest]
    return {"slices": slices, "most_groups": _MOST_GROUPS}


SECTION = Section(title="Slices", position=45, figures=_figures, values=_values)
