"""The report's tables that are not stored ones, read from summary.json for `Study.table` and `export`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from newsalpha.analysis.report.saved import read_summary
from newsalpha.engine.runner import Runner
from newsalpha.errors import InputError, did_you_mean

Plain = dict[str, Any]  # the summary, a part of it, or a row

# The portfolios that the page sets side by side, and where the backtest's part of the summary has each.
_PORTFOLIOS = {
    "net": "net",
    "gross": "gross",
    "longs": "longs.net",
    "without_best_five": "without_best_five",
    "undoubted": "undoubted.net",
    "index": "index",
    "equal_weighted": "markets.equal_weighted",
}
_EFFECTS = ("alone", "beside", "same_day", "open_to_close")
_MARKET_FACTS = ("price_rows", "index_rows", "dividends", "priced_symbols_without_company")


def report_table(study: Runner, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read one of the report's tables, or say which tables the study has."""
    if name not in REPORT_TABLES:
        known = [*study.stages.tables(), *REPORT_TABLES]
        raise InputError(f"There is no table '{name}'. {did_you_mean(name, known)}")
    frame = frame_of(read_summary(study.out), name)
    if frame.empty:
        raise InputError(f"This study's report has no table '{name}'.")
    for column in columns or ():
        if column not in frame:
            raise InputError(f"The table '{name}' has no column '{column}'. {did_you_mean(column, frame.columns)}")
    return frame[list(columns)] if columns else frame


def frame_of(summary: Plain, name: str) -> pd.DataFrame:
    """Lay a table out, without rows if the summary has none. A nested key becomes a column such as `net_sharpe`."""
    return pd.json_normalize(list(REPORT_TABLES[name](summary) or ()), sep="_")


def _at(path: str, part: Any) -> Any:
    """Follow a dotted path, or return None. A study of another kind, or of an earlier release, may lack it."""
    for key in path.split("."):
        part = (part or {}).get(key)
    return part


def _named(path: str, column: str, summary: Plain) -> list[Plain]:
    """Turn a mapping of records into rows, with each one's key in `column`."""
    return [{column: name, **row} for name, row in (_at(path, summary) or {}).items()]


def _pairs(path: str, columns: tuple[str, str], summary: Plain) -> list[Plain]:
    """Turn a mapping of values into rows of two columns."""
    return [dict(zip(columns, pair, strict=True)) for pair in (_at(path, summary) or {}).items()]


def _performance(summary: Plain) -> Iterator[Plain]:
    for portfolio, path in _PORTFOLIOS.items():
        if figures := _at(path, summary["backtest"]):
            yield {"portfolio": portfolio, **figures}


def _trading(summary: Plain) -> list[Plain]:
    backtest = summary["backtest"]
    single_figures = {key: value for key, value in backtest.items() if not isinstance(value, dict | list)}
    return [single_figures | {"mean_size": _at("allocation.mean_size", backtest)}]


def _effects(summary: Plain) -> list[Plain]:
    evidence = summary["events"]["added_value"]
    return [{"effect": name, **evidence[name]} for name in _EFFECTS if evidence.get(name)]


def _rival(summary: Plain) -> list[Plain]:
    rival = summary.get("rival")
    scores = ("model", "signal") if rival else ()
    return [{"score": name, **_at(name, rival), "shared_ic": _at(f"shared.{name}_ic", rival)} for name in scores]


def _accuracy(summary: Plain) -> Iterator[Plain]:
    scores = summary["evaluation"]
    if scores["accuracy"] is not None:
        yield {"model": "selected", **{key: scores[key] for key in ("accuracy", "macro_f1", "weighted_f1")}}
        f1_scores = {key: scores[f"zero_r_{key}"] for key in ("macro_f1", "weighted_f1")}
        yield {"model": "zero_r", "accuracy": scores["zero_r"], **f1_scores}


def _confusion(summary: Plain) -> Iterator[Plain]:
    """Give a row for each true class: first of all documents, and then of those with each least confidence."""
    evaluation = summary["evaluation"]
    for scores in (evaluation, *evaluation.get("by_confidence", ())):
        classes = scores.get("classes", {})
        for (label, of_class), counts in zip(classes.items(), scores.get("confusion", ()), strict=True):
            predicted = dict(zip(classes, counts, strict=True))
            yield {"confidence": scores.get("confidence", 0.0), "label": label, "predicted": predicted, **of_class}


def _search(summary: Plain) -> Iterator[Plain]:
    for fold in summary.get("folds", [])[-1:]:
        for model, fit in fold["models"].items():
            yield from ({"model": model, **trial} for trial in fit["search"])


def _folds(summary: Plain) -> Iterator[Plain]:
    for number, fold in enumerate(summary.get("folds", ())):
        periods = {part: fold[part] for part in ("train", "validation", "test")}
        yield {"fold": number, **periods, "selected": fold["headline"]}


def _funnel(summary: Plain) -> list[Plain]:
    funnel = summary["funnel"]
    counts = {"read": funnel["read"], **funnel["dropped"], "kept": funnel["kept"]}
    return [{"step": step, "items": count, "share": count / funnel["read"]} for step, count in counts.items()]


def _neighbours(summary: Plain) -> Iterator[Plain]:
    for measure, of_words in (_at("words.neighbours", summary) or {}).items():
        yield from ({"measure": measure, "word": word, "neighbours": others} for word, others in of_words.items())


def _commonest_terms(summary: Plain) -> Iterator[Plain]:
    for size, terms in (_at("words.commonest", summary) or {}).items():
        yield from ({"words": int(size), **term} for term in terms)


def _retention(summary: Plain) -> list[Plain]:
    symbols = _at("coverage.symbols", summary) or {}
    rows = _named("coverage.retention", "company", summary)
    return [row | {"symbol": symbols.get(row["company"], row["company"])} for row in rows]


def _versions(summary: Plain) -> Iterator[Plain]:
    for stage, made in summary["provenance"].items():
        tables = [f"{table} v{written['version']}" for table, written in made.get("written", {}).items()]
        yield {"stage": stage, "code_version": made["code_version"], "tables": tables}


REPORT_TABLES: dict[str, Callable[[Plain], Iterable[Plain] | None]] = {
    "key_figures": partial(_named, "key_figures", "figure"),
    "performance": _performance,
    "trading": _trading,
    "effects": _effects,
    "regressions": partial(_at, "backtest.regressions"),
    "delays": partial(_at, "backtest.delays"),
    "quantiles": partial(_at, "backtest.quantiles"),
    "by_company": partial(_at, "backtest.by_company"),
    "best_trades": partial(_at, "backtest.best_trades"),
    "worst_trades": partial(_at, "backtest.worst_trades"),
    "decay": partial(_at, "events.decay"),
    "rival": _rival,
    "intraday": partial(_at, "intraday.results"),
    "leaderboard": partial(_at, "leaderboard.models"),
    "accuracy": _accuracy,
    "confusion": _confusion,
    "by_confidence": partial(_at, "evaluation.by_confidence"),
    "search": _search,
    "folds": _folds,
    "hindsight": partial(_at, "hindsight"),
    "up_words": partial(_at, "words.up"),
    "down_words": partial(_at, "words.down"),
    "neighbours": _neighbours,
    "commonest_terms": _commonest_terms,
    "funnel": _funnel,
    "lengths": partial(_pairs, "corpus.length.quantiles", ("share", "words")),
    "label_shares": partial(_at, "labelings.shares"),
    "label_moves": partial(_at, "labelings.transitions"),
    "retention": _retention,
    "market_data": lambda summary: [{key: summary["coverage"][key] for key in _MARKET_FACTS}],
    "settings": partial(_pairs, "chosen_settings", ("key", "value")),
    "versions": _versions,
}
