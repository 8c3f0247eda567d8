"""Runs of sessions in a panel."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from newsalpha.inputs.market.panel import Panel


def windows_of(panel: Panel, owners: np.ndarray, firsts: np.ndarray, count: int) -> np.ndarray:
    """Make a row for each owner, of its values in `count` sessions from its entry in `firsts` on."""
    is_inside = (firsts >= panel.firsts[owners]) & (firsts + count - 1 <= panel.lasts[owners])
    if not is_inside.any():
        return panel.at(owners[:, None], firsts[:, None] + np.arange(count))
    # Copying whole rows is several times faster than looking up each value, so that is left for those near an end.
    windows = sliding_window_view(panel.values, count)[np.where(is_inside, panel.offsets[owners] + firsts, 0)]
    windows[~is_inside] = panel.at(owners[~is_inside, None], firsts[~is_inside, None] + np.arange(count))
    return np.asarray(windows)


def layout_of(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Return the owner and the session's number of each of a panel's values, apart from the NaN that ends them."""
    span_lengths = panel.lasts - panel.firsts + 2  # with the NaN before each span
    owners = np.repeat(np.arange(len(span_lengths), dtype=np.int32), span_lengths)
    return owners, np.arange(len(owners)) - np.repeat(panel.offsets, span_lengths)
