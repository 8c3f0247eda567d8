"""The command line. Imports wait until a command runs, to keep `--help` fast."""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from newsalpha.errors import InputError
from newsalpha.stages import STAGES, Stage

if TYPE_CHECKING:
    from newsalpha.study import Study

app = typer.Typer(
    help="From a news archive to a backtest, with nothing from the future in it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFile = Annotated[str, typer.Argument(metavar="STUDY.yaml", help="The study file.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="Output folder. Default: out/NAME beside the study file.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key; the value is YAML.")]


def _load(path: str, out: str | None, assignments: list[str] | None) -> "Study":
    from newsalpha.study import Study
    from newsalpha.studyfile import parse_assignment

    return Study.load(path, out, dict(map(parse_assignment, assignments or [])))


def _announce(study: "Study", last_stage: str) -> None:
    if last_stage == "report":
        summary = study.summary()
        for line in (*summary["notes"], summary["verdict"]["text"]):
            typer.echo(line, err=True)
        typer.echo(study.report_path)


@app.command()
def run(
    study: StudyFile,
    out: Out = None,
    assignments: Set = None,
    until: Annotated[str, typer.Option(metavar="STAGE", help="Stop after this stage.")] = "report",
) -> None:
    """Run every stage that is out of date."""
    _announce(_load(study, out, assignments).run(until, progress=True), until)


@app.command()
def synth(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    items: Annotated[int, typer.Option(min=1, help="News items in the archive.")] = 100_000,
    signal: Annotated[
        float, typer.Option(min=0, max=10, help="The next day's move after good or bad news, in daily deviations.")
    ] = 0.5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    months: Annotated[int | None, typer.Option(min=1, max=600, help="Default: grows with --items.")] = None,
    companies: Annotated[int | None, typer.Option(min=4, max=5000, help="Default: grows with --items.")] = None,
) -> None:
    """Write a synthetic archive, its market files and a study file."""
    from newsalpha.synth.write import write_synthetic

    typer.echo(write_synthetic(folder, items, signal, seed, months, companies))


@app.command()
def init(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Folders or files of data. Default: this folder.")
    ] = None,
    study: Annotated[str | None, typer.Option(metavar="FILE", help="Default: study.yaml in the first folder.")] = None,
    exchange: Annotated[str | None, typer.Option(help="Such as XNYS. Default: what the symbols suggest.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of news times that carry none.")] = None,
) -> None:
    """Write a commented study file for the data in a folder."""
    from newsalpha.setup.init import write_study

    path, to_do = write_study(paths or ["."], study, exchange, timezone)
    for line in to_do:
        typer.echo(f"to do: {line}", err=True)
    typer.echo(path)


@app.command()
def check(study: StudyFile, out: Out = None, assignments: Set = None) -> None:
    """Say what is understood of every input, without starting Spark."""
    from newsalpha.setup.check import check_study

    for line in check_study(_load(study, out, assignments).settings):
        typer.echo(line)


@app.command()
def collect(
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    first: Annotated[datetime, typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE")],
    last: Annotated[datetime, typer.Option("--to", formats=["%Y-%m-%d"], metavar="DATE")],
    market: Annotated[str | None, typer.Option(help='Such as "Main Market, Stockholm".')] = None,
    company: Annotated[str | None, typer.Option(help="The issuer's name, as the exchange writes it.")] = None,
    delay: Annotated[float, typer.Option(min=0, help="Seconds between requests.")] = 1.0,
    feed: Annotated[str | None, typer.Option(metavar="URL", help="Default: the exchange's.")] = None,
) -> None:
    """Download Nasdaq Nordic's disclosures. Run it again to resume."""
    from newsalpha.core import storage
    from newsalpha.ingest.collector import FEED, Collector

    if last < first:
        raise InputError("--to is before --from.")
    filters = {key: value for key, value in (("market", market), ("company", company)) if value}
    counts = Collector(storage.resolve(folder, "."), filters, delay, feed or FEED).collect(first.date(), last.date())
    typer.echo(", ".join(f"{what}: {count:,}" for what, count in sorted(counts.items())), err=True)
    typer.echo(f'- {{path: "{folder}/*/*.html", format: nordic, metadata: "{folder}/*/*.jsonl"}}')


def _stage_command(stage: Stage) -> Callable[..., None]:
    def command(study: StudyFile, out: Out = None, assignments: Set = None) -> None:
        _announce(_load(study, out, assignments).run_stage(stage.name, progress=True), stage.name)

    return command


for _stage in STAGES:
    app.command(_stage.name, help=f"Stage: {_stage.about[0].lower()}{_stage.about[1:]}")(_stage_command(_stage))


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="newsalpha")
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)


def run_stage(name: str) -> None:
    """The whole of a file in `jobs/`."""
    main([name, *sys.argv[1:]])
