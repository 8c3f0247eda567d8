"""A study: its settings, where its output lives, and the running of what is out of date."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from newsalpha.core import storage
from newsalpha.core.context import Context, Tables
from newsalpha.core.lease import lease
from newsalpha.core.manifest import Place, Published
from newsalpha.core.parts import digest_of
from newsalpha.core.tasks import Engine
from newsalpha.errors import InputError, did_you_mean
from newsalpha.progress import Progress
from newsalpha.settings import Settings
from newsalpha.settings.models import FILE_PARAMETERS
from newsalpha.stages import WRITER, Stage, stage_named, stages_of, upstream
from newsalpha.studyfile import load_settings

if TYPE_CHECKING:
    import pandas as pd
    from pyspark import SparkContext

    from newsalpha.models.base import TextModel


_PATH_KEYS = ("path", "pipeline", "lemmatizer", "jar", *FILE_PARAMETERS)


class Study(Tables):
    def __init__(self, settings: Settings, out: str | os.PathLike[str]) -> None:
        self.settings = settings
        self.stages = stages_of(settings)
        self.out = storage.resolve(os.fspath(out), os.getcwd())

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        out: str | os.PathLike[str] | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> "Study":
        """Read a study file. `out` defaults to `out/NAME` beside it; `overrides` maps dotted keys to values."""
        settings = load_settings(os.fspath(path), overrides or {})
        return cls(settings, out or Path(path).parent / "out" / Path(path).stem)

    @property
    def report_path(self) -> str:
        return storage.join(self.out, "report.html")

    def run(self, until: str = "report", progress: bool = False) -> "Study":
        """Run every stage that is out of date, up to and including `until`."""
        stages = self.stages[: self.stages.index(self._stage(until)) + 1]
        self._run(stages, progress)
        return self

    def run_stage(self, name: str, progress: bool = False) -> "Study":
        """Run one stage on what the earlier ones have published. Their input files need not be on this machine."""
        stage = self._stage(name)
        for earlier in upstream(stage, self.stages):
            self._require_consistent(earlier)
        self._run([stage], progress)
        return self

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """A published table as a pandas DataFrame. No JVM is started."""
        if name not in WRITER:
            raise InputError(f"There is no table '{name}'. {did_you_mean(name, WRITER)}")
        frame: pd.DataFrame = self.read(name, columns).to_pandas()
        return frame

    def source(self, table: str) -> Published:
        return self._published(self._writer(table))

    def summary(self) -> dict[str, Any]:
        """Every figure of the report."""
        self._published(self._stage("report"))
        summary: dict[str, Any] = json.loads(storage.read_bytes(storage.join(self.out, "summary.json")))
        return summary

    def model(self, name: str | None = None, fold: int = -1, trusted: Sequence[str] = ()) -> "TextModel":
        """A fitted model; by default the headline model of the last fold. `trusted` is as for `load_model`."""
        from newsalpha.models.saving import load_model

        chosen = self._published(self._stage("train")).manifest.facts["folds"][fold]
        name = name or chosen["headline"]
        if name not in chosen["models"]:
            raise InputError(f"This study has no model '{name}'. {did_you_mean(name, chosen['models'])}")
        return load_model(storage.join(self.out, chosen["models"][name]["file"]), trusted)

    def _stage(self, name: str) -> Stage:
        for stage in self.stages:
            if stage.name == name:
                return stage
        raise InputError(
            f"This study has no stage '{name}', since its file has no key `{stage_named(name).only_with}`."
        )

    def _writer(self, table: str) -> Stage:
        return self._stage(WRITER[table].name)

    def context(self, stage: Stage) -> Context:
        published = {earlier.name: self._published(earlier) for earlier in upstream(stage, self.stages)}
        return Context(
            stage, self.settings, self._place(stage), published, Engine(self._spark, bool(self.settings.spark))
        )

    def _run(self, stages: Sequence[Stage], show_progress: bool) -> None:
        # Under torchrun every process trains, and only the first writes.
        publishes = os.environ.get("WORLD_SIZE", "1") == "1" or os.environ.get("RANK") == "0"
        with storage.faults_explained(), ExitStack() as held, Progress(show_progress) as progress:
            confirmations = [held.enter_context(lease(self.out))] if publishes else []
            for stage in stages:
                place = self._place(stage)
                for table in stage.writes:
                    storage.link(Place(self.out, stage.name).folder(table), place.folder(table))
                context = self.context(stage)
                if place.root != self.out and not context.is_current():
                    confirmations.append(held.enter_context(lease(place.root)))
                    context = self.context(stage)  # another study may have just published there
                if context.is_current():
                    progress.skipped(stage)
                    continue
                context.publishes = publishes
                with progress.running(stage, context):
                    try:
                        stage.function()(context)
                        for confirm in confirmations:
                            confirm()
                    except BaseException:
                        context.discard()
                        raise
                    if publishes:
                        context.publish()

    def _spark(self) -> "SparkContext":
        from newsalpha.annotate import presets, saved
        from newsalpha.core import spark

        annotator, options = self.settings.annotator, dict[str, str]()
        own = {f"spark.{key.removeprefix('spark.')}": value for key, value in self.settings.spark.items()}
        for more in (
            storage.spark_options(self.settings.paths(["annotator"])),
            saved.spark_options(annotator) if annotator else {},
            own,
        ):
            for key, value in more.items():
                is_list = key in options and key in ("spark.jars", "spark.jars.packages")
                options[key] = (
                    f"{options[key]},{value}" if is_list else str(value).lower() if isinstance(value, bool) else value
                )
        logs = self.out if storage.is_local(self.out) else tempfile.gettempdir()
        try:
            return spark.start(options, os.path.join(logs, "spark.log"))
        except spark.SparkDidNotStart as error:
            raise presets.missing_jar() if "johnsnowlabs" in str(error) else error from None

    def _place(self, stage: Stage) -> Place:
        if not (stage.shared and self.settings.store):
            return Place(self.out, stage.name)
        # Named by settings and not by data, so that new files add to the same tables. Ingest is the exception: it is
        # shared by all studies with the same symbols, whatever their prices or membership.
        lineage = [
            self._published(self._writer(table)).manifest.written[table].digest
            if table in ("symbols", "sessions")
            else self._place(self._writer(table)).root
            for table in stage.reads
        ]
        name = f"{stage.name}-{digest_of(self.settings.dump(stage.settings), lineage)}"
        return Place(storage.join(self.settings.store, name), stage.name)

    def _published(self, stage: Stage) -> Published:
        place = self._place(stage)
        manifest = place.load()
        if manifest is None or not place.is_whole(manifest):
            raise InputError(
                f"{self.out}: the stage '{stage.name}' has no output here yet. Run it, or `newsalpha run`."
            )
        return Published(place, manifest)

    def _require_consistent(self, stage: Stage) -> None:
        manifest = self._published(stage).manifest
        settings = self.settings.with_shortcuts_among(stage.shortcuts).dump(stage.settings)
        same_settings = _without_paths(manifest.settings) == _without_paths(settings)
        same_inputs = all(
            self._published(self._writer(table)).manifest.written[table].digest == version.digest
            for table, version in manifest.read.items()
        )
        if not (same_settings and same_inputs and manifest.logic_version == stage.version):
            cause = "its settings have changed" if not same_settings else "its inputs or its code have changed"
            raise InputError(
                f"{self.out}: the stage '{stage.name}' is out of date: {cause}. Run it, or `newsalpha run`."
            )


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items() if key not in _PATH_KEYS}
    return [_without_paths(inner) for inner in value] if isinstance(value, list) else value
