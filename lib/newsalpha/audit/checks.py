"""What cutting the inputs cannot show. Each check looks at what the study did, and not at its settings."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from newsalpha.audit.findings import Finding
from newsalpha.backtest.scores import days_of, read_scores
from newsalpha.stats.ratios import SESSIONS_A_YEAR
from newsalpha.study import Study

DEATHS_A_YEAR = 0.03  # assumed, for each listed company
_DEAD_AFTER = 5  # sessions without a price at the end


def checks(study: Study) -> Iterator[Finding]:
    if study.has("predictions"):
        yield from _splits(study)
    yield _survivors(study)
    if study.has("fills"):
        fills = study.table("fills")
        early = fills[fills.entered_at < fills.ordered_at]
        fault = None
        for row in early.head(1).itertuples():
            fault = (
                f"{len(early):,} fills use a price from before their order. The first, for {row.signal_id}, was "
                f"ordered at {row.ordered_at} and filled at {row.entered_at}."
            )
        yield Finding.of("Fills", fault, f"none of {fills.entered_at.count():,} uses a price from before its order.")
    returns = study.table("returns")
    if returns.traded.any() and not returns.trading_cost.any():
        yield Finding("Costs", "note", "the trades cost nothing. That is no look-ahead, but it flatters the result.")


def _splits(study: Study) -> Iterator[Finding]:
    copies = overlap = None
    for number, fold in reversed(list(enumerate(study.source("predictions").manifest.facts["folds"]))):
        if fold["on_both_sides"]:
            copies = f"in fold {number}, {fold['on_both_sides']:,} documents were both trained and validated on."
        for earlier, later in (("validation", "test"), ("train", "validation")):
            if fold[earlier]["labels_to"] >= fold[later]["from"]:
                overlap = (
                    f"in fold {number}, the {earlier} labels run to {fold[earlier]['labels_to']}, but the {later} "
                    f"rows start on {fold[later]['from']}."
                )
    yield Finding.of("Copies across a split", copies, "no document is on both sides.")
    yield Finding.of("Order of the splits", overlap, "each part's labels end before the next part starts.")


def _survivors(study: Study) -> Finding:
    start = days_of(read_scores(study).rows).min()
    if study.has("predictions"):
        start = np.datetime64(study.source("predictions").manifest.facts["folds"][0]["train"]["from"])
    is_inside = pc.field("company").isin(study.read("membership")["company"].unique()) & (
        pc.field("session") >= start.item()
    )
    rows = study.read("prices", ["company", "session", "number"]).filter(is_inside)
    lasts = rows.group_by("company").aggregate([("number", "max")])["number_max"].to_numpy()
    deaths, years = int((lasts < lasts.max(initial=0) - _DEAD_AFTER).sum()), len(rows) / SESSIONS_A_YEAR
    if deaths:
        return Finding("Dead companies", "passed", f"the prices of {deaths:,} of {len(lasts):,} members end early.")
    chance = math.exp(-DEATHS_A_YEAR * years)
    detail = (
        f"no member's prices end early, in {years:,.0f} company-years. If {DEATHS_A_YEAR:.0%} die each year, that "
        f"has a chance of {chance:.1%}"
    )
    if chance < 0.01:
        return Finding("Dead companies", "failed", f"{detail}: the universe seems to have been chosen among survivors.")
    return Finding("Dead companies", "note", f"{detail}, so this is too little to tell.")
