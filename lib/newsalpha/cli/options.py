"""The arguments that most commands take."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from newsalpha.study import Study

StudyFile = Annotated[str, typer.Argument(metavar="STUDY.yaml", help="The study file.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="Output folder. Default: out/NAME beside the study file.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key; the value is YAML.")]


def load(path: str, out: str | None, assignments: list[str] | None) -> "Study":
    """Open the study that a command names."""
    from newsalpha.settings.loading import parse_assignment
    from newsalpha.study import Study

    return Study.load(path, out, dict(map(parse_assignment, assignments or [])))
