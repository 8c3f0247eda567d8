"""A study: its settings, where its output lives, and the running of what is out of date."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from newsalpha.core import storage
from newsalpha.core.context import Context, Tables
from newsalpha.core.lease import lease
from newsalpha.core.manifest import Place, Published
from newsalpha.core.parts import digest_of
from newsalpha.core.tasks import Engine
from newsalpha.errors import InputError, did_you_mean, faults_explained
from newsalpha.progress import Progress
from newsalpha.settings import Settings, Sweep
from newsalpha.settings.models import FILE_PARAMETERS
from newsalpha.stages import WRITER, Stage, stage_named, stages_of, upstream
from newsalpha.studyfile import checked, load_settings

if TYPE_CHECKING:
    import pandas as pd
    from pyspark import SparkContext

    from newsalpha.models.base import TextModel


AUDIT_SCRATCH = ".audit"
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
        needed = upstream(stage, self.stages)
        for earlier in needed:
            if not earlier.implied:
                self._require_consistent(earlier)
        self._run([*(earlier for earlier in needed if earlier.implied), stage], progress)
        return self

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """A published table as a pandas DataFrame. No JVM is started."""
        if name not in WRITER:
            raise InputError(f"There is no table '{name}'. {did_you_mean(name, WRITER)}")
        frame: pd.DataFrame = self.read(name, columns).to_pandas()
        return frame

    def source(self, table: str) -> Published:
        return self._published(self._writer(table))

    def has(self, table: str) -> bool:
        return any(table in stage.writes for stage in self.stages)

    def is_current(self, table: str) -> bool:
        """Whether the table follows from the settings and from the earlier tables. Input files are not looked at."""
        try:
            for stage in (*upstream(self._writer(table), self.stages), self._writer(table)):
                self._require_consistent(stage)
        except InputError:
            return False
        return True

    def summary(self) -> dict[str, Any]:
        """Every figure of the report."""
        return read_summary(self.out)

    def sweep(self, **grid: Any) -> "pd.DataFrame":
        """Backtest each combination of these values of the keys under `sweep`, such as `hold=[1, 2, 3]`."""
        given = {key: values if isinstance(values, str | int | float) else list(values) for key, values in grid.items()}
        swept = Study(self.settings.model_copy(update={"sweep": checked(Sweep, given, "sweep")}), self.out)
        return swept.run("backtest").table("sweep")

    def score(
        self,
        news: Sequence[str | os.PathLike[str]] = (),
        session: date | str | None = None,
        positions: str | os.PathLike[str] | None = None,
        trusted: Sequence[str] = (),
    ) -> "pd.DataFrame":
        """Ranked signals and target positions for a session: by default the one that the latest news belongs to."""
        from newsalpha.scoring.targets import targets

        paths = [os.fspath(path) for path in ([news] if isinstance(news, str | os.PathLike) else news)]
        with faults_explained():
            return targets(
                self, paths, _day(session) if session else None, os.fspath(positions) if positions else None, trusted
            )

    def explain(self, symbol: str, day: date | str) -> str:
        """A company's session, from its stories to its position."""
        from newsalpha.results.explain import explain

        return "\n".join(explain(self, symbol, _day(day)))

    def export(self, *tables: str, to: str | os.PathLike[str] | None = None, format: str = "csv") -> list[str]:
        """Write tables as `csv` or `parquet`, by default the results into `export/`, and return their paths."""
        from newsalpha.results.export import export

        with faults_explained():
            return export(
                self,
                tables,
                storage.resolve(os.fspath(to), os.getcwd()) if to else storage.join(self.out, "export"),
                format,
            )

    def audit(self, cuts: int = 3, shuffles: int = 19, progress: bool = False) -> dict[str, Any]:
        """Run the study, look for look-ahead by its effects, and return what audit.json holds."""
        from newsalpha.audit.run import audit

        return audit(self.run(progress=progress), cuts, shuffles, Progress(progress).say)

    def clean(self, dry_run: bool = False) -> dict[str, int]:
        """Delete the files that no manifest and no current Delta version names. Returns each one's size."""
        from newsalpha.core import vacuum

        if not storage.exists(storage.join(self.out, "manifests")) and not storage.exists(
            storage.join(self.out, "tables")
        ):
            raise InputError(f"{self.out}: there is no output here.")
        with faults_explained(), ExitStack() as held:
            held.enter_context(lease(self.out))
            places = {}
            for stage in self.stages:
                with suppress(InputError):  # its folder in the store is named after tables that do not exist yet
                    places[stage] = self._place(stage)
            roots = {place.root for place in places.values() if storage.exists(place.root)}
            for root in roots - {self.out}:
                held.enter_context(lease(root))
            readers = [manifest for place in places.values() if (manifest := place.load())]
            unused = dict(
                file for stage, place in places.items() for file in vacuum.unused_files(place, stage.writes, readers)
            )
            unused |= dict(file for root in roots for file in vacuum.drafts(root))
            if not dry_run:
                storage.delete_folder(storage.join(self.out, AUDIT_SCRATCH))
                for path in unused:
                    storage.delete(path)
        return unused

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
        with faults_explained(), ExitStack() as held, Progress(show_progress) as progress:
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
        return _whole(self._place(stage), self.out, stage.name)

    def require_same_settings(self, table: str, ignoring: Sequence[str] = ()) -> None:
        self._require_same_settings(self._writer(table), ignoring)

    def _require_same_settings(self, stage: Stage, ignoring: Sequence[str] = ()) -> None:
        manifest = self._published(stage).manifest
        if manifest.logic_version != stage.version:
            raise self._out_of_date(stage, "its code has changed")
        both = manifest.settings, self.settings.with_shortcuts_among(stage.shortcuts).dump(stage.settings)
        then, now = ({key: _without_paths(value) for key, value in one.items() if key not in ignoring} for one in both)
        if then != now:
            raise self._out_of_date(stage, "its settings have changed")

    def _require_consistent(self, stage: Stage) -> None:
        self._require_same_settings(stage)
        for table, version in self._published(stage).manifest.read.items():
            if not self.has(table) or self.source(table).manifest.written[table].digest != version.digest:
                raise self._out_of_date(stage, "its inputs have changed")

    def _out_of_date(self, stage: Stage, cause: str) -> InputError:
        return InputError(f"{self.out}: the stage '{stage.name}' is out of date: {cause}. Run it, or `newsalpha run`.")


def _whole(place: Place, out: str, stage: str) -> Published:
    manifest = place.load()
    if manifest is None or not place.is_whole(manifest):
        raise InputError(f"{out}: the stage '{stage}' has no output here yet. Run it, or `newsalpha run`.")
    return Published(place, manifest)


def read_summary(out: str) -> dict[str, Any]:
    return dict(json.loads(storage.read_bytes(_whole(Place(out, "report"), out, "report").file("summary.json"))))


def _day(given: date | str) -> date:
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f"'{given}' is not a date. Write it like 2020-01-31.") from None


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items() if key not in _PATH_KEYS}
    return [_without_paths(inner) for inner in value] if isinstance(value, list) else value
