"""What a reader should know about the data before believing the figures."""

from collections.abc import Iterator, Sequence
from typing import Any


def some(names: Sequence[str], shown: int = 8) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def notes(summary: dict[str, Any]) -> Iterator[str]:
    coverage, backtest, documents = summary["coverage"], summary["backtest"], summary["documents"]
    if broken := summary["funnel"]["dropped"].get("broken"):
        yield (
            f"Broken news items: {broken:,}, kept in the rejects table. The first is in "
            f"{summary['funnel']['first_fault']}."
        )
    dividends = coverage["dividends"]
    if None not in dividends.values() and dividends["prices"] != dividends["index"]:
        holds, lacks = ("prices hold", "index does") if dividends["prices"] else ("index holds", "prices do")
        yield f"The {holds} dividends and the {lacks} not, which shifts abnormal returns by the dividend yield."
    if absent := coverage["members_without_company"]:
        yield (
            f"Index members missing from the companies file: {some(absent)}. If only survivors are in it, the "
            "result is biased."
        )
    if unpriced := coverage["companies_without_prices"]:
        yield f"Companies without any price, which are never labelled or traded: {some(unpriced)}."
    if silent := coverage["never_mentioned"]:
        yield f"Companies whose symbol matched no news: {some(silent)}."
    if documents["unlabelled"] > 0.1 * documents["built"]:
        yield (
            f"{documents['unlabelled']:,} of {documents['built']:,} documents have no label, for want of a price "
            "around them."
        )
    if closed := backtest["closed_without_price"]:
        yield f"Trades closed at the last known price, after a delisting or a long halt: {closed:,}."
