"""Going through all that a study's `models` would fit: every entry, member and point of a grid."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product

from newsalpha.errors import InputError
from newsalpha.models.vintages import vintage_parameters
from newsalpha.settings import ModelSpec


def with_members(specs: Iterable[ModelSpec], place: str = "models") -> Iterator[tuple[str, ModelSpec]]:
    """Yield each entry and its members at every depth, with their dotted keys."""
    for number, spec in enumerate(specs):
        yield f"{place}.{number}", spec
        yield from with_members(spec.of, f"{place}.{number}.of")
        yield from with_members(spec.inputs, f"{place}.{number}.inputs")


def grid_points(grid: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    """List every combination of the grid's values. An empty grid has one point, which changes nothing."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def parameter_choices(spec: ModelSpec) -> list[dict[str, object]]:
    """List the entry's parameters at each point of its grid, and in each of its vintages."""
    vintages = [vintage_parameters(spec, cutoff) for cutoff in spec.vintages] or [{}]
    return [spec.parameters | point | vintage for point in grid_points(spec.grid) for vintage in vintages]


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Start the message of any InputError with the key of the entry that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
