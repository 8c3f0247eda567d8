"""Commands for a study that is traded."""

from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load


def score(
    study: StudyFile,
    news: Annotated[
        list[str] | None, typer.Argument(metavar="[NEWS]...", help="Files beside those that the study names.")
    ] = None,
    out: Out = None,
    assignments: Set = None,
    session: Annotated[
        str | None, typer.Option(metavar="DATE", help="Default: the one after as_of or the latest news.")
    ] = None,
    positions: Annotated[
        str | None, typer.Option(metavar="FILE", help="The last session's output. Default: replay.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="DIR", help="Write DIR/SESSION.csv, and print its path.")] = None,
    trust: Annotated[list[str] | None, typer.Option(metavar="TYPE", help="A type of your own estimator.")] = None,
) -> None:
    """Print ranked signals and target positions as CSV. No JVM starts."""
    import pyarrow as pa

    from newsalpha.analysis.results.export import csv_text
    from newsalpha.storage import filesystem
    from newsalpha.storage.owned import Owned

    table = load(study, out, assignments).score(news or (), session, positions, trust or ())
    counts = (
        f"{table.score.count():,} companies scored, {table.is_signal.sum():,} signals, "
        f"{(table.weight != 0).sum():,} positions"
    )
    for line in (*table.attrs["notes"], f"Session {table.attrs['session']}: {counts}."):
        typer.echo(line, err=True)
    text = csv_text(pa.Table.from_pandas(table, preserve_index=False))
    if to:
        path = Owned(filesystem.resolve(to, ".")).write(f"{table.attrs['session']}.csv", text.encode())
        text = f"{path}\n"
    typer.echo(text, nl=False)


COMMANDS = (score,)
