"""Reading the market files and a sample of the rest, and saying what was understood."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from newsalpha.corpus.annotate import saved
from newsalpha.engine.runner import Runner
from newsalpha.inputs.market.load import MarketData, survey_market
from newsalpha.inputs.market.notes import market_notes, some
from newsalpha.inputs.news.files import files_by_path, news_files
from newsalpha.inputs.reading.table import files_of
from newsalpha.inputs.signals import reader
from newsalpha.inputs.signals.files import read_signal_files
from newsalpha.inputs.ticks.readers import read_ticks
from newsalpha.models.needs import require_trainable
from newsalpha.models.training.split import require_room
from newsalpha.settings import Settings, TickSource
from newsalpha.storage import filesystem
from newsalpha.storage.filesystem import Found
from newsalpha.storage.sessions import Sessions
from newsalpha.tools.setup.check_models import count_calls, try_models
from newsalpha.tools.setup.check_news import NewsCheck, evenly_sampled
from newsalpha.tools.setup.wording import counted, labelled, span

_NOT_FACTORS = 2  # the factors table starts with the session and its number


def check_study(settings: Settings, study: Runner | None = None) -> Iterator[str]:
    """Describe each input, a line at a time, and then warn of what is doubtful. The first fault raises InputError.

    Given the `study` of these settings, it also counts the calls that a run would make to language models.
    """
    found = {path: filesystem.find(path) for path in settings.paths(list(Settings.model_fields))}
    market = survey_market(settings, found)
    sessions = Sessions.from_table(market.tables["sessions"])
    yield labelled("exchange", f"{settings.exchange}, in {sessions.zone}")
    yield from _describe_market(settings, market)
    for ticks in settings.ticks:
        yield _describe_ticks(ticks, found, sessions)
    if settings.signals:
        yield _describe_signals(settings, found, market, sessions)
    # Which refuses a file that two entries name in ways that clash.
    files_by_path(file for source in settings.news for file in news_files(source, found))
    news = NewsCheck(settings, found, market, sessions)
    for source in settings.news:
        yield from news.describe(source)
    if settings.annotator:
        saved.spark_options(settings.annotator)  # which refuses a pipeline or a jar that is missing
    if settings.news:
        require_trainable(settings, market.tables["companies"])
        require_room(settings.split, sessions, market.tables["prices"]["session"].to_numpy(), "prices")
        news.judge_split()
        yield from try_models(settings)
    for warning in (*market_notes(market.facts, settings.entry), *news.warnings):
        yield f"warning: {warning}"
    if study and settings.news:
        yield from count_calls(study)
    yield "No fault found."


def _describe_market(settings: Settings, market: MarketData) -> Iterator[str]:
    tables, facts = market
    names = tables["companies"]["name"].to_pylist()
    yield labelled("companies", f"{facts.companies:,}, such as {some(names, 3)}")
    members = len(tables["membership"]["company"].unique())
    remark = "" if settings.membership else ": all with prices, since no file is given"
    yield labelled("membership", f"{members:,} companies{remark}")
    yield labelled("prices", f"{span(tables['prices']['session'])}; rows: {counted(facts.price_rows)}")
    yield labelled("index", f"{span(tables['index']['session'])}; rows: {counted(facts.index_rows)}")
    if facts.actions:
        yield labelled("actions", f"dividends and splits: {counted(facts.actions)}")
    factors = tables["factors"]
    given = [name for name in factors.column_names[_NOT_FACTORS:] if factors[name].null_count < len(factors)]
    if given:
        yield labelled("factors", f"{span(factors['session'])}: {', '.join(given)}")


def _describe_ticks(source: TickSource, found: Found, sessions: Sessions) -> str:
    first_batches = []
    for _, path in evenly_sampled(files_of(source, found)):
        first_batches += [batch.rows for batch in islice(read_ticks(source, path, sessions.zone), 1)]
    sample = pa.concat_tables(first_batches)
    symbols = some(sample["symbol"].unique().to_pylist())
    return labelled("ticks", f"{source.path}: a sample of {len(sample):,}, {span(sample['known_at'])}, of {symbols}")


def _describe_signals(settings: Settings, found: Found, market: MarketData, sessions: Sessions) -> str:
    files = read_signal_files(settings.signals, found)
    tables = market.tables
    rows, facts = reader.read_signals(files, settings, sessions, tables["companies"], tables["membership"])
    counts = {"read": facts.read, **facts.dropped, "kept": facts.kept}
    return labelled("signals", f"{span(rows['known_at'])}; rows: {counted(counts)}")
