"""Why every label is of one class, from which no model can learn."""

import numpy as np
import pyarrow as pa

from newsalpha.corpus.labels.facts import LabelsFacts
from newsalpha.settings import Labels
from newsalpha.storage.schemas.columns import CLASSES

COLUMNS = ["value", "value_plain"]

_FEW_LABELS = 5  # so few can share a class by chance
_ROUNDING = 0.01  # what is under this share of the stocks' own moves comes from the rounding of prices


def sole_class(facts: LabelsFacts, settings: Labels) -> str | None:
    """Name the class that every label has, if there is one."""
    of_baseline = (shares for shares in facts.shares if shares.measure == settings.baseline)
    chosen = next(shares for shares in of_baseline if shares.threshold == settings.threshold)
    return next((name for name in CLASSES if getattr(chosen, name) == 1), None)


def explain(labels: pa.Table, name: str, settings: Labels) -> str:
    """Say that these labels are all of the class `name`, why, and what to change."""
    values = labels["value"].to_numpy()
    opening = "The only label is" if len(values) == 1 else f"All {len(values):,} labels are"
    cause = _cause(values, labels["value_plain"].to_numpy(), name, settings)
    return f"{opening} '{name}', so no model can learn from the news. {cause}"


def _cause(values: np.ndarray, plain: np.ndarray, name: str, settings: Labels) -> str:
    """Find the cause in the abnormal returns, `values`, and in the stocks' own returns, `plain`."""
    largest_move = np.abs(plain).max()
    largest_value = np.abs(values).max()
    if len(values) <= _FEW_LABELS:
        return "There are few documents, or few have the prices that a label needs."
    if not round(largest_move, 12):
        return "The prices never move around the news. Does `prices` read the right column?"
    if np.ptp(plain) < _ROUNDING * largest_move:
        return "The prices change at one constant rate around all the news. Does `prices` read the right column?"
    if largest_value < _ROUNDING * largest_move and settings.baseline in ("market", "jensen"):
        return "The prices move exactly as the index does. Give another `index`, or set `labels.baseline: plain`."
    if name == "stable":
        even_threshold = np.quantile(np.abs(values), 1 / len(CLASSES))
        advice = f"With {even_threshold:.2g}, a third would be stable." if even_threshold else "Many of them are zero."
        return (
            f"`labels.threshold` is {settings.threshold:g}, and no abnormal return is larger in size than "
            f"{largest_value:.2g}. {advice}"
        )
    span = f"The abnormal returns run from {values.min():.2g} to {values.max():.2g}"
    if plain.min() < 0 < plain.max():
        return f"{span}, though the prices both rise and fall. Check the `index` and `labels.baseline`."
    return f"{span}: the prices move only one way around the news."
