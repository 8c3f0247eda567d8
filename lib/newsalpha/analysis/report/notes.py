"""What a reader should know about the data before believing the figures."""

from collections.abc import Iterator, Sequence

from newsalpha.analysis.events.facts import Evidence
from newsalpha.analysis.report.backtest import BacktestSummary
from newsalpha.analysis.report.choices import Choices
from newsalpha.analysis.report.hindsight import Hindsight
from newsalpha.analysis.report.news import SET_ASIDE, NewsCoverage, NewsFunnel, NewsSummary
from newsalpha.analysis.report.symbols import Symbols, by_symbol
from newsalpha.inputs.market.notes import Caveat, some
from newsalpha.inputs.news.items import outdated_notes

# A smaller share than these is not worth a note.
_UNLABELLED_SHARE = 0.1
_ILLIQUID_SHARE = 0.1


def news_notes(funnel: NewsFunnel, coverage: NewsCoverage, news: NewsSummary, symbols: Symbols) -> Iterator[str]:
    """Yield a note on each way in which news went missing, or could teach nothing."""
    documents = news.documents
    if news.labelings.one_class:
        yield Caveat(news.labelings.one_class)
    if broken := funnel.dropped.get("broken"):
        yield f"Broken news items: {broken:,}, kept in the rejects table. The first is in {funnel.first_fault}."
    for reason, why in SET_ASIDE.items():
        if count := funnel.dropped.get(reason):
            yield f"News items set aside, since each {why}: {count:,}. They are in the rejects table."
    yield from map(Caveat, outdated_notes(coverage.outdated_files))
    if coverage.never_mentioned:
        yield f"Companies whose symbol matched no news: {some(by_symbol(coverage.never_mentioned, symbols))}."
    if coverage.doubtful_issuers:
        yield (
            f"Names left unmatched as doubtful: {some(coverage.doubtful_issuers)}. See the issuers table, and "
            "documents.overrides."
        )
    if documents.unlabelled > _UNLABELLED_SHARE * documents.built:
        yield Caveat(
            f"{documents.unlabelled:,} of {documents.built:,} documents have no label, for want of a price around them."
        )


def model_notes(models: Sequence[Hindsight], choices: Choices) -> Iterator[str]:
    """Yield a note on each thing that was fitted elsewhere, and may have seen the test period."""
    if choices.annotator and choices.annotator.pipeline:
        yield Caveat(
            "The annotator is a pipeline fitted elsewhere. If it saw text from the test period, the result looks ahead."
        )
    for model in models:
        if model.last_exposed:
            yield (
                f"{model.model} builds on {', '.join(model.sources)}, which may know the world at the time. Its test "
                f"results up to {model.last_exposed} are exposed to look-ahead."
            )


def doubtful_notes(evidence: Evidence, backtest: BacktestSummary) -> Iterator[str]:
    """Yield a note on how much the verdict leaves out for doubtful moves of the prices."""
    scores = evidence.doubtful.rows if evidence.doubtful else 0
    positions = backtest.facts.doubtful_positions or 0
    if scores or positions:
        yield (
            f"Scores that meet a doubtful move of the prices: {scores:,}, which the verdict's tests leave out. "
            f"Position-days that meet one: {positions:,}, which the backtest counts. No edge may rest on them."
        )


def backtest_notes(backtest: BacktestSummary) -> Iterator[str]:
    """Yield a note on each thing that the backtest had to assume."""
    if closed := backtest.performance.closed_without_price:
        yield f"Trades closed at the last known price, after a delisting or a long halt: {closed:,}."
    if backtest.facts.illiquid_share > _ILLIQUID_SHARE and not backtest.facts.has_spreads:
        yield Caveat(
            f"{backtest.facts.illiquid_share:.0%} of the positions were in stocks under 5 a share or 1 million traded "
            "a day, where costs are far higher. See backtest.min_price and backtest.min_traded_value."
        )
    if backtest.facts.share_without_spread > _ILLIQUID_SHARE:
        yield Caveat(
            f"{backtest.facts.share_without_spread:.0%} of the amount traded was in stocks without a known volume, "
            "and paid only backtest.cost_bps."
        )
    if unknown := backtest.facts.borrow_rows_without_company:
        yield f"Rows of backtest.borrow whose symbol is of no listed company: {unknown:,}."
    if backtest.facts.price_levels_are_assumed:
        yield Caveat(
            "backtest.min_price takes the closes to be as they were traded. If the vendor has adjusted them for later "
            "splits, as Yahoo does, it looks ahead: give the splits as `actions`."
        )
    if assumed := backtest.facts.positions_with_assumed_value:
        yield f"Positions without a market value, weighted as the mean of the others: {assumed:,}."
