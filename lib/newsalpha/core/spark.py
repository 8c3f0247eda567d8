"""Starting Spark, and the two ways in which stages use it: a task per job, and a stream of Arrow batches per month."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from newsalpha.core import storage
from newsalpha.core.context import Context
from newsalpha.core.java import require_java_home
from newsalpha.core.parts import BATCH_BYTES, Part
from newsalpha.core.schemas import SCHEMAS
from newsalpha.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

TASK_BYTES = 64 << 20
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_ALWAYS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.maxBytesPerBatch": str(BATCH_BYTES),
    "spark.sql.parquet.columnarReaderBatchSize": "1024",  # rows hold whole articles
    # We name every file, so a Spark job to list them gains nothing.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
}


class SparkDidNotStart(InputError):
    pass


def start(options: dict[str, str], log_path: str) -> SparkSession:
    """The running session, the one that spark-submit prepared, or a new local one whose output goes to a log."""
    session = SparkSession.getActiveSession()
    if session is None:
        builder = SparkSession.builder.appName("newsalpha").config("spark.ui.showConsoleProgress", "false")
        builder.config(map={f"spark.executorEnv.{name}": "1" for name in _ONE_THREAD})
        if "PYSPARK_GATEWAY_PORT" in os.environ:
            session = builder.config(map=dict(options)).getOrCreate()
            session.sparkContext.setLogLevel("ERROR")
        else:
            os.environ["JAVA_HOME"] = str(require_java_home())
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            builder.config(map={**_launch_defaults(options.get("spark.master", "local[*]")), **options})
            try:
                with _output_to(log_path):
                    session = builder.getOrCreate()
            except (PySparkException, Py4JError):
                lines = Path(log_path).read_text(errors="replace").splitlines()
                cause = next((line.strip() for line in lines if re.search("Exception|Error", line)), "")
                raise SparkDidNotStart(
                    f"Spark did not start: {cause[:300]} (all of its output is in {log_path})."
                ) from None
    for key, value in _ALWAYS.items():
        session.conf.set(key, value)
    return session


def _launch_defaults(master: str) -> dict[str, str]:
    logging = Path(__file__).with_name("log4j2.properties").as_uri()
    defaults = {
        "spark.master": master,
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={logging} -XX:+UseParallelGC",
    }
    if master.startswith("local"):
        cores = os.cpu_count() or 1
        defaults |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": f"{1024 + 384 * cores}m",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(2 * cores),
        }
    return defaults


@contextmanager
def _output_to(path: str) -> Iterator[None]:
    """The JVM and its Python workers inherit these descriptors, and keep them once ours are restored."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {number: os.dup(number) for number in (1, 2)}
    with open(path, "wb") as log:
        for number in originals:
            os.dup2(log.fileno(), number)
    try:
        yield
    finally:
        for number, original in originals.items():
            os.dup2(original, number)
            os.close(original)


def task_progress() -> tuple[int, int]:
    """Finished and total tasks of the Spark stages now running."""
    from pyspark import SparkContext

    context = SparkContext._active_spark_context
    if context is None or not hasattr(context, "_statusTracker"):
        return 0, 0
    tracker = context.statusTracker()
    running = [info for stage in tracker.getActiveStageIds() if (info := tracker.getStageInfo(stage))]
    return sum(info.numCompletedTasks for info in running), sum(info.numTasks for info in running)


def read(context: Context, table: str, parts: Iterable[Part] | None = None) -> DataFrame:
    """An input table, or some of its parts, at the version that its manifest names."""
    source, spark = context.source(table), context.spark()
    paths = [storage.hadoop_path(source.path(part)) for part in (source.parts(table) if parts is None else parts)]
    schema = from_arrow_schema(SCHEMAS[table])
    return spark.read.schema(schema).parquet(*paths) if paths else spark.createDataFrame([], schema)


def pack(jobs: Sequence[Job], size: Callable[[Job], int], slots: int) -> list[list[Job]]:
    """Largest first, so that no big file starts last: a task to each large job, and small ones packed together."""
    limit = min(TASK_BYTES, sum(map(size, jobs)) // (3 * slots))
    tasks: list[list[Job]] = []
    filled = limit + 1
    for job in sorted(jobs, key=size, reverse=True):
        if filled + size(job) > limit:
            tasks.append([])
            filled = 0
        tasks[-1].append(job)
        filled += size(job)
    return tasks


def run_jobs(
    spark: SparkSession, function: Callable[[Job], Result], jobs: Sequence[Job], size: Callable[[Job], int]
) -> list[Result]:
    """Run the function on each job, on the executors. Results must be small: they come to the driver."""
    tasks = pack(jobs, size, spark.sparkContext.defaultParallelism)

    def run_task(task: list[Job]) -> list[Result] | InputError:
        _use_one_thread()
        try:
            return [function(job) for job in task]
        except InputError as error:  # returned, since a retry would not help and a Java trace would bury it
            return error

    results: list[Result] = []
    for outcome in spark.sparkContext.parallelize(tasks, len(tasks)).map(run_task).collect():
        if isinstance(outcome, InputError):
            raise outcome
        results += outcome
    return results


def write_by_month(
    rows: DataFrame, month: Column, order: Sequence[str], tasks: int, write: Callable[[Iterator[pa.Table]], list[Part]]
) -> list[Part]:
    """Send whole months to tasks, sorted by `order`, and let `write` turn each task's batches into parts.

    Time is the only key, so that a company with a third of all news weighs on every task alike.
    """

    def run_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        _use_one_thread()
        parts = write(pa.Table.from_batches([batch]) for batch in batches)
        yield pa.record_batch({"parts": [msgspec.json.encode(parts)]})

    ordered = rows.repartitionById(tasks, month.cast("int")).sortWithinPartitions(*order)
    written: list[Any] = ordered.mapInArrow(run_task, "parts binary").collect()
    return [part for row in written for part in msgspec.json.decode(row.parts, type=list[Part])]


def write_table(context: Context, table: str, rows: DataFrame, digests: dict[str, str], tasks: int) -> None:
    """Write rows that have a `session` and a `document_id` as these months of a table."""
    outputs = context.outputs

    def write(batches: Iterator[pa.Table]) -> list[Part]:
        writer = outputs.months(table, digests)
        for batch in batches:
            writer.write(batch)
        return writer.close()

    context.add(
        write_by_month(rows, F.year("session") * 12 + F.month("session"), ["session", "document_id"], tasks, write)
    )


def task_count(spark: SparkSession, parts: Sequence[Part], months: int) -> int:
    slots = spark.sparkContext.defaultParallelism
    waves = 1 + sum(part.size for part in parts) // (TASK_BYTES * slots)
    return min(months, waves * slots)


def _use_one_thread() -> None:
    pa.set_cpu_count(1)
