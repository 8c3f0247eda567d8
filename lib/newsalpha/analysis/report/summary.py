"""Every figure of the report, as one record. summary.json is its plain form, and the page shows it."""

from newsalpha.analysis.events.facts import EventsFacts
from newsalpha.analysis.report.backtest import BacktestSummary, summarise_backtest
from newsalpha.analysis.report.choices import Choices
from newsalpha.analysis.report.chosen_settings import chosen_settings
from newsalpha.analysis.report.evaluation import NO_CLASSIFICATION, Evaluation, evaluate
from newsalpha.analysis.report.exposed_verdict import case_after_cutoff, verdict_after_cutoff
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.intraday import IntradaySummary, summarise_intraday
from newsalpha.analysis.report.key_figures import KeyFigures, key_figures
from newsalpha.analysis.report.lookup import read_frame
from newsalpha.analysis.report.news import (
    NewsCoverage,
    NewsFunnel,
    NewsSummary,
    news_coverage,
    news_funnel,
    summarise_news,
)
from newsalpha.analysis.report.notes import backtest_notes, doubtful_notes, model_notes, news_notes
from newsalpha.analysis.report.plain import Inline, Record, plain, records
from newsalpha.analysis.report.provenance import Provenance, provenance
from newsalpha.analysis.report.rival import RivalSummary, summarise_rival
from newsalpha.analysis.report.slices import SlicesSummary, summarise_slices
from newsalpha.analysis.report.symbols import last_symbols, market_by_symbol
from newsalpha.analysis.report.trading_result import trading_result
from newsalpha.analysis.report.verdict import Case, Verdict
from newsalpha.core.release import RELEASE
from newsalpha.engine.context import Context
from newsalpha.inputs.market.facts import MarketFacts
from newsalpha.inputs.market.notes import Caveat, market_notes
from newsalpha.inputs.signals.facts import SignalsFacts


class EventTest(Record, frozen=True):
    """One group's mean abnormal return over a window of days, and the statistic of each test of it."""

    group: str
    first_day: int
    last_day: int
    events: int
    mean: float | None
    t: float | None
    patell: float | None
    bmp: float | None
    kolari_pynnonen: float | None
    rank: float | None
    sign: float | None


class EventsSummary(Record, frozen=True):
    facts: Inline[EventsFacts]
    tests: list[EventTest]


class Coverage(Record, frozen=True):
    market: Inline[MarketFacts]
    news: Inline[NewsCoverage | None]
    symbols: dict[str, str]  # by company, where its identifier is something else


class Summary(Record, frozen=True):
    name: str
    version: str
    verdict: Verdict
    key_figures: KeyFigures
    shortcuts: list[str]
    funnel: NewsFunnel | SignalsFacts
    news: Inline[NewsSummary | None]  # None in a study of signals
    evaluation: Evaluation
    coverage: Coverage
    backtest: BacktestSummary
    events: EventsSummary
    slices: SlicesSummary
    intraday: IntradaySummary | None
    settings: dict[str, object]  # as a study file would spell them
    chosen_settings: dict[str, object]  # those that are not the defaults, by dotted key
    provenance: dict[str, Provenance]  # by stage
    notes: list[str]
    caveats: list[str]  # those of the notes that could change the verdict
    rival: RivalSummary | None = None  # in a study with both news and signals

    @property
    def choices(self) -> Choices:
        return Choices.among(self.settings)


def summarise(context: Context) -> Summary:
    settings = _all_settings(context)
    choices = Choices.among(settings)
    events = context.facts_of("event_study", EventsFacts)
    market = context.facts_of("companies", MarketFacts)
    backtest = summarise_backtest(context, choices.backtest)
    symbols = last_symbols(context)
    notes = list(market_notes(market_by_symbol(market, symbols), choices.entry))

    funnel: NewsFunnel | SignalsFacts
    if not context.has("predictions"):
        funnel = context.facts_of("signals", SignalsFacts)
        news = None
        coverage = None
        evaluation = _evaluation_of_signals(events)
    else:
        predictions = read_frame(context, "predictions")
        funnel = news_funnel(context)
        news = summarise_news(context, predictions, market)
        coverage = news_coverage(context)
        evaluation = evaluate(predictions, news.folds, context.settings.seed)
        notes += news_notes(funnel, coverage, news, symbols)
        notes += model_notes(news.hindsight, choices)
    notes += backtest_notes(backtest)
    notes += doubtful_notes(events.evidence, backtest)

    case = Case(
        evidence=events.evidence,
        deaths=events.deaths,
        trading=trading_result(context),
        shortcuts=context.settings.shortcuts,
        subject="text" if news else "signal",
        one_class=news.labelings.one_class if news else None,
    )
    verdict = case.verdict()
    if exposure := events.after_cutoff:
        trading_after = trading_result(context, after=exposure.last_exposed)
        verdict = verdict_after_cutoff(case, exposure, trading_after)
        case = case_after_cutoff(case, exposure, trading_after) or case
    rival = None
    if events.rivalry:
        rival = summarise_rival(events.rivalry, context.facts_of("signals", SignalsFacts))
    return Summary(
        name=context.settings.name,
        version=RELEASE,
        verdict=verdict,
        key_figures=key_figures(case),
        shortcuts=list(context.settings.shortcuts),
        funnel=funnel,
        news=news,
        evaluation=evaluation,
        coverage=Coverage(market=market, news=coverage, symbols=symbols),
        backtest=backtest,
        events=EventsSummary(facts=events, tests=records(read_frame(context, "event_study"), EventTest)),
        slices=summarise_slices(context),
        intraday=summarise_intraday(read_frame(context, "fills")) if context.has("fills") else None,
        settings=settings,
        chosen_settings=chosen_settings(settings),
        provenance=provenance(context),
        notes=list(map(str, notes)),
        caveats=[str(note) for note in notes if isinstance(note, Caveat)],
        rival=rival,
    )


def _all_settings(context: Context) -> dict[str, object]:
    """Gather the settings that each stage ran with."""
    settings: dict[str, object] = {}
    for published in context.upstream.values():
        settings |= published.manifest.settings
    return plain(settings | context.declared)


def _evaluation_of_signals(events: EventsFacts) -> Evaluation:
    """Signals have no labels, so only their correlation with the next return can be given."""
    next_day = events.decay[0]
    return Evaluation(
        sessions=next_day.sessions,
        forward_ic=next_day.value,
        forward_ic_interval=Interval(next_day.low, next_day.high),
        classification=NO_CLASSIFICATION,
    )
