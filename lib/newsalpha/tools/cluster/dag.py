"""Writing a study's Airflow DAG: the text of airflow_dag.py, with the study's plan filled in."""

import os
import pprint
import re
import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from newsalpha.engine.runner import Runner
from newsalpha.models.entries import parameter_choices, with_members
from newsalpha.models.kind import built_in_kind
from newsalpha.models.parameters import NetworkParameters
from newsalpha.settings import Settings
from newsalpha.storage import filesystem
from newsalpha.storage.sessions import Sessions
from newsalpha.tools.cluster import submit, timetable

if TYPE_CHECKING:  # the template can be imported only where Airflow is installed
    from newsalpha.tools.cluster.airflow_dag import Plan

_TEMPLATE = Path(__file__).with_name("airflow_dag.py")
_EMPTY_PLAN = "PLAN: Plan = {}  # type: ignore[typeddict-item]"


def dag_source(
    study: Runner,
    path: str,
    assignments: Sequence[str],
    profile: str | None,
    schedule: str | None,
    connection: str,
    gpu_queue: str,
    retries: int,
    since: date | None = None,
) -> str:
    """Return a Python file for Airflow that runs the study each day.

    `path` and `assignments` are the study file and the `--set` overrides from which `study` was loaded.
    `since` is the day before which the monitor's alarms have been dealt with.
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
        "monitor": ["--since", str(since)] if since else [],
        "crons": [schedule] if schedule else timetable.cron_schedules(study.settings, datetime.now(UTC)),
        "follows_calendar": not schedule,
        "zone": sessions.zone,
        "retries": retries,
        "gpu_queue": gpu_queue if _can_use_gpu(study.settings) else None,
        "connection": connection,
        "application": submit.APPLICATION,
        "profile": os.path.abspath(profile) if profile else None,
        "spark_options": {key: value for key, value in submission.options.items() if key != "spark.master"},
        "ships": submission.ships_environment,
        "unpacked": submit.UNPACKED,
    }
    filled_plan = f"PLAN: Plan = {pprint.pformat(plan, width=120, sort_dicts=False)}"
    return _TEMPLATE.read_text(encoding="utf-8").replace(_EMPTY_PLAN, filled_plan, 1)


def _can_use_gpu(settings: Settings) -> bool:
    """Tell whether any fit runs a network or a pretrained model, with a `device` other than the CPU."""
    for _, spec in with_members(settings.models):
        kind = built_in_kind(spec.name)
        for choice in parameter_choices(spec):
            parameters = vars(kind.parameters(**choice)) if kind else choice
            reads_here = kind is not None and kind.needs_no_training and not parameters.get("server")
            embeds_sentences = parameters.get("features") == "sentences"
            is_network_or_own = kind is None or issubclass(kind.parameters, NetworkParameters)
            uses_device = is_network_or_own or reads_here or embeds_sentences
            if uses_device and parameters.get("device", "cpu") != "cpu":
                return True
    return False
