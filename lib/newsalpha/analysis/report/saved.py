"""The files that the report stage has written, read again."""

import json
from typing import Any

from newsalpha.engine.manifest import Place
from newsalpha.engine.published import published_at
from newsalpha.storage import filesystem


def read_summary(out: str) -> dict[str, Any]:
    """Read summary.json from an output folder, as the plain values that users get."""
    return dict(json.loads(_read(out, "summary.json")))


def read_page(out: str) -> str:
    return _read(out, "report.html").decode()


def _read(out: str, name: str) -> bytes:
    report = published_at(Place(out, "report"), out, "report")
    return filesystem.read_bytes(report.file(name))
