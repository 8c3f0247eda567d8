"""Copying a Spark DataFrame of news to Parquet, a file for each month, without a row passing through the driver.

Each file records a digest of its rows, and is written again only when that changes. Neither the files nor the order of
their rows depend on how the DataFrame is partitioned or sorted.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_schema

from newsalpha.core.threads import in_threads
from newsalpha.engine import spark
from newsalpha.errors import InputError
from newsalpha.inputs.news.news_table import COLUMNS_OF_ONE_COMPANY
from newsalpha.settings import NewsSource
from newsalpha.storage import filesystem
from newsalpha.storage.parts import batched, digest_of

_DIGEST_KEY = b"newsalpha.rows"  # in a file's metadata
_NO_ROWS = "none"
_MONTH = r"^(19|20)\d\d-(0[1-9]|1[0-2])"
_OTHER_GROUPS = 64  # for the rows whose time does not start with a month, such as Unix times
_SECONDS_A_DAY = 24 * 60 * 60
_CELL_TYPES = (T.StringType, T.NumericType, T.BooleanType, T.DateType, T.TimestampType, T.TimestampNTZType)


def open_table(session: SparkSession, name: str) -> DataFrame:
    try:
        table = session.table(name)
        assert table.columns  # Spark Connect looks a table up only now
    except (AnalysisException, ParseException) as error:
        raise InputError(f"news: Spark cannot open the table {name}: {str(error).strip().splitlines()[0]}") from None
    return table


def copy_news(news: DataFrame, source: NewsSource) -> None:
    """Bring the files in the folder `source.path` up to date."""
    if news.isStreaming:
        raise InputError("news: the Spark DataFrame is a stream. Give the table that it writes to.")
    fields = {place: field for place, field in enumerate(news.schema.fields) if _holds_cells(field.dataType)}
    schema = to_arrow_schema(T.StructType(list(fields.values())))
    rows = _with_groups(news, fields, source)
    digests = _digests_by_group(rows, schema)
    if not digests:
        raise InputError(f"news: {_name_of(source)} has no rows.")

    stored = _stored_digests(source.path, [*digests, *filesystem.names_in(source.path)])
    for group in stored.keys() - digests.keys():
        if stored[group] != _NO_ROWS:  # emptied and not deleted, since ingest keeps the rows of a file that is gone
            _write(_path_of(source.path, group), schema, _NO_ROWS, [])
    due = {group: digest for group, digest in digests.items() if stored.get(group) != digest}
    if due:
        turn = F.array_position(F.lit(sorted(due)), F.col("group")).cast("int")
        spread = rows.where(F.col("group").isin(list(due))).repartitionById(len(due), turn)
        ordered = spread.sortWithinPartitions("time", "hash").drop("time", "hash")
        spark.gather(ordered, partial(_write_group, source.path, schema, due))


def _name_of(source: NewsSource) -> str:
    return f"the table {source.table}" if source.table else "the Spark DataFrame"


def _holds_cells(kind: T.DataType) -> bool:
    """Tell whether the table reader takes a column of this type. Vectors, maps and the like are not copied."""
    is_list_of_words = isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.StringType)
    return is_list_of_words or isinstance(kind, _CELL_TYPES)


def _with_groups(news: DataFrame, fields: Mapping[int, T.StructField], source: NewsSource) -> DataFrame:
    """Select each row's `group`, `time` and `hash`, and then its cells, under names that need no quoting."""
    cells = [F.col(f"cell{place}") for place in fields]
    titles = [field.name for field in fields.values()]
    _, found = COLUMNS_OF_ONE_COMPANY.choose(f"news: {_name_of(source)}", [titles], source.columns)
    dated = found.get("date", found["time"])
    row_hash = F.xxhash64(*cells, *map(F.isnull, cells))  # Spark's hash passes over nulls
    month = F.regexp_extract(_as_text(cells[dated], list(fields.values())[dated].dataType), _MONTH, 0)
    group = F.when(month != "", month).otherwise(F.format_string("other-%02d", F.pmod(row_hash, F.lit(_OTHER_GROUPS))))
    renamed = news.toDF(*(f"cell{place}" for place in range(len(news.columns))))
    return renamed.select(group.alias("group"), cells[dated].alias("time"), row_hash.alias("hash"), *cells)


def _as_text(times: Column, kind: T.DataType) -> Column:
    """Write times so that they start with their date, which for an instant is that in UTC, whatever Spark's zone."""
    if isinstance(kind, T.TimestampType):
        times = F.date_from_unix_date(F.floor(F.unix_seconds(times) / _SECONDS_A_DAY).cast("int"))
    return times.cast("string")


def _digests_by_group(rows: DataFrame, schema: pa.Schema) -> dict[str, str]:
    """Hash each group's rows by their number and the sum of their hashes, which no order changes."""
    totals = rows.groupBy("group").agg(F.count("*"), F.sum(F.col("hash").cast("decimal(38, 0)")))
    columns = [(field.name, str(field.type)) for field in schema]
    return {group: digest_of(columns, count, int(total)) for group, count, total in totals.collect()}


def _path_of(folder: str, group: str) -> str:
    """All files have one name, since ids join the versions of a story only within files of the same name."""
    return filesystem.join(folder, group, f"{filesystem.base_name(folder)}.parquet")


def _stored_digests(folder: str, groups: Iterable[str]) -> dict[str, str]:
    """Read the digests of those of these groups that have a file."""
    paths = {group: _path_of(folder, group) for group in groups}
    digests = in_threads(_stored_digest, paths.values())
    return {group: digest for group, digest in zip(paths, digests, strict=True) if digest}


def _stored_digest(path: str) -> str | None:
    if not filesystem.exists(path):
        return None
    try:
        with filesystem.open_seekable(path) as file:
            return str((pq.read_schema(file).metadata or {})[_DIGEST_KEY].decode())
    except (KeyError, pa.ArrowInvalid):
        raise InputError(f"{path}: is damaged, or newsalpha did not write it. Move it away.") from None


def _write_group(
    folder: str, schema: pa.Schema, digests: Mapping[str, str], batches: Iterator[pa.RecordBatch]
) -> list[None]:
    """Write a task's rows, which are all of one group."""
    if first := next(batches, None):
        group = str(first["group"][0])
        tables = (pa.Table.from_batches([batch]).drop_columns("group") for batch in chain([first], batches))
        cells = (rows.rename_columns(schema.names).cast(schema) for rows in tables)
        _write(_path_of(folder, group), schema, digests[group], cells)
    return []


def _write(path: str, schema: pa.Schema, digest: str, tables: Iterable[pa.Table]) -> None:
    marked = schema.with_metadata({_DIGEST_KEY: digest})
    with filesystem.drafted(path) as (file, draft), pq.ParquetWriter(file, marked) as writer:
        for rows in batched(tables):
            writer.write_table(rows)
    filesystem.move(draft, path)
