"""Commands that look into a finished run."""

from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load

EXIT_LOOK_AHEAD = 3


def explain(
    study: StudyFile,
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL", help="A symbol, or a company's identifier.")],
    day: Annotated[str, typer.Argument(metavar="DATE", help="The session, such as 2020-01-31.")],
    out: Out = None,
    assignments: Set = None,
) -> None:
    """Trace a company's session, from its stories to its position."""
    typer.echo(load(study, out, assignments).explain(symbol, day))


def export(
    study: StudyFile,
    tables: Annotated[list[str] | None, typer.Argument(metavar="[TABLE]...", help="Default: the results.")] = None,
    out: Out = None,
    assignments: Set = None,
    file_format: Annotated[str, typer.Option("--format", metavar="FORMAT", help="csv or parquet.")] = "csv",
    to: Annotated[str | None, typer.Option(metavar="DIR", help="Default: export/ in the output folder.")] = None,
) -> None:
    """Write tables as CSV or Parquet."""
    typer.echo("\n".join(load(study, out, assignments).export(*tables or (), to=to, format=file_format)))


def audit(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    cuts: Annotated[int, typer.Option(min=1, help="Dates at which to cut the inputs and rerun.")] = 3,
    shuffles: Annotated[int, typer.Option(min=0, help="Times to train on shuffled labels.")] = 19,
) -> None:
    """Look for look-ahead, and price the study's shortcuts. Exits with 3 if it finds any."""
    loaded = load(study, out, assignments)
    found = loaded.audit(cuts, shuffles, progress=True)
    typer.echo(found["verdict"], err=True)
    typer.echo(f"{loaded.out}/audit.html")
    if found["look_ahead"]:
        raise typer.Exit(EXIT_LOOK_AHEAD)


COMMANDS = (explain, export, audit)
