"""A finished run, opened from its output folder alone."""

from typing import Any

import msgspec
import pandas as pd

from newsalpha.analysis.report.choices import Choices
from newsalpha.analysis.report.performance import benchmark, day_of_ruin
from newsalpha.analysis.report.saved import read_summary
from newsalpha.core.statistics.ratios import BASIS_POINTS
from newsalpha.engine.links import Links
from newsalpha.engine.manifest import Place
from newsalpha.engine.published import Published
from newsalpha.engine.stage import Pipeline
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError


class _Evaluation(msgspec.Struct):
    forward_ic: float | None


class _Stage(msgspec.Struct):
    fingerprint: str


class _Deflation(msgspec.Struct):
    trials: int | None = None
    probability: float | None = None


class _Backtest(msgspec.Struct):
    deflated_sharpe: _Deflation = msgspec.field(default_factory=_Deflation)


class _Verdict(msgspec.Struct):
    kind: str | None = None


class _Events(msgspec.Struct):
    after_cutoff: object = None  # not None if the model may know some of the test period


class _Summary(msgspec.Struct):
    """What a comparison needs of summary.json. It asks for no more, so that those of earlier releases can be read."""

    settings: dict[str, Any]
    evaluation: _Evaluation
    backtest: _Backtest
    verdict: _Verdict
    events: _Events = msgspec.field(default_factory=_Events)
    shortcuts: list[str] = []
    provenance: dict[str, _Stage] = {}


class Run(Tables):
    """A run's summary, its daily returns by session, and the tables that its report was made from."""

    def __init__(self, out: str, pipeline: Pipeline) -> None:
        self.out = out
        self._pipeline = pipeline
        self._sources: dict[str, Published] = {}  # by stage
        self.summary = msgspec.convert(read_summary(out), _Summary)
        choices = Choices.among(self.summary.settings)
        self.hold = choices.backtest.hold
        self.entry = choices.entry
        returns = self.read("returns").to_pandas(date_as_object=False)
        self.ruined_on = day_of_ruin(returns)
        self.returns: pd.DataFrame = returns.assign(expected=benchmark(returns)).set_index("session")
        self.net_bps = self.returns.net * BASIS_POINTS
        self.alpha_bps = (self.returns.net - self.returns.expected) * BASIS_POINTS

    @property
    def horizon(self) -> int:
        """The sessions over which the run's verdict tests its score."""
        of_labels = int(self.summary.settings.get("labels", {}).get("horizon", 1))
        return of_labels if self.has("predictions") else max(of_labels, self.hold)

    def has(self, table: str) -> bool:
        needed_key = self._pipeline.writer(table).only_with
        return needed_key is None or bool(self.summary.settings.get(needed_key))

    def source(self, table: str) -> Published:
        stage = self._pipeline.writer(table)
        if stage.name not in self._sources:
            place = Links(self.out, store=None).last_place(stage) or Place(self.out, stage.name)
            manifest = place.load()
            # Another study may bring a store's prices up to date, which does not outdate this run.
            reported = None if stage.shared else self.summary.provenance.get(stage.name)
            if manifest is None or (reported and reported.fingerprint != manifest.fingerprint):
                what = "the backtest" if stage.name == "backtest" else f"the stage '{stage.name}'"
                raise InputError(f"{self.out}: the report is older than {what}. Use `newsalpha run` first.")
            self._sources[stage.name] = Published(place, manifest)
        return self._sources[stage.name]
