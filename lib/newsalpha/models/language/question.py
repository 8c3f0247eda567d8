"""What is asked of a frozen model, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

CHARACTERS_PER_TOKEN = 4  # roughly, in English
TRIAL_TEXT = "Reply with the word yes."


@dataclass(frozen=True)
class Usage:
    """What some questions cost. A call is one text."""

    calls: int = 0
    tokens: int = 0
    retries: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.calls + other.calls, self.tokens + other.tokens, self.retries + other.retries)


class Budget(NamedTuple):
    """The most that one run may ask of a model. None is no limit."""

    calls: int | None = None
    tokens: int | None = None


class Replies(NamedTuple):
    """A model's replies to some texts."""

    texts: Sequence[str]
    values: np.ndarray  # a row for each text, of NaN where it failed
    failures: Sequence[str | None]  # for each text, why it has no answer
    usage: Usage
    fault: str | None = None  # why no more can be asked for now; the texts that it hit are left out


class Question:
    """A frozen model and all that decides its answer to a text. It is small, since it travels to the executors."""

    is_remote: ClassVar[bool] = False

    @property
    def texts_per_job(self) -> int:
        """How many answers are stored together. A killed run loses only the jobs that were running."""
        return 1024

    @property
    def model_name(self) -> str:
        """What messages and the table call the model."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        """Hash all that decides an answer, apart from the text."""
        raise NotImplementedError

    @property
    def budget(self) -> Budget:
        return Budget()

    def expected_tokens(self, text: str) -> int:
        """Guess what a text will cost, without the model's tokenizer."""
        return len(text) // CHARACTERS_PER_TOKEN + 1

    def try_out(self) -> str:
        """Ask about a text that is no news, and say what was found. A model that cannot work raises InputError."""
        raise NotImplementedError

    def ask(self, texts: Sequence[str]) -> Replies:
        raise NotImplementedError


def answered(texts: Sequence[str], values: np.ndarray, tokens: int) -> Replies:
    """Make the replies of a local model, which fails only where its numbers are not finite."""
    is_finite = np.isfinite(values).all(axis=1)
    failures = [None if is_fine else "unreadable" for is_fine in is_finite]
    return Replies(texts, np.where(is_finite[:, None], values, np.nan), failures, Usage(len(texts), tokens))
