"""A study's DAG on Airflow's own scheduler, which submits to the standalone cluster."""

import os
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pandas as pd
import pytest

from newsalpha import Study
from newsalpha.tools.cluster.submit import spark_environment
from tests.helpers import day, newsalpha, put, study_file
from tests.slow.helpers import TOOLS, free_ports, is_listening, serving, wait_for

AIRFLOW = TOOLS / "airflow/bin/airflow"


class Airflow:
    """An installation of its own, in which a bare cron string would give each run the day before as its date."""

    def __init__(self, home, spark_url):
        self.home = home
        [self.port] = free_ports(1)
        spark = spark_environment()
        options = {
            "CORE__LOAD_EXAMPLES": "false",
            "CORE__PARALLELISM": "1",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "API_AUTH__JWT_SECRET": "only-for-this-test" * 4,
            "SCHEDULER__CREATE_CRON_DATA_INTERVALS": "true",
        }
        self.environment = os.environ | spark | {f"AIRFLOW__{key}": value for key, value in options.items()}
        self.environment["PATH"] = f"{spark['SPARK_HOME']}/bin:{os.environ['PATH']}"
        self.environment |= {"AIRFLOW_HOME": str(home), "AIRFLOW_CONN_SPARK_DEFAULT": spark_url}

    def call(self, *command):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

    def serving(self, *arguments):
        return serving([AIRFLOW, *arguments], self.home / f"{arguments[0]}.log", env=self.environment)

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(sql).fetchall()


@pytest.fixture
def airflow(cluster, tmp_path):
    return Airflow(tmp_path, cluster.url)


def test_the_scheduler_skips_a_holiday_runs_before_an_early_close_and_sees_nothing_later(airflow, cluster, planted):
    out = airflow.home / "out {{ no template }}"
    source = newsalpha("dag", study_file(planted), "--out", out, *cluster.options[:2], "--retries", "0").stdout
    # The data lie in the past, so the scheduler is made to catch up from Thanksgiving 2019 to the day after.
    past = "catchup=True, end_date=pendulum.datetime(2019, 11, 30)"
    put(airflow.home / "dags/study.py", source.replace("1970, 1, 2", "2019, 11, 28").replace("catchup=False", past))
    airflow.call(AIRFLOW, "db", "migrate")
    airflow.call(AIRFLOW, "dags", "reserialize")
    applications = len(list(cluster.folder.glob("worker-1/app-*")))

    def has_ended():
        return len(airflow.query("select 1 from dag_run where state in ('success', 'failed')")) == 4

    with ExitStack() as servers:
        api = ["api-server", "--apps", "execution", "--host", "127.0.0.1", "--port", str(airflow.port)]
        servers.enter_context(airflow.serving(*api))
        wait_for(lambda: is_listening(airflow.port))
        servers.enter_context(airflow.serving("scheduler", "--skip-serve-logs"))
        wait_for(has_ended, seconds=1200, pause=1)

    states = {}
    for when, task, state in airflow.query(
        "select logical_date, task_id, task_instance.state from task_instance join dag_run using (run_id)"
    ):
        states.setdefault(when[5:16], {})[task] = state
    tasks = [*(stage.name for stage in planted.stages), "score", "monitor"]
    skipped = {"is_due": "success"} | dict.fromkeys(tasks, "skipped")
    run = dict.fromkeys(["is_due", *tasks], "success")
    assert states == {"11-28 17:30": skipped, "11-28 20:30": skipped, "11-29 17:30": run, "11-29 20:30": skipped}
    assert airflow.query("select distinct run_type from dag_run") == [("scheduled",)]
    assert airflow.query("select distinct queue from task_instance") == [("default",)]
    assert len(list(cluster.folder.glob("worker-1/app-*"))) == applications + sum(
        stage.spark for stage in planted.stages
    )

    full, then = planted.table("positions"), Study.load(study_file(planted), out)
    pd.testing.assert_frame_equal(then.table("positions"), full[full.session < day("2019-11-29")])
    at_the_start = Study.load(study_file(planted), out, {"as_of": datetime(2019, 11, 29, 17, 30, tzinfo=UTC)}).score()
    targets = pd.read_csv(out / "targets/2019-11-29.csv")
    assert list(targets.company) == list(at_the_start.company) != []
    assert list(targets.weight) == pytest.approx(list(at_the_start.weight))
    assert (out / "targets/monitor.json").exists()


def test_a_network_trains_on_the_gpu_queue_and_one_run_goes_at_a_time(airflow, planted):
    path = put(airflow.home / "study.py", newsalpha("dag", study_file(planted), "--set", "models=[dnn_4]").stdout)
    program = (
        "import runpy, sys; dag = runpy.run_path(sys.argv[1])['DAG_OF_THE_STUDY']\n"
        "print(dag.max_active_runs, [task.task_id for task in dag.tasks if task.queue == 'gpu'], dag.leaves[0].task_id)"
    )
    assert airflow.call(TOOLS / "airflow/bin/python", "-c", program, path).endswith("1 ['train'] monitor\n")
