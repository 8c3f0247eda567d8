"""A language model that is asked a prompt, on this machine or on a server."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from newsalpha.models.kind import Kind
from newsalpha.models.parameters import Encoder, FrozenParameters, Strength, Value, parameter_set
from newsalpha.settings.types import Positive

# What varies comes last, so that a model reads the rest only once.
PROMPT = (
    "Is the following news positive, negative or neutral for the company's share price over the next days?\n"
    "Company: {company}\n"
    "News: {text}\n"
    "Reply with one word."
)
ANSWERS = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
SERVER_CALLS = 10_000  # a run's budget where the entry gives none, since a server may charge for each


def _address(server: str) -> str:
    parts = urlsplit(server)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should be an address such as http://localhost:8080/v1")
    return server.rstrip("/")


def _has_the_text(prompt: str) -> str:
    if "{text}" not in prompt:
        raise ValueError("should say where the news goes, with {text}")
    return prompt


def _as_words(answers: object) -> object:
    """YAML reads the keys yes and no as true and false."""
    if not isinstance(answers, dict):
        return answers
    return {("yes" if key else "no") if isinstance(key, bool) else str(key): value for key, value in answers.items()}


def _distinct_words(answers: dict[str, float]) -> dict[str, float]:
    are_words = all(re.fullmatch(r"\w+", answer) for answer in answers)
    if not are_words or len({answer.lower() for answer in answers}) < len(answers) or len(set(answers.values())) < 2:
        raise ValueError("should be single words that differ, with at least two different values")
    return answers


@parameter_set
class LlmParameters(FrozenParameters):
    model: Encoder = "Qwen/Qwen2.5-1.5B-Instruct"
    """The model's name on huggingface.co or its folder; with `server`, what the server calls it."""
    prompt: Annotated[str, AfterValidator(_has_the_text)] = PROMPT
    """The question, in which `{company}` and `{text}` are filled in."""
    answers: Annotated[dict[str, Value], BeforeValidator(_as_words), AfterValidator(_distinct_words)] | None = None
    """The words that the reply may begin with, and the score of each; by default positive, negative and neutral."""
    max_characters: Positive = 2000
    """A longer text is cut off after this many characters."""
    max_failed_share: Annotated[float, Field(ge=0, le=1)] = 0.02
    """Training stops if more than this share of the texts, and more than 20, have no readable answer."""
    budget_calls: Annotated[int, Field(ge=0)] | None = None
    """The most texts that one run may ask about; by default 10,000 for a server, and any number otherwise."""
    budget_tokens: Annotated[int, Field(ge=0)] | None = None
    """The most tokens, of prompts and replies together, that one run may spend."""
    server: Annotated[str, AfterValidator(_address)] | None = None
    """The address of an OpenAI-compatible server, to which the news is then sent."""
    request: dict[str, JsonValue] | None = None
    """Fields to add to each request to the server or to change in it, where null removes one."""
    concurrency: Annotated[int, Field(ge=1, le=128)] = 8
    """How many calls to the server are open at once."""
    retries: Annotated[int, Field(ge=0, le=100)] = 6
    """How often a call is repeated after a rate limit, a timeout or an error of the server."""
    timeout_seconds: Strength = 60
    """How long to wait for the server's reply."""


KIND = Kind(
    estimator="newsalpha.models.estimators.untrained:Llm",
    parameters=LlmParameters,
    needs_no_training=True,
)
