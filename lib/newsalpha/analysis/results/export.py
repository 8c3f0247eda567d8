"""Tables as files for other programs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from newsalpha.analysis.report.saved import read_summary
from newsalpha.analysis.report.tables import REPORT_TABLES, frame_of
from newsalpha.engine.runner import Runner
from newsalpha.errors import InputError, did_you_mean
from newsalpha.storage import filesystem
from newsalpha.storage.globbing import would_match
from newsalpha.storage.owned import Owned
from newsalpha.storage.schemas import SCHEMAS

FORMATS = ("csv", "parquet")
_RESULTS = (
    "positions",
    "trades",
    "profits",
    "returns",
    "portfolios",
    "sweep",
    "fills",
    "event_study",
    "words",
    "slices",
    "cumulative_effect",
)
_OF_THE_REPORT = (
    "leaderboard",
    "by_confidence",
    "label_shares",
    "regressions",
    "delays",
    "quantiles",
    "by_company",
    "decay",
    "intraday",
)
_FORMULA_START = r"^(\s*[=+@-]|[\t\r])"


def export(study: Runner, names: Sequence[str], folder: str, file_format: str) -> list[str]:
    """Write tables into a folder, and return their paths. Without names: the results, and the report's tables."""
    if file_format not in FORMATS:
        raise InputError(f"There is no format '{file_format}'. {did_you_mean(file_format, FORMATS)}")
    known = [*filter(study.has, SCHEMAS), *REPORT_TABLES]
    for name in names:
        if name not in known:
            raise InputError(f"This study has no table '{name}'. {did_you_mean(name, known)}")

    wanted = names or [*filter(study.has, _RESULTS), *_OF_THE_REPORT]
    of_report = _report_tables(study.out, [name for name in wanted if name in REPORT_TABLES])
    files: dict[str, Iterator[pa.Table]] = {}
    for name in wanted:
        if name not in REPORT_TABLES:
            files[f"{name}.{file_format}"] = _stored_batches(study, name)
        elif name in of_report:
            files[f"{name}.{file_format}"] = iter([of_report[name]])
        elif names:
            raise InputError(f"This study's report has no table '{name}'.")

    owned = Owned(folder)
    owned.require_free(files)
    _require_no_input(study, map(owned.path, files))
    return [owned.put(name, _write_draft(owned.path(name), batches)) for name, batches in files.items()]


def _report_tables(out: str, names: list[str]) -> dict[str, pa.Table]:
    """Read those of these tables that have rows in the summary."""
    if not names:
        return {}
    summary = read_summary(out)
    frames = {name: frame_of(summary, name).apply(_flat) for name in names}
    return {name: pa.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items() if len(frame)}


def _flat(column: pd.Series) -> pd.Series:
    """Write a column as JSON text, unless it holds only texts, only numbers, or only lists of either."""
    values = column.dropna().tolist()
    if all(isinstance(cell, list) for cell in values):
        values = [one for cell in values for one in cell if one is not None]
    is_uniform = any(all(isinstance(one, kind) for one in values) for kind in (str, int | float))
    return column if is_uniform else column.map(json.dumps, na_action="ignore")


def _stored_batches(study: Runner, table: str) -> Iterator[pa.Table]:
    """Stream a stored table. The first batch is empty, so that a table without rows still has its columns."""
    pieces = study.source(table).pieces(table)
    batches = (rows for piece in pieces for rows in piece.stream())
    return chain([SCHEMAS[table].empty_table()], batches)


def _require_no_input(study: Runner, paths: Iterable[str]) -> None:
    """Refuse to replace a file that the study reads."""
    every_key = list(type(study.settings).model_fields)
    patterns = list(study.settings.paths(every_key))
    for path in paths:
        if filesystem.exists(path) and any(would_match(pattern, path) for pattern in patterns):
            raise InputError(f"{path}: would be replaced, but the study reads it. Choose another folder.")


def _write_draft(path: str, batches: Iterator[pa.Table]) -> str:
    """Write batches in the format of the path's ending, and return the draft that is to take its place."""
    is_csv = path.endswith(".csv")
    if is_csv:
        batches = map(for_spreadsheets, batches)
    writer_class = pyarrow.csv.CSVWriter if is_csv else pq.ParquetWriter
    first = next(batches)
    with filesystem.drafted(path) as (file, draft), writer_class(file, first.schema) as writer:
        for rows in chain([first], batches):
            writer.write_table(rows)
    return draft


def for_spreadsheets(rows: pa.Table) -> pa.Table:
    """Join lists by `|`, and put an apostrophe before each text that a spreadsheet would run as a formula."""
    return pa.table({name: _spreadsheet_column(rows[name]) for name in rows.column_names})


def _spreadsheet_column(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_list(values.type):
        is_text = pa.types.is_string(values.type.value_type)
        joined = pc.binary_join(values.cast(pa.list_(pa.string())), "|")
        values = cast(pa.ChunkedArray, joined)  # the stub allows for a scalar
    else:
        is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return pc.replace_substring_regex(values, _FORMULA_START, r"'\1") if is_text else values


def csv_text(rows: pa.Table) -> str:
    """Write rows as CSV that is safe to open in a spreadsheet."""
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(for_spreadsheets(rows), sink)
    return sink.getvalue().to_pybytes().decode()
