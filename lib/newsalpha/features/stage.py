"""The hand-off: a Parquet shard a month, in time order, with nothing fitted.

Documents without a label are in it too. Leaving them out would let a later missing price cancel a trade.
"""

from dataclasses import dataclass
from functools import partial

import pyarrow.compute as pc

from newsalpha.core.context import Context, Outputs
from newsalpha.core.parts import Part, digest_of, read_parts, stream_part
from newsalpha.core.schemas import SCHEMAS


@dataclass(frozen=True)
class _Shard:
    month: str
    digest: str
    documents: list[str]
    labels: list[str]
    size: int


def run(context: Context) -> None:
    documents, labels = context.parts_by_key("documents"), context.parts_by_key("labels")
    digests = {
        month: digest_of(context.digest(), [part.digest for part in parts + labels.get(month, [])])
        for month, parts in documents.items()
    }
    shards = [
        _Shard(
            month,
            digest,
            documents=[context.source("documents").path(part) for part in documents[month]],
            labels=[context.source("labels").path(part) for part in labels.get(month, [])],
            size=sum(part.size for part in documents[month]),
        )
        for month, digest in context.keep_current(digests).items()
    ]
    if shards:
        from newsalpha.core.spark import run_jobs

        # Both tables are stored by month, so the join needs no shuffle.
        for parts in run_jobs(
            context.spark(), partial(_write, outputs=context.outputs), shards, lambda shard: shard.size
        ):
            context.add(parts)


def _write(shard: _Shard, outputs: Outputs) -> list[Part]:
    labels = read_parts("labels", shard.labels)
    from_labels = [name for name in SCHEMAS["features"].names if name not in (*SCHEMAS["documents"].names, "tokens")]
    from_documents = [name for name in SCHEMAS["documents"].names if name in (*SCHEMAS["features"].names, "text")]
    writer = outputs.part("features", shard.month)
    for rows in (group for path in shard.documents for group in stream_part(path, from_documents)):
        places = pc.index_in(rows["document_id"], labels["document_id"].combine_chunks())
        for name in from_labels:
            rows = rows.append_column(name, labels[name].take(places))
        writer.write(rows.rename_columns({"text": "tokens"}))
    return writer.close(shard.digest)
