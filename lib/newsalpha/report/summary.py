"""Every figure of the report, as one mapping."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from newsalpha import __version__
from newsalpha.core.manifest import Manifest
from newsalpha.core.schemas import CLASSES
from newsalpha.report.evaluation import evaluate
from newsalpha.report.leaderboard import leaderboard
from newsalpha.report.notes import notes
from newsalpha.report.performance import performance
from newsalpha.report.verdict import verdict
from newsalpha.settings import Settings


def summarise(
    settings: Settings, tables: Mapping[str, pd.DataFrame], manifests: Mapping[str, Manifest]
) -> dict[str, Any]:
    folds, building = manifests["train"].facts["folds"], manifests["documents"].facts
    predictions, majorities = tables["predictions"], [fold["majority"] for fold in folds]
    evaluation = evaluate(predictions[predictions.headline], majorities, settings.seed)
    backtest = performance(tables["returns"], tables["trades"], settings.seed) | manifests["backtest"].facts
    built, labelled = manifests["documents"].written["documents"].rows, len(tables["labels"])
    summary = {
        "name": settings.name,
        "version": __version__,
        "verdict": verdict(evaluation, backtest, list(settings.shortcuts)),
        "shortcuts": list(settings.shortcuts),
        "funnel": _funnel(tables["files"], building),
        "documents": {
            "built": built,
            "labelled": labelled,
            "unlabelled": built - labelled,
            "classes": {name: int((tables["labels"].label == name).sum()) for name in CLASSES},
        },
        "labelings": manifests["labels"].facts,
        "evaluation": evaluation,
        "leaderboard": leaderboard(predictions, folds, settings.seed),
        "folds": folds,
        "trials": sum(model["trials"] for fold in folds for model in fold["models"].values()),
        "backtest": backtest,
        "coverage": manifests["market"].facts
        | {
            "never_mentioned": building["never_mentioned"],
            "doubtful_issuers": building["doubtful_issuers"],
            "retention": building["companies"],
        },
        "settings": {key: value for manifest in manifests.values() for key, value in manifest.settings.items()},
    }
    return summary | {"notes": list(notes(summary))}


def _funnel(files: pd.DataFrame, building: Mapping[str, Any]) -> dict[str, Any]:
    at_ingest = {
        "broken": int(files.broken.sum()),
        "filtered_out": int(files.filtered.sum()),
        "no_wanted_symbol": int(files.skipped.sum()),
    }
    faulty = files[files.broken > 0]
    return {
        "files": len(files),
        "read": int(files.read.sum()),
        "kept": building["kept"],
        "dropped": {reason: count for reason, count in (at_ingest | building["dropped"]).items() if count},
        "first_fault": None if faulty.empty else f"{faulty.source.iloc[0]}, {faulty.first_fault.iloc[0]}",
    }
