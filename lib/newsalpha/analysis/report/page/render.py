"""One HTML page that needs no network."""

from collections.abc import Mapping
from datetime import date
from importlib.resources import files
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from newsalpha.analysis.report.page.plots import Figure
from newsalpha.analysis.report.page.section import sections_of, template_of
from newsalpha.analysis.report.page.wording import FILTERS
from newsalpha.analysis.report.summary import Summary

_TEMPLATES = files("newsalpha.analysis.report.page") / "templates"


class _RenderedSection(NamedTuple):
    anchor: str
    title: str
    html: Markup


def render_report(summary: Summary) -> str:
    """Show the tear sheet, and then each section that the study has."""
    sections = sections_of(summary)
    figures = {name: figure for section in sections.values() for name, figure in section.figures(summary)}
    environment = _environment(figures, has_calls=True)
    rendered = []
    for name, section in sections.items():
        template = environment.from_string(template_of(name))
        html = template.render(summary=summary, anchor=name, **section.values(summary))
        rendered.append(_RenderedSection(anchor=name, title=section.title, html=Markup(html)))
    return environment.get_template("report.html").render(
        name=summary.name, summary=summary, sections=rendered, **_inlined_files()
    )


def render(template: str, figures: Mapping[str, Figure], **values: object) -> str:
    """Render another page that extends page.html. `values` must hold the study's `name`."""
    return _environment(figures, has_calls=False).get_template(template).render(**values, **_inlined_files())


def _environment(figures: Mapping[str, Figure], has_calls: bool) -> jinja2.Environment:
    """With `has_calls`, each chart and table can show the call of a `Study` that returns it."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (_TEMPLATES / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": date.isoformat}
    environment.globals |= {"figures": figures, "has_calls": has_calls}
    return environment


def _inlined_files() -> dict[str, Markup]:
    """Read the style and the scripts, which go into the page itself."""
    paths = {
        "style": _TEMPLATES / "report.css",
        "script": _TEMPLATES / "report.js",
        "plotly": files("plotly") / "package_data" / "plotly.min.js",
    }
    return {name: Markup(path.read_text(encoding="utf-8")) for name, path in paths.items()}
