"""Running a stage's jobs: on Spark, or in this process where that ends before Spark would have started."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from newsalpha.core.threads import CORES, THREADS, Job, Result, in_threads
from newsalpha.engine.spark_status import is_on_a_cluster, running_spark

if TYPE_CHECKING:  # pyspark is imported only by the runs that use it
    from pyspark.sql import SparkSession

# In bytes of input.
WORTH_STARTING_SPARK = 256 << 20
WORTH_A_SPARK_JOB = 32 << 20
# For work that suits threads, on a machine with more cores than they use.
READING_WORTH_MORE_CORES = 4 << 30
CORPUS_WORTH_MORE_CORES = 1 << 30


@dataclass(frozen=True)
class Engine:
    """Decides where a stage's jobs run."""

    start: Callable[[], "SparkSession"]
    is_configured: bool  # the study has Spark options, so it wants Spark
    worth_more_cores: int | None = None  # bytes of input, if the work suits threads

    def suiting_threads(self, worth_more_cores: int = CORPUS_WORTH_MORE_CORES) -> "Engine":
        """Make the engine for work that libraries and kernels do, which let other threads run meanwhile."""
        return replace(self, worth_more_cores=worth_more_cores)

    def session(self) -> "SparkSession":
        """Return the Spark session, and start one if need be. It may be the caller's, so leave its options alone."""
        return self.start()

    def prefers_spark(self, size: int) -> bool:
        """Tell whether work on this many bytes should go to Spark."""
        if self.is_configured or is_on_a_cluster():
            return True
        if self.worth_more_cores is not None:
            return CORES > THREADS and size > self.worth_more_cores
        return size > (WORTH_A_SPARK_JOB if running_spark() else WORTH_STARTING_SPARK)

    def run(self, function: Callable[[Job], Result], jobs: Sequence[Job], size: Callable[[Job], int]) -> list[Result]:
        """Call the function on each job. Results come in any order, and must be small, since they all come here."""
        if jobs and self.prefers_spark(sum(map(size, jobs))):
            from newsalpha.engine import spark

            return spark.run_jobs(self.start(), function, jobs, size)
        return in_threads(function, sorted(jobs, key=size, reverse=True))
