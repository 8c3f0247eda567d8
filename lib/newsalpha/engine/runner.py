"""The running of the stages that are out of date."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from newsalpha.core.processes import is_first_process
from newsalpha.engine.context import Context
from newsalpha.engine.lease import Confirm, lease
from newsalpha.engine.lending import Lenders
from newsalpha.engine.links import copy_tables
from newsalpha.engine.manifest import Place
from newsalpha.engine.output import StudyOutput
from newsalpha.engine.progress import Progress
from newsalpha.engine.published import Published, published_at, require_unchanged
from newsalpha.engine.spark_status import quiet_on_ctrl_c
from newsalpha.engine.stage import Stage
from newsalpha.engine.tasks import Engine
from newsalpha.errors import faults_explained
from newsalpha.storage import filesystem
from newsalpha.storage.owned import Owned

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Format 1 kept no receipts. A file that its manifest lists counts as ours if it holds the mark of its kind.
_MARKS_OF_FORMAT_1 = {"html": b"newsalpha", "json": b'"verdict"', "safetensors": b'"format_version"'}
_FOLD_ENDING = re.compile(r"-fold\d+\.safetensors$")
_LIST_OPTIONS = ("spark.jars", "spark.jars.packages")


class Runner(StudyOutput):
    """Brings a study's output up to date."""

    def run_until(self, name: str, show_progress: bool = False) -> None:
        """Run every stage that is out of date, up to and including this one."""
        stages = self.stages.stages
        self.run_stages(stages[: stages.index(self.stage(name)) + 1], show_progress)

    def run_alone(self, name: str, show_progress: bool = False) -> None:
        """Run one stage on what the earlier ones have published."""
        stage = self.stage(name)
        needed = self.stages.upstream(stage)
        for earlier in needed:
            if not earlier.implied:
                self.require_consistent(earlier)
        implied = [earlier for earlier in needed if earlier.implied]
        self.run_stages([*implied, stage], show_progress)

    def run_stages(
        self, stages: Sequence[Stage], show_progress: bool = False, lenders: Lenders | None = None
    ) -> list[Stage]:
        """Run those of these stages that are out of date, in the given order, and return them.

        A stage whose output one of the `lenders` has is copied, and not run.
        """
        with faults_explained(), ExitStack() as leases, Progress(show_progress) as progress:
            run = _Run(self, leases, progress, lenders)
            if is_first_process():
                run.hold(self.out)
                for stage in stages:
                    self._require_free(stage)
            for stage in stages:
                run.bring_up_to_date(stage)
        return run.executed

    def context(self, stage: Stage, looked_up: dict[str, Published] | None = None) -> Context:
        """Make what a stage's function is given.

        `looked_up` keeps the earlier stages' output between calls, since on S3 each takes a request per table.
        """
        looked_up = {} if looked_up is None else looked_up
        upstream = self.stages.upstream(stage)
        for earlier in upstream:
            if earlier.name not in looked_up:
                looked_up[earlier.name] = self.published(earlier)
        return Context(
            stage=stage,
            settings=self.settings,
            place=self.place(stage),
            upstream={earlier.name: looked_up[earlier.name] for earlier in upstream},
            writers={table: self.writer(table).name for table in stage.reads},
            engine=Engine(start=self.start_spark, is_configured=bool(self.settings.spark)),
            home=self.out,
            answers_folder=self.answers_folder,
        )

    def start_spark(self, *more_options: Mapping[str, str]) -> "SparkSession":
        """Return the running Spark, or start one with the options of the stages, these, and the study's own."""
        from newsalpha.engine import spark_start

        of_stages = [stage.spark_options(self.settings) for stage in self.stages if stage.spark_options]
        options = _merged_options(*of_stages, *more_options, self._own_spark_options())
        log_folder = self.out if filesystem.is_local(self.out) else tempfile.gettempdir()
        try:
            return spark_start.start(options, os.path.join(log_folder, "spark.log"))
        except spark_start.SparkDidNotStart as error:
            for stage in self.stages:
                explained = stage.explain_spark_failure(str(error)) if stage.explain_spark_failure else None
                if explained:
                    raise explained from None
            raise

    def _own_spark_options(self) -> dict[str, str]:
        options = {}
        for key, value in self.settings.spark.items():
            full_key = f"spark.{key.removeprefix('spark.')}"
            options[full_key] = str(value).lower() if isinstance(value, bool) else value
        return options

    def _require_free(self, stage: Stage) -> None:
        """Refuse, before any work, if the stage would have to replace what we did not write."""
        if stage.shared and self.settings.store:
            self.links.require_free(stage, Place(self.settings.store, stage.name))
            if last_place := self.links.last_place(stage):
                require_unchanged(last_place, stage.writes, last_place.load())
            return
        place = Place(self.out, stage.name)
        manifest = place.load()
        require_unchanged(place, stage.writes, manifest)
        owned = Owned(self.out)
        if manifest and manifest.format_version == 1:
            for name in manifest.files:
                owned.adopt(name, _MARKS_OF_FORMAT_1[name.rpartition(".")[2]])
        owned.require_free([*stage.files, *self._model_files_in_the_way(stage)])

    def _model_files_in_the_way(self, stage: Stage) -> list[str]:
        if stage.model_titles is None:
            return []
        titles = stage.model_titles(self.settings)
        names = filesystem.names_in(filesystem.join(self.out, "models"))
        return [f"models/{name}" for name in names if _FOLD_ENDING.sub("", name) in titles]


class _Run:
    """One call of a runner: the leases that it holds, and what it has looked up so far."""

    def __init__(self, runner: Runner, leases: ExitStack, progress: Progress, lenders: Lenders | None) -> None:
        self.executed: list[Stage] = []
        self._runner = runner
        self._lenders = lenders
        self._leases = leases
        self._progress = progress
        self._confirmations: list[Confirm] = []
        self._looked_up: dict[str, Published] = {}

    def hold(self, folder: str) -> None:
        """Keep other runs out of a folder until this run ends."""
        self._confirmations.append(self._leases.enter_context(lease(folder)))

    def bring_up_to_date(self, stage: Stage) -> None:
        if stage.reads_facts:
            self._pool_facts(self._runner.stages.upstream(stage))
        place = self._runner.place(stage)
        context = self._prepare(stage, place)
        if self._lenders and not context.is_current() and self._lenders.lend_to(context):
            context = self._runner.context(stage, self._looked_up)
        if context.is_current() and not context.last_elsewhere:
            self._progress.skipped(stage)
        else:
            self._execute(context)
            self.executed.append(stage)
        self._pool_facts([stage])
        if is_first_process() and stage.shared:
            self._runner.links.record(stage, place)
            self._runner.links.link(stage, place)

    def _pool_facts(self, stages: Sequence[Stage]) -> None:
        """Let these stages exchange what they record with related studies, which may change their manifests."""
        for stage in stages:
            if stage.pool_facts and is_first_process():
                stage.pool_facts(self._runner)
                self._looked_up.pop(stage.name, None)

    def _prepare(self, stage: Stage, place: Place) -> Context:
        """Make the stage's context, after locking its folder in the store and filling a new one if need be."""
        runner = self._runner
        former_place = runner.links.leave_for(stage, place) if is_first_process() else None
        context = runner.context(stage, self._looked_up)
        is_in_store = place.root != runner.out
        if is_in_store and (former_place or not context.is_current()):
            self.hold(place.root)
            require_unchanged(place, stage.writes, place.load())
            context = runner.context(stage, self._looked_up)  # another study may have just published there
        if former_place and stage.is_irreplaceable:
            copy_tables(stage, former_place, place)
            context = runner.context(stage, self._looked_up)
            context.last_elsewhere = published_at(former_place, runner.out, stage.name)
        return context

    def _execute(self, context: Context) -> None:
        """Run the stage's function, and publish all of its output or none."""
        context.notices += context.damage()
        with self._progress.running(context):
            try:
                with quiet_on_ctrl_c():
                    import_module(context.stage.module).run(context)
                for confirm_lease in self._confirmations:
                    confirm_lease()
            except BaseException:
                context.discard()
                raise
            if is_first_process():
                context.publish()
        for notice in context.notices:
            self._progress.say(notice)


def _merged_options(*sources: Mapping[str, str]) -> dict[str, str]:
    """A later value replaces an earlier one, except in the lists of jars, which are joined."""
    options: dict[str, str] = {}
    for source in sources:
        for key, value in source.items():
            extends_a_list = key in options and key in _LIST_OPTIONS
            options[key] = f"{options[key]},{value}" if extends_a_list else value
    return options
