"""What a user should know about the market data, in sentences."""

from collections.abc import Iterator, Sequence

from newsalpha.inputs.market.facts import STALE_SESSIONS, HoldsDividends, MarketFacts

FAULTS = {
    "gap": "Gaps in the prices, across which no label is made",
    "gross": "Closes that no market could have made, at which nothing is traded, earned or labelled",
    "gross_open": "Opens that no market could have made, at which nothing is traded, earned or labelled",
    "gross_value": "Market values that are left out, as over 20 times too large or too small for the price",
    "past_zero": "Adjusted series that pass through zero, and are left out from there on (give the plain closes)",
    "split": "Price jumps that look like unadjusted splits, and still count",
    "jump": "Other doubtful jumps, which still count",
    "jump_open": "Doubtful opens, far from the closes on both sides, which still count",
    "stale": f"Stale prices, unchanged for {STALE_SESSIONS} sessions or more",
}
# Vendors that pad holidays put about 4% of their rows on them. More than this suggests another exchange's calendar.
_MAX_SHARE_ON_HOLIDAYS = 0.06


class Caveat(str):
    """A note on something that could change the verdict. The report shows these first."""


def some(names: Sequence[str], shown: int = 8) -> str:
    """List the first few names, and say how many more there are."""
    listed = ", ".join(names[:shown])
    if len(names) <= shown:
        return listed
    return f"{listed} and {len(names) - shown:,} more"


def market_notes(facts: MarketFacts, entry: str) -> Iterator[str]:
    """Yield a warning for each thing in the market files that could bend a result."""
    yield from _on_dividends(facts.dividends)
    yield from _on_companies(facts)
    yield from _on_prices(facts, entry)
    yield from fault_notes(facts)


def fault_notes(facts: MarketFacts) -> Iterator[str]:
    for kind, fault in facts.price_faults.items():
        yield f"{FAULTS[kind]}: {fault.count:,}, such as {fault.first}. The price_faults table lists them."


def _on_dividends(holds: HoldsDividends) -> Iterator[str]:
    if holds.prices is None or holds.index is None or holds.prices == holds.index:
        return
    if holds.prices:
        mismatch = "The prices hold dividends and the index does not"
    else:
        mismatch = "The index holds dividends and the prices do not"
    yield Caveat(f"{mismatch}, which shifts abnormal returns by the dividend yield.")


def _on_companies(facts: MarketFacts) -> Iterator[str]:
    if absent := facts.members_without_company:
        yield Caveat(
            f"Index members missing from the companies file: {some(absent)}. "
            "If only survivors are in it, the result is biased."
        )
    if outside := facts.companies_never_members:
        yield (
            f"Companies that were never in the index: {some(outside)}. "
            "If one has another symbol there, add companies.same_as."
        )
    if unpriced := facts.companies_without_prices:
        yield f"Companies without any price, which are never labelled or traded: {some(unpriced)}."


def _on_prices(facts: MarketFacts, entry: str) -> Iterator[str]:
    if facts.sessions_without_index:
        yield f"Sessions with prices but no index level: {facts.sessions_without_index:,}."
    on_holidays = facts.price_rows.get("not_a_session", 0)
    if on_holidays > _MAX_SHARE_ON_HOLIDAYS * facts.price_rows["read"]:
        yield Caveat(f"{on_holidays:,} prices are dated on days when the exchange was shut. Is `exchange` right?")
    yield from map(Caveat, facts.too_early)
    if shut := facts.price_rows.get("own_exchange_shut"):
        yield f"Prices that are left out, since the listing's own exchange was shut that day: {shut:,}."
    if late := facts.price_rows.get("after_next_cutoff"):
        yield f"Prices that are left out, since their exchange closes after the next session's cut-off: {late:,}."
    if untraded := facts.price_rows.get("no_volume"):
        yield f"Closes with a volume of 0, at which nothing is traded or labelled: {untraded:,}."
    if entry == "open" and facts.copied_opens:
        yield f"Opens that only copy the last close, at which nothing is traded or labelled: {facts.copied_opens:,}."
    if unmatched := facts.actions.get("unknown_symbol"):
        yield f"Dividends and splits whose symbol is not in the companies file: {unmatched:,}."
