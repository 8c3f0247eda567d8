"""The report stage."""

import json

from newsalpha.core.context import Context
from newsalpha.report.page import render
from newsalpha.report.summary import summarise


def run(context: Context) -> None:
    columns = {"labels": ["label"]}
    tables = {
        name: context.read(name, columns.get(name)).to_pandas(date_as_object=False) for name in context.stage.reads
    }
    summary = summarise(
        context.settings, tables, {name: earlier.manifest for name, earlier in context.upstream.items()}
    )
    context.write_file("summary.json", json.dumps(summary, indent=1, allow_nan=False).encode())
    context.write_file("report.html", render(summary).encode())
