"""A session's ranked signals and target positions: what the backtest would hold from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.engine.runner import Runner
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.identifiers import Identifiers, as_listed
from newsalpha.storage.owned import Owned
from newsalpha.storage.schemas.columns import INSTANT
from newsalpha.trading.backtest.scores import Scores, days_of
from newsalpha.trading.scoring import record
from newsalpha.trading.scoring.feed import Feed
from newsalpha.trading.scoring.held import read_held
from newsalpha.trading.scoring.latest_market import WithLatestMarket
from newsalpha.trading.scoring.model_feed import ModelFeed
from newsalpha.trading.scoring.moment import moment_of
from newsalpha.trading.scoring.news import News
from newsalpha.trading.scoring.positions import Positions, positions_on
from newsalpha.trading.scoring.scarcity import Scarcity
from newsalpha.trading.scoring.signal_feed import SignalFeed
from newsalpha.trading.scoring.stale_prices import stale_prices

_SCORE_COLUMNS = ["score", "p_down", "p_up", "is_signal"]
_COLUMNS = ["session", "rank", "company", "symbol", *_SCORE_COLUMNS, "weight", "strength", "signalled_on", "headline"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `Study.score`, which describes them."""

    paths: Sequence[str]
    session: date | None
    held: str | None
    trusted: Sequence[str]
    folder: str | None
    force: bool


def score(study: Runner, request: Request) -> pd.DataFrame:
    """Score a session, and add it to the record in the request's folder. `attrs` have the `session` and `notes`."""
    if cause := study.settings.cannot_score():
        raise InputError(cause)
    scoring = _Scoring(study, request)
    header = scoring.header()
    if header.is_refused:
        if request.folder:
            record.append(request.folder, header, rows=None)
        raise InputError(
            f"{' '.join(header.faults.values())} No targets were made. If the data are right, add `--force`."
        )

    positions = scoring.positions()
    table = scoring.ranked(positions)
    if request.folder:
        Owned(request.folder).require_free([file_name(str(scoring.day))])
        record.append(request.folder, header, scoring.with_evidence(table))
    shown = table[_COLUMNS]
    shown.attrs = {"session": str(scoring.day), "notes": [*scoring.notes(positions), *header.faults.values()]}
    return shown


def file_name(session: str) -> str:
    """Name the file of a session's targets."""
    return f"{session}.csv"


def _feed_of(study: Runner, tables: Tables, request: Request) -> Feed:
    if not study.settings.news:
        return SignalFeed(tables, study.settings, request.paths)
    for table in ("documents", "labels", "predictions"):
        study.require_same_settings(study.writer(table), ignoring=("as_of",))
    news = News(tables, study.settings, more_paths=request.paths, home=study.out)
    return ModelFeed(tables, study.settings, news, request.trusted)


class _Scoring:
    """The steps of scoring one session."""

    def __init__(self, study: Runner, request: Request) -> None:
        self._settings = study.settings
        self._request = request
        self._now = datetime.now(UTC)
        self._tables = WithLatestMarket(study)
        self._sessions = self._tables.sessions()
        self._prices = entry_prices(self._tables, self._settings.entry)
        feed = _feed_of(study, self._tables, request)
        self._moment = moment_of(
            self._settings,
            self._sessions,
            request.session,
            latest_news=feed.latest,
            last_priced=int(self._prices.lasts.max()),
            now=self._now,
        )
        self.day: np.datetime64 = self._sessions.days[self._moment.number]
        self._scored = feed.score(self._moment.number)

    def header(self) -> record.Header:
        """Check that the news and the prices have come, and describe this scoring."""
        faults = dict(self._faults())
        is_refused = bool(faults) and not self._request.force
        # A stopped feed may have chosen an old session, but it is the present one that goes without targets.
        moment = self._moment.present if is_refused and self._moment.present else self._moment
        return record.Header(
            session=self._sessions.days[moment.number].item(),
            recorded_at=self._now,
            known_until=pa.scalar(moment.until, INSTANT).as_py(),
            model=self._scored.model,
            corpus=record.corpus_of(self._settings),
            rule=record.rule_of(self._settings),
            has_given_positions=bool(self._request.held),
            faults=faults,
            is_refused=is_refused,
        )

    def _faults(self) -> Iterator[tuple[str, str]]:
        if self._scored.fault:
            yield record.SCARCE_NEWS, self._scored.fault
        cutoffs = self._settings.cutoffs(self._sessions)
        scarcity = Scarcity(self._scored.items.known_at.to_numpy(), self._sessions, cutoffs)
        for moment in filter(None, (self._moment, self._moment.present)):
            if shortfall := scarcity.shortfall(moment.number, moment.until):
                yield record.SCARCE_NEWS, str(shortfall)
            if fault := stale_prices(self._prices, self._sessions, moment.number, moment.until):
                yield record.STALE_PRICES, fault

    def positions(self) -> Positions:
        """Replay the rule, or go on from the positions that were given."""
        number = self._moment.number
        held = None
        if self._request.held:
            identifiers = Identifiers(self._tables.read("companies"))
            held = read_held(self._request.held, identifiers, last_session=self._sessions.days[number - 1])
        return positions_on(number, self._scored.scores, held, self._tables, self._settings)

    def ranked(self, positions: Positions) -> pd.DataFrame:
        """List the session's scores, the largest first, and then the positions that are only carried."""
        as_objects = {"company": object}  # pandas cannot merge two empty Arrow columns
        table = self._scores_of_today(self._scored.scores).astype(as_objects)
        table = table.merge(positions.rows.astype(as_objects), how="outer", on="company")
        table = table.assign(score_size=table.score.abs())
        table = table.sort_values(["score_size", "company"], ascending=[False, True], ignore_index=True)

        companies = pa.array(table.company, pa.string())
        listings = as_listed(companies, np.full(len(table), self.day), self._tables.read("companies"))
        return table.assign(
            session=self.day.item(),
            rank=pd.Series(np.arange(1, len(table) + 1), dtype="Int64").where(table.score.notna()),
            symbol=listings["symbol"].to_pandas(),
            is_signal=table.is_signal.eq(True),
            weight=table.weight.fillna(0),
            signalled_on=table.signalled_on.dt.date,
            headline=table.company.map(self._scored.headlines),
        )

    def _scores_of_today(self, scores: Scores) -> pd.DataFrame:
        today = scores.rows[days_of(scores.rows) == self.day]
        today = today.assign(is_signal=today.index.isin(scores.signals(self._settings.backtest).index))
        return today.reindex(columns=["company", "centre", *_SCORE_COLUMNS])  # signals have no probabilities

    def with_evidence(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add what each company's score rests on. One whose news got no answer has a row too."""
        items = self._scored.items
        items_by_company = items[days_of(items) == self.day].groupby("company")["item"].agg(list).to_dict()
        digests = self._scored.digests.drop(columns="session").set_index("company").astype("Int64")
        rows = table.set_index("company").join(digests, how="outer").rename_axis("company").reset_index()
        return rows.assign(
            items=[items_by_company.get(company) for company in rows.company],
            is_signal=rows.is_signal.eq(True),
            weight=rows.weight.fillna(0),
        )

    def notes(self, positions: Positions) -> Iterator[str]:
        """Say where the targets may differ from those of a full run."""
        yield from self._scored.notes
        if positions.ruined_on is not None:
            yield (
                f"The backtest lost all capital on {positions.ruined_on}, and holds nothing since. "
                "To go on from positions of your own, give `--positions`."
            )
        last_of_index = int(self._tables.read("index", ["number"])["number"].to_numpy().max())
        for name, last in (
            ("The stocks' prices", int(self._prices.lasts.max())),
            ("The index's prices", last_of_index),
        ):
            if last < self._moment.number - 1:
                yield f"{name} end on {self._sessions.days[last]}. Later halts, delistings and liquidity are not known."
