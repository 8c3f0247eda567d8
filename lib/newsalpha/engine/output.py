"""Where each stage's output lies, and whether it still follows from the study's settings."""

import os
from collections.abc import Sequence
from contextlib import suppress

from newsalpha.engine.family import head_of_family
from newsalpha.engine.links import Links
from newsalpha.engine.manifest import Place
from newsalpha.engine.published import Published, published_at
from newsalpha.engine.stage import Pipeline, Stage
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.settings import Settings
from newsalpha.settings.changes import differences, without_paths
from newsalpha.storage import filesystem
from newsalpha.storage.parts import digest_of

# A folder in the store is named after these tables' content. Ingest, which reads only them, is then shared by all
# studies with the same symbols, whatever their prices or membership.
_NAMED_BY_CONTENT = ("symbols", "sessions")


class StudyOutput(Tables):
    """A study's published tables, in its output folder or in its `store`."""

    def __init__(self, settings: Settings, out: str | os.PathLike[str], pipeline: Pipeline) -> None:
        self.settings = settings
        self.out = filesystem.resolve(os.fspath(out), os.getcwd())
        self.pipeline = pipeline  # every stage that exists
        self.stages = pipeline.of_study(settings)
        self.links = Links(self.out, settings.store)
        self.answers_folder = filesystem.join(settings.store or head_of_family(self.out), "answers")

    def source(self, table: str) -> Published:
        return self.published(self.writer(table))

    def has(self, table: str) -> bool:
        return table in self.stages.tables()

    def stage(self, name: str) -> Stage:
        """Find a stage of this study, or say which key the study lacks for it."""
        declared = self.pipeline.named(name)
        if not any(stage.name == name for stage in self.stages):
            raise InputError(f"This study has no stage '{name}', since its file has no key `{declared.only_with}`.")
        return self.stages.named(name)

    def writer(self, table: str) -> Stage:
        """Find the stage of this study that writes a table."""
        return self.stage(self.pipeline.writer(table).name)

    def place(self, stage: Stage) -> Place:
        """Find the folder that a stage writes to under the present settings.

        A folder in the store is named by settings and not by data, so that new files add to the same tables.
        """
        if not (stage.shared and self.settings.store):
            return Place(self.out, stage.name)
        lineage = [self._name_in_store(table) for table in stage.reads]
        digest = digest_of(self.settings.dump(stage.settings), lineage)
        return Place(filesystem.join(self.settings.store, f"{stage.name}-{digest}"), stage.name)

    def _name_in_store(self, table: str) -> str:
        if table in _NAMED_BY_CONTENT:
            return self.source(table).manifest.written[table].digest
        return self.place(self.writer(table)).root

    def places(self) -> dict[Stage, Place]:
        """Find every stage's folder, except those in the store that are named after tables not yet written."""
        places = {}
        for stage in self.stages:
            with suppress(InputError):
                places[stage] = self.place(stage)
        return places

    def published(self, stage: Stage) -> Published:
        """Open a stage's output. If it has not run under these settings in the store, open where it last ran."""
        place = self.place(stage)
        if not filesystem.exists(place.manifest_path):
            place = self.links.last_place(stage) or place
        return published_at(place, self.out, stage.name)

    def require_current(self, table: str) -> None:
        """Refuse a table that does not follow from the settings and the earlier tables. Input files are not read."""
        writer = self.writer(table)
        for stage in (*self.stages.upstream(writer), writer):
            self.require_consistent(stage)

    def require_consistent(self, stage: Stage) -> None:
        """Refuse a stage's output if its settings, or the tables that it read, have changed since."""
        self.require_same_settings(stage)
        for table, then in self.published(stage).manifest.read.items():
            is_unchanged = self.has(table) and self.source(table).manifest.written[table].digest == then.digest
            if not is_unchanged:
                raise self._out_of_date(stage, "its inputs have changed")

    def require_same_settings(self, stage: Stage, ignoring: Sequence[str] = ()) -> None:
        """Refuse a stage's output if its code or settings have changed since. A changed path is no change."""
        manifest = self.published(stage).manifest
        if manifest.logic_version != stage.version:
            raise self._out_of_date(stage, "its code has changed")
        declared = self.settings.with_shortcuts_among(stage.shortcuts).dump(stage.settings)
        then = {key: without_paths(value) for key, value in manifest.settings.items() if key not in ignoring}
        now = {key: without_paths(value) for key, value in declared.items() if key not in ignoring}
        if then != now:
            examples = (f" ({key} was {old} and is {new})" for key, (old, new) in differences(then, now).items())
            raise self._out_of_date(stage, f"its settings have changed{next(examples, '')}")

    def _out_of_date(self, stage: Stage, cause: str) -> InputError:
        return InputError(f"{self.out}: the stage '{stage.name}' is out of date: {cause}. Run it, or `newsalpha run`.")
