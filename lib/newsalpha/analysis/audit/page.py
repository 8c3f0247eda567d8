"""The audit as a page."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec import UNSET

from newsalpha.analysis.audit.results import Audit, Distribution, PlaceboDistributions, Step
from newsalpha.analysis.report.page.plots import (
    ALPHA,
    BLUE,
    IC,
    PALE,
    RED,
    SMALL_HEIGHT,
    Axis,
    Figure,
    bars,
    count_axis,
    figure,
    line,
    rows_figure,
    see_through,
)
from newsalpha.analysis.report.page.render import render
from newsalpha.analysis.report.page.wording import title_of

# By the field of a step.
_STEP_AXES = {
    "validation_f1": Axis("Validation macro F1", exact=".3f"),
    "test_accuracy": Axis("Test accuracy", exact=".1%", ticks=".0%"),
    "sharpe": Axis("Net Sharpe ratio", exact=".2f"),
    "intraday_bps": Axis("Mean intraday trade, bps", exact=".1f"),
}
_BINS = 8
_ROOM = 0.2  # at each end of an axis, as a share of its span


def render_audit(audit: Audit) -> str:
    steps = dict(_ladder_figures(audit.ladder))
    placebos = dict(_placebo_figures(audit.placebos))
    return render(
        "audit.html",
        steps | placebos,
        name=audit.name,
        audit=audit,
        step_plots=list(steps),
        placebo_plots=list(placebos),
    )


def _ladder_figures(steps: Sequence[Step]) -> Iterator[tuple[str, Figure]]:
    """Draw a chart for each figure that some step has."""
    names = [title_of(step.closed, "shortcut") if step.closed else "None yet" for step in steps]
    for key, axis in _STEP_AXES.items():
        values = [None if value is UNSET else value for value in (getattr(step, key) for step in steps)]
        if any(value is not None for value in values):
            *with_shortcuts, without = values
            traces = [
                bars("Shortcuts remain", names, [*with_shortcuts, None], see_through(RED, 0.5)),
                bars("None remains", names, [None] * len(with_shortcuts) + [without], see_through(BLUE, 0.5)),
            ]
            numbered = [trace | {"texttemplate": f"%{{x:{axis.exact}}}", "textangle": 0} for trace in traces]
            yield (
                key,
                rows_figure(
                    axis.label, numbered, Axis("Shortcut closed"), _with_room(axis, [0, *filter(None, values)])
                ),
            )


def _placebo_figures(placebos: Mapping[str, PlaceboDistributions]) -> Iterator[tuple[str, Figure]]:
    for number, (check, found) in enumerate(placebos.items()):
        yield f"forward_ic_{number}", _histogram(f"{check}: IC", found.forward_ic, IC)
        yield f"alpha_bps_{number}", _histogram(f"{check}: net alpha", found.alpha_bps, ALPHA)


def _histogram(title: str, distribution: Distribution, x: Axis) -> Figure:
    """Draw the placebos as bars, and the real study as an upright line."""
    real = distribution.real
    counts, edges = np.histogram(distribution.draws, _BINS)
    middles = (edges[:-1] + edges[1:]) / 2
    traces = [
        bars("Placebos", [], counts.tolist(), PALE) | {"x": middles.tolist()},
        line("The study", [real, real], [0, int(counts.max())], BLUE, width=3) | {"mode": "lines"},
    ]
    return figure(
        title, traces, _with_room(x, [real, *edges.tolist()]), count_axis("Placebos"), SMALL_HEIGHT, bargap=0.05
    )


def _with_room(axis: Axis, values: Sequence[float]) -> Axis:
    """Leave room for a number beside a short bar, or for a line at the edge."""
    low, high = min(values), max(values)
    room = _ROOM * (high - low)
    return axis.having(range=[low - room if low else 0, high + room])
