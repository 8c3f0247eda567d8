"""The command line. Each module lists its `COMMANDS`. Imports wait until a command runs, to keep `--help` fast."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

import typer

from newsalpha.cli import cluster, comparing, live, results, running, setup, slicing
from newsalpha.errors import InputError, faults_explained
from newsalpha.stages import PIPELINE

EXIT_BAD_INPUT = 2

app = typer.Typer(
    help="From a news archive to a backtest, with nothing from the future in it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _module in (running, setup, results, slicing, comparing, live, cluster):
    for _command in _module.COMMANDS:
        app.command()(_command)
for _stage in PIPELINE:
    app.command(_stage.name, help=f"Stage: {_stage.about[0].lower()}{_stage.about[1:]}")(running.stage_command(_stage))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A fault that the user can mend is printed as one line, without a traceback."""
    gc.set_threshold(100_000)  # the libraries' imports alone would set off hundreds of collections
    atexit.register(gc.freeze)  # nor is there anything to gain from one at the end
    if sys.platform == "linux":  # Arrow's own allocator takes huge pages, and clearing them costs more than they save
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        with faults_explained():
            app(arguments, prog_name="newsalpha")
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(EXIT_BAD_INPUT)


def run_stage(name: str) -> None:
    """Run one stage with this process's arguments. Each file in `jobs/` calls this."""
    main([name, *sys.argv[1:]])
