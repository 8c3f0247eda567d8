"""Commands for clusters and Airflow."""

import os
from datetime import UTC, datetime
from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load
from newsalpha.stages import PIPELINE

Profile = Annotated[str | None, typer.Option(metavar="FILE", help="Spark options, as in conf/spark/.")]


def submit(
    stage: Annotated[str, typer.Argument(metavar="STAGE", help="A stage, or `run` for all that is out of date.")],
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    profile: Profile = None,
    master: Annotated[str | None, typer.Option(metavar="URL", help="Default: the profile's.")] = None,
) -> None:
    """Pack what executors need, and run a stage by spark-submit."""
    from newsalpha.tools.cluster.submit import spark_environment, submit_command

    loaded = load(study, out, assignments)
    name = stage if stage in ("run", "audit") else PIPELINE.named(stage).name
    arguments = [name, study, "--out", loaded.out]
    for assignment in assignments or ():
        arguments += ["--set", assignment]
    command = submit_command(arguments, profile, master)
    os.execve(command[0], command, os.environ | spark_environment())


def pack() -> None:
    """Pack this package and its libraries for executors. Prints the archive's path."""
    from newsalpha.tools.cluster import environment

    typer.echo(environment.pack())


def dag(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    profile: Profile = None,
    schedule: Annotated[
        str | None,
        typer.Option(metavar="CRON", help="In the exchange's zone. Default: 15 minutes before each cut-off."),
    ] = None,
    connection: Annotated[str, typer.Option(help="Airflow's connection to Spark.")] = "spark_default",
    gpu_queue: Annotated[str, typer.Option(help="Airflow's queue for training models that can use a GPU.")] = "gpu",
    retries: Annotated[int, typer.Option(min=0, help="Times that a failed task is tried again.")] = 2,
    since: Annotated[
        datetime | None,
        typer.Option(metavar="DATE", formats=["%Y-%m-%d"], help="The monitor's alarms before this day are dealt with."),
    ] = None,
) -> None:
    """Print an Airflow DAG that runs the study each day."""
    from newsalpha.tools.cluster.dag import dag_source

    loaded = load(study, out, assignments)
    day = since.date() if since else None
    source = dag_source(loaded, study, assignments or (), profile, schedule, connection, gpu_queue, retries, day)
    typer.echo(source, nl=False)


def next_run(study: StudyFile, out: Out = None, assignments: Set = None) -> None:
    """Print when the daily run is next due, from `as_of` or from now, by the exchange's calendar."""
    from newsalpha.tools.cluster.timetable import starts_from

    settings = load(study, out, assignments).settings
    typer.echo(starts_from(settings, settings.as_of or datetime.now(UTC))[0].isoformat())


COMMANDS = (submit, pack, dag, next_run)
