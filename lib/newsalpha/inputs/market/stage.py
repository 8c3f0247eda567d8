"""The market stage. It starts no JVM: prices of any size pass through one machine, some companies at a time."""

from dataclasses import replace
from functools import partial

import pyarrow as pa

from newsalpha.core.threads import in_threads
from newsalpha.engine.context import Context
from newsalpha.inputs.market import yearly
from newsalpha.inputs.market.load import stream_market
from newsalpha.inputs.market.prices.batches import LARGE_TABLES, PriceBatch
from newsalpha.storage.keys import key_of
from newsalpha.storage.parts import Part, content_digest, digest_of
from newsalpha.storage.sessions import Sessions
from newsalpha.storage.shelves import Shelves


def run(context: Context) -> None:
    written: dict[int, list[Part]] = {}  # by turn
    with Shelves("number") as years:
        write = partial(_write_batch, context=context, years=years)
        market = stream_market(
            context.settings, context.input_files, lambda batch: written.update({batch.turn: write(batch)})
        )
        parts = [part for turn in sorted(written) for part in written[turn]]
        digests = {table: digest_of([part.digest for part in parts if part.table == table]) for table in LARGE_TABLES}
        context.add(replace(part, digest=digests[part.table]) for part in parts)

        digest = digest_of(digests["prices"], context.settings.entry)
        for year in in_threads(lambda keys: _write_year(years.take(keys), context, digest), years.ranges(1)):
            context.add(year)
    for name, rows in market.tables.items():
        context.write(name, rows)
    context.write_facts(market.facts)


def _write_batch(batch: PriceBatch, context: Context, years: Shelves) -> list[Part]:
    """Write a file of each large table, and put the entry prices away by the first session of their year."""
    settings = context.settings
    years.put(yearly.yearly_rows(batch.rows, settings.entry, Sessions.of_exchange(settings.exchange)))
    parts = []
    for table, rows in batch.tables().items():
        writer = context.outputs.part(table, key="", turn=batch.turn)
        writer.write(rows)
        parts += writer.close(content_digest(rows))
    return parts


def _write_year(rows: pa.Table, context: Context, digest: str) -> list[Part]:
    writer = context.outputs.part(yearly.TABLE, key_of(rows["session"][0].as_py()))
    writer.write(rows.sort_by("company"))
    return writer.close(digest)
