"""From a column of written times to instants, for news and ticks alike."""

import numpy as np
import pyarrow.compute as pc

from newsalpha.reading.cells import Cells
from newsalpha.reading.times import NO_ZONE, Stamps


def with_date_joined(cells: Cells) -> Cells:
    """Where `time` holds only the time of day, put `date` before it."""
    if "date" not in cells:
        return cells
    joined = pc.utf8_trim_whitespace(pc.binary_join_element_wise(cells.text("date"), cells.text("time"), " "))
    return cells.with_columns(time=pc.if_else(cells.matches("time", r"^(\d\d?:\d\d|$)"), joined, cells.text("time")))


def instants(cells: Cells, column: str, stamps: Stamps, zone: str | None, exchange_zone: str) -> np.ndarray:
    """Microseconds in UTC. Only a bare date may do without a zone: it is taken to be the exchange's."""
    if zone is None:
        cure = "has no time zone. Add one to this input, such as `timezone: America/New_York`."
        cells.refuse(stamps.valid & stamps.has_clock & (stamps.offset == NO_ZONE), column, cure)
    return stamps.instants(zone or exchange_zone)
