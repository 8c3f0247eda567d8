from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from newsalpha.engine import spark as tasks
from newsalpha.engine.spark_start import start
from newsalpha.engine.spark_status import quiet_on_ctrl_c
from newsalpha.errors import InputError

ZONE = "spark.sql.session.timeZone"


def test_jobs_run_on_every_slot_and_a_fault_in_the_input_comes_back_plain(spark):
    def square(job):
        if job < 0:
            raise InputError("news.csv, line 3: bad.")
        return job * job

    assert tasks.slots_of(spark) == 2
    assert sorted(tasks.run_jobs(spark, square, range(20), lambda job: 1)) == [job * job for job in range(20)]
    with pytest.raises(InputError, match=r"^news.csv, line 3: bad.$"):
        tasks.run_jobs(spark, square, [1, -1], lambda job: 1)


def test_a_callers_session_is_used_as_it_is_and_its_zone_reaches_no_task(spark):
    before = spark.conf.get(ZONE)
    spark.conf.set(ZONE, "America/Chicago")
    try:
        options = spark.conf.getAll
        assert start({"spark.master": "local[7]"}, "unused.log") is spark
        instant = datetime(2019, 3, 1, 2, tzinfo=UTC)
        rows = spark.createDataFrame(pa.table({"known_at": pa.array([instant], pa.timestamp("us", "UTC"))}))
        [seen] = tasks.write_by_month(rows, F.lit(0), ["known_at"], 1, lambda batches: list(batches))
        assert (seen.schema.types, seen["known_at"].to_pylist()) == ([pa.timestamp("us", "UTC")], [instant])
        assert (spark.conf.getAll, spark.getTags()) == (options, set())
    finally:
        spark.conf.set(ZONE, before)


def test_executors_without_the_package_or_with_another_release_say_so(spark, monkeypatch):
    with pytest.raises(InputError, match="executors cannot run newsalpha: No module named 'not_installed'"):
        tasks.run_jobs(spark, __import__, ["not_installed"], len)
    monkeypatch.setattr(tasks, "RELEASE", "0.0.1")
    with pytest.raises(InputError, match=r"executors have newsalpha \d.*Install 0\.0\.1"):
        tasks.run_jobs(spark, len, ["a"], len)


def test_an_error_that_ctrl_c_leads_to_counts_as_ctrl_c():
    def cut_short():
        try:
            raise KeyboardInterrupt
        finally:
            raise ConnectionError("Answer from Java side is empty")

    with pytest.raises(KeyboardInterrupt), quiet_on_ctrl_c():
        cut_short()
    with pytest.raises(ConnectionError), quiet_on_ctrl_c():
        raise ConnectionError
