"""The report's charts as Plotly figures. They are read from the page itself, so the two cannot differ."""

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from newsalpha.analysis.report.saved import read_page
from newsalpha.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_OPENING_TAG = '<script type="application/json" id="charts">'  # as in page.html
_TITLE_PIXELS = 60


class UnknownChart(InputError, AttributeError):
    """An AttributeError too, since that is what `hasattr` and a notebook's display expect."""


class Charts:
    """The charts of one study's report. Each is a method, and iterating gives their names."""

    def __init__(self, out: str) -> None:
        self._out = out

    def __call__(self, name: str) -> "Figure":
        return getattr(self, name)()

    def __getattr__(self, name: str) -> Callable[[], "Figure"]:
        if name.startswith("_"):
            raise AttributeError(name)
        charts = self._read()
        if name not in charts:
            hint = did_you_mean(name, charts)
            every_name = "" if hint.startswith("Choose") else f" It has: {', '.join(charts)}."
            raise UnknownChart(f"This study's report has no chart '{name}'. {hint}{every_name}")

        def draw() -> "Figure":
            return _plotly_figure(charts[name])

        draw.__doc__ = f"{charts[name]['title']}, as a Plotly figure."
        return draw

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __dir__(self) -> list[str]:
        try:
            return list(self)
        except InputError:  # completion before the first run offers nothing
            return []

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {chart['title']}" for name, chart in self._read().items())

    def _read(self) -> dict[str, Any]:
        _, tag, rest = read_page(self._out).partition(_OPENING_TAG)
        if not tag:
            raise InputError("This report was written by an earlier release. Run the study again.")
        return dict(json.loads(rest.partition("</script>")[0]))


def _plotly_figure(chart: dict[str, Any]) -> "Figure":
    """Give a chart what the page does for it: its title, and the x values that its traces share."""
    from plotly.graph_objects import Figure

    shared_x = chart["data"][0]["x"]
    traces = [trace | {"x": shared_x} if trace["x"] is None else trace for trace in chart["data"]]
    figure = Figure(traces, chart["layout"])
    return figure.update_layout(
        template="none",
        title={"text": chart["title"], "x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 12}},
        height=chart["layout"]["height"] + _TITLE_PIXELS,
        margin={"t": _TITLE_PIXELS + 10},
    )
