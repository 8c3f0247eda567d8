"""Commands that say where a score works, and for how long."""

from typing import TYPE_CHECKING, Annotated

import typer

from newsalpha.cli.options import Out, Set, StudyFile, load

if TYPE_CHECKING:
    import pandas as pd

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, with every digit.")]
_SLICES = "year, size, liquidity, sector, hours, novelty, topic, source, company, or any column of the news."
_BINS = "For numbers: how many bands, or where they meet, such as 0.5,0.8. With 0, each value is a group."


def by(
    study: StudyFile,
    name: Annotated[str, typer.Argument(metavar="SLICE", help=_SLICES)],
    out: Out = None,
    assignments: Set = None,
    bins: Annotated[str | None, typer.Option(metavar="N|EDGES", help=_BINS)] = None,
    horizon: Annotated[int, typer.Option(min=1, help="The sessions that a return spans.")] = 1,
    csv: AsCsv = False,
) -> None:
    """Show how well the score predicts in each group of a slice."""
    frame = load(study, out, assignments).by(name, bins=_bins(bins), horizon=horizon)
    _show(frame, csv)
    typer.echo(f"Each interval is at {frame.attrs['level']:.2%}, so that all hold together at 95%.", err=True)
    for note in frame.attrs["notes"]:
        typer.echo(note, err=True)


def decay(study: StudyFile, out: Out = None, assignments: Set = None, csv: AsCsv = False) -> None:
    """Show the cumulative effect from five sessions before the news to 60 after."""
    _show(load(study, out, assignments).decay(), csv)


def _bins(written: str | None) -> int | list[float] | None:
    if written is None:
        return None
    try:
        return int(written) if written.isdecimal() else [float(edge) for edge in written.split(",") if edge]
    except ValueError:
        raise typer.BadParameter("give a whole number, or numbers with commas between.", param_hint="--bins") from None


def _show(frame: "pd.DataFrame", as_csv: bool) -> None:
    import pyarrow as pa

    from newsalpha.analysis.results.export import csv_text

    rows = frame.rename(index=str) if frame.index.dtype == object else frame
    rows = rows.reset_index(names="group" if frame.index.name in frame.columns else None)
    if as_csv:
        typer.echo(csv_text(pa.Table.from_pandas(rows)), nl=False)
        return
    correlations = dict.fromkeys(("ic", "ic_low", "ic_high", "daily_ic"), "{:+.3f}".format)
    typer.echo(rows.to_string(index=False, formatters=correlations, float_format="{:+.1f}".format, na_rep="n/a"))


COMMANDS = (by, decay)
