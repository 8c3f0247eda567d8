"""The whole monitor."""

from datetime import date
from typing import Any

from newsalpha.analysis.monitor.examination import Examination
from newsalpha.analysis.monitor.page import render_monitoring
from newsalpha.analysis.report.plain import plain, to_json
from newsalpha.analysis.report.symbols import last_symbols
from newsalpha.engine.runner import Runner
from newsalpha.errors import faults_explained
from newsalpha.storage.owned import Owned
from newsalpha.trading.scoring.record import require_record

PAGE = "monitor.html"
_FIGURES = "monitor.json"


def monitor(study: Runner, folder: str, since: date | None, progress: bool) -> dict[str, Any]:
    """Bring the backtest up to date, and examine the record in a folder of targets.

    Writes the page and its figures there, and returns the figures with the path of the `page`.
    """
    with faults_explained():
        require_record(folder)
        owned = Owned(folder)
        owned.require_free([PAGE, _FIGURES])
        study.run_until("backtest", progress)
        result = Examination(study, folder, since).result()
        content: dict[str, Any] = plain(result)
        owned.write(_FIGURES, to_json(content))
        return content | {"page": owned.write(PAGE, render_monitoring(result, last_symbols(study)).encode())}
