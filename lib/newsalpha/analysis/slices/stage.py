"""The slices stage."""

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.events.controls import Surroundings
from newsalpha.analysis.slices.effect import cumulative_effect
from newsalpha.analysis.slices.figures import figures_by, outcomes_of
from newsalpha.analysis.slices.scored import read_items, scored_table
from newsalpha.analysis.slices.standard import REPORTED
from newsalpha.core.instants import micros
from newsalpha.core.statistics.groups import sides_of
from newsalpha.core.statistics.ranks import SortedValues
from newsalpha.engine.context import Context
from newsalpha.storage.arrays import string_column
from newsalpha.storage.schemas import SCHEMAS


def run(context: Context) -> None:
    items = read_items(context)
    sessions = context.sessions()
    around = Surroundings(
        tables=context,
        entry=context.settings.entry,
        companies=string_column(items, "company"),
        numbers=sessions.number_of(items["session"].to_numpy()),
    )
    write_slices(context, scored_table(items, around))

    folds = items["fold"].to_numpy().astype(np.intp)
    sides = sides_of(SortedValues(items["score"].to_numpy()).centred_ranks(folds), folds)
    open_cutoffs = sessions.cutoffs(context.settings.documents.cutoff_minutes, "open")
    is_before_open = micros(items["known_at"]) < open_cutoffs[around.numbers]
    context.write("cumulative_effect", pa.Table.from_pandas(cumulative_effect(around, sides, is_before_open)))


def write_slices(context: Context, scored: pa.Table) -> None:
    """Write the table `scored`, and the standard slices of it."""
    writer = context.outputs.part("scored", key="")  # hashing its content, as `write` does, would take longer
    writer.write(scored)
    context.add(writer.close(context.fingerprint))
    context.write("slices", _reported_slices(scored))


def _reported_slices(scored: pa.Table) -> pa.Table:
    """Measure each standard slice that the study has."""
    if not len(scored):
        return SCHEMAS["slices"].empty_table()
    outcomes = outcomes_of(scored)
    frames = []
    for name, slicer in REPORTED.items():
        if grouping := slicer(scored.column, None):
            frame = figures_by(grouping, outcomes).rename(index=str).reset_index(names="group")
            frames.append(frame.assign(slice=name, level=frame.attrs["level"], note=grouping.note or None))
    return pa.Table.from_pandas(pd.concat(frames), preserve_index=False)
