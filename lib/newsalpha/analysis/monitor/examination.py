"""Every check of the monitor, in its order."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from newsalpha.analysis.monitor import decay, drift, measures
from newsalpha.analysis.monitor.alarms import STANDING_SESSIONS, YEARLY_FALSE_ALARM_RATE, Watch
from newsalpha.analysis.monitor.differences import CAUSES, Comparison
from newsalpha.analysis.monitor.present import Present
from newsalpha.analysis.monitor.realised import Realised
from newsalpha.analysis.monitor.recorded import Recorded
from newsalpha.analysis.monitor.results import CauseTotal, Check, Difference, Monitoring, Returns, Series
from newsalpha.analysis.report.plain import days as listed_days
from newsalpha.analysis.report.plain import records
from newsalpha.core.instants import MINUTE, to_micros
from newsalpha.core.version import code_version
from newsalpha.engine.output import StudyOutput
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import days_of
from newsalpha.trading.scoring.held import HEDGE
from newsalpha.trading.scoring.quiet_sessions import is_quiet
from newsalpha.trading.scoring.record import FAULTS

_ALARMING_CAUSES = ("late_news", "revised_news", "unexplained")
_NEARLY_WHOLE = 60 * MINUTE  # a session that was scored longer before its cut-off may have only part of its news


class Examination:
    """Examines the record in a folder of targets, with a study whose backtest is up to date."""

    def __init__(self, study: StudyOutput, folder: str, since: date | None) -> None:
        self._study = study
        self._sessions = sessions = study.sessions()
        self._recorded = recorded = Recorded.read(folder, study.settings, sessions)
        first, self._last = sessions.on_or_after(recorded.days[[0, -1]])
        self._watch = Watch(
            first=max(recorded.days[0], np.datetime64(since or date.min)),
            dealt_with_before=np.datetime64(since or date.min),
            standing_from=sessions.days[max(self._last - STANDING_SESSIONS + 1, 0)],
        )
        start = sessions.days[max(first - drift.PAST - measures.USUAL, 0)]
        self._present = Present(study, start, last=recorded.days[-1])
        self._strengths = self._strengths_from(start)

        stocks = recorded.rows[recorded.rows.company != HEDGE]
        positions = study.read("positions", ["company"]).to_pandas().assign(session=pd.Timestamp(recorded.days[0]))
        named = pd.concat(rows[["session", "company"]] for rows in (self._strengths, stocks, positions))
        self._market = Market.of(study, study.settings.entry, named)
        self._compared_days = np.intersect1d(recorded.scored_days, self._market.days)
        self._realised = Realised(recorded.rows, self._compared_days, self._market)

    def _strengths_from(self, start: np.datetime64) -> pd.DataFrame:
        """List the backtest's scores less their centres. Each fit's are in its own units, so they are rescaled."""
        scores = self._present.scores
        rows = scores.rows.assign(strength=scores.strengths(by_confidence=False), unit=1.0)
        if self._present.has_news:
            units = np.array([sizes.mean() if sizes.any() else 1.0 for sizes in scores.references])
            rows = rows.assign(strength=rows.strength / units[rows.fold], unit=units[rows.fold])
        return rows.loc[days_of(rows) >= start, ["session", "company", "strength", "unit"]]

    def result(self) -> Monitoring:
        differences = self._differences()
        tests = dict(self._tests())
        checks = [
            *map(self._refusals, FAULTS),
            *(self._differences_by(cause, differences) for cause in _ALARMING_CAUSES),
            *(check for check, _ in tests.values()),
        ]
        alarms = [check.name for check in checks if check.outcome == "alarm"]
        span = f"{self._watch.first} to {self._recorded.days[-1]}"
        return Monitoring(
            name=self._study.settings.name,
            code_version=code_version(),
            verdict=f"Alarm: {', '.join(alarms).replace('_', ' ')}." if alarms else f"No alarm stands, from {span}.",
            alarms=alarms,
            checks=checks,
            notes=list(self._notes()),
            yearly_false_alarm_rate=YEARLY_FALSE_ALARM_RATE,
            sessions_recorded=len(self._recorded.scored_days),
            sessions_compared=len(self._compared_days),
            returns=self._returns(),
            causes=list(_totals(differences)),
            differences=records(differences, Difference),
            series={name: series for name, (_, series) in tests.items()},
        )

    def _differences(self) -> pd.DataFrame:
        columns = list(Difference.__struct_fields__)
        if not len(self._compared_days):
            return pd.DataFrame(columns=columns)
        comparison = Comparison(
            study=self._study,
            recorded=self._recorded,
            present=self._present,
            market=self._market,
            realised=self._realised,
            days=self._compared_days,
        )
        return comparison.differences()[columns]

    def _refusals(self, fault: str) -> Check:
        headers = self._recorded.headers
        refused = [day for day, header in headers.items() if header.is_refused and fault in header.faults]
        alarm = headers[refused[-1]].faults[fault] if refused else ""
        otherwise = f"Sessions that `score` refused for this: {len(refused):,}."
        return self._watch.check(fault, np.array(refused, "datetime64[D]"), alarm, otherwise)

    def _differences_by(self, cause: str, differences: pd.DataFrame) -> Check:
        if not len(self._compared_days):
            return Check(name=cause, outcome="untested", detail="No recorded session has prices yet.")
        rows = differences[differences.cause == cause]
        count = f"Differences of this kind: {len(rows):,}"
        last = f", the last for {rows.company.iloc[-1]} on {days_of(rows)[-1]}" if len(rows) else ""
        return self._watch.check(cause, days_of(rows), f"{CAUSES[cause]} {count}{last}.", otherwise=f"{count}{last}.")

    def _tests(self) -> Iterator[tuple[str, tuple[Check, Series]]]:
        days = self._ordinary_days()
        measured = dict(drift.measure_news(days, self._present.items))
        if self._present.has_news:
            measured["vocabulary"] = drift.measure_vocabulary(days, self._present.texts())
        measured |= drift.measure_scores(days, self._strengths)
        for name, values in measured.items():
            yield name, drift.judge(name, days, values, self._watch)

        settings = self._study.settings
        horizon = settings.horizon(of_signals=not self._present.has_news)
        gains = decay.gains_of(self._strengths_as_traded(), self._market, settings.backtest.delay, horizon)
        yield "decay", decay.judge(self._market.days, gains, self._watch)

    def _ordinary_days(self) -> np.ndarray:
        """List the sessions from the first news to the last whole one of the record, but for the quiet ones."""
        sessions = self._sessions
        known_until = to_micros(self._recorded.headers[self._recorded.days[-1]].known_until)
        is_last_whole = self._study.settings.cutoffs(sessions)[self._last] - known_until <= _NEARLY_WHOLE
        first_news = days_of(self._present.items).min(initial=self._recorded.days[0])
        numbers = np.arange(int(sessions.on_or_after(first_news)), self._last + is_last_whole)
        return np.asarray(sessions.days[numbers[~is_quiet(sessions)[numbers]]])

    def _strengths_as_traded(self) -> pd.DataFrame:
        """List the backtest's strengths until the record begins, and then the recorded ones in the same units."""
        earlier = self._strengths[days_of(self._strengths) < self._recorded.days[0]]
        scored = self._recorded.rows.dropna(subset="score")
        places = np.searchsorted(days_of(self._strengths), days_of(scored))
        units = self._strengths.unit.to_numpy()[np.minimum(places, len(self._strengths) - 1)]
        rows = pd.concat([earlier, scored.assign(strength=(scored.score - scored.centre) / units)])
        return rows[np.isin(days_of(rows), self._market.days)]

    def _returns(self) -> Returns:
        of_record = self._realised.returns()
        returns = self._study.read("returns", ["session", "gross"]).to_pandas(date_as_object=False)
        of_backtest = returns.set_index("session").gross.reindex(of_record.index, fill_value=0.0)
        return Returns(sessions=listed_days(of_record.index), record=of_record.tolist(), backtest=of_backtest.tolist())

    def _notes(self) -> Iterator[str]:
        recorded = self._recorded
        days = self._sessions.days[: self._last]
        missed = np.setdiff1d(days[days > recorded.days[0]], recorded.days)
        if len(missed):
            yield f"Sessions that were never scored, and are left out: {len(missed):,}, the last on {missed[-1]}."
        if unscored := int((self._market.days > recorded.days[-1]).sum()):
            yield f"The record ends on {recorded.days[-1]}. Later sessions that have prices: {unscored:,}."
        forced = [day for day, header in recorded.headers.items() if header.faults and not header.is_refused]
        if forced:
            yield f"Sessions that were scored only by `--force`: {len(forced):,}, the last on {forced[-1]}."
        if waiting := len(recorded.scored_days) - len(self._compared_days):
            yield f"Sessions that will be compared once they have prices: {waiting:,}."


def _totals(differences: pd.DataFrame) -> Iterator[CauseTotal]:
    for cause, meaning in CAUSES.items():
        rows = differences[differences.cause == cause]
        if len(rows):
            yield CauseTotal(
                cause=cause,
                meaning=meaning,
                differences=len(rows),
                sessions=rows.session.nunique(),
                return_bps=float(rows.return_bps.sum()),
            )
