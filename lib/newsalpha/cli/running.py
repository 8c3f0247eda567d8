"""Commands that run a study's stages, and tidy up after them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load
from newsalpha.engine.stage import Stage

if TYPE_CHECKING:
    from newsalpha.study import Study


def run(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    until: Annotated[str, typer.Option(metavar="STAGE", help="Stop after this stage.")] = "report",
) -> None:
    """Run every stage that is out of date."""
    _announce(load(study, out, assignments).run(until, progress=True), until)


def clean(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and delete none.")] = False,
) -> None:
    """Delete replaced and abandoned files. What a manifest names is spared."""
    files = load(study, out, assignments).clean(dry_run)
    if dry_run:
        for path in files:
            typer.echo(path)
    verb = "Would free" if dry_run else "Freed"
    typer.echo(f"{verb} {sum(files.values()) / 1e6:,.1f} MB in {len(files):,} files.", err=True)


def stage_command(stage: Stage) -> Callable[..., None]:
    """Make the command that runs one stage."""

    def command(study: StudyFile, out: Out = None, assignments: Set = None) -> None:
        _announce(load(study, out, assignments).run_stage(stage.name, progress=True), stage.name)

    return command


def _announce(study: "Study", last_stage: str) -> None:
    """Print the notes, the verdict and the report's path, if the run went that far."""
    if last_stage == "report":
        summary = study.summary()
        for line in (*summary["notes"], summary["verdict"]["text"]):
            typer.echo(line, err=True)
        typer.echo(study.report_path)


COMMANDS = (run, clean)
