"""What is declared about a stage, and the order in which the stages depend on each other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from newsalpha.errors import InputError, did_you_mean

if TYPE_CHECKING:  # `--help` lists the stages, and must not wait for pydantic
    from newsalpha.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One step of a study. It runs again when its settings, input files, input tables or version change."""

    name: str
    about: str  # one sentence, for `--help`
    module: str  # holds `run(context)`, and is imported only when the stage runs
    version: int  # raise it when the same inputs would give another result
    settings: tuple[str, ...]  # the keys of the study file that it may read; each `path` in them is an input file
    reads: tuple[str, ...]  # tables
    writes: tuple[str, ...]  # tables
    files: tuple[str, ...] = ()  # what it writes beside its tables, apart from models
    spark: bool = False  # whether large inputs send its work to Spark
    shared: bool = False  # whether it is kept in the study's `store`, if that names one
    only_with: str | None = None  # a study without this key has no such stage
    shortcuts: tuple[str, ...] | None = None  # the shortcuts that concern it; None for all
    implied: bool = False  # whether a later stage that is asked for alone runs it first
    is_irreplaceable: bool = False  # its input files may be gone, so a new folder in a store starts from the last one
    reads_facts: bool = False  # whether it also depends on the manifests of all earlier stages
    pool_facts: "Callable[[Any], None] | None" = None  # given the study; joins its facts with related studies'
    added_versions: "Callable[[Settings], Mapping[str, int]] | None" = None  # of other packages' code that it runs
    model_titles: "Callable[[Settings], set[str]] | None" = None  # the models that it saves in `models/`
    spark_options: "Callable[[Settings], Mapping[str, str]] | None" = None  # needed from the moment Spark starts
    explain_spark_failure: Callable[[str], InputError | None] | None = None  # given why Spark did not start


@dataclass(frozen=True)
class Pipeline:
    """Stages in running order."""

    stages: tuple[Stage, ...]

    def __iter__(self) -> Iterator[Stage]:
        return iter(self.stages)

    def tables(self) -> list[str]:
        """List every table that a stage writes."""
        return [table for stage in self for table in stage.writes]

    def named(self, name: str) -> Stage:
        """Find a stage by its name."""
        for stage in self:
            if stage.name == name:
                return stage
        raise InputError(f"There is no stage '{name}'. {did_you_mean(name, (stage.name for stage in self))}")

    def writer(self, table: str) -> Stage:
        """Find the stage that writes a table."""
        for stage in self:
            if table in stage.writes:
                return stage
        raise InputError(f"There is no table '{table}'. {did_you_mean(table, self.tables())}")

    def of_study(self, settings: "Settings") -> "Pipeline":
        """Keep the stages that a study has, and let each read only the tables that the study has."""
        present = [stage for stage in self if not stage.only_with or getattr(settings, stage.only_with)]
        written = {table for stage in present for table in stage.writes}
        narrowed = (replace(stage, reads=tuple(name for name in stage.reads if name in written)) for stage in present)
        return Pipeline(tuple(narrowed))

    def upstream(self, stage: Stage) -> list[Stage]:
        """List the stages that this one depends on, directly or not, in running order."""
        wanted = set(stage.reads)
        needed = []
        for earlier in reversed(self.stages):
            if wanted.intersection(earlier.writes):
                needed.append(earlier)
                wanted.update(earlier.reads)
        return needed[::-1]
