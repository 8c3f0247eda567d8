"""From lists of values by dotted key to the variants that they stand for."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from newsalpha.errors import InputError
from newsalpha.settings.loading import parse_yaml, read_yaml
from newsalpha.settings.types import listed

MOST_VARIANTS = 200
_KEYS_OF_THE_FAMILY = ("name", "store", "spark")  # they decide no result

Grid = Mapping[str, object]  # several values, or one, by dotted key


class Choice(NamedTuple):
    """One value of one key."""

    key: str
    value: object
    spelling: str


class Point(NamedTuple):
    """One variant: a value for each key of a grid."""

    choices: tuple[Choice, ...]

    @property
    def changes(self) -> dict[str, object]:
        return {choice.key: choice.value for choice in self.choices}

    @property
    def assignments(self) -> list[str]:
        return [f"{choice.key}={choice.spelling}" for choice in self.choices]

    @property
    def name(self) -> str:
        return ", ".join(self.assignments)


def read_grids(assignments: Sequence[str], path: str | None) -> list[Grid]:
    """Read the grids of a command. Each of those in the file is combined with every `--vary`."""
    if not assignments and not path:
        raise InputError("Say what to vary, such as --vary backtest.hold=1,2,5, or name a file with --grid.")
    varied: dict[str, object] = {}
    for key, values in map(_parse_assignment, assignments):
        if key in varied:
            raise InputError(f"--vary {key}: the key is given twice. List all of its values in one place.")
        varied[key] = values
    in_file = listed(read_yaml(path, "the grid")) if path else [{}]
    if not all(isinstance(grid, dict) for grid in in_file):
        raise InputError(f"{path}: a grid holds values by key, such as 'backtest.hold: [1, 2, 5]'.")
    return [grid | varied for grid in in_file]


def _parse_assignment(assignment: str) -> tuple[str, object]:
    """Split an argument of `--vary`. Its values are a YAML list, whose brackets may be left out."""
    key, equals, text = assignment.partition("=")
    if not (key and equals):
        raise InputError(f"--vary {assignment}: expected key=values, such as backtest.hold=1,2,5.")
    values = listed(parse_yaml(f"[{text}]", origin=f"--vary {key}"))
    had_brackets = len(values) == 1 and isinstance(values[0], list)
    return key.strip(), values[0] if had_brackets else values


def points_of(grids: Grid | Sequence[Grid]) -> list[Point]:
    """List every combination of a grid's values. Several grids are taken one after another."""
    several: list[Any] = list(grids) if isinstance(grids, list | tuple) else [grids]
    if not several or not all(isinstance(grid, Mapping) and grid for grid in several):
        raise InputError("variants: give lists of values by key, such as {'backtest.hold': [1, 2, 5]}.")
    axes_by_grid = [[_choices(key, values) for key, values in grid.items()] for grid in several]
    count = sum(math.prod(map(len, axes)) for axes in axes_by_grid)
    if count > MOST_VARIANTS:
        raise InputError(
            f"variants: {count:,} are more than the limit of {MOST_VARIANTS}. `sweep` backtests many more rules."
        )
    return [Point(choices) for axes in axes_by_grid for choices in product(*axes)]


def point_with(changes: Mapping[str, object]) -> Point:
    """Make the variant that has one value for each key."""
    if not isinstance(changes, Mapping) or not changes:
        raise InputError("variant: give a value for each varied key, such as {'backtest.hold': 5}.")
    (point,) = points_of({key: [value] for key, value in changes.items()})
    for choice in point.choices:
        if choice.spelling == _by_place(1):
            raise InputError(f"variant: the value of `{choice.key}` has no name. Read the folder in the column `out`.")
    return point


def _choices(key: object, given: object) -> list[Choice]:
    if not isinstance(key, str) or not key:
        raise InputError(f"variants: {key!r} is no key of a study. Write one like backtest.hold.")
    if key.partition(".")[0] in _KEYS_OF_THE_FAMILY:
        raise InputError(f"variants: `{key}` changes no result, so it is the same in all variants.")
    several = given if isinstance(given, list | tuple | range | np.ndarray | pd.Index) else [given]
    values = [_as_python(value) for value in several]
    if not values:
        raise InputError(f"variants: `{key}` has no values.")
    return [Choice(key, value, _spelling(value, place)) for place, value in enumerate(values, start=1)]


def _as_python(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def _spelling(value: object, place: int) -> str:
    """Spell a value as `--set` would take it. What cannot be spelled, such as a DataFrame, is called by its place."""
    try:
        plain = json.loads(json.dumps(value, default=_as_text))
    except TypeError:
        return _by_place(place)
    if isinstance(plain, str):
        return plain
    in_a_list = yaml.safe_dump([plain], default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False)
    return str(in_a_list).strip()[1:-1]


def _by_place(place: int) -> str:
    return f"#{place}"


def _as_text(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError
