"""One count of trials for a study and its variants, and for all studies that share a `store`.

Each study keeps a copy of its ledger in a common folder. Only that study writes the copy, so no lock is needed.
"""

import re

import msgspec

from newsalpha.engine.family import head_of_family
from newsalpha.engine.output import StudyOutput
from newsalpha.errors import InputError
from newsalpha.storage import filesystem
from newsalpha.storage.owned import OUR_FOLDER
from newsalpha.storage.parts import digest_of
from newsalpha.trading.backtest.facts import BacktestFacts

_LEDGER_NAME = re.compile(r"ledger-[0-9a-f]+\.json")


class _Ledger(msgspec.Struct, frozen=True):
    """The fields of the backtest's facts that concern trials."""

    sharpe_by_key: dict[str, float | None]
    trial_keys: list[str]
    own_key: str | None


def pool_trials(study: StudyOutput) -> None:
    """Add the trials of related studies to the ledger in the backtest's manifest, and let them see this study's."""
    head = head_of_family(study.out)
    folder = filesystem.join(study.settings.store or head, OUR_FOLDER, "trials")
    ledgers = _ledgers_in(folder)
    backtest = study.source("returns")
    facts = backtest.facts(BacktestFacts)
    own = _Ledger(facts.sharpe_by_key, facts.trial_keys, facts.own_key)
    pooled = _pooled(own, list(ledgers.values()))

    name = f"ledger-{digest_of(study.out)}.json"
    if ledgers.get(name) != pooled:
        filesystem.write_atomically(filesystem.join(folder, name), msgspec.json.encode(pooled))
    if pooled != own:
        facts = msgspec.structs.replace(facts, sharpe_by_key=pooled.sharpe_by_key, trial_keys=pooled.trial_keys)
        backtest.place.save(msgspec.structs.replace(backtest.manifest, facts=msgspec.to_builtins(facts)))


def _pooled(own: _Ledger, others: list[_Ledger]) -> _Ledger:
    """Join ledgers. As within one folder, a new rule or model makes all that was shown before it count."""
    is_new = all(other.own_key != own.own_key for other in others)
    sharpe_by_key: dict[str, float | None] = {}
    trial_keys = set(own.trial_keys)
    for other in others:
        sharpe_by_key |= other.sharpe_by_key
        trial_keys.update(other.sharpe_by_key if is_new else other.trial_keys)
    sharpe_by_key |= own.sharpe_by_key
    for other in others:  # each study has the latest figure of its own rule
        if other.own_key and other.own_key != own.own_key:
            sharpe_by_key[other.own_key] = other.sharpe_by_key[other.own_key]
    return _Ledger(sharpe_by_key, sorted(trial_keys), own.own_key)


def _ledgers_in(folder: str) -> dict[str, _Ledger]:
    ledgers = {}
    for name in filter(_LEDGER_NAME.fullmatch, sorted(filesystem.names_in(folder))):
        path = filesystem.join(folder, name)
        try:
            ledgers[name] = msgspec.json.decode(filesystem.read_bytes(path), type=_Ledger)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged ({error}). Delete it: its study will write it again.") from None
    return ledgers
