"""A study's tables for scoring, which must see today's prices though no stage has run since they came."""

from collections.abc import Sequence

import pyarrow as pa

from newsalpha.engine.published import Published
from newsalpha.engine.runner import Runner
from newsalpha.engine.tables import Tables
from newsalpha.storage.schemas import conform


class WithLatestMarket(Tables):
    """The published tables, except that the market files are read again if they are here and have changed."""

    def __init__(self, study: Runner) -> None:
        self._study = study
        self.answers_folder = study.answers_folder
        self._latest: dict[str, pa.Table] = {}
        context = study.context(study.stage("market"))
        has_every_file = all(context.input_files.values())
        if has_every_file and not context.is_current():
            from newsalpha.inputs.market.load import read_market  # slow to import, and often not needed

            self._latest = read_market(context.settings, context.input_files).tables

    def has(self, table: str) -> bool:
        return self._study.has(table)

    def source(self, table: str) -> Published:
        return self._study.source(table)

    def read(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        if table not in self._latest:
            return super().read(table, columns)
        rows = conform(self._latest[table], table)
        return rows.select(list(columns)) if columns else rows
