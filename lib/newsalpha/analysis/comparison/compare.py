"""Runs side by side: the settings that differ, and paired tests of each against the first."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from newsalpha.analysis.comparison.conclusion import WAYS_IN_WORDS, conclusion_of
from newsalpha.analysis.comparison.contest import Entrant, Standing, may_be_best, standings
from newsalpha.analysis.comparison.correlations import DailyCorrelations, daily_correlations
from newsalpha.analysis.comparison.records import Comparison, Pair, PairedTest, PairedTests, Row
from newsalpha.analysis.comparison.runs import Run
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import plain
from newsalpha.core.statistics.estimates import LEAST_DAYS, LEVEL, finite, mean_estimate
from newsalpha.core.statistics.performance import ratios_of
from newsalpha.core.statistics.regression import newey_west
from newsalpha.core.statistics.slopes import error_of_sum
from newsalpha.engine.stage import Pipeline
from newsalpha.errors import InputError
from newsalpha.settings.changes import differences, with_hidden_defaults
from newsalpha.storage import filesystem


def compare_folders(folders: Sequence[str], pipeline: Pipeline, page: str | None) -> dict[str, Any]:
    """Compare output folders, and return the Comparison as the plain values that users get."""
    comparison = compare_runs([Run(folder, pipeline) for folder in folders])
    if page:
        from newsalpha.analysis.comparison.page import write_page  # its imports take longer than a comparison

        write_page(comparison, f"{len(folders)} runs compared", page)
    return dict(plain(comparison))


def compare_runs(runs: Sequence[Run], names: Sequence[str] | None = None) -> Comparison:
    """Compare two runs or more. Without `names`, they are called by their folders."""
    first = runs[0]
    correlations = daily_correlations(runs)
    entrants = [_entrant(run, first, of_run) for run, of_run in zip(runs, correlations, strict=True)]
    found = standings(entrants, first.horizon)
    pairs = [_pair(first, *each) for each in zip(runs, correlations, found, strict=True)][1:]
    if not any(pair.sessions for pair in pairs):
        others = runs[1].out if len(runs) == 2 else "the other runs"
        raise InputError(f"{first.out} and {others} have no session in common, so there is nothing to pair.")

    by_run = zip(names or _names_of(runs), runs, entrants, found, may_be_best(entrants), strict=True)
    table = [_row(*each) for each in by_run]
    winners = [row for row in table if row.wins]
    best = max(winners, key=lambda row: row.net_alpha_bps or 0, default=None)
    sessions = reduce(pd.Index.intersection, (run.returns.index for run in runs))
    ruined_on = [run.ruined_on for run in runs]
    settings = _differing_settings(runs)
    return Comparison(
        runs=[run.out for run in runs],
        settings=settings,
        sessions=len(sessions),
        first_session=sessions[0].date() if len(sessions) else None,
        last_session=sessions[-1].date() if len(sessions) else None,
        sharpe=[_net_sharpe(run.returns.loc[sessions]) for run in runs],
        forward_ic=[run.summary.evaluation.forward_ic for run in runs],
        horizon=first.horizon,
        pairs=pairs,
        table=table,
        best=best.name if best else None,
        conclusion=conclusion_of(table, best, settings),
        tests=pairs[0].tests if len(pairs) == 1 else None,
        ruined_on=ruined_on if any(ruined_on) else None,
    )


def _differing_settings(runs: Sequence[Run]) -> dict[str, tuple[object, ...]]:
    """A variant's sweep has only empty lists, which are no difference from none."""
    found = differences(*(with_hidden_defaults(run.summary.settings) for run in runs))
    return {key: values for key, values in found.items() if any(value not in (None, []) for value in values)}


def _names_of(runs: Sequence[Run]) -> list[str]:
    """Call runs by their folders' last names, unless two of those are the same."""
    names = [filesystem.base_name(run.out) for run in runs]
    return names if len(set(names)) == len(names) else [run.out for run in runs]


def _entrant(run: Run, first: Run, correlations: DailyCorrelations) -> Entrant:
    return Entrant(
        own={"net_alpha_bps": run.alpha_bps, "ic": correlations.own},
        leads={
            "net_return_bps": (run.net_bps - first.net_bps).dropna(),
            "net_alpha_bps": (run.alpha_bps - first.alpha_bps).dropna(),
            "ic": correlations.shared - correlations.first_shared,
        },
        hold=run.hold,
        is_ruined=run.ruined_on is not None,
        has_shortcuts=bool(run.summary.shortcuts),
        is_exposed=run.summary.events.after_cutoff is not None,
    )


def _row(name: str, run: Run, entrant: Entrant, standing: Standing, is_unbeaten: bool) -> Row:
    deflation = run.summary.backtest.deflated_sharpe
    caveats = {
        f"lost all capital on {run.ruined_on}": entrant.is_ruined,
        "takes shortcuts": entrant.has_shortcuts,
        "has a model that may know the test period": entrant.is_exposed,
    }
    return Row(
        name=name,
        net_alpha_bps=finite(run.alpha_bps.mean()),
        alpha_lead_bps=finite(entrant.leads["net_alpha_bps"].mean()),
        alpha_p=finite(standing.lead_chances["net_alpha_bps"]),
        ic=finite(entrant.own["ic"].mean()),
        ic_lead=finite(entrant.leads["ic"].mean()),
        ic_p=finite(standing.lead_chances["ic"]),
        wins=bool(standing.wins_on),
        wins_on=" and ".join(WAYS_IN_WORDS[way] for way in standing.wins_on),
        may_be_best=is_unbeaten,
        sharpe=_net_sharpe(run.returns),
        deflated_sharpe=deflation.probability,
        trials=deflation.trials,
        verdict=run.summary.verdict.kind,
        caveat=" and ".join(caveat for caveat, applies in caveats.items() if applies),
        sessions=len(run.returns),
        out=run.out,
    )


def _net_sharpe(returns: pd.DataFrame) -> float | None:
    if returns.empty:
        return None
    measured = ratios_of(returns.net.to_numpy(), returns.risk_free.to_numpy(), returns.expected.to_numpy())
    return finite(float(measured.sharpe))


def _pair(first: Run, run: Run, correlations: DailyCorrelations, standing: Standing) -> Pair:
    sessions = first.returns.index.intersection(run.returns.index)
    lags = max(first.hold, run.hold) - 1  # a position that is held for several sessions links their returns
    chances = standing.lead_chances
    tests = PairedTests(
        net_return_bps=_returns_test(first.net_bps[sessions], run.net_bps[sessions], lags, chances["net_return_bps"]),
        net_alpha_bps=_returns_test(first.alpha_bps[sessions], run.alpha_bps[sessions], lags, chances["net_alpha_bps"]),
        ic=_correlations_test(correlations.first_shared, correlations.shared, first.horizon, chances["ic"]),
    )
    return Pair(run=run.out, sessions=len(sessions), rows=correlations.shared_rows, tests=tests)


def _returns_test(a: pd.Series, b: pd.Series, least_lags: int, p_corrected: float) -> PairedTest:
    """Test daily returns that are indexed by the same sessions."""
    lead = (b - a).to_numpy()
    no_regressors = np.empty((len(lead), 0))
    fit = newey_west(lead, no_regressors, least_lags)
    t = fit.t[0] if fit else np.nan
    interval = Interval.of(mean_estimate(a.index.to_numpy(), lead, seed=0))
    return _paired_test(a, b, interval, t=t, p=2 * special.ndtr(-abs(t)), p_corrected=p_corrected)


def _correlations_test(a: pd.Series, b: pd.Series, horizon: int, p_corrected: float) -> PairedTest:
    """Test daily correlations with returns that span `horizon` sessions, and so overlap."""
    lead = (b - a).to_numpy()
    if len(lead) < LEAST_DAYS:
        return _paired_test(a, b, Interval(), t=np.nan, p=np.nan, p_corrected=p_corrected)
    error, freedom = error_of_sum(lead, np.arange(len(lead)), horizon)
    t = lead.sum() / error if error else np.nan
    p = float(2 * special.stdtr(freedom, -abs(t)))
    margin = special.stdtrit(freedom, (1 + LEVEL) / 2) * error / len(lead)
    interval = Interval(finite(lead.mean() - margin), finite(lead.mean() + margin))
    return _paired_test(a, b, interval, t=t, p=p, p_corrected=p_corrected)


def _paired_test(
    a: pd.Series, b: pd.Series, interval: Interval, *, t: float, p: float, p_corrected: float
) -> PairedTest:
    return PairedTest(
        a=finite(a.mean()),
        b=finite(b.mean()),
        difference=finite((b - a).mean()),
        interval=interval,
        t=finite(t),
        p=finite(p),
        p_corrected=finite(p_corrected),
    )
