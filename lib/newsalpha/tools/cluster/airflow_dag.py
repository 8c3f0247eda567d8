"""A newsalpha study as an Airflow 3 DAG. `newsalpha dag` wrote it; write it again when the study's stages change.

It needs only Airflow and its Spark provider: newsalpha runs in an environment of its own. A run sees nothing later than
its logical date, so a backfill gives what each day would have given.
"""

import subprocess
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypedDict

import pendulum
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Context, MultipleCronTriggerTimetable, XComArg, chain, get_current_context, literal, task


class Plan(TypedDict):
    """All that differs from one study's DAG to another's."""

    dag_id: str
    python: str  # of newsalpha's environment
    study: list[str]  # the arguments that name the study, its output folder and its overrides
    stages: list[tuple[str, bool]]  # each one's name, and whether it is submitted to Spark
    targets: str | None  # the folder for each day's target positions, if the study can score
    monitor: list[str]  # further arguments of that command
    crons: list[str]
    follows_calendar: bool  # whether the crons stand for the exchange's sessions, and fire on its holidays too
    zone: str
    retries: int
    gpu_queue: str | None  # for training, if a model can use a GPU
    connection: str  # Airflow's, to Spark
    application: str  # the script that spark-submit runs
    profile: str | None  # a file of Spark options
    spark_options: dict[str, str]
    ships: bool  # whether executors are sent newsalpha and its libraries as an archive
    unpacked: str  # the folder in which they find those


PLAN: Plan = {}  # type: ignore[typeddict-item]
AS_OF_TEMPLATE = "as_of={{ (dag_run.logical_date or dag_run.run_after).isoformat() }}"


def newsalpha(*arguments: str) -> str:
    """Run a command, copy all that it prints to the task's log, and return its standard output."""
    done = subprocess.run([PLAN["python"], "-m", "newsalpha", *arguments], capture_output=True, text=True)
    print(done.stderr + done.stdout)
    done.check_returncode()
    return done.stdout.strip()


def as_of() -> datetime:
    dag_run = get_current_context()["dag_run"]
    return dag_run.logical_date or dag_run.run_after


def on_the_study(command: str, *arguments: str) -> str:
    return newsalpha(command, *PLAN["study"], *arguments, "--set", f"as_of={as_of().isoformat()}")


@task.short_circuit
def is_due() -> bool:
    """Skip a run that the exchange's calendar has no session for. One that was started by hand always goes on."""
    is_by_the_clock = get_current_context()["dag_run"].run_type in ("scheduled", "backfill")
    return not is_by_the_clock or datetime.fromisoformat(on_the_study("next-run")) == as_of()


def worker_task(command: str, *arguments: str, **task_options: Any) -> XComArg:
    """Make a task that runs a command on the study, on Airflow's own worker."""

    @task(task_id=command, **task_options)
    def run() -> None:
        on_the_study(command, *arguments)

    return run()


class SparkStage(SparkSubmitOperator):
    """Packs the executors' environment on the worker that submits it, since workers need not share a disk."""

    def execute(self, context: Context) -> None:
        if PLAN["ships"]:
            environment = f"{Path(newsalpha('pack')).as_uri()}#{PLAN['unpacked']}"
            others = PLAN["spark_options"]["spark.archives"]
            self.conf["spark.archives"] = f"{others},{environment}" if others else environment
        super().execute(context)


def spark_task(stage: str) -> SparkStage:
    """Make a task that runs a stage by spark-submit."""
    # Paths and settings are the user's text. `literal` keeps Airflow from taking them for templates.
    options = {key: literal(value) for key, value in PLAN["spark_options"].items()}
    return SparkStage(
        task_id=stage,
        name=f"{PLAN['dag_id']}-{stage}",
        conn_id=PLAN["connection"],
        application=literal(PLAN["application"]),
        application_args=[stage, *map(literal, PLAN["study"]), "--set", AS_OF_TEMPLATE],
        properties_file=literal(PLAN["profile"]) if PLAN["profile"] else None,
        conf=options,
    )


def tasks_in_order() -> list[XComArg | SparkStage]:
    tasks = [is_due()] if PLAN["follows_calendar"] else []
    for stage, is_on_spark in PLAN["stages"]:
        if is_on_spark:
            tasks.append(spark_task(stage))
        elif stage == "train" and PLAN["gpu_queue"]:
            tasks.append(worker_task(stage, queue=PLAN["gpu_queue"]))
        else:
            tasks.append(worker_task(stage))
    if PLAN["targets"]:
        tasks.append(worker_task("score", "--to", PLAN["targets"]))
        # A retry would only raise the same alarm again.
        tasks.append(worker_task("monitor", "--from", PLAN["targets"], *PLAN["monitor"], retries=0))
    return tasks


with DAG(
    PLAN["dag_id"],
    # A bare cron string can mean an interval, by Airflow's configuration, whose logical date is the day before.
    # A list of events would not do either: Airflow drops one that is due while it reads this file, or is restarting.
    schedule=MultipleCronTriggerTimetable(*PLAN["crons"], timezone=PLAN["zone"]),
    start_date=pendulum.datetime(1970, 1, 2, tz=PLAN["zone"]),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": PLAN["retries"], "retry_delay": timedelta(minutes=1), "retry_exponential_backoff": 2},
    tags=["newsalpha"],
) as DAG_OF_THE_STUDY:
    chain(*tasks_in_order())
