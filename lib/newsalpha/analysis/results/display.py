"""What a study shows of itself in a notebook or at a prompt."""

import html
from typing import NamedTuple

from newsalpha.analysis.report.saved import read_summary
from newsalpha.engine.runner import Runner
from newsalpha.errors import InputError


class Display(NamedTuple):
    """A study's name, and its verdict or why it has none."""

    name: str
    headline: str
    lines: list[str]

    def as_text(self) -> str:
        return "\n".join([f"{self.name}: {self.headline}", *self.lines])

    def as_html(self) -> str:
        title = f"<p>{html.escape(self.name)}<br><strong>{html.escape(self.headline)}</strong></p>"
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in self.lines)
        # The classes keep Jupyter from taking dollar signs for mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{paragraphs}</div>'


def display_of(study: Runner) -> Display:
    """Show the verdict only if a run would leave it as it is."""
    name = study.settings.name
    if stale := _first_stale_stage(study):
        return Display(name, "No verdict yet.", [f"The stage '{stale}' is due. Call run()."])
    verdict = read_summary(study.out)["verdict"]
    return Display(name, verdict["headline"], list(filter(None, [verdict["detail"], *verdict["advice"]])))


def _first_stale_stage(study: Runner) -> str | None:
    for stage in study.stages:
        try:
            if not study.context(stage).is_current():
                return stage.name
        except InputError:  # a run says why
            return stage.name
    return None
