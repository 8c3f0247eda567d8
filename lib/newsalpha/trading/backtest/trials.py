"""The ledger of the rules and studies that an output folder has seen, and which of them count as trials."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from newsalpha.engine.context import Context
from newsalpha.engine.family import reads_other_files
from newsalpha.settings import Backtest
from newsalpha.settings.changes import paths_in, without_paths
from newsalpha.settings.trading import COST_KEYS
from newsalpha.storage import filesystem
from newsalpha.storage.parts import digest_of
from newsalpha.trading.backtest.facts import BacktestFacts

# A change in these is no new attempt to find an edge.
_RULE_KEYS_WITHOUT_CHOICE = {*COST_KEYS, "quantiles"}
_STUDY_KEYS_WITHOUT_CHOICE = {"as_of", "ingest"}


class Tried(NamedTuple):
    """A rule that was backtested, with its net Sharpe ratio at the study's own costs."""

    rule: Backtest
    sharpe: float | None


def with_trials(
    facts: BacktestFacts, context: Context, *, own: Tried, swept: Sequence[Tried], is_sweep_asked_for: bool
) -> BacktestFacts:
    """Give these facts the last run's ledger, with this run's backtests added. New data makes no new trial.

    A sweep that nobody asked for does not count until the rule or the model changes, for which it may have been the
    reason.
    """
    last_run = context.previous.facts(BacktestFacts) if context.previous else facts
    study = _study_before(context)
    own_key = study.key_of(own.rule)
    swept_sharpes = {study.key_of(tried.rule): tried.sharpe for tried in swept}
    # The leaderboard shows how each further model did on the test period.
    further_models = {digest_of(study.digest, place): None for place in range(1, study.model_count)}

    trial_keys = {*last_run.trial_keys, own_key}
    if is_sweep_asked_for:
        trial_keys.update(swept_sharpes)
    has_changed = last_run.own_key not in (None, own_key)
    if has_changed:
        trial_keys.update(last_run.sharpe_by_key)
    return msgspec.structs.replace(
        facts,
        sharpe_by_key={**last_run.sharpe_by_key, **further_models, **swept_sharpes, own_key: own.sharpe},
        trial_keys=sorted(trial_keys),
        own_key=own_key,
    )


class _Study(NamedTuple):
    """All that was chosen before the backtest."""

    digest: str
    model_count: int

    def key_of(self, rule: Backtest) -> str:
        """Make the ledger's key for a rule that is traded on this study's scores."""
        return digest_of(self.digest, rule.model_dump_json(exclude=_RULE_KEYS_WITHOUT_CHOICE))


def _study_before(context: Context) -> _Study:
    """Hash the earlier stages' settings. Paths are left out, but which signals or encoder to use is a choice."""
    upstream = dict(context.upstream)
    if "train" in upstream:  # beside a model, a signal is a yardstick that changes no trade
        upstream.pop("signals", None)
    settings = {
        key: value
        for earlier in upstream.values()
        for key, value in earlier.manifest.settings.items()
        if key not in _STUDY_KEYS_WITHOUT_CHOICE
    }
    signals_name = filesystem.base_name(settings["signals"]["path"]) if "signals" in settings else None
    digest = digest_of(without_paths(settings), signals_name, context.settings.entry)
    if model_files := paths_in({"models": settings.get("models")}):
        digest = digest_of(digest, sorted(map(filesystem.base_name, model_files)))
    if reads_other_files(context.home):
        digest = digest_of(digest, filesystem.base_name(context.home))
    return _Study(digest, model_count=len(settings.get("models", ())))
