"""The slices that need no column of the user's. Each gives None for a study that lacks what it is made from."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from newsalpha.analysis.slices.grouping import Bins, Grouping, by_number, by_rank, by_text, by_topic
from newsalpha.inputs.reading.columns import fold

Read = Callable[[str], pa.ChunkedArray]  # a column of `scored`, by its name
Slicer = Callable[[Read, Bins | None], Grouping | None]

DEFAULT_BANDS = 3
_SYNONYMS = {"overnight": "hours", "inhours": "hours", "tradinghours": "hours", "topics": "topic"}
_NOVELTY_EDGES = (0.5, 0.8)
_FIRST_YEAR = 1970  # from which NumPy counts


def kind_of(name: str) -> str:
    """Spell a name as the standard slices are spelled."""
    return _SYNONYMS.get(fold(name), fold(name))


def months_of(read: Read) -> np.ndarray:
    """Number each row's month from January 1970."""
    days = read("session").cast(pa.int32()).to_numpy()
    month_of_day = np.arange(days.max(initial=0) + 1).astype("datetime64[D]").astype("datetime64[M]")
    return np.asarray(month_of_day.astype(int)[days])  # a look-up is several times faster than the calendar


def _year(read: Read, bins: Bins | None) -> Grouping:
    years = months_of(read) // 12
    first = int(years.min()) if len(years) else 0
    return Grouping(range(_FIRST_YEAR + first, _FIRST_YEAR + int(years.max(initial=0)) + 1), years - first)


def _standing(column: str, thirds: tuple[str, ...], read: Read, bins: Bins | None) -> Grouping | None:
    shares = read(column).to_numpy()
    return None if np.isnan(shares).all() else by_rank(shares, bins or DEFAULT_BANDS, thirds)


def _text(column: str, read: Read, bins: Bins | None) -> Grouping | None:
    texts = read(column)
    return None if texts.null_count == len(texts) else by_text(texts)


def _hours(read: Read, bins: Bins | None) -> Grouping:
    return Grouping(["overnight", "trading hours"], read("in_hours").to_numpy().astype(int))


def novelty(read: Read, bins: Bins | None) -> Grouping | None:
    values = read("novelty").to_numpy()
    return None if np.isnan(values).all() else by_number(values, months_of(read), bins or _NOVELTY_EDGES)


def _topic(read: Read, bins: Bins | None) -> Grouping | None:
    grouping = by_topic(read("topics"))
    return grouping if grouping.labels else None


# Those that the report shows, in its order.
REPORTED: dict[str, Slicer] = {
    "year": _year,
    "size": partial(_standing, "size", ("small", "medium", "large")),
    "liquidity": partial(_standing, "liquidity", ("low", "middle", "high")),
    "sector": partial(_text, "sector"),
    "hours": _hours,
    "novelty": novelty,
    "topic": _topic,
    "source": partial(_text, "source"),
}
STANDARD = REPORTED | {"company": partial(_text, "company")}
