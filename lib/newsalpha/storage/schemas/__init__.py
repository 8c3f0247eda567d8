"""The schema of every stored table. These are a promise: a change here needs a new format version and a migration."""

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.storage.schemas import analysis, corpus, market, models, trading

FORMAT_VERSION = 3
SCHEMAS = market.TABLES | corpus.TABLES | models.TABLES | trading.TABLES | analysis.TABLES


def in_schema(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast rows to a schema with the same columns, unless they have it already."""
    return rows if rows.schema.equals(schema, check_metadata=True) else rows.cast(schema)


def conform(rows: pa.Table, table: str) -> pa.Table:
    """Keep just the table's columns, in its order and with its types."""
    schema = SCHEMAS[table]
    return in_schema(rows.select(schema.names), schema)


def padded(rows: pa.Table, table: str) -> pa.Table:
    """Conform rows to a table, with nulls for the columns that they lack."""
    for column in SCHEMAS[table]:
        if column.name not in rows.column_names:
            nulls = pa.nulls(len(rows), column.type)  # type: ignore[call-overload]
            rows = rows.append_column(column, nulls)
    return conform(rows, table)


def beside(documents: pa.Table, others: pa.Table) -> pa.Table:
    """Add another table's columns to the documents, as a left join on `document_id` that keeps their order.

    A column that the documents have already stays as it is.
    """
    is_aligned = documents["document_id"].equals(others["document_id"])
    if not is_aligned:
        row_of_document = pc.index_in(documents["document_id"], others["document_id"].combine_chunks())
        others = others.take(row_of_document)
    for name in others.column_names:
        if name not in documents.column_names:
            documents = documents.append_column(name, others[name])
    return documents
