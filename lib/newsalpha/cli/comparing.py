"""Commands that set runs side by side."""

from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load
from newsalpha.errors import InputError


def compare(
    runs: Annotated[list[str], typer.Argument(metavar="A B [C]...", help="Output folders, or study files.")],
    page: Annotated[str | None, typer.Option(metavar="FILE", help="Write the comparison as an HTML page too.")] = None,
) -> None:
    """Show how runs' settings differ, and test each against the first."""
    from newsalpha import study
    from newsalpha.analysis.comparison.lines import comparison_lines

    if len(runs) < 2:
        raise InputError("compare needs two runs or more: output folders, or study files.")
    typer.echo("\n".join(comparison_lines(study.compare(runs[0], runs[1], *runs[2:], page=page))))


def variants(
    study: StudyFile,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUES", help="Values of a key, such as backtest.hold=1,2,5. May be repeated."),
    ] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="FILE", help="A YAML file of values by key, or of a list of such grids.")
    ] = None,
    out: Out = None,
    assignments: Set = None,
) -> None:
    """Run variants of a study, sharing their common stages, and test which is best."""
    from newsalpha.analysis.comparison.grid import read_grids
    from newsalpha.analysis.comparison.lines import table_lines
    from newsalpha.analysis.comparison.records import Row
    from newsalpha.analysis.report.plain import records

    grids = read_grids(vary or [], grid)
    table = load(study, out, assignments).variants(grids, progress=True)
    rows = records(table.reset_index(names="name"), Row)
    typer.echo("\n".join(table_lines(rows, table.attrs["conclusion"])))
    typer.echo(table.attrs["page"])


COMMANDS = (compare, variants)
