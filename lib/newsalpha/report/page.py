"""The report as one HTML page that needs no network. It shows the summary and computes nothing."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2
import yaml
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from newsalpha.documents.reasons import REASONS

_CURVES = {
    "net": ("Net of costs", {"color": "#1457a6", "width": 2.5}),
    "gross": ("Gross", {"color": "#7fb0e0", "width": 1.5}),
    "benchmark": ("Its market exposure alone", {"color": "#c77700", "width": 1.5, "dash": "dot"}),
    "index": ("Index", {"color": "#8a8f98", "width": 1.5}),
}


def _formatted(pattern: str) -> Callable[[float | None], str]:
    return lambda value: "n/a" if value is None else format(value, pattern).replace("-", "−")


def _interval(bounds: list[float | None], pattern: str) -> str:
    return "too short to tell" if None in bounds else " to ".join(map(_formatted(pattern), bounds))


def equity_figure(equity: dict[str, list[Any]]) -> dict[str, Any]:
    span = max(map(max, (equity[name] for name in _CURVES))) / max(min(map(min, (equity[name] for name in _CURVES))), 1)
    axis = {"gridcolor": "#e8eaee", "automargin": True}
    return {
        "data": [
            {"x": equity["session"], "y": equity[name], "name": title, "mode": "lines", "line": line}
            for name, (title, line) in _CURVES.items()
        ],
        "layout": {
            "height": 380,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "font": {"family": "system-ui, sans-serif"},
            "hovermode": "x unified",
            "legend": {"orientation": "h", "y": 1.1},
            "xaxis": axis,
            "yaxis": axis | {"tickformat": ",.0f", "type": "log" if span > 5 else "linear"},
        },
        "config": {"displayModeBar": False, "responsive": True},
    }


def render(summary: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    patterns = {"count": ",", "percent": ".1%", "one": ".1f", "two": ".2f", "three": ".3f"}
    environment.filters.update({name: _formatted(pattern) for name, pattern in patterns.items()}, interval=_interval)
    folder = files("newsalpha.report")
    equity = summary["backtest"].get("equity")
    return environment.from_string((folder / "report.html").read_text(encoding="utf-8")).render(
        **summary,
        reasons=REASONS,
        style=Markup((folder / "report.css").read_text(encoding="utf-8")),
        plotly=Markup(get_plotlyjs()) if equity else None,
        figure=equity and equity_figure(equity),
        settings_text=yaml.safe_dump(summary["settings"], sort_keys=False, allow_unicode=True),
    )
