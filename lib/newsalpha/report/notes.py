"""What a reader should know about the data before believing the figures."""

from collections.abc import Iterator
from typing import Any

from newsalpha.market.notes import market_notes, some


def notes(summary: dict[str, Any]) -> Iterator[str]:
    coverage, backtest, documents = summary["coverage"], summary["backtest"], summary["documents"]
    if broken := summary["funnel"]["dropped"].get("broken"):
        yield (
            f"Broken news items: {broken:,}, kept in the rejects table. The first is in "
            f"{summary['funnel']['first_fault']}."
        )
    yield from market_notes(coverage)
    if silent := coverage["never_mentioned"]:
        yield f"Companies whose symbol matched no news: {some(silent)}."
    if doubtful := coverage["doubtful_issuers"]:
        yield f"Names left unmatched as doubtful: {some(doubtful)}. See the issuers table, and documents.overrides."
    if documents["unlabelled"] > 0.1 * documents["built"]:
        yield (
            f"{documents['unlabelled']:,} of {documents['built']:,} documents have no label, for want of a price "
            "around them."
        )
    if (summary["settings"].get("annotator") or {}).get("pipeline"):
        yield (
            "The annotator is a pipeline fitted elsewhere. If it saw text from the test period, the result looks ahead."
        )
    pretrained = {
        (name, *source)
        for fold in summary["folds"]
        for name, model in fold["models"].items()
        for source in model["pretrained"]
    }
    for name, source, cutoff in sorted(pretrained, key=str):
        if not cutoff or cutoff >= summary["folds"][0]["test"]["from"]:
            known = f"may know the world up to {cutoff}" if cutoff else "has no knowledge_cutoff"
            yield f"{name} builds on {source}, which {known}. Its test results before that are exposed to look-ahead."
    if closed := backtest["closed_without_price"]:
        yield f"Trades closed at the last known price, after a delisting or a long halt: {closed:,}."
