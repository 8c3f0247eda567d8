"""A file's header once it is found: which fields to read, and how they become cells under our names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.errors import InputError, did_you_mean
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import Columns, fold
from newsalpha.inputs.reading.delimited import Block, RowShape
from newsalpha.inputs.reading.others import other_places
from newsalpha.settings import Source

HEADER_WITHIN = 60  # lines


@dataclass(frozen=True)
class Header:
    source: Source
    path: str
    row: int  # which of the candidates it is
    titles: list[str]
    found: dict[str, int]  # the place of each of our columns
    shape: RowShape  # its places are those of our columns, then those that the input's `where` tests, then the others

    @classmethod
    def among(cls, candidates: Sequence[Sequence[str]], source: Source, path: str, columns: Columns | int) -> "Header":
        """Find the row that has these columns. A number in their place picks that row, and all of its fields."""
        if isinstance(columns, int):
            row = columns
            width = max(map(len, candidates))
            padding = [""] * (width - len(candidates[row]))
            titles = [*candidates[row], *padding]
            found = {str(place): place for place in range(width)}
            last_required = 0
            others = []
        else:
            row, found = columns.choose(path, candidates, source.columns)
            titles = list(candidates[row])
            last_required = max(found.get(ours, 0) for group in columns.required for ours in group)
            others = other_places(titles, found, columns)
        tested = [_place_of_tested(name, titles, path) for name in source.where]
        places = [*found.values(), *tested, *others]
        shape = RowShape(width=len(titles), least_width=last_required + 1, places=places)
        return cls(source=source, path=path, row=row, titles=titles, found=found, shape=shape)

    @property
    def titles_to_read(self) -> list[str]:
        return [self.titles[place] for place in self.shape.places]

    @property
    def _first_other(self) -> int:
        return len(self.found) + len(self.source.where)

    def without_others(self, titles: Collection[str]) -> "Header":
        """Leave these titles out of the other columns."""
        first_other = self._first_other
        others = [place for place in self.shape.places[first_other:] if self.titles[place] not in titles]
        return replace(self, shape=self.shape._replace(places=[*self.shape.places[:first_other], *others]))

    def cells(self, block: Block, unit: str, separator: str = "") -> Cells:
        """Trim a block's cells, and leave out its empty rows and those that do not pass the input's `where`."""
        arrays = [_trimmed(array) for array in block.columns]
        first_other = self._first_other
        ours, tested = arrays[: len(self.found)], arrays[len(self.found) : first_other]
        is_filled = np.any([_is_filled(array) for array in ours + tested], axis=0)
        passes = np.ones(len(block.lines), bool)
        for array, allowed in zip(tested, self.source.where.values(), strict=True):
            passes &= _is_among(array, allowed)
        cells = Cells(
            source=self.source,
            path=self.path,
            columns=dict(zip(self.found, ours, strict=True)),
            lines=block.lines,
            titles={name: self.titles[place] for name, place in self.found.items()},
            broken=block.broken,
            unit=unit,
            filtered=int((is_filled & ~passes).sum()),
            separator=separator,
            others=dict(zip(self.titles_to_read[first_other:], arrays[first_other:], strict=True)),
        )
        return cells.where(is_filled & passes)


def _place_of_tested(name: str, titles: list[str], path: str) -> int:
    folded = [fold(title) for title in titles]
    if fold(name) not in folded:
        raise InputError(f"{path}: where: there is no column '{name}'. {did_you_mean(name, titles)}")
    return folded.index(fold(name))


def _trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells) if isinstance(cells, pa.StringArray) else cells


def _is_filled(cells: pa.Array) -> np.ndarray:
    if isinstance(cells, pa.StringArray):
        return np.asarray(pc.not_equal(cells, pa.scalar("")))
    return np.asarray(cells.is_valid())


def _is_among(cells: pa.Array, allowed: Sequence[str]) -> np.ndarray:
    """Mark the cells that equal one of these words, in any letter case."""
    words = pa.array([word.lower() for word in allowed], pa.string())
    return np.asarray(pc.is_in(pc.utf8_lower(cells), words))
