"""What a section of the report declares, and the registry of sections."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from newsalpha.analysis.report.page.plots import Figure
from newsalpha.analysis.report.summary import Summary
from newsalpha.core.registry import Registry


@dataclass(frozen=True, kw_only=True)
class Section:
    """One part of the page. The module `sections/NAME.py` holds it as SECTION, and `NAME.html` beside it shows it.

    The template is given `summary`, what `values` returns, and `anchor`, which its heading takes as its id. It shows
    the figures by name, with the macros `plot` and `plots`, and its tables with `table`.
    """

    title: str  # in the navigation
    position: int  # sections come in rising order
    is_in: Callable[[Summary], bool] = lambda summary: True  # whether a study has this section
    figures: Callable[[Summary], Iterable[tuple[str, Figure]]] = lambda summary: ()  # under names unique in the page
    values: Callable[[Summary], Mapping[str, object]] = lambda summary: {}


SECTIONS: Registry[Section] = Registry(
    noun="report section", package="newsalpha.analysis.report.page.sections", attribute="SECTION"
)


def sections_of(summary: Summary) -> dict[str, Section]:
    """Return the sections that a study has, by name and in the page's order."""
    present = [(name, section) for name, section in SECTIONS.all().items() if section.is_in(summary)]
    return dict(sorted(present, key=lambda entry: entry[1].position))


def template_of(name: str) -> str:
    """Read the template that lies beside a section's module."""
    content = pkgutil.get_data(f"{SECTIONS.package}.{name}", f"{name}.html")
    assert content is not None  # only a loader that reads no files gives None
    return content.decode()
