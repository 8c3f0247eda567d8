"""The index table: one level for each session."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.market.prices import gross
from newsalpha.inputs.market.prices.faults import index_faults
from newsalpha.inputs.market.prices.mending import PAST_ZERO_HINT, remove_gross, remove_past_zero
from newsalpha.inputs.market.prices.origins import Origins
from newsalpha.inputs.market.prices.rows import PriceRows, stored_columns
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.settings import Settings
from newsalpha.storage.sessions import Sessions


class IndexLevels(NamedTuple):
    table: pa.Table
    faults: pa.Table
    funnel: dict[str, int]
    holds_dividends: bool | None


def index_levels(settings: Settings, files: Iterable[Quotes], sessions: Sessions) -> IndexLevels:
    """Make the index table. An index is not traded, so its volume and its opens are taken as they are."""
    path = settings.index.path
    origins = Origins(settings.index)
    read = pa.concat_tables([origins.rows_of(quotes) for quotes in files], promote_options="default")
    rows = PriceRows(read, origins, sessions, end=sessions.closed_by(settings.as_of))
    series = rows.symbols().dictionary
    if len(series) > 1 and rows.frame.duplicated("number").any():
        raise InputError(f"{path}: holds several series ({series[0]}, {series[1]}). Name the index with `symbol:`.")
    rows.require_some(path, "Is `exchange` right?")
    rows.sort_without_repeats("number")
    rows.frame = rows.frame.assign(owner=-1, series=0)  # of no company
    remove_past_zero(rows, rows.below_zero.assign(owner=-1, series=0))
    rows.require_some(path, PAST_ZERO_HINT)
    remove_gross(rows, ["owner"], gross.INDEX)
    return IndexLevels(
        table=stored_columns(rows.frame, sessions),
        faults=index_faults(rows.frame, rows.removed),
        funnel=dict(rows.counts, kept=len(rows.frame)),
        holds_dividends=origins.holds_dividends,
    )
