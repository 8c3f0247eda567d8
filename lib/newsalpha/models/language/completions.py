"""A server's chat completion, and the answer that it holds."""

import msgspec
import numpy as np

from newsalpha.models.language import prompts


class _Token(msgspec.Struct):
    token: str
    logprob: float | None = None
    top_logprobs: list["_Token"] | None = None


class _Logprobs(msgspec.Struct):
    content: list[_Token] | None = None


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    logprobs: _Logprobs | None = None


class _Counts(msgspec.Struct):
    total_tokens: int | None = None


class Completion(msgspec.Struct):
    choices: tuple[_Choice]
    usage: _Counts | None = None


def alternatives(choice: _Choice) -> list[_Token]:
    """List the likeliest tokens for the reply's first word, which quotes or stars may come before."""
    tokens = choice.logprobs.content if choice.logprobs else None
    first = next((token for token in tokens or () if prompts.first_word(token.token)), None)
    return first.top_logprobs or [] if first else []


def probabilities(choice: _Choice, answers: tuple[str, ...]) -> np.ndarray | None:
    """Return each answer's probability, or None if the reply is none of them."""
    values = np.zeros(len(answers))
    for token in alternatives(choice):
        place = prompts.answer_begun_by(token.token, answers)
        if place is not None and token.logprob is not None:
            values[place] += np.exp(token.logprob)
    if values.sum() >= prompts.LEAST_PROBABILITY:
        return values
    word = prompts.first_word(choice.message.content or "")
    return np.eye(len(answers))[answers.index(word)] if word in answers else None
