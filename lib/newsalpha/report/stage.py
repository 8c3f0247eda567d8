"""The report stage."""

from newsalpha.core.context import Context
from newsalpha.report.page.render import render_report
from newsalpha.report.plain import to_json
from newsalpha.report.summary import summarise


def run(context: Context) -> None:
    summary = summarise(context)
    context.write_file("summary.json", to_json(summary))
    context.write_file("report.html", render_report(summary).encode())
