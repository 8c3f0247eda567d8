"""The documents stage: Spark brings each month's stories together, and the builder does the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from newsalpha.core import storage
from newsalpha.core.context import Context, Outputs
from newsalpha.core.parts import Part, digest_of, stream_part
from newsalpha.documents.build import DocumentBuilder
from newsalpha.documents.reasons import REASONS
from newsalpha.errors import InputError


def run(context: Context) -> None:
    settings = context.settings
    builder = DocumentBuilder(
        context.sessions(),
        context.read("companies"),
        context.read("membership"),
        settings.documents,
        settings.text,
        settings.as_of,
        ignore_clock="ignore_clock" in settings.shortcuts,
    )
    months, starts = builder.sessions.month_starts()
    feeding: dict[str, list[Part]] = defaultdict(list)
    for part in context.source("stories").parts("stories"):
        span = builder.session_of(np.array([part.first_known, part.last_known]))
        first, last = np.searchsorted(starts, span, side="right") - 1
        for month in months[first : last + 1]:
            feeding[month].append(part)

    shared = context.digest("sessions", "companies", "membership")
    due = context.keep_current(
        {month: digest_of(shared, [p.digest for p in parts]) for month, parts in feeding.items()}
    )
    if due:
        context.add(
            _build_months(context, builder, due, list(dict.fromkeys(p for month in due for p in feeding[month])))
        )

    folder = context.outputs.place.folder("mentions")
    context.facts.update(_count(storage.join(folder, part.name) for part in context.written("mentions")))
    context.facts.update(
        months_built=len(due),
        never_mentioned=sorted(set(builder.identifiers.companies) - context.facts["companies"].keys()),
    )
    if not context.written("documents"):
        sources = sorted({part.key for parts in feeding.values() for part in parts})
        reasons = "; ".join(
            f"{count:,} {reason} (each {REASONS[reason]})" for reason, count in context.facts["dropped"].items()
        )
        others = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
        raise InputError(f"{sources[0]}{others}: the result is empty: no document is left. Items dropped: {reasons}.")


def _build_months(context: Context, builder: DocumentBuilder, due: dict[str, str], parts: list[Part]) -> list[Part]:
    from pyspark.ml.feature import Bucketizer
    from pyspark.sql import functions as F

    from newsalpha.core import spark

    months, starts = builder.sessions.month_starts()
    stories = spark.read(context, "stories", parts).withColumn("micros", F.unix_micros("known_at").cast("double"))
    # A bucket holds its lower bound, as a session holds the news at the very cut-off of the one before.
    bounds = [-np.inf, *builder.cutoffs[starts[1:] - 1].astype(float).tolist(), np.inf]
    by_month = Bucketizer(splits=bounds, inputCol="micros", outputCol="month").transform(stories).drop("micros")
    wanted = by_month.where(F.col("month").isin([float(months.index(month)) for month in due]))
    write = partial(_write, builder=builder, outputs=context.outputs, digests=due)
    return spark.write_by_month(
        wanted, F.col("month"), ["known_at"], spark.task_count(context.spark(), parts, len(due)), write
    )


def _write(
    batches: Iterator[pa.Table], builder: DocumentBuilder, outputs: Outputs, digests: dict[str, str]
) -> list[Part]:
    writers = outputs.months("mentions", digests), outputs.months("documents", digests)
    for stories in builder.whole_sessions(batches):
        for writer, rows in zip(writers, builder.build(stories), strict=True):
            writer.write(rows)
    return [part for writer in writers for part in writer.close()]


def _count(paths: Iterable[str]) -> dict[str, Any]:
    """The funnel, and each company's retention, from the rows themselves."""
    items: Counter[str | None] = Counter()
    companies: dict[str, dict[str, int]] = defaultdict(lambda: {"tagged": 0, "kept": 0})
    keys = ["company", "reason", "decides_item"]
    for mentions in (group for path in paths for group in stream_part(path, keys)):
        for row in mentions.group_by(keys).aggregate([([], "count_all")]).to_pylist():
            items[row["reason"]] += row["count_all"] * row["decides_item"]
            if row["company"] is not None:
                companies[row["company"]]["tagged"] += row["count_all"]
                companies[row["company"]]["kept"] += row["count_all"] * (row["reason"] is None)
    dropped = {reason: items[reason] for reason in REASONS if items[reason]}
    return {"kept": items[None], "dropped": dropped, "companies": dict(sorted(companies.items()))}
