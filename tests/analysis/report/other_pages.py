"""An audit and a monitor's findings, made up so that each part of their pages shows."""

from datetime import date, timedelta

import numpy as np

from newsalpha.analysis.audit.page import render_audit
from newsalpha.analysis.audit.results import Audit, Distribution, Finding, PlaceboDistributions, Step
from newsalpha.analysis.monitor.page import render_monitoring
from newsalpha.analysis.monitor.results import CauseTotal, Check, Difference, Monitoring, Returns, Series

DETAIL = "Cut at 2019-03-01, the scores of 12 documents differ from those of the whole study."


def audit_page():
    draws = np.random.default_rng(0).normal(size=19)
    placebos = PlaceboDistributions(
        forward_ic=Distribution(real=0.2, draws=(draws / 50).tolist(), p=0.05),
        alpha_bps=Distribution(real=9.0, draws=(draws * 2).tolist(), p=0.05),
    )
    steps = [(None, 8.2), ("last_version", 3.1), ("upsample_first", -0.4)]
    audit = Audit(
        name="Synthetic study",
        code_version="0",
        look_ahead=True,
        verdict="Look-ahead was found by 1 of 3 checks.",
        findings=[Finding("Time travel", outcome, DETAIL) for outcome in ("failed", "passed", "note")],
        placebos={"Shuffled labels": placebos},
        ladder=[Step(closed, sharpe, 1.0, 90, test_accuracy=0.5 + sharpe / 50) for closed, sharpe in steps],
    )
    return render_audit(audit)


def monitor_page():
    days = [date(2019, 3, 1) + timedelta(number) for number in range(40)]
    earned = np.random.default_rng(0).normal(0, 0.01, (2, len(days)))
    series = Series(
        title="Items a session",
        sessions=days,
        values=(20 + 300 * earned[0]).tolist(),
        lows=[15] * 40,
        highs=[None] * 40,
    )
    difference = Difference(
        session=days[3],
        company="C0001",
        cause="late_news",
        recorded_score=None,
        backtest_score=0.31,
        recorded_weight=0,
        backtest_weight=0.05,
        return_bps=-4.0,
    )
    result = Monitoring(
        name="Synthetic study",
        code_version="0",
        verdict="An alarm stands: volume.",
        alarms=["volume"],
        checks=[
            Check(name="volume", outcome="alarm", detail=DETAIL, raised_on=days[12]),
            Check(name="score_level", outcome="untested", detail=DETAIL),
        ],
        notes=["Sessions that were never scored, and are left out: 1."],
        yearly_false_alarm_rate=0.05,
        sessions_recorded=41,
        sessions_compared=40,
        returns=Returns(sessions=days, record=earned[0].tolist(), backtest=(earned[0] + earned[1] / 5).tolist()),
        causes=[CauseTotal(cause="late_news", meaning=DETAIL, differences=1, sessions=1, return_bps=-4.0)],
        differences=[difference],
        series={"volume": series},
    )
    return render_monitoring(result, {"C0001": "ACME.O"})
