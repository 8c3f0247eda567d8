"""The report stage."""

import msgspec

from newsalpha.core.context import Context
from newsalpha.report.page.render import render_report
from newsalpha.report.summary import summarise


def run(context: Context) -> None:
    summary = summarise(context)
    context.write_file("summary.json", msgspec.json.format(msgspec.json.encode(summary), indent=1))
    context.write_file("report.html", render_report(summary).encode())
