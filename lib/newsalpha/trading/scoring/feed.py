"""Where a session's scores come from: news and a model, or a user's signals."""

from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from newsalpha.trading.backtest.scores import Scores


@dataclass(frozen=True, kw_only=True)
class Scored:
    """The scores up to a session, and what they rest on. The frames are those of evidence.py."""

    scores: Scores
    items: pd.DataFrame  # of this session, and of enough earlier ones to show what is usual
    digests: pd.DataFrame  # of this session
    headlines: dict[str, str]  # each company's last in this session
    model: str | None  # names the fit that scored this session
    notes: list[str]
    fault: str | None = None  # why this session has too few scores for its news


class Feed(Protocol):
    """Reads the study's latest input, and publishes nothing."""

    latest: int  # when the last item became known, in microseconds

    def score(self, number: int) -> Scored:
        """Score the test period up to the session with this number."""
        ...
