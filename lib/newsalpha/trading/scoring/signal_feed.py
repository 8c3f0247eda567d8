"""The scores of a study that has `signals` and no model."""

from collections.abc import Sequence

import pyarrow.compute as pc

from newsalpha.core.instants import micros
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.signals.files import read_signal_files
from newsalpha.inputs.signals.reader import read_signals
from newsalpha.settings import Settings
from newsalpha.storage import filesystem
from newsalpha.trading.backtest.scores import Scores
from newsalpha.trading.scoring.evidence import digests_of_signals, items_of_signals
from newsalpha.trading.scoring.feed import Scored
from newsalpha.trading.scoring.news import named_files

_WORTH_A_NOTE = ("error_reply", "no_score")  # the other reasons drop rows every day


class SignalFeed:
    """Reads the study's files of signals as they are now, and `more_paths` in the same way."""

    def __init__(self, tables: Tables, settings: Settings, more_paths: Sequence[str]) -> None:
        assert settings.signals
        self._centre = settings.backtest.centre
        self._sessions = tables.sessions()
        files = [*filesystem.find(settings.signals.path), *(file for path in more_paths for file in named_files(path))]
        found = {settings.signals.path: list(dict.fromkeys(files))}
        self._signals, self._facts = read_signals(
            read_signal_files(settings.signals, found),
            settings,
            self._sessions,
            companies=tables.read("companies"),
            membership=tables.read("membership"),
        )
        self.latest = int(micros(self._signals["known_at"]).max())

    def score(self, number: int) -> Scored:
        day = self._sessions.days[number].item()
        signals = self._signals.filter(pc.field("session") <= day)
        if not len(signals):
            raise InputError(f"{day} lies before the first signal, which is for {self._signals['session'][0]}.")
        left_out = {reason: count for reason, count in self._facts.dropped.items() if reason in _WORTH_A_NOTE}
        return Scored(
            scores=Scores.of_signals(signals.to_pandas(date_as_object=False), centre=self._centre),
            items=items_of_signals(signals),
            digests=digests_of_signals(signals.filter(pc.field("session") == day)),
            headlines={},
            model=None,
            notes=[f"Rows of signals left out as {reason}: {count:,}." for reason, count in left_out.items()],
        )
