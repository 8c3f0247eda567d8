"""How the result hangs on the rule and on the day. These figures are shown even where no trade was made."""

from collections import defaultdict
from typing import NamedTuple

from newsalpha.analysis.events.facts import DecayDay
from newsalpha.analysis.report.backtest import SweepRow
from newsalpha.analysis.report.page.plots import Figure, NamedFigures, Trace, bars, figure, with_intervals
from newsalpha.analysis.report.summary import Summary

# How each setting of the sweep other than the threshold is spelled. The first one that varies runs down the heatmap.
_SPELLINGS = {"hold": "hold {}", "max_positions": "{} positions", "cost_bps": "cost_bps {:g}", "side": "{}"}
_MOST_VIEWS = 40
_RED_TO_BLUE = [[0, "#e57373"], [0.5, "#ffffff"], [1, "#5b9bdc"]]


class _Cell(NamedTuple):
    column: str  # the threshold
    row: str


_View = dict[_Cell, float | None]  # the Sharpe ratios of one heatmap


def robustness_figures(summary: Summary) -> NamedFigures:
    sweep = summary.backtest.sweep
    if any(_sharpe_shown(row) is not None for row in sweep):
        yield "sweep", _sweep(sweep, own_cost_bps=summary.backtest.facts.least_cost_bps)
    decay = summary.events.facts.decay
    if decay[0].value is not None:
        yield "decay", _decay(decay)


def _decay(decay: list[DecayDay]) -> Figure:
    trace = bars("", [one.day for one in decay], [one.value for one in decay])
    trace = with_intervals(trace, [(one.low, one.high) for one in decay])
    return figure("Information coefficient, and its decay", [trace], x={"title": "sessions after the news"})


def _sweep(rows: list[SweepRow], own_cost_bps: float) -> Figure:
    """Set the threshold against one setting that varies. A menu chooses among the values of the others."""
    views = _views(rows, own_cost_bps)
    names = list(views)[:_MOST_VIEWS]
    largest = max(abs(_sharpe_shown(row) or 0) for row in rows)
    traces = [_heatmap(views[name], largest, is_visible=name == names[0]) for name in names]
    buttons = [
        {"label": name, "method": "restyle", "args": [{"visible": [name == other for other in names]}]}
        for name in names
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.02, "yanchor": "bottom"}
    return figure(
        "Net Sharpe ratio of other rules" + (" (blank where ruined)" if any(row.is_ruined for row in rows) else ""),
        traces,
        x={"showgrid": False},
        y={"type": "category", "showgrid": False},
        updatemenus=[menu] if len(names) > 1 else [],
    )


def _views(rows: list[SweepRow], own_cost_bps: float) -> dict[str, _View]:
    """Divide the sweep into heatmaps, by their names in the menu."""
    varying = [setting for setting in _SPELLINGS if len({getattr(row, setting) for row in rows}) > 1]
    down, *in_menu = varying or ["hold"]
    if down != "cost_bps":  # the page opens at the study's own cost
        rows = sorted(rows, key=lambda row: row.cost_bps != own_cost_bps)
    views: dict[str, _View] = defaultdict(dict)
    for row in rows:
        name = ", ".join(_spelled(row, setting) for setting in in_menu)
        threshold = f"top {row.share:.0%}" if row.share else f"≥ {row.min_confidence:g}"
        views[name][_Cell(column=threshold, row=_spelled(row, down))] = _sharpe_shown(row)
    return views


def _sharpe_shown(row: SweepRow) -> float | None:
    """A rule that lost all capital gets no figure, since its mean return may still be positive."""
    return None if row.is_ruined else row.sharpe


def _spelled(row: SweepRow, setting: str) -> str:
    return _SPELLINGS[setting].format(getattr(row, setting))


def _heatmap(view: _View, largest: float, is_visible: bool) -> Trace:
    columns = list(dict.fromkeys(cell.column for cell in view))
    rows = list(dict.fromkeys(cell.row for cell in view))
    return {
        "type": "heatmap",
        "x": columns,
        "y": rows,
        "z": [[view.get(_Cell(column, row)) for column in columns] for row in rows],
        "zmin": -largest,
        "zmax": largest,
        "colorscale": _RED_TO_BLUE,
        "texttemplate": "%{z:.2f}",
        "xgap": 2,
        "ygap": 2,
        "visible": is_visible,
        "showscale": False,
    }
