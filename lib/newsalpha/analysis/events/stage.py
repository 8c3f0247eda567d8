"""The events stage. An event is a company's session with a score, and day 0 is that session."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.events.abnormal_returns import EventStudy, Span
from newsalpha.analysis.events.controls import Surroundings
from newsalpha.analysis.events.decay import HORIZON, decay
from newsalpha.analysis.events.evidence import weigh_evidence
from newsalpha.analysis.events.exposure import last_exposed_session
from newsalpha.analysis.events.facts import AfterCutoff, EventsFacts, Rivalry
from newsalpha.analysis.events.groups import event_groups, events_of
from newsalpha.analysis.events.rival import weigh_rivalry
from newsalpha.analysis.events.survivors import deaths_in
from newsalpha.analysis.events.windows import windows_of
from newsalpha.engine.context import Context
from newsalpha.inputs.market.identifiers import as_listed
from newsalpha.inputs.market.panel import session_returns
from newsalpha.models.training.facts import TrainingFacts
from newsalpha.storage.parts import digest_of
from newsalpha.trading.backtest.scores import (
    Scores,
    days_of,
    known_at_of,
    read_scores,
    selected_predictions,
)

ESTIMATION_SESSIONS = 240
LEAST_RETURNS = 120  # in those sessions
DAYS = range(-10, HORIZON + 1)
SPANS = (Span(-10, -1), Span(1, 5), Span(1, 10), *(Span(day, day) for day in DAYS))
_CHUNK_ROWS = 1000
_WHOLE_TABLE = ""  # the key of its only part


def run(context: Context) -> None:
    horizon = context.settings.horizon(not context.has("predictions"))
    # Most keys under `backtest`, such as the costs, bear on nothing here, so a change in them keeps the last result.
    rule = context.settings.backtest
    used_of_rule = (rule.share, rule.min_confidence, rule.centre, horizon)
    digest = digest_of(context.digest(*context.stage.reads, without=["backtest"]), used_of_rule, _knowledge(context))
    left_to_do = context.keep_current({_WHOLE_TABLE: digest})
    if left_to_do:
        tests, facts = _study(context, horizon)
        writer = context.outputs.part("event_study", _WHOLE_TABLE)
        writer.write(tests)
        context.add(writer.close(digest))
        context.write_facts(facts)
    elif context.previous:
        context.write_facts(context.previous.facts(EventsFacts))


def _knowledge(context: Context) -> list[str]:
    """List up to when each fold's model may know the world. That can change while its predictions do not."""
    if not context.has("predictions"):
        return []
    return [str(fold.selected_fit.knows_until) for fold in context.facts_of("predictions", TrainingFacts).folds]


def _study(context: Context, horizon: int) -> tuple[pa.Table, EventsFacts]:
    """Run the event study and, in another thread, the verdict's tests."""
    settings = context.settings
    scores_of = _scores_reader(context)
    items = scores_of(each_item=True).rows
    scores = scores_of()
    event_of_item = events_of(items, scores.rows)
    events = _events(context, scores.rows, known_at_of(context, items), event_of_item)
    around = _surroundings(context, events)
    validation = events[:0] if scores.validation is None else scores.validation
    traded = scores_of(centre=True) if settings.backtest.centre else scores
    groups = event_groups(context, traded.signals(settings.backtest), items, event_of_item)

    with ThreadPoolExecutor(1) as pool:
        evidence = pool.submit(
            weigh_evidence, events, validation=validation, around=around, horizon=horizon, seed=settings.seed
        )
        study, later_returns = _event_study(around, groups)
        facts = EventsFacts(
            events=len(events),
            without_history=study.without_history,
            decay=decay(events, later_returns, settings.seed),
            deaths=deaths_in(context),
            evidence=evidence.result(),
            after_cutoff=_after_cutoff(context, events, validation, horizon),
            rivalry=_rivalry(context, events, validation, horizon),
        )
    return pa.Table.from_pandas(study.results(), preserve_index=False), facts


def _scores_reader(context: Context) -> Callable[..., Scores]:
    """Make a function like `read_scores` that reads the predictions only once."""
    if not context.has("predictions"):
        return partial(read_scores, context)
    return partial(Scores.of_predictions, selected_predictions(context).rename(columns={"document_id": "id"}))


def _surroundings(context: Context, events: pd.DataFrame) -> Surroundings:
    return Surroundings(
        tables=context,
        entry=context.settings.entry,
        companies=pa.array(events.company, pa.string()),
        numbers=context.sessions().number_of(days_of(events)),
    )


def _after_cutoff(context: Context, events: pd.DataFrame, validation: pd.DataFrame, horizon: int) -> AfterCutoff | None:
    """Weigh the evidence again without the time that a pretrained model may know, if there is such a time."""
    if not context.has("predictions"):
        return None
    last_exposed = last_exposed_session(events, context.facts_of("predictions", TrainingFacts).folds)
    if last_exposed is None:
        return None
    is_later = events.session > pd.Timestamp(last_exposed)
    if not is_later.any():
        return AfterCutoff(last_exposed, evidence=None)
    later = events[is_later].reset_index(drop=True)
    earlier = pd.concat([validation, events[~is_later]])
    around = _surroundings(context, later)
    evidence = weigh_evidence(later, validation=earlier, around=around, horizon=horizon, seed=context.settings.seed)
    return AfterCutoff(last_exposed, evidence)


def _rivalry(context: Context, events: pd.DataFrame, validation: pd.DataFrame, horizon: int) -> Rivalry | None:
    """Set the model beside the user's signals of the same sessions, if the study has both."""
    if not (context.has("predictions") and context.has("signals")):
        return None
    signals = Scores.of_signals(context.read("signals").to_pandas(date_as_object=False)).rows
    signals = signals[signals.session.between(events.session.min(), events.session.max())].reset_index(drop=True)
    signals = signals.assign(fold=0, tone=signals.score, sector=_sectors(context, signals))
    surround = partial(_surroundings, context)
    seed = context.settings.seed
    return weigh_rivalry(events, signals, validation=validation, surround=surround, horizon=horizon, seed=seed)


def _sectors(context: Context, events: pd.DataFrame) -> pd.Series:
    listings = as_listed(pa.array(events.company, pa.string()), days_of(events), context.read("companies"))
    return listings["sector"].to_pandas()


def _events(context: Context, events: pd.DataFrame, known_at: np.ndarray, event_of_item: np.ndarray) -> pd.DataFrame:
    """Add what the verdict's tests need to know of each event. `known_at` is that of each document or signal."""
    if not context.has("predictions"):  # nothing is refitted, so they are all one fold
        events = events.assign(fold=0, tone=events.score)
    else:
        events = events.assign(tone=events.p_up - events.p_down)

    last_known_at = np.full(len(events), np.iinfo(np.int64).min)
    np.maximum.at(last_known_at, event_of_item, known_at)
    sessions = context.sessions()
    days = days_of(events)
    open_cutoffs = sessions.cutoffs(context.settings.documents.cutoff_minutes, "open")
    is_before_open = last_known_at < open_cutoffs[sessions.number_of(days)]

    return events.assign(sector=_sectors(context, events), is_before_open=is_before_open)


def _event_study(around: Surroundings, groups: dict[str, np.ndarray]) -> tuple[EventStudy, np.ndarray]:
    """Study the groups' returns. Also return each event's returns over the index in the `HORIZON` after it."""
    is_member = np.array(list(groups.values()))
    study = EventStudy(
        groups=list(groups),
        estimation_sessions=ESTIMATION_SESSIONS,
        least_returns=LEAST_RETURNS,
        days=DAYS,
        spans=SPANS,
    )
    prices = around.history.prices
    stock_returns = replace(prices, values=session_returns(prices.values))
    index_returns = session_returns(around.history.index)
    session_count = ESTIMATION_SESSIONS + len(DAYS)
    later_returns = []
    for start in range(0, len(around.numbers), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        dates = around.numbers[rows]
        firsts = dates + DAYS[0] - ESTIMATION_SESSIONS
        stock = windows_of(stock_returns, around.owners[rows], firsts, session_count)
        market = index_returns.take(firsts[:, None] + np.arange(session_count), mode="clip")
        study.add(stock, market, dates=dates, is_member=is_member[:, rows])
        later_returns.append(stock[:, -HORIZON:] - market[:, -HORIZON:])
    return study, np.concatenate(later_returns)
