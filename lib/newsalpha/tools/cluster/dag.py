"""Writing a study's Airflow DAG: the text of airflow_dag.py, with the study's plan filled in."""

import os
import pprint
import re
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from newsalpha.core.instants import MINUTE
from newsalpha.engine.runner import Runner
from newsalpha.settings import Settings
from newsalpha.storage import filesystem
from newsalpha.storage.schemas.columns import INSTANT
from newsalpha.storage.sessions import Sessions
from newsalpha.tools.cluster import submit

if TYPE_CHECKING:  # the template can be imported only where Airflow is installed
    from newsalpha.tools.cluster.airflow_dag import Plan

_TEMPLATE = Path(__file__).with_name("airflow_dag.py")
_EMPTY_PLAN = "PLAN: Plan = {}  # type: ignore[typeddict-item]"
_LEAD_TIME = 15 * MINUTE  # before the cut-off
_RECENT_SESSIONS = 252  # a year


def dag_source(
    study: Runner,
    path: str,
    assignments: Sequence[str],
    profile: str | None,
    schedule: str | None,
    connection: str,
    gpu_queue: str,
    retries: int,
) -> str:
    """Return a Python file for Airflow that runs the study each day.

    `path` and `assignments` are the study file and the `--set` overrides from which `study` was loaded.
    """
    sessions = Sessions.of_exchange(study.settings.exchange)
    # Airflow's connection names the master. Unless the profile says that it is local, it is taken to be a cluster.
    master = submit.read_profile(profile).get("spark.master", "cluster")
    submission = submit.submission_for(profile, master)
    study_arguments = [os.path.abspath(path), "--out", study.out]
    for assignment in assignments:
        study_arguments += ["--set", assignment]
    plan: Plan = {
        "dag_id": "newsalpha_" + re.sub(r"\W+", "_", Path(path).stem, flags=re.ASCII),
        "python": sys.executable,
        "study": study_arguments,
        "stages": [(stage.name, stage.spark) for stage in study.stages],
        "targets": None if study.settings.cannot_score() else filesystem.join(study.out, "targets"),
        "schedule": schedule or _before_each_cutoff(study.settings, sessions),
        "zone": sessions.zone,
        "retries": retries,
        "gpu_queue": gpu_queue,
        "connection": connection,
        "application": submit.APPLICATION,
        "profile": os.path.abspath(profile) if profile else None,
        "spark_options": {key: value for key, value in submission.options.items() if key != "spark.master"},
        "ships": submission.ships_environment,
        "unpacked": submit.UNPACKED,
    }
    filled_plan = f"PLAN: Plan = {pprint.pformat(plan, width=120, sort_dicts=False)}"
    return _TEMPLATE.read_text(encoding="utf-8").replace(_EMPTY_PLAN, filled_plan, 1)


def _before_each_cutoff(settings: Settings, sessions: Sessions) -> str:
    """Write a cron schedule for weekdays, shortly before the time of day at which last year's cut-offs mostly fell."""
    past_cutoffs = settings.cutoffs(sessions)[: sessions.closed_by(datetime.now(UTC))]
    starts = pa.array(past_cutoffs[-_RECENT_SESSIONS:] - _LEAD_TIME, INSTANT)
    times_of_day = Counter(start.time() for start in sessions.local_times(starts).to_pylist() if start)
    [(usual, _)] = times_of_day.most_common(1)
    return f"{usual.minute} {usual.hour} * * 1-5"
