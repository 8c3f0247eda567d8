"""Running the variants of a study, each in a folder of its own, and setting them in one table."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa

from newsalpha.analysis.comparison.compare import compare_runs
from newsalpha.analysis.comparison.grid import Choice, Grid, Point, point_with, points_of
from newsalpha.analysis.comparison.page import write_page
from newsalpha.analysis.comparison.records import Comparison
from newsalpha.analysis.comparison.runs import Run
from newsalpha.analysis.report.plain import plain
from newsalpha.analysis.results.export import csv_text
from newsalpha.engine.family import mark_as_reading_other_files, variant_folder, variant_folders
from newsalpha.engine.lease import lease
from newsalpha.engine.lending import Lenders
from newsalpha.engine.progress import Progress
from newsalpha.engine.runner import Runner
from newsalpha.engine.stage import Stage
from newsalpha.errors import InputError
from newsalpha.settings.changes import paths_in, with_hidden_defaults
from newsalpha.storage.owned import Owned

PAGE = "variants.html"
TABLE = "variants.csv"
_AS_IT_IS = "the study"

SomeStudy = TypeVar("SomeStudy", bound=Runner)
Derive = Callable[[Mapping[str, object], str], SomeStudy]  # makes the study with some changes, in an output folder


class Variant(NamedTuple):
    point: Point
    study: Runner


def run_variants(
    study: Runner, grids: Grid | Sequence[Grid], derive: Derive[Runner], show_progress: bool
) -> pd.DataFrame:
    """Run a study and its variants, compare them, and write the table and the page into the study's folder."""
    variants = _variants_of(study, points_of(grids), derive)
    owned = Owned(study.out)
    owned.require_free([PAGE, TABLE])

    # No report is written until all have been backtested, so that each counts the trials of all.
    study.run_stages(_before_the_report(study), show_progress)
    with lease(study.out), Progress(show_progress) as progress:
        _backtest_all(study, variants, progress)
        progress.say(f"Writing {len(variants) + 1} reports.")
        for variant in variants:
            with _blaming(variant.point):
                variant.study.run_stages([variant.study.stage("report")])
    study.run_stages([study.stage("report")])

    studies = [study, *(variant.study for variant in variants)]
    names = [_AS_IT_IS, *(variant.point.name for variant in variants)]
    with lease(study.out):
        comparison = compare_runs([Run(one.out, study.pipeline) for one in studies], names)
        table = _table(comparison, study, variants)
        owned.write(TABLE, csv_text(pa.Table.from_pandas(table.reset_index())).encode())
        write_page(comparison, study.settings.name, owned.path(PAGE))
    table.attrs = {"best": comparison.best, "conclusion": comparison.conclusion, "page": owned.path(PAGE)}
    return table


def open_variant(study: Runner, changes: Mapping[str, object], derive: Derive[SomeStudy]) -> SomeStudy:
    """Open a variant that has been run, with the settings that it was run with."""
    point = point_with(changes)
    if variant_folder(study.out, point.assignments) not in variant_folders(study.out):
        raise InputError(
            f"No variant {point.name} has been run. Give just the keys and values that name a row of `variants`."
        )
    return _variant_at(study, point, derive)


def _variants_of(study: Runner, points: Sequence[Point], derive: Derive[Runner]) -> list[Variant]:
    """Check the settings of every variant, before any work. One that repeats another, or the study, is left out."""
    seen = {_choices_in(_variant_at(study, Point(()), derive))}
    variants = []
    for point in points:
        variant = _variant_at(study, point, derive)
        if _choices_in(variant) not in seen:
            seen.add(_choices_in(variant))
            variants.append(Variant(point, variant))
    if not variants:
        raise InputError("variants: each has the study's own settings, so there is nothing to compare.")
    folders = [variant.study.out for variant in variants]
    if len(set(folders)) < len(folders):
        raise InputError("variants: give the DataFrames for one key in one list, so that each has its own number.")
    return variants


def _variant_at(study: Runner, point: Point, derive: Derive[SomeStudy]) -> SomeStudy:
    """Make one variant. It gets no sweep unless the study asks for one, since all that it shows would be trials."""
    no_sweep: dict[str, object] = {} if study.settings.sweep else {"sweep": {}}
    in_order = ", ".join(sorted(point.assignments))  # so that another order of the keys outdates no report
    changes = {"name": f"{study.settings.name}: {in_order}", **no_sweep, **point.changes}
    with _blaming(point):
        return derive(changes, variant_folder(study.out, point.assignments))


def _choices_in(study: Runner) -> str:
    return study.settings.model_dump_json(exclude={"name"})


def _before_the_report(study: Runner) -> list[Stage]:
    return [stage for stage in study.stages if stage.name != "report"]


def _backtest_all(study: Runner, variants: Sequence[Variant], progress: Progress) -> None:
    """Bring each variant up to date, with what it has in common with the study or with one before it."""
    lenders = Lenders()
    lenders.add(study, _before_the_report(study))
    paths_of_study = paths_in(study.settings.model_dump(mode="json"))
    for number, (point, variant) in enumerate(variants, start=1):
        started = time.perf_counter()
        if paths_in(variant.settings.model_dump(mode="json")) != paths_of_study:
            mark_as_reading_other_files(variant.out)
        stages = _before_the_report(variant)
        with _blaming(point):
            executed = variant.run_stages(stages, lenders=lenders)
        lenders.add(variant, stages)
        work = ", ".join(stage.name for stage in executed) or "up to date"
        progress.say(f"{f'{number}/{len(variants)}':<10} {time.perf_counter() - started:5.1f} s  {point.name}: {work}")


@contextmanager
def _blaming(point: Point) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The variant {point.name}: {error}") from None


def _table(comparison: Comparison, study: Runner, variants: Sequence[Variant]) -> pd.DataFrame:
    """Put a column for each varied key before the comparison's table."""
    table = pd.DataFrame(plain(comparison.table)).set_index("name").rename_axis("variant")
    table = table.astype({name: float for name, values in table.items() if values.isna().all()})
    keys = dict.fromkeys(key for variant in variants for key in variant.point.changes)
    members = [Variant(Point(()), study), *variants]
    values = pd.DataFrame({key: _values_of(key, members) for key in keys}, index=table.index)
    return pd.concat([values, table], axis=1)


def _values_of(key: str, members: Sequence[Variant]) -> list[object]:
    """List a key's value in each run: as numbers if all are, and otherwise as text."""
    choices = [_choice_in(member, key) for member in members]
    if all(isinstance(choice.value, int | float | None) for choice in choices):
        return [choice.value for choice in choices]
    return [None if choice.value is None else choice.spelling for choice in choices]


def _choice_in(member: Variant, key: str) -> Choice:
    """Find the value that a variant was given, or else the one that it has from the study."""
    for choice in member.point.choices:
        if choice.key == key:
            return choice
    value = with_hidden_defaults(member.study.settings.model_dump(mode="json")).get(key)
    return Choice(key, value, spelling=str(value))
