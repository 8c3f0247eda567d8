"""Rerun the study as it could have been run on earlier days. Whatever it said of those days must come out the same."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from newsalpha.analysis.audit.comparison import Cut
from newsalpha.analysis.audit.judge import Judge
from newsalpha.analysis.audit.results import Finding
from newsalpha.analysis.audit.variants import TIMED_INPUTS, Variant
from newsalpha.core.instants import micros
from newsalpha.engine.runner import Runner
from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.membership import member_spells
from newsalpha.storage.sessions import Sessions, session_numbers
from newsalpha.trading.backtest.scores import days_of, read_scores

EmptyFolder = Callable[[], str]  # gives a rerun a folder with nothing in it

# What a rerun on other returns takes from the study. It alters the prices, and the rest does not depend on them.
_BEFORE_LABELS = (*TIMED_INPUTS, "prices", "novelty", "documents", "annotations")


def time_travel(study: Runner, empty_folder: EmptyFolder, cuts: int) -> Iterator[Finding]:
    """Cut the inputs at `cuts` sessions, reverse the later returns, and cut the market files before deaths."""
    sessions = study.sessions()
    # The true cut-offs, whichever ones the study uses.
    cutoffs = sessions.cutoffs(study.settings.documents.cutoff_minutes, study.settings.entry)
    scored = _scored_sessions(study, sessions)
    if not len(scored):
        yield Finding(
            "Time travel", "note", "no session of the test period has a price yet, so there is nothing to cut."
        )
        return
    late_news = _count_late_news(study, sessions, cutoffs)

    def unchanged() -> Variant:
        return Variant(study, empty_folder(), borrowed=_BEFORE_LABELS, changes={})

    def cut_at(number: int) -> Cut:
        return Cut(day=sessions.days[number], instant=int(cutoffs[number]))

    def with_inputs_cut(number: int) -> Variant:
        as_of = _as_of_close(study, sessions, number)
        variant = Variant(study, empty_folder(), borrowed=TIMED_INPUTS, changes={"as_of": as_of})
        variant.run_until("market")
        variant.cut(int(cutoffs[number]), sessions.days[number])
        return variant

    def with_returns_reversed(number: int) -> Variant:
        variant = unchanged()
        variant.reverse_returns_after(number)
        return variant

    judge = Judge(study, unchanged)
    for stretch in np.array_split(scored, min(cuts, len(scored))):
        number = max(stretch.tolist(), key=late_news.merit_of_cut)
        check = f"Every input cut at {sessions.days[number]}"
        yield from judge.findings(check, partial(with_inputs_cut, number), cut_at(number))

    first = int(scored[0])
    check = f"Every return after {sessions.days[first]} reversed"
    yield from judge.findings(check, partial(with_returns_reversed, first), cut_at(first))

    if last_sessions := _last_sessions_of_the_dead(study):
        fault = _first_change_of_universe(study, sessions, last_sessions, empty_folder)
        check = "The market files cut before a company dies"
        yield Finding.of(check, fault, "the universe on those days is unchanged.")


def _scored_sessions(study: Runner, sessions: Sessions) -> np.ndarray:
    """Number the sessions that have scores, prices and an index level. On others the study could have said nothing."""
    scored = np.unique(sessions.number_of(days_of(read_scores(study).rows)))
    for table in ("prices", "index"):
        priced = study.read(table, ["number"])["number"].to_numpy()
        scored = scored[np.isin(scored, priced)]
    return scored


def _as_of_close(study: Runner, sessions: Sessions, number: int) -> datetime:
    """Return a session's close, or the study's own `as_of` if that is earlier."""
    close = pd.Timestamp(int(sessions.closes[number]), unit="us", tz="UTC").to_pydatetime()
    return min(close, study.settings.as_of or close)


class _LateNews(NamedTuple):
    """What came just too late for each session, and could have leaked into it."""

    evening_items: Counter[int]  # between its cut-off and midnight
    later_versions: Counter[int]  # of the stories that began in it

    def merit_of_cut(self, number: int) -> tuple[bool, bool, int]:
        """Rank a session by what a cut there can show: first which kinds of leak, and then on how many items."""
        versions = self.later_versions[number]
        evening = self.evening_items[number]
        return versions > 0, evening > 0, versions + evening


def _count_late_news(study: Runner, sessions: Sessions, cutoffs: np.ndarray) -> _LateNews:
    table, key = ("stories", "story_id") if study.has("stories") else ("signals", "signal_id")
    day_ends = sessions.day_ends()
    late = _LateNews(evening_items=Counter(), later_versions=Counter())
    for piece in study.source(table).files(table):
        for rows in piece.stream([key, "known_at"]):
            known_at = micros(rows["known_at"])
            by_cutoff = session_numbers(known_at, cutoffs)
            by_date = session_numbers(known_at, day_ends)
            story_began = pd.Series(by_cutoff).groupby(rows[key].to_pandas()).transform("min").to_numpy()
            late.evening_items.update(by_date[by_date < by_cutoff].tolist())
            late.later_versions.update(story_began[story_began < by_cutoff].tolist())
    return late


def _last_sessions_of_the_dead(study: Runner) -> list[int]:
    """Number the last sessions of the first, the middle and the last company whose prices end early.

    The other cuts lie in the test period, and may all come after these.
    """
    by_company = study.read("prices", ["company", "number"]).group_by("company").aggregate([("number", "max")])
    last_sessions = np.sort(by_company["number_max"].to_numpy())
    index_start = study.read("index")["number"].to_numpy().min()
    could_have_run = last_sessions >= index_start
    ends_early = last_sessions < last_sessions[-1]
    deaths = last_sessions[could_have_run & ends_early].tolist()
    if not deaths:
        return []
    return sorted({deaths[0], deaths[len(deaths) // 2], deaths[-1]})


def _first_change_of_universe(
    study: Runner, sessions: Sessions, numbers: list[int], empty_folder: EmptyFolder
) -> str | None:
    """Read the market files as of each of these sessions, and describe the first whose members then differ."""
    for number in numbers:
        day = sessions.days[number]
        as_of = _as_of_close(study, sessions, number)
        variant = Variant(study, empty_folder(), borrowed=(), changes={"as_of": as_of})
        try:
            variant.run_until("market")
            members_then = _members(variant, day)
        except InputError as error:
            return f"they could not have been read on {day}: {error}"
        if changed := members_then ^ _members(study, day):
            company = min(changed)
            was = "was" if company in members_then else "was not"
            return f"{company} {was} in the universe on {day}, but with the later data that changes."
    return None


def _members(study: Runner, day: np.datetime64) -> set[str]:
    identifiers = Identifiers(study.read("companies"))
    everyone = np.arange(len(identifiers.companies))
    spells = member_spells(study.read("membership"), identifiers)
    is_member = spells.find(everyone, np.full(len(everyone), day)) >= 0
    return set(identifiers.companies[is_member])
