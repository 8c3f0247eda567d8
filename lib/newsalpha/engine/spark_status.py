"""The Spark that may be running. Nothing here imports it otherwise, since that takes half a second."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

REMOTE_VARIABLE = "SPARK_REMOTE"  # Spark's own, for the address of a Connect server


def running_spark() -> "SparkSession | None":
    """Return this process's session, classic or of Spark Connect, whether we or the caller opened it."""
    if "pyspark" not in sys.modules:
        return None
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession, is_remote

    if is_remote():
        with suppress(PySparkRuntimeError):  # it has been stopped
            return SparkSession.active()
    context = _classic_context()
    return (SparkSession.getActiveSession() or SparkSession(context)) if context else None


def is_on_a_cluster() -> bool:
    """Tell whether this process has been given a Spark other than one of its own cores."""
    if is_submitted() or os.environ.get(REMOTE_VARIABLE):
        return True
    if context := _classic_context():
        return not str(context.master).startswith("local")
    return running_spark() is not None


def _classic_context() -> "SparkContext | None":
    if "pyspark.core.context" not in sys.modules:  # a client of Spark Connect may lack it
        return None
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql.utils import get_active_spark_context

    try:
        return get_active_spark_context()
    except PySparkRuntimeError:
        return None


def is_submitted() -> bool:
    """Tell whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def task_progress() -> tuple[int, int]:
    """Count the finished tasks, and all tasks, of the Spark stages that are running. Spark Connect tells none."""
    spark = _classic_context()
    if spark is None:
        return 0, 0
    tracker = spark.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)


@contextmanager
def quiet_on_ctrl_c() -> Iterator[None]:
    """Let Ctrl-C end a call to Spark without the tracebacks that py4j logs for it, and for the connection it cuts."""

    def is_no_interrupt(record: logging.LogRecord) -> bool:
        return not (record.exc_info and comes_of_ctrl_c(record.exc_info[1]))

    loggers = (logging.root, logging.getLogger("py4j.clientserver"))
    for logger in loggers:
        logger.addFilter(is_no_interrupt)
    try:
        yield
    except Exception as error:
        if comes_of_ctrl_c(error):
            raise KeyboardInterrupt from None
        raise
    finally:
        for logger in loggers:
            logger.removeFilter(is_no_interrupt)


def comes_of_ctrl_c(error: BaseException | None) -> bool:
    """Tell whether an error is Ctrl-C, or arose while that was handled, as when py4j then calls the JVM once more."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or comes_of_ctrl_c(error.__context__))
