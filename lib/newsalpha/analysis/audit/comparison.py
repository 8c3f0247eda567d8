"""What a study said of each session, and whether a rerun without the later data says the same."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from newsalpha.engine.runner import Runner
from newsalpha.trading.backtest.scores import selected_predictions

# A network's arithmetic depends a little on which rows share its batch.
TOLERANCE = 1e-5

# By the kind of row, such as "prediction". Each row has a `session`, a `key` that names it, and its values.
Statements = dict[str, pd.DataFrame]


class Cut(NamedTuple):
    """A point in the test period. Nothing that a study says up to it may depend on what comes after."""

    day: np.datetime64
    instant: int  # that session's cut-off, in microseconds


def statements_of(study: Runner) -> Statements:
    """Collect the study's signals, documents, predictions, positions and fills, as far as it has them."""
    statements = {}
    if study.has("signals"):
        signals = study.read("signals").to_pandas(date_as_object=False)
        statements["signal"] = _keyed(signals, keys=["company", "signal_id"], values=["score"])
    if study.has("predictions"):
        statements["document"] = _keyed(_documents(study), keys=["document_id"], values=["text", "known_at"])
        predictions = selected_predictions(study).query("part == 'test'")
        statements["prediction"] = _keyed(predictions, keys=["document_id"], values=["model", "score"])
    positions = study.read("positions").to_pandas(date_as_object=False)
    statements["position"] = _keyed(positions, keys=["company"], values=["weight"])
    if study.settings.intraday:
        fills = study.frame("fills").query("preferred")
        # A fill is settled when its holding time is over, which need not be at the end of a session.
        settled_at = fills.ordered_at + pd.Timedelta(minutes=study.settings.intraday.hold_minutes)
        fills = fills.assign(session=settled_at.dt.tz_localize(None))
        statements["fill"] = _keyed(fills, keys=["signal_id", "delay_seconds"], values=["entry_price", "exit_price"])
    return statements


def up_to(statements: Statements, cut: Cut) -> Statements:
    """Keep the rows of the cut's session and before, and the fills that were settled before its instant."""
    kept = {}
    for kind, rows in statements.items():
        last = np.datetime64(cut.instant - 1, "us") if kind == "fill" else cut.day
        kept[kind] = rows[rows.session <= last]
    return kept


def first_difference(kind: str, original: pd.DataFrame, rerun: pd.DataFrame) -> str | None:
    """Describe the first row that a rerun without the later data has otherwise, if there is one."""
    both = original.merge(rerun, "outer", ["session", "key"], suffixes=("", "_then"), indicator="side")
    differs = pd.DataFrame(index=both.index)
    for name in original.columns.drop(["session", "key"]):
        if original[name].dtype.kind == "f":
            differs[name] = ~np.isclose(both[name], both[f"{name}_then"], rtol=0, atol=TOLERANCE, equal_nan=True)
        else:
            differs[name] = both[name] != both[f"{name}_then"]
    changed_rows = np.flatnonzero(differs.any(axis=1) | (both.side != "both"))
    if not len(changed_rows):
        return None
    row = both.iloc[changed_rows[0]]
    column = str(differs.iloc[changed_rows[0]].idxmax())
    return (
        f"the {kind} {row.key} of {row.session:%Y-%m-%d} {_describe_change(row, column)}. "
        f"It is the first of {len(changed_rows):,} that differ."
    )


def _describe_change(row: pd.Series, column: str) -> str:
    if row.side == "left_only":
        return "exists only with the later data"
    if row.side == "right_only":
        return "vanishes with the later data"
    if column == "text":
        return "has another text"
    return f"has the {column} {row[column]}, but had {row[f'{column}_then']} without the later data"


def _documents(study: Runner) -> pd.DataFrame:
    """Read all documents with a hash in place of each text, since the texts may not fit in memory."""
    batches = []
    for piece in study.source("documents").files("documents"):
        for batch in piece.stream(["session", "document_id", "known_at", "text"]):
            rows = batch.to_pandas(date_as_object=False)
            hashes = pd.util.hash_pandas_object(rows.text, index=False)
            batches.append(rows.assign(text=hashes.astype(str)))
    return pd.concat(batches)


def _keyed(rows: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    key = rows[keys[0]].astype(str)
    for name in keys[1:]:
        key = key + " " + rows[name].astype(str)
    return rows[["session", *values]].assign(key=key.astype(object))  # pandas cannot merge two empty Arrow columns
