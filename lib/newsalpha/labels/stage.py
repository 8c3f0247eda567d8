"""The labels stage."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from newsalpha.core.context import Context, Outputs
from newsalpha.core.parts import Part, digest_of
from newsalpha.errors import InputError


def run(context: Context) -> None:
    documents = context.parts_by_key("documents")
    shared = context.digest("sessions", "prices", "index")
    due = context.keep_current(
        {month: digest_of(shared, [p.digest for p in parts]) for month, parts in documents.items()}
    )
    if due:
        context.add(_label_months(context, due, [part for month in due for part in documents[month]]))
    if not context.written("labels"):
        market = context.source("prices").manifest.settings
        raise InputError(
            f"{market['prices']['path']}: the result is empty: no document can be labelled. The news runs from "
            f"{min(documents)} to {max(documents)}, the prices {_span(context, 'prices')} and the index "
            f"({market['index']['path']}) {_span(context, 'index')}. A label needs the closes before and "
            "after the news."
        )


def _label_months(context: Context, due: dict[str, str], parts: list[Part]) -> list[Part]:
    from pyspark.sql import functions as F

    from newsalpha.core import spark
    from newsalpha.labels.returns import daily_labels

    documents = spark.read(context, "documents", parts).select("document_id", "company", "session")
    labels = daily_labels(
        documents, spark.read(context, "prices"), spark.read(context, "index"), context.settings.labels
    )
    tasks = min(len(due), context.spark().sparkContext.defaultParallelism)
    write = partial(_write, outputs=context.outputs, digests=due)
    return spark.write_by_month(
        labels, F.year("session") * 12 + F.month("session"), ["session", "document_id"], tasks, write
    )


def _write(batches: Iterator[pa.Table], outputs: Outputs, digests: dict[str, str]) -> list[Part]:
    writer = outputs.months("labels", digests)
    for labels in batches:
        writer.write(labels)
    return writer.close()


def _span(context: Context, table: str) -> str:
    days = context.read(table, ["session"])["session"].to_numpy()
    return f"from {days.min()} to {days.max()}"
