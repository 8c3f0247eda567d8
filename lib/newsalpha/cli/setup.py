"""Commands that get data and a study file ready."""

from datetime import datetime
from typing import Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load
from newsalpha.errors import InputError


def init(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Folders or files of data. Default: this folder.")
    ] = None,
    study: Annotated[str | None, typer.Option(metavar="FILE", help="Default: study.yaml in the first folder.")] = None,
    exchange: Annotated[str | None, typer.Option(help="Such as XNYS. Default: what the symbols suggest.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of news times that carry none.")] = None,
) -> None:
    """Write a commented study file for the data in a folder."""
    from newsalpha.tools.setup.init import write_study

    path, to_do = write_study(paths or ["."], study, exchange, timezone)
    for line in to_do:
        typer.echo(f"to do: {line}", err=True)
    typer.echo(path)


def check(study: StudyFile, out: Out = None, assignments: Set = None) -> None:
    """Say what is understood of every input, and count the calls to a language model."""
    from newsalpha.tools.setup.check import check_study

    loaded = load(study, out, assignments)
    loaded.copy_news_from_spark()
    for line in check_study(loaded.settings, loaded):
        typer.echo(line)


def synth(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    items: Annotated[int, typer.Option(min=1, help="News items in the archive.")] = 100_000,
    signal: Annotated[
        float, typer.Option(min=0, max=10, help="The next day's move after good or bad news, in daily deviations.")
    ] = 0.5,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    months: Annotated[int | None, typer.Option(min=1, max=600, help="Default: grows with --items.")] = None,
    companies: Annotated[int | None, typer.Option(min=4, max=5000, help="Default: grows with --items.")] = None,
    ticks: Annotated[bool, typer.Option("--ticks", help="Also write trades, and trade on them.")] = False,
) -> None:
    """Write a synthetic archive, its market files and a study file."""
    from newsalpha.tools.synth.write import write_synthetic

    typer.echo(write_synthetic(folder, items, signal, seed, months, companies, ticks))


def collect(
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    first: Annotated[datetime, typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE", help="The first day.")],
    last: Annotated[datetime, typer.Option("--to", formats=["%Y-%m-%d"], metavar="DATE", help="The last day.")],
    market: Annotated[str | None, typer.Option(help='Such as "Main Market, Stockholm".')] = None,
    company: Annotated[str | None, typer.Option(help="The issuer's name, as the exchange writes it.")] = None,
    delay: Annotated[float, typer.Option(min=0, help="Seconds between requests.")] = 1.0,
    feed: Annotated[str | None, typer.Option(metavar="URL", help="Default: the exchange's.")] = None,
) -> None:
    """Download Nasdaq Nordic's disclosures. Run it again to resume."""
    from newsalpha.storage import filesystem
    from newsalpha.tools.collector import FEED, Collector

    if last < first:
        raise InputError("--to is before --from.")
    filters = {key: value for key, value in (("market", market), ("company", company)) if value}
    counts = Collector(filesystem.resolve(folder, "."), filters, delay, feed or FEED).collect(first.date(), last.date())
    typer.echo(", ".join(f"{what}: {count:,}" for what, count in sorted(counts.items())), err=True)
    typer.echo(f'- {{path: "{folder}/*/*.html", format: nordic, metadata: "{folder}/*/*.jsonl"}}')


COMMANDS = (init, check, synth, collect)
