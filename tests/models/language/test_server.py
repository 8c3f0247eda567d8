"""Prompts to a mock server that misbehaves in every way."""

import logging
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from newsalpha.errors import InputError
from newsalpha.models import Stack
from newsalpha.models.corpus import Corpus
from newsalpha.models.language.answers import Answers
from newsalpha.models.language.server import ServerPrompt
from tests.models.conftest import model_from
from tests.models.language.mock_server import MockServer, Response, by_its_words, saying

TEXTS = [f"profit rose {number}" for number in range(40)]


@pytest.fixture
def scores(server, tmp_path):
    """Scores texts as one run would, with a table that outlasts it."""

    def run(texts, answers=None, **entry):
        corpus = replace(Corpus.of(texts), answers=answers or Answers(str(tmp_path)))
        return model_from(**server.entry, **entry).raw_scores(corpus)

    return run


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (saying("Positive", {"Positive": 0.4, " positive": 0.1, "Neg": 0.2, "neutral": 0.1, "The": 0.2}), 0.3 / 0.8),
        (saying("**negative", {"**": 0.9, "positive": 0.1}, {"negative": 0.75, "positive": 0.25}), -0.5),
        (saying(' "Negative."'), -1),
        (saying("neutral"), 0),
        (saying("Not positive"), np.nan),
        (saying("I cannot", {"I": 0.98, "neutral": 0.01, "ne": 0.01}), np.nan),
        (saying(None), np.nan),
    ],
)
def test_a_reply_is_read_by_its_probabilities_or_its_word_and_otherwise_has_no_score(server, scores, reply, expected):
    server.reply = lambda _: reply
    np.testing.assert_allclose(scores(["news"]), [expected], rtol=1e-6)


def test_each_text_is_asked_once_for_each_model_revision_and_prompt(server, scores, tmp_path):
    first = scores(["a rose", "b", "a rose"])
    np.testing.assert_array_equal(scores(["b", "c", "a rose"], retries=1)[[2, 0, 2]], first)
    assert (len(server.prompts), first[0] > 0 > first[1]) == (3, True)
    for change in ({"revision": "2"}, {"prompt": "Well? News: {text}"}, {"request": {"logprobs": None, "seed": 1}}):
        scores(["b"], **change)
    assert len(server.prompts) == 6
    assert ("logprobs" in server.requests[-1], server.requests[-1]["seed"]) == (False, 1)
    assert len(pd.read_parquet(tmp_path)) == 6


def test_rate_limits_and_timeouts_are_retried_and_counted(server, scores, tmp_path):
    tries = Counter()

    def reply(prompt):
        tries[prompt] += 1
        if tries[prompt] == 1 and "slow" in prompt:
            time.sleep(2)
        return by_its_words(prompt) if tries[prompt] > 2 else Response({}, 429 if tries[prompt] == 1 else 503)

    server.reply = reply
    answers = Answers(str(tmp_path))
    np.testing.assert_allclose(scores(["slow rose", "it rose"], answers, timeout_seconds=1), 0.7 / 0.9, rtol=1e-6)
    [spent] = answers.spent.values()
    assert (spent.calls, spent.retries, spent.tokens) == (2, 4, 100)


@pytest.mark.parametrize("failure", [Response({"error": "filtered"}, 400), Response({}, 500), Response("<html>")])
def test_a_text_that_alone_fails_is_kept_as_a_failure(server, scores, tmp_path, failure):
    server.reply = lambda prompt: failure if "poison" in prompt else by_its_words(prompt)
    assert np.isnan(scores(["poison", "fine"], retries=1)).tolist() == [True, False]
    assert pd.read_parquet(tmp_path).failure.notna().sum() == 1


@pytest.mark.parametrize("status", [429, 500, 404])
def test_a_server_that_stops_answering_stops_the_run_and_a_rerun_goes_on(server, scores, status):
    server.reply = lambda prompt: by_its_words(prompt) if len(server.requests) <= 25 else Response({}, status)
    with pytest.raises(InputError, match=f"HTTP {status}.*a rerun goes on"):
        scores(TEXTS, concurrency=1, retries=1)
    server.reply = by_its_words
    server.requests.clear()
    assert (np.isnan(scores(TEXTS)).any(), len(server.prompts)) == (False, 15)


def test_a_budget_refuses_before_any_call_and_counts_the_tokens_really_spent(server, scores, monkeypatch):
    with pytest.raises(InputError, match="needs 40 calls or more, and budget_calls allows 39"):
        scores(TEXTS, budget_calls=39)
    with pytest.raises(InputError, match="budget_calls allows 10,000"):
        scores([str(number) for number in range(10_001)])
    assert server.requests == []
    monkeypatch.setattr(ServerPrompt, "texts_per_job", 10)
    server.reply = lambda _: saying("neutral", tokens=1000)
    with pytest.raises(InputError, match="budget_tokens allows 20,000"):
        scores(TEXTS, budget_tokens=20_000)
    assert len(server.prompts) == 20
    assert len(scores(TEXTS[:20], budget_calls=0)) == 20


def test_the_key_comes_from_its_own_variable_and_is_never_shown(server, scores, monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    monkeypatch.setenv("OPENAI_ORG_ID", "for-another-service")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: for-another-service\nX-Key: for-another-service")
    scores(["a"])
    monkeypatch.setenv("NEWSALPHA_LLM_KEY", "made-up-secret")
    scores(["b"])
    server.reply = lambda _: Response({"error": "made-up-secret is wrong"}, 401)
    with pytest.raises(InputError, match=r"\*\*\* is wrong.*NEWSALPHA_LLM_KEY") as raised:
        scores(["c"])
    assert server.header_values > {"Bearer none", "Bearer made-up-secret"}
    assert "for-another-service" not in str(server.header_values)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.parquet"))
    assert b"made-up-secret" not in stored + caplog.text.encode() + str(raised.value).encode()


def test_news_follows_neither_a_redirect_nor_a_proxy_away_from_a_local_server(server, scores, monkeypatch):
    with MockServer() as other:
        monkeypatch.setenv("HTTP_PROXY", other.address.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        server.reply = lambda _: Response({}, 307, {"location": f"{other.address}/chat/completions"})
        with pytest.raises(InputError, match="HTTP 307"):
            scores(["a"])
        assert other.requests == []


def test_the_default_model_weighs_an_input_by_its_evidence_and_skips_its_failures(server):
    """The synthetic return follows a number in the text, which the words cannot learn and the server reads."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation(400) + 1
    returns = (numbers - 200) / 100 + rng.normal(size=400)
    rows = pd.DataFrame({"tokens": "news", "readable": [f"={n}=" for n in numbers], "forward_return": returns})
    labels = np.where(returns > 0, "up", "down")

    def reply(prompt):
        good = int(prompt.split("=")[1]) / 401
        return saying("?") if "0=" in prompt else saying("positive", {"positive": good, "negative": 1 - good})

    server.reply = reply
    forecast = model_from(name="stack", inputs=server.entry).fit(rows[:300], labels[:300]).forecast(rows[300:])
    has_failed = numbers[300:] % 10 == 0
    np.testing.assert_array_equal(np.isnan(forecast), has_failed)
    assert np.corrcoef(forecast[~has_failed], returns[300:][~has_failed])[0, 1] > 0.6
    assert np.ptp(Stack().fit(rows[:300], labels[:300]).forecast(rows[300:])) == 0
