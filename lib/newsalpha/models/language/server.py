"""A prompt put to a server that speaks OpenAI's chat completions API. No other code sends news anywhere."""

import ipaddress
import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
import numpy as np
import openai

from newsalpha.errors import InputError
from newsalpha.models.language import prompts
from newsalpha.models.language.completions import Completion, alternatives, probabilities
from newsalpha.models.language.question import TRIAL_TEXT, Budget, Question, Replies, Usage
from newsalpha.storage.parts import digest_of

KEY_VARIABLE = "NEWSALPHA_LLM_KEY"  # a name of our own, so that no study file can send another service's key away

_REQUEST = {"temperature": 0, "max_tokens": 4, "logprobs": True, "top_logprobs": 20}
_HEADERS = {"accept", "authorization", "content-length", "content-type", "host", "user-agent"}
_CALLS_IN_A_ROW = 16  # of each connection, between two writes to the table
_SHOWN_CHARACTERS = 300


class _Reply(NamedTuple):
    values: np.ndarray | None
    failure: str | None
    usage: Usage


class _CallFailed(Exception):
    """A call gave no completion, even after its retries."""

    def __init__(self, cause: str, details: str = "", may_be_the_text: bool = True) -> None:
        key = _key()
        details = details.replace(key, "***") if key else details  # a server may echo it
        super().__init__(f"{cause} {' '.join(details.split())[:_SHOWN_CHARACTERS]}".strip())
        self.cause = cause
        self.may_be_the_text = may_be_the_text


@dataclass(frozen=True, kw_only=True)
class ServerPrompt(Question):
    """The probability of each of `answers` as the reply's first word; or 1 and 0 if the server gives none."""

    is_remote = True

    server: str
    model: str
    revision: str | None
    answers: tuple[str, ...]
    request: Mapping[str, Any]  # changes to the request's fields; None removes one
    concurrency: int
    retries: int
    timeout_seconds: float
    limits: Budget

    @property
    def texts_per_job(self) -> int:
        return _CALLS_IN_A_ROW * self.concurrency

    @property
    def model_name(self) -> str:
        return self.model

    @property
    def digest(self) -> str:
        fields = sorted(self._fields().items())
        return digest_of("ServerPrompt", self.server, self.revision, prompts.PREAMBLE, self.answers, fields)

    @property
    def budget(self) -> Budget:
        return self.limits

    def expected_tokens(self, text: str) -> int:
        return super().expected_tokens(prompts.PREAMBLE + text) + 2  # a word, and the reply's end

    def try_out(self) -> str:
        with self._client() as client:
            try:
                completion, _ = self._call(client, TRIAL_TEXT)
            except _CallFailed as error:
                raise InputError(self._fault(error)) from None
        scored_by = "token probabilities" if alternatives(completion.choices[0]) else "the reply's first word alone"
        return f"a run sends the news to {self.server}, and scores by {scored_by}"

    def ask(self, texts: Sequence[str]) -> Replies:
        faults: list[str] = []
        must_stop = threading.Event()

        def reply_to(text: str) -> _Reply | None:
            try:
                return None if must_stop.is_set() else self._reply(client, text)
            except _CallFailed as error:
                faults.append(self._fault(error))
                must_stop.set()
                return None

        with self._client() as client, ThreadPoolExecutor(self.concurrency) as pool:
            by_text = {text: reply for text, reply in zip(texts, pool.map(reply_to, texts), strict=True) if reply}
        replies = by_text.values()
        unknown = np.full(len(self.answers), np.nan)
        values = [unknown if reply.values is None else reply.values for reply in replies]
        return Replies(
            texts=list(by_text),
            values=np.reshape(values, (len(values), len(self.answers))),
            failures=[reply.failure for reply in replies],
            usage=sum((reply.usage for reply in replies), Usage()),
            fault=faults[0] if faults else None,
        )

    def _reply(self, client: openai.OpenAI, text: str) -> _Reply:
        """Ask about one text. A failure counts as the text's own only if the server still answers another call."""
        try:
            completion, retries = self._call(client, text)
        except _CallFailed as error:
            if not error.may_be_the_text:
                raise
            self._call(client, TRIAL_TEXT)
            return _Reply(None, error.cause, Usage(calls=1, tokens=self.expected_tokens(text)))
        tokens = completion.usage.total_tokens if completion.usage else None
        values = probabilities(completion.choices[0], self.answers)
        usage = Usage(calls=1, tokens=tokens or self.expected_tokens(text), retries=retries)
        return _Reply(values, "unreadable" if values is None else None, usage)

    def _call(self, client: openai.OpenAI, prompt: str) -> tuple[Completion, int]:
        """Return the completion, and how many retries it took. The client waits as long as a server asks."""
        fields = self._fields()
        chat: Any = prompts.messages(prompt)
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.model, messages=chat, extra_body=fields
            )
            return msgspec.json.decode(response.content, type=Completion), response.retries_taken
        except openai.APITimeoutError:
            raise _CallFailed("timeout") from None
        except openai.APIConnectionError:
            raise _CallFailed("no connection", may_be_the_text=False) from None
        except openai.APIStatusError as error:
            is_rate_limit = error.status_code == HTTPStatus.TOO_MANY_REQUESTS
            raise _CallFailed(f"HTTP {error.status_code}", error.response.text, not is_rate_limit) from None
        except msgspec.DecodeError:
            raise _CallFailed("a reply that is no chat completion") from None

    def _fields(self) -> dict[str, Any]:
        fields = {**_REQUEST, **self.request, "model": self.model}
        return {name: value for name, value in fields.items() if value is not None}

    def _client(self) -> openai.OpenAI:
        # A redirect, or a proxy for a server on this machine, would take the news where the study did not say.
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not _is_on_this_machine(self.server),
            event_hooks={"request": [_keep_own_headers]},
        )
        key = _key() or "none"
        return openai.OpenAI(
            base_url=self.server,
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},
            max_retries=self.retries,
            timeout=self.timeout_seconds,
            http_client=http,
        )

    def _fault(self, error: _CallFailed) -> str:
        advice = f" The key is read from {KEY_VARIABLE}." if error.cause in ("HTTP 401", "HTTP 403") else ""
        return f"{self.server}: asking {self.model} gave {str(error).rstrip('.')}.{advice}"


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _keep_own_headers(request: Any) -> None:
    """The client adds headers from variables that are meant for OpenAI, and this server may be anybody's."""
    for name in set(request.headers) - _HEADERS:
        if not name.startswith("x-stainless-"):  # the client reads these back
            del request.headers[name]


def _is_on_this_machine(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
