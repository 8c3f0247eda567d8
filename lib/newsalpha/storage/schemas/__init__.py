"""The schema of every stored table. These are a promise: a change here needs a new format version and a migration."""

import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.storage.schemas import analysis, corpus, market, models, trading

FORMAT_VERSION = 3
SCHEMAS = market.TABLES | corpus.TABLES | models.TABLES | trading.TABLES | analysis.TABLES


def in_schema(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Bring rows to a schema. A column that they lack, as an earlier release's files may, is null."""
    if rows.schema.equals(schema, check_metadata=True):
        return rows
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, names=schema.names).cast(schema)


def conform(rows: pa.Table, table: str) -> pa.Table:
    """Keep just the table's columns, in its order and with its types."""
    schema = SCHEMAS[table]
    return in_schema(rows.select(schema.names), schema)


def padded(rows: pa.Table, table: str) -> pa.Table:
    """Conform rows to a table, with nulls for the columns that they lack."""
    return in_schema(rows, SCHEMAS[table])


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


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Make one array of a column. `combine_chunks` would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
