"""The labels stage: Spark joins each company's documents to its prices."""

import pyarrow as pa

from newsalpha.core.context import Context
from newsalpha.core.parts import Part, stream_part
from newsalpha.core.schemas import SCHEMAS
from newsalpha.errors import InputError
from newsalpha.labels import labelings
from newsalpha.labels.measures import Benchmarks, label_company


def run(context: Context) -> None:
    settings = context.settings.labels
    benchmarks = Benchmarks.of(context.sessions(), context.read("index"), context.read("factors"))
    market = context.source("prices").manifest.settings
    if settings.baseline in ("ff3", "ff5") and settings.baseline not in benchmarks.factors:
        raise InputError(
            f"{market['factors']['path']}: lacks a factor of {settings.baseline} for the days of the prices."
        )
    due, parts = context.months_due("documents", context.digest("sessions", "prices", "index", "factors"))
    if due:
        _label_months(context, benchmarks, due, parts)
    if not context.written("labels"):
        months = context.parts_by_key("documents")
        raise InputError(
            f"{market['prices']['path']}: the result is empty: no document can be labelled. The news runs from "
            f"{min(months)} to {max(months)}, the prices {_span(context, 'prices')} and the index "
            f"({market['index']['path']}) {_span(context, 'index')}. A label needs the closes before and "
            "after the news."
        )
    batches = (batch for path in context.written_paths("labels") for batch in stream_part(path, labelings.COLUMNS))
    context.facts.update(labelings.describe_labelings(batches, sorted({settings.threshold, *settings.thresholds})))


def _label_months(context: Context, benchmarks: Benchmarks, due: dict[str, str], parts: list[Part]) -> None:
    from pyspark.sql.pandas.types import from_arrow_schema

    from newsalpha.core import spark

    settings = context.settings.labels

    def label(documents: pa.Table, prices: pa.Table) -> pa.Table:
        return (
            label_company(documents, prices, benchmarks, settings)
            if len(documents)
            else SCHEMAS["labels"].empty_table()
        )

    documents = spark.read(context, "documents", parts).select("document_id", "company", "session", "known_at")
    prices = spark.read(context, "prices").select("company", "number", "close")
    labels = (
        documents.groupBy("company")
        .cogroup(prices.groupBy("company"))
        .applyInArrow(label, from_arrow_schema(SCHEMAS["labels"]))
    )
    spark.write_table(context, "labels", labels, due, min(len(due), context.spark().sparkContext.defaultParallelism))


def _span(context: Context, table: str) -> str:
    days = context.read(table, ["session"])["session"].to_numpy()
    return f"from {days.min()} to {days.max()}"
