"""The events stage. An event is a company's session with a score, and day 0 is that session."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.backtest.scores import Scores, days_of, read_scores
from newsalpha.core.context import Context
from newsalpha.core.parts import digest_of, read_parts
from newsalpha.core.schemas import CLASSES
from newsalpha.events.outcomes import HORIZON, added_value, decay, outcomes_of
from newsalpha.events.study import EventStudy
from newsalpha.market.entry import entry_prices
from newsalpha.market.identifiers import with_sectors
from newsalpha.market.panel import by_session, session_returns

ESTIMATION, LEAST = 240, 120
DAYS = range(-10, HORIZON + 1)
SPANS = ((-10, -1), (1, 5), (1, 10), *((day, day) for day in DAYS))
CATEGORIES = 10
_ROWS = 2000


def run(context: Context) -> None:
    rule = context.settings.backtest  # of which only the bar matters here
    digest = digest_of(context.digest(*context.stage.reads, without=["backtest"]), rule.share, rule.min_confidence)
    if context.keep_current({"": digest}):
        writer = context.outputs.part("event_study", "")
        writer.write(_study(context))
        context.add(writer.close(digest))
    elif context.previous:
        context.facts.update(context.previous.manifest.facts)


def _study(context: Context) -> pa.Table:
    scores, sessions, entry = read_scores(context), context.sessions(), context.settings.entry
    rows, groups = scores.rows, _groups(context, scores)
    prices, numbers = entry_prices(context, entry), sessions.number_of(days_of(scores.rows))
    keys = pa.table({"company": pa.array(rows.company, pa.string()), "session": days_of(rows)})
    market = session_returns(by_session(context.read("index"), entry, len(sessions)))
    owners, is_member = prices.owners(keys["company"]), np.array(list(groups.values()))

    study, outcomes, width = EventStudy(list(groups), ESTIMATION, LEAST, DAYS, SPANS), [], ESTIMATION + len(DAYS)
    for some in (slice(start, start + _ROWS) for start in range(0, len(rows), _ROWS)):
        firsts = numbers[some] + DAYS[0] - ESTIMATION
        returns = (
            prices.returns(owners[some], firsts, width),
            market.take(firsts[:, None] + np.arange(width), mode="clip"),
        )
        study.add(*returns, numbers[some], is_member[:, some])
        outcomes.append(outcomes_of(*returns))

    sectors = with_sectors(keys, context.read("companies"))["sector"].to_pandas()
    known = pd.concat(outcomes, ignore_index=True).assign(session=rows.session, score=rows.score, sector=sectors)
    context.facts.update(
        events=len(rows),
        without_history=study.without_history,
        decay=decay(known, context.settings.seed),
        added_value=added_value(known),
    )
    return pa.Table.from_pandas(study.results(), preserve_index=False)


def _groups(context: Context, scores: Scores) -> dict[str, np.ndarray]:
    rows, signals = scores.rows, scores.signals(context.settings.backtest)
    groups = {
        "all": np.ones(len(rows), bool),
        "signal: long": rows.index.isin(signals.index[signals.strength > 0]),
        "signal: short": rows.index.isin(signals.index[signals.strength < 0]),
    }
    if context.has("signals"):
        return groups
    items = read_scores(context, each_item=True).rows
    keys = [pd.MultiIndex.from_frame(frame[["session", "company"]]) for frame in (rows, items)]
    event_of = keys[0].get_indexer(keys[1])

    def events_of(some_items: np.ndarray) -> np.ndarray:
        return np.bincount(event_of[some_items], minlength=len(rows)) > 0

    groups |= {f"predicted: {name}": events_of((items.predicted == name).to_numpy()) for name in CLASSES}
    source, first_month = context.source("topics"), str(days_of(rows).min())[:7]
    topics = read_parts("topics", [source.path(part) for part in source.parts("topics") if part.key >= first_month])
    lists = topics["topics"].take(pc.index_in(pa.array(items.id, pa.string()), topics["document_id"].combine_chunks()))
    encoded, owners = (
        pc.list_flatten(lists).combine_chunks().dictionary_encode(),
        pc.list_parent_indices(lists).to_numpy(),
    )
    codes = encoded.indices.to_numpy()
    counts = np.bincount(codes, minlength=len(encoded.dictionary))
    # A code that nearly every item has, such as its language, is no category.
    for code in [code for code in np.argsort(-counts, kind="stable") if counts[code] <= 0.9 * len(items)][:CATEGORIES]:
        groups[f"category: {encoded.dictionary[code]}"] = events_of(owners[codes == code])
    return groups
