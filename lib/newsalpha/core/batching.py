"""Putting consecutive items together into pieces of work."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_groups(items: Iterable[Item], size: Callable[[Item], int], group_size: int) -> Iterator[list[Item]]:
    """Group items in their order. A group ends once their sizes reach `group_size`, so the last may be smaller."""
    group: list[Item] = []
    filled = 0
    for item in items:
        group.append(item)
        filled += size(item)
        if filled >= group_size:
            yield group
            group = []
            filled = 0
    if group:
        yield group
