"""The sweep as heat maps, with the study's own rule and the best one marked."""

from collections import defaultdict
from typing import NamedTuple

from newsalpha.analysis.report.page.plots import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Figure,
    category_axis,
    figure,
    menu,
    see_through,
)
from newsalpha.analysis.report.page.wording import title_of
from newsalpha.analysis.report.sweep import SETTINGS, Rule, SweepRow, distance

_AXIS_LABELS = {"hold": "Sessions held", "max_positions": "Most positions", "side": "Side", "cost_bps": "Cost, bps"}
_SPELLINGS = {"hold": "a {}-session hold", "max_positions": "{} positions", "side": "{}", "cost_bps": "{} bps a side"}
_RED_TO_BLUE = [[0, see_through(RED, 0.6)], [0.5, see_through(GREY, 0.06)], [1, see_through(BLUE, 0.6)]]
_COLOUR_BAR_TITLE = {"text": "Net Sharpe ratio", "side": "right", "font": {"size": 11}}
_ROW_PIXELS = 30
_LEAST_HEIGHT = 280
_MOST_HEIGHT = 800


class _Mark(NamedTuple):
    name: str  # in the key
    tag: str  # in the menu
    rule: Rule
    line: dict[str, object]
    reach: float  # from the middle of its cell, so that two marks of one cell both show


class SweepChart:
    """Heat maps of the threshold against the first other setting that varies. There is one for each of the rest."""

    def __init__(self, rows: list[SweepRow], own: Rule, best: Rule) -> None:
        varying = [setting for setting in SETTINGS if len({getattr(row, setting) for row in rows}) > 1]
        self._down, *self._in_menu = varying or ["hold"]
        self._own = own
        marks = [
            _Mark("The study's rule", "the study's", own, {"color": ORANGE, "width": 3}, reach=0.47),
            _Mark(f"The best at {best.cost_bps:g} bps", "the best", best, {"color": GREEN, "dash": "dash"}, reach=0.38),
        ]
        rules = [row.rule for row in rows]
        self._marks = [mark for mark in marks if mark.rule in rules]
        self._columns = list(dict.fromkeys(map(_threshold, rules)))
        self._rows = list(dict.fromkeys(_value(rule, self._down) for rule in rules))
        self._views: dict[str, list[SweepRow]] = defaultdict(list)
        for row in rows:
            self._views[self._view_of(row.rule)].append(row)

    def figure(self) -> Figure:
        """Open on the view with the study's own rule, or on the one nearest to it."""
        names = list(self._views)
        first = min(names, key=lambda name: distance(self._views[name][0].rule, self._own, self._in_menu))
        views = {self._label(name): [{"z": [self._cells(name)]}, {"shapes": self._shapes(name)}] for name in names}
        largest = max(1.0, *(abs(row.sharpe_shown or 0) for row in self._views[first]))  # other views keep this scale
        down = _AXIS_LABELS[self._down]
        heatmap = {
            "type": "heatmap",
            "name": "Net Sharpe ratio",
            "x": self._columns,
            "y": self._rows,
            "z": self._cells(first),
            "zmin": -largest,
            "zmax": largest,
            "colorscale": _RED_TO_BLUE,
            "colorbar": {"title": _COLOUR_BAR_TITLE, "thickness": 9, "outlinewidth": 0},
            "texttemplate": "%{z:.2f}",
            "hovertemplate": f"Signals: %{{x}}<br>{down}: %{{y}}<br>Net Sharpe ratio: %{{z:.2f}}<extra></extra>",
            "hoverongaps": False,
            "xgap": 2,
            "ygap": 2,
        }
        return figure(
            "Net Sharpe ratio of other rules",
            [heatmap],
            category_axis("Signals traded").having(ticks=""),
            category_axis(down).having(showgrid=False, ticks=""),
            height=min(max(_LEAST_HEIGHT, _ROW_PIXELS * len(self._rows)), _MOST_HEIGHT),
            shapes=self._shapes(first),
            updatemenus=[menu("Rules with", views, names.index(first))] if len(names) > 1 else [],
        )

    def _view_of(self, rule: Rule) -> str:
        return ", ".join(_spelled(rule, setting) for setting in self._in_menu)

    def _label(self, view: str) -> str:
        marks = [mark.tag for mark in self._marks if self._view_of(mark.rule) == view]
        return f"{view} ({', '.join(marks)})" if marks else view

    def _cells(self, view: str) -> list[list[float | None]]:
        sharpes = {(_value(row.rule, self._down), _threshold(row.rule)): row.sharpe_shown for row in self._views[view]}
        return [[sharpes.get((row, column)) for column in self._columns] for row in self._rows]

    def _shapes(self, view: str) -> list[dict[str, object]]:
        """Outline the marked rules. Those of other views are hidden, and so stay in the key."""
        shapes: list[dict[str, object]] = []
        for name, _, rule, line, reach in self._marks:
            x = self._columns.index(_threshold(rule))
            y = self._rows.index(_value(rule, self._down))
            box = {"x0": x - reach, "x1": x + reach, "y0": y - reach, "y1": y + reach}
            visible = self._view_of(rule) == view or "legendonly"
            shapes.append({"type": "rect", "name": name, "showlegend": True, "line": line, "visible": visible, **box})
        return shapes


def _threshold(rule: Rule) -> str:
    return f"top {100 * rule.share:g}%" if rule.share else f"confidence {rule.min_confidence:g}"


def _value(rule: Rule, setting: str) -> str:
    return title_of(rule.side, "side") if setting == "side" else f"{getattr(rule, setting):g}"


def _spelled(rule: Rule, setting: str) -> str:
    return _SPELLINGS[setting].format(_value(rule, setting))


def rule_in_words(rule: Rule) -> str:
    return ", ".join([_threshold(rule), *(_spelled(rule, setting) for setting in SETTINGS)])
