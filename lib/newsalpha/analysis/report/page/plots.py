"""Plotly figures as plain data, in one style. Their keys are those of Plotly's own JSON."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Figure = dict[str, Any]
Trace = dict[str, Any]
NamedFigures = Iterator[tuple[str, Figure]]  # a template shows each by its name, and `study.plot` returns it
Values = Sequence[float | None]
Ends = Sequence[tuple[float | None, float | None]]  # of an interval for each value

# Each of these shows on white and on near-black alike.
BLUE = "#2f74d0"
PALE = "#86b3ec"
ORANGE = "#d98a1f"
GREY = "#868e99"
LIGHT_GREY = "#b0b7c1"
GREEN = "#1a9a77"
RED = "#d9534a"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#9468d0", "#22a7c0", GREY, "#d060a0", "#a0785a", PALE)
CLASS_COLOURS = {"down": RED, "stable": GREY, "up": GREEN, "short": RED, "long": GREEN}

SMALL_HEIGHT = 220  # in pixels, of a figure in a row of three

_MOST_MARKERS = 24
_MOST_NAMED_MONTHS = 12
_ROW_PIXELS = 19
_AXIS_PIXELS = 60
_TICK_CHARACTERS = 22
_BAND_OPACITY = 0.16
_INTERVALS = "intervals"  # where a trace keeps their ends until its figure puts them into words


class Axis(NamedTuple):
    """What an axis measures, and how its values are written. The formats are d3's."""

    label: str
    exact: str = ""  # the format when a value is pointed at
    ticks: str = ""
    more: Mapping[str, object] = {}  # any other keys of a Plotly axis

    def having(self, **keys: object) -> "Axis":
        return self._replace(more={**self.more, **keys})


def percent_axis(label: str) -> Axis:
    return Axis(label, exact=".2%", ticks=".2~%")


def count_axis(label: str) -> Axis:
    return Axis(label, exact=",.0f", ticks=",~r")


def category_axis(label: str) -> Axis:
    return Axis(label).having(type="category")


def month_axis(months: Sequence[str]) -> Axis:
    """Name each of a few months, and lay more of them out on a time scale."""
    if len(months) <= _MOST_NAMED_MONTHS:
        return category_axis("Month")
    return Axis("Month", exact="%b %Y").having(type="date")


SESSIONS = Axis("Session", exact="%Y-%m-%d").having(type="date")
ALPHA = Axis("Alpha, bps a day", exact=".1f")
IC = Axis("IC", exact=".3f")


def as_text(labels: Iterable[object]) -> list[str]:
    """Escape labels, since Plotly reads tags in them, links included."""
    return [html.escape(str(label), quote=False) for label in labels]


def see_through(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def line(name: str, x: Sequence[object] | None, y: Values, colour: str, **style: object) -> Trace:
    """Draw a line. Without `x`, it shares that of the figure's first trace, which keeps the page small."""
    has_markers = len(y) <= _MOST_MARKERS and "dash" not in style
    return {
        "name": as_text([name])[0],
        "x": x,
        "y": y,
        "mode": "lines+markers" if has_markers else "lines",
        "line": {"color": colour, "width": 1.6, **style},
    }


def area(name: str, x: Sequence[object] | None, y: Values, colour: str) -> Trace:
    fill = {"fill": "tozeroy", "fillcolor": see_through(colour, 2 * _BAND_OPACITY), "mode": "lines"}
    return line(name, x, y, colour, width=1) | fill


def bars(name: str, x: Sequence[object], y: Values, colour: str = BLUE) -> Trace:
    return {"type": "bar", "name": as_text([name])[0], "x": as_text(x), "y": y, "marker": {"color": colour}}


def gains_and_losses(x: Sequence[object], y: Sequence[float]) -> list[Trace]:
    """Draw gains in green and losses in red. The figure's `barmode` should be `relative`."""
    gains = [value if value >= 0 else None for value in y]
    losses = [value if value < 0 else None for value in y]
    return [bars("Gain", x, gains, GREEN), bars("Loss", x, losses, RED)]


def with_whiskers(trace: Trace, ends: Ends) -> Trace:
    """Draw the interval of each of the trace's values."""
    below = [_gap(value, low) for value, (low, _) in zip(trace["y"], ends, strict=True)]
    above = [_gap(value, high) for value, (_, high) in zip(trace["y"], ends, strict=True)]
    whiskers = {"type": "data", "array": above, "arrayminus": below, "color": GREY, "thickness": 1.3, "width": 3}
    return trace | {"error_y": whiskers, _INTERVALS: ends}


def _gap(value: float | None, end: float | None) -> float | None:
    return None if value is None or end is None else abs(end - value)


def with_band(trace: Trace, ends: Ends) -> list[Trace]:
    """Shade a line's interval."""
    known = [(x, low, high) for x, (low, high) in zip(trace["x"], ends, strict=True) if low is not None]
    outline = [(x, high) for x, _, high in known] + [(x, low) for x, low, _ in reversed(known)]
    group = {"legendgroup": trace["name"]}
    band = {
        "name": trace["name"],
        "x": [x for x, _ in outline],
        "y": [y for _, y in outline],
        "mode": "none",
        "fill": "toself",
        "fillcolor": see_through(trace["line"]["color"], _BAND_OPACITY),
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return [trace | group | {_INTERVALS: ends}, band | group]


def menu(label: str, views: Mapping[str, Sequence[object]], active: int = 0) -> dict[str, object]:
    """Offer views by name, each being the arguments of `Plotly.update`. The page shows them as a list to pick from."""
    buttons = [{"label": name, "method": "update", "args": arguments} for name, arguments in views.items()]
    place = {"x": 1, "xanchor": "right", "y": 1.02, "yanchor": "bottom"}
    return {"name": label, "buttons": buttons, "active": active, **place}


def figure(title: str, traces: Sequence[Trace], x: Axis, y: Axis, height: int = 280, **layout: object) -> Figure:
    """Lay traces out with labelled axes, a key, and a hover in the axes' words. `layout` overrides Plotly's keys."""
    is_over_time = x == SESSIONS
    default_layout = {
        "height": height,
        "margin": {"l": 4, "r": 8, "t": 6, "b": 4},
        "font": {"family": "Inter, system-ui, sans-serif", "size": 11},
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        "hovermode": "x unified" if is_over_time else "closest",
        "hoverlabel": {"namelength": -1},
        "xaxis": _styled(x, showgrid=False),
        "yaxis": _styled(y),
    }
    readings = f"<b>%{{fullData.name}}</b><br>{_reading(x, 'x')}<br>{_reading(y, 'y')}"
    data = [{"hovertemplate": "%{y}", **trace} if is_over_time else _with_hover(trace, readings, y) for trace in traces]
    return {"title": title, "data": data, "layout": default_layout | layout}


def rows_figure(title: str, traces: Sequence[Trace], rows: Axis, values: Axis, **layout: object) -> Figure:
    """Lay traces on their side, with a row for each of the names that they share as `x`. Names may repeat."""
    names = traces[0]["x"]
    places = list(range(len(names)))
    turned = []
    readings = f"<b>%{{hovertext}}</b><br>%{{fullData.name}}<br>{_reading(values, 'x')}"
    for trace in traces:
        sideways = {"x": trace["y"], "y": places, "orientation": "h", "hovertext": names}
        others = {"error_x" if key == "error_y" else key: value for key, value in trace.items()}
        turned.append(_with_hover(others | sideways, readings, values))
    ticks = as_text(_cut(html.unescape(name)) for name in names)
    y = rows.having(tickvals=places, ticktext=ticks, range=[len(names) - 0.4, -0.6], showgrid=False, zeroline=False)
    height = max(SMALL_HEIGHT, _ROW_PIXELS * len(names) + _AXIS_PIXELS)
    return figure(title, turned, values.having(showgrid=True), y, height, barmode="relative", **layout)


def _cut(name: str) -> str:
    return name if len(name) <= _TICK_CHARACTERS else f"{name[: _TICK_CHARACTERS - 1]}…"


def _with_hover(trace: Trace, readings: str, values: Axis) -> Trace:
    """Give a trace these readings when it is pointed at, and any interval, unless it has a hover of its own."""
    if "hovertemplate" in trace or trace.get("hoverinfo") == "skip":
        return trace
    trace = dict(trace)
    if ends := trace.pop(_INTERVALS, None):
        trace["customdata"] = [_interval(low, high, values) for low, high in ends]
        readings += "<br>Interval: %{customdata}"
    return trace | {"hovertemplate": f"{readings}<extra></extra>"}


def _reading(axis: Axis, letter: str) -> str:
    is_number = axis.exact and axis.more.get("type") != "date"
    return f"{axis.label}: %{{{letter}:{axis.exact}}}" if is_number else f"{axis.label}: %{{{letter}}}"


def _interval(low: float | None, high: float | None, axis: Axis) -> str:
    if low is None or high is None:
        return "too few to tell"
    return f"{low:z{axis.exact}} to {high:z{axis.exact}}".replace("-", "−")


def _styled(axis: Axis, **defaults: object) -> dict[str, object]:
    return {
        "title": {"text": axis.label, "standoff": 8, "font": {"size": 11}},
        "tickformat": axis.ticks,
        "hoverformat": axis.exact,
        "gridcolor": see_through(GREY, 0.18),
        "zerolinecolor": see_through(GREY, 0.6),
        "ticklabelstandoff": 4,
        "automargin": True,
        **defaults,
        **axis.more,
    }
