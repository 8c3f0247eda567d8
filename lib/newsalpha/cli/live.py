"""Commands for a study that is traded."""

from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load

EXIT_ALARM = 4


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
    to: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write DIR/SESSION.csv, print its path, and add to DIR/record.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Score though news is scarce or prices are stale.")] = False,
    trust: Annotated[list[str] | None, typer.Option(metavar="TYPE", help="A type of your own estimator.")] = None,
) -> None:
    """Print ranked signals and target positions as CSV. No JVM starts."""
    from newsalpha.analysis.monitor.targets_file import targets_csv

    table = load(study, out, assignments).score(news or (), session, positions, trust or (), to=to, force=force)
    counts = (
        f"{table.score.count():,} companies scored, {table.is_signal.sum():,} signals, "
        f"{(table.weight != 0).sum():,} positions"
    )
    for line in (*table.attrs["notes"], f"Session {table.attrs['session']}: {counts}."):
        typer.echo(line, err=True)
    typer.echo(f"{table.attrs['path']}\n" if to else targets_csv(table), nl=False)


def monitor(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    targets: Annotated[
        str | None,
        typer.Option("--from", metavar="DIR", help="The folder of `score --to`. Default: OUT/targets."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Alarms that began before this day have been dealt with.")
    ] = None,
) -> None:
    """Set recorded targets against the backtest, and test for drift and decay. Exits with 4 on an alarm."""
    found = load(study, out, assignments).monitor(targets, since, progress=True)
    alarms = [f"{check['name']}: {check['detail']}" for check in found["checks"] if check["outcome"] == "alarm"]
    for line in (*found["notes"], *alarms, found["verdict"]):
        typer.echo(line, err=True)
    typer.echo(found["page"])
    if alarms:
        raise typer.Exit(EXIT_ALARM)


COMMANDS = (score, monitor)
