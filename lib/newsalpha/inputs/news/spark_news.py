"""News that lies in Spark: a DataFrame, or a table of its catalog. Ingest reads a copy of it in the output folder."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from newsalpha.errors import InputError
from newsalpha.settings import NewsSource, Settings
from newsalpha.settings.inputs import NO_COPY_YET
from newsalpha.storage import filesystem
from newsalpha.storage.parts import digest_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_DIGEST_CHARS = 6


def with_copies_in(folder: str, settings: Settings) -> Settings:
    """Give each entry that names a table the `path` of that table's copy."""
    if not any(source.table for source in settings.news):
        return settings
    return settings.model_copy(update={"news": tuple(_with_copy(folder, one) for one in settings.news)})


def _with_copy(folder: str, source: NewsSource) -> NewsSource:
    if not source.table:
        return source
    words = re.sub(r"\W+", "-", source.table, flags=re.ASCII)[-60:].strip("-")
    name = f"spark-{words}-{digest_of(source.table)[:_DIGEST_CHARS]}"
    if filesystem.base_name(source.path) not in (NO_COPY_YET, name):
        raise InputError(f"news: the entry for the table {source.table} has a `path` too. Give one of the two.")
    return source.model_copy(update={"path": filesystem.join(folder, name)})


def refresh_copies(settings: Settings, frames: Mapping[str, "DataFrame"], start: Callable[[], "SparkSession"]) -> None:
    """Bring the copy of each table, and of each of these frames, up to date. `frames` are by their copies' paths."""
    in_spark = {source.path: source for source in settings.news if source.table or source.path in frames}
    for path, source in in_spark.items():
        from newsalpha.inputs.news.spark_copy import copy_news, open_table

        copy_news(open_table(start(), source.table) if source.table else frames[path], source)
