"""Commands that set runs side by side."""

from typing import Annotated

import typer


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="An output folder, or a study file.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Another.")],
) -> None:
    """Show how two runs' settings differ, and test their returns."""
    from newsalpha import study
    from newsalpha.analysis.results.compare import comparison_lines

    typer.echo("\n".join(comparison_lines(study.compare(first, second))))


COMMANDS = (compare,)
