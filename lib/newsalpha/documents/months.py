"""Bringing each month's stories to a task, for the stages that start from stories."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from newsalpha.core.context import Context
from newsalpha.core.parts import Part, digest_of
from newsalpha.documents.build import DocumentBuilder
from newsalpha.documents.issuers import OVERRIDES
from newsalpha.ingest.items import STORY, WITHDRAWAL
from newsalpha.reading.table import read_tables


def builder_of(
    context: Context, documents: dict[str, Any] | None = None, text: dict[str, Any] | None = None
) -> DocumentBuilder:
    """The study's builder, with these settings changed."""
    settings = context.settings
    return DocumentBuilder(
        context.sessions(),
        context.read("companies"),
        context.read("membership"),
        settings.documents.model_copy(update=documents),
        settings.text.model_copy(update=text),
        settings.as_of,
        ignore_clock="ignore_clock" in settings.shortcuts,
        overrides=read_tables(settings.documents.overrides, context.input_files, OVERRIDES),
    )


class Months:
    """Which parts of the stories table feed each month of sessions."""

    def __init__(self, context: Context, builder: DocumentBuilder) -> None:
        self._context = context
        self._rewrites_the_past = "last_version" in context.settings.shortcuts
        self._names, starts = builder.sessions.month_starts()
        # A bucket holds its lower bound, as a session holds the news at the very cut-off of the one before.
        self._bounds = [-np.inf, *builder.cutoffs[starts[1:] - 1].astype(float).tolist(), np.inf]
        self.feeding: dict[str, list[Part]] = defaultdict(list)
        for part in context.source("stories").parts("stories"):
            span = builder.session_of(np.array([part.first_known, part.last_known]))
            first, last = np.searchsorted(starts, span, side="right") - 1
            for month in self._names[first : last + 1]:
                self.feeding[month].append(part)

    def digests(self) -> dict[str, str]:
        shared = (
            self._context.digest("sessions", "companies", "membership", *["stories"] * self._rewrites_the_past),
            self._context.input_files,
        )
        return {month: digest_of(shared, [part.digest for part in parts]) for month, parts in self.feeding.items()}

    def run(self, due: dict[str, str], write: Callable[[Iterator[pa.Table]], list[Part]]) -> list[Part]:
        """Give `write` the stories of these months, in order of `known_at`."""
        if not due:
            return []
        from pyspark.ml.feature import Bucketizer
        from pyspark.sql import Window
        from pyspark.sql import functions as F

        from newsalpha.core import spark

        parts = list(dict.fromkeys(part for month in due for part in self.feeding[month]))
        stories = spark.read(self._context, "stories", None if self._rewrites_the_past else parts)
        if self._rewrites_the_past:  # every version is a reissue, known when the story began
            stories = stories.withColumn("known_at", F.min("known_at").over(Window.partitionBy("story_id")))
            stories = stories.withColumn("kind", F.when(F.col("kind") == WITHDRAWAL, WITHDRAWAL).otherwise(STORY))
        stories = stories.withColumn("micros", F.unix_micros("known_at").cast("double"))
        by_month = (
            Bucketizer(splits=self._bounds, inputCol="micros", outputCol="month").transform(stories).drop("micros")
        )
        wanted = by_month.where(F.col("month").isin([float(self._names.index(month)) for month in due]))
        tasks = spark.task_count(self._context.spark(), parts, len(due))
        return spark.write_by_month(wanted, F.col("month"), ["known_at"], tasks, write)
