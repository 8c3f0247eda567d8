"""The two ways in which stages use Spark: a task for each job, and a stream of Arrow batches for each month.

Both use only the DataFrame interface and change none of the session's options, so they work alike on classic Spark,
through Spark Connect and in a caller's session. All files are read and written by pyarrow inside the tasks, so Spark
needs no jar and no credentials for any storage.
"""

import pickle
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from zipimport import zipimporter

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from newsalpha.core.release import RELEASE
from newsalpha.core.threads import Job, Result
from newsalpha.engine.spark_status import comes_of_ctrl_c
from newsalpha.engine.writers import Outputs
from newsalpha.errors import InputError, faults_explained
from newsalpha.storage.files import Piece
from newsalpha.storage.parts import Part

TASK_BYTES = 64 << 20
_TASKS_PER_SLOT = 3  # at least, so that tasks of uneven length even out
_BATCH_ROWS = 1024  # few, since a row may hold a whole article
_MOST_SLOTS = 1 << 16
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: (No module named '[\w.]+')")


def run_jobs(
    session: SparkSession, function: Callable[[Job], Result], jobs: Sequence[Job], size: Callable[[Job], int]
) -> list[Result]:
    """Call the function on each job in Spark's executors, and return the results in any order."""
    # Every task is sent the whole list, and unpickles only its own entry.
    tasks = [cloudpickle.dumps(task) for task in pack(jobs, size, slots_of(session))]

    def run_task(batches: Iterable[pa.RecordBatch]) -> list[Result]:
        return [function(job) for number in _task_numbers(batches) for job in pickle.loads(tasks[number])]

    return gather(_numbered_tasks(session, len(tasks)), run_task)


def gather(rows: DataFrame, run_task: Callable[[Iterable[pa.RecordBatch]], list[Result]]) -> list[Result]:
    """Call a function on the batches of each partition, and join the lists that it returns, which must be small."""
    drivers_release = RELEASE

    def pickled_outcome(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        outcome: list[Result] | InputError
        try:
            with faults_explained():
                _require_release(drivers_release)
                _begin_task()
                outcome = run_task(batches)
        except InputError as error:  # returned, since a retry would not help and a Java trace would bury it
            outcome = error
        yield pa.record_batch({"outcome": pa.array([cloudpickle.dumps(outcome)])})

    results: list[Result] = []
    for outcome in map(pickle.loads, _collected(rows.mapInArrow(pickled_outcome, "outcome binary"))):
        if isinstance(outcome, InputError):
            raise outcome
        results += outcome
    return results


def pack(jobs: Sequence[Job], size: Callable[[Job], int], slots: int) -> list[list[Job]]:
    """Group jobs into tasks: one for each large job, and small jobs together.

    The largest come first, so that no big file starts last.
    """
    limit = min(TASK_BYTES, sum(map(size, jobs)) // (_TASKS_PER_SLOT * slots))
    tasks: list[list[Job]] = []
    bytes_in_last_task = 0
    for job in sorted(jobs, key=size, reverse=True):
        fits_in_last_task = tasks and bytes_in_last_task + size(job) <= limit
        if not fits_in_last_task:
            tasks.append([])
            bytes_in_last_task = 0
        tasks[-1].append(job)
        bytes_in_last_task += size(job)
    return tasks


def read(
    session: SparkSession,
    pieces: Sequence[Piece],
    schema: pa.Schema,
    read_piece: Callable[[Piece], Iterable[pa.Table]] = Piece.stream,
) -> DataFrame:
    """Make a DataFrame of the rows that `read_piece` gives for some pieces of a table."""
    tasks = pack(pieces, lambda piece: piece.size, slots_of(session))

    def run_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        _begin_task()
        for number in _task_numbers(batches):
            for piece in tasks[number]:
                for rows in read_piece(piece):
                    yield from rows.cast(schema).to_batches(_BATCH_ROWS)

    return _numbered_tasks(session, len(tasks)).mapInArrow(run_task, from_arrow_schema(schema))


def write_by_month(
    rows: DataFrame,
    month: Column,
    order: Sequence[str],
    tasks: int,
    write: Callable[[Iterator[pa.Table]], list[Part]],
) -> list[Part]:
    """Send whole months to tasks, sorted by `order`, and let `write` turn each task's batches into parts.

    Time is the only key, so that a company with a third of all news weighs on every task alike.
    """
    in_utc = to_arrow_schema(rows.schema)  # batches come in the session's time zone
    ordered = rows.repartitionById(tasks, month.cast("int")).sortWithinPartitions(*order)
    return gather(ordered, lambda batches: write(pa.Table.from_batches([batch]).cast(in_utc) for batch in batches))


def write_months(outputs: Outputs, table: str, rows: DataFrame, digests: dict[str, str], tasks: int) -> list[Part]:
    """Write rows that have a `session` and a `document_id` as parts of a table, one for each month in `digests`."""

    def write(batches: Iterator[pa.Table]) -> list[Part]:
        writer = outputs.months(table, digests)
        for batch in batches:
            writer.write(batch)
        return writer.close()

    month = F.year("session") * 12 + F.month("session")
    return write_by_month(rows, month, order=["session", "document_id"], tasks=tasks, write=write)


def task_count(session: SparkSession, size: int, months: int) -> int:
    """Choose how many tasks share `size` bytes: whole waves over the slots, but no more tasks than months."""
    slots = slots_of(session)
    waves = 1 + size // (TASK_BYTES * slots)
    return min(months, waves * slots)


def slots_of(session: SparkSession) -> int:
    """Count the tasks that can run at once. Spark Connect does not say, but it cuts a range into as many partitions."""
    [last_row] = session.range(_MOST_SLOTS).select(F.spark_partition_id()).tail(1)
    return int(last_row[0]) + 1


def _numbered_tasks(session: SparkSession, count: int) -> DataFrame:
    return session.range(count, numPartitions=count)


def _task_numbers(batches: Iterable[pa.RecordBatch]) -> list[int]:
    return [int(number) for batch in batches for number in batch["id"].to_numpy()]


def _collected(outcomes: DataFrame) -> list[bytes]:
    """Run the tasks. Ctrl-C cancels them, and none of the caller's own."""
    session = outcomes.sparkSession
    tag = f"newsalpha-{uuid.uuid4().hex}"
    session.addTag(tag)
    try:
        return [row.outcome for row in outcomes.collect()]
    except BaseException as error:
        if comes_of_ctrl_c(error):
            with suppress(Exception):  # under spark-submit, the same key has ended the JVM
                session.interruptTag(tag)
        elif missing := _MISSING_MODULE.search(str(error)):
            raise InputError(
                f"Spark's executors cannot run newsalpha: {missing[1]}. Install newsalpha {RELEASE} in their Python, "
                "or let `newsalpha submit` ship it."
            ) from None
        raise
    finally:
        with suppress(Exception):
            session.removeTag(tag)


def _require_release(drivers_release: str) -> None:
    if drivers_release != RELEASE:
        raise InputError(f"Spark's executors have newsalpha {RELEASE}. Install {drivers_release}, as the driver has.")


def _begin_task() -> None:
    pa.set_cpu_count(1)
    # Before each task Spark has every importer refresh itself, and each one for pyspark.zip then rereads the archive's
    # index: a fifth of a second in all. Those that are needed again are made again.
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]
