"""DataFrames as inputs. Each becomes a Parquet file named after its content, and is then read like any other file."""

import hashlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from newsalpha.engine.output import StudyOutput
from newsalpha.errors import InputError
from newsalpha.storage import filesystem
from newsalpha.storage.owned import Owned

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

FOLDER = "inputs"  # in the output folder
_ROW_GROUP_ROWS = 1 << 17
_DIGEST_CHARS = 16


class Frames:
    """The frames among a study's keys. They are written only once the keys have been found valid."""

    def __init__(self, out: str) -> None:
        self._owned = Owned(out)
        self.folder = self._owned.path(FOLDER)
        self._content_by_name: dict[str, bytes] = {}
        self.in_spark: dict[str, DataFrame] = {}  # news that Spark itself copies at each run, by the copy's path

    def replaced(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keys with the path of a file in place of each frame, at any depth."""
        return {key: self._replaced(value, input_name=key.partition(".")[0]) for key, value in keys.items()}

    def write(self) -> None:
        """Write the files that are not there yet. One that is there keeps its time, so its stages stay current."""
        for name, content in self._content_by_name.items():
            if not self._owned.is_ours(name):
                self._owned.write(name, content)

    def _replaced(self, value: object, input_name: str) -> object:
        if isinstance(value, Mapping):
            return {key: self._replaced(inner, input_name) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._replaced(inner, input_name) for inner in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if input_name == "news" and _is_of_spark(value):
            path = filesystem.join(self.folder, f"spark-news-{len(self.in_spark) + 1}")
            self.in_spark[path] = cast("DataFrame", value)
            return path
        rows = _as_arrow(value, input_name)
        if rows is None:
            return value
        content = _as_parquet(rows, input_name)
        name = f"{FOLDER}/{input_name}-{hashlib.sha256(content).hexdigest()[:_DIGEST_CHARS]}.parquet"
        self._content_by_name[name] = content
        return self._owned.path(name)


def clean_frames(study: StudyOutput, dry_run: bool) -> dict[str, int]:
    """Delete the files of frames that neither the study nor any of its manifests names. Return their sizes by path."""
    manifests = [place.load() for place in study.places().values()]
    in_use = study.settings.model_dump_json() + repr([manifest.settings for manifest in manifests if manifest])
    owned = Owned(study.out)
    freed = {}
    for file_name, size in filesystem.sizes_in(owned.path(FOLDER)).items():
        name = f"{FOLDER}/{file_name}"
        if file_name not in in_use and owned.is_ours(name):
            freed[owned.path(name)] = size
            if not dry_run:
                owned.delete(name)
    return freed


def _is_of_spark(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.sql.") and hasattr(type(value), "toArrow")


def _as_arrow(value: Any, input_name: str) -> pa.Table | None:
    """Convert a frame of pandas, Polars or any library that speaks Arrow. Return None for what is no frame."""
    if _is_of_spark(value):  # the market's inputs are read on the driver in any case
        return pa.table(value.toArrow())
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "reset_index"):
        return _from_pandas(value, input_name)
    if library == "polars" and hasattr(value, "collect"):
        return pa.table(value.collect())
    if not hasattr(value, "__arrow_c_stream__"):
        return None
    try:
        return pa.table(value)
    except pa.ArrowInvalid:
        raise InputError(f"{input_name}: a {type(value).__name__} is one column. Give a whole table.") from None


def _from_pandas(frame: "pd.DataFrame | pd.Series", input_name: str) -> pa.Table:
    """Convert a frame whose index may hold dates or symbols, and whose columns may have two levels."""
    import pandas as pd

    if isinstance(frame, pd.Series):
        frame = frame.to_frame(_series_title(frame, input_name))
    if frame.columns.nlevels > 1:
        frame = _stacked(frame, input_name)
    columns = [*_index_columns(frame, input_name), *frame.items()]
    arrays = [_array(values) for _, values in columns]
    return pa.table(arrays, names=[str(title) for title, _ in columns])


def _series_title(series: "pd.Series", input_name: str) -> object:
    """A series is often named after its ticker or nothing, so the input says what its values are."""
    return {"prices": "close", "index": "close", "signals": "score"}.get(input_name, series.name)


def _stacked(frame: "pd.DataFrame", input_name: str) -> "pd.DataFrame":
    """Turn columns by field and ticker, as yfinance gives them, into a row for each date and ticker."""
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    holds_fields = [any("close" in str(title).lower() for title in level) for level in levels]
    if sorted(holds_fields) != [False, True]:
        raise InputError(f"{input_name}: the frame's columns have {len(levels)} levels. Give each column one name.")
    stacked: Any = frame.stack(holds_fields.index(False), future_stack=True)
    return stacked.rename_axis([*frame.index.names, "symbol"]).dropna(how="all")


def _index_columns(frame: "pd.DataFrame", input_name: str) -> list[tuple[object, "pd.Index"]]:
    """List the levels of the index that say something: not row numbers, and not copies of a column."""
    columns: list[tuple[object, pd.Index]] = []
    unnamed_titles = iter(["symbol"] if input_name == "companies" else ["date", "symbol"])
    for level, title in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if title is None and values.dtype.kind not in "iu":
            title = next(unnamed_titles, None)
        if title is not None and title not in frame.columns:
            columns.append((title, values))
    return columns


def _array(values: Any) -> Any:
    """Convert a column. Periods and values of mixed types become text, which the table reader parses."""
    if values.dtype.name.startswith("period"):
        values = values.astype("string")
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.array(values.astype("string"), from_pandas=True)


def _as_parquet(rows: pa.Table, input_name: str) -> bytes:
    """Encode rows to the same bytes, whichever library held them and however they were chunked."""
    import pyarrow.parquet as pq

    names = rows.column_names
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{input_name}: the frame has two columns named '{repeated[0]}'.")
    schema = pa.schema([(column.name, _plain_type(column.type)) for column in rows.schema])
    sink = pa.BufferOutputStream()
    try:
        pq.write_table(rows.cast(schema).combine_chunks(), sink, _ROW_GROUP_ROWS, write_statistics=False)
    except pa.ArrowException as error:
        raise InputError(f"{input_name}: the frame has a column that no table can hold: {error}") from None
    return sink.getvalue().to_pybytes()


def _plain_type(kind: Any) -> Any:
    """Give one type to all the layouts that libraries have for text and for lists."""
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_plain_type(kind.value_type))
    return kind
