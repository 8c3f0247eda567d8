"""Models from Hugging Face: behind llama.cpp's server on loopback, and in Spark's tasks."""

import os
import signal
import subprocess
from contextlib import suppress
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from newsalpha import Study
from newsalpha.errors import InputError
from newsalpha.models import Llm, Pretrained
from newsalpha.models.corpus import Corpus
from newsalpha.tools.synth.write import write_synthetic
from tests.benchmarks.pretrained import CLASSIFIER
from tests.helpers import BIN
from tests.models.language.mock_server import MockServer
from tests.slow.gguf_file import write_gguf
from tests.slow.helpers import TOOLS, free_ports, serving, wait_for

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "test-key-that-must-not-be-written"
HEADLINES = [
    f"{company} {event}"
    for company in ("Acme", "Widget maker")
    for event in (
        "profit soars to a wonderful record",
        "wins a great contract",
        "raises its dividend",
        "names a new director",
        "to speak at a conference",
        "misses forecasts",
        "recalls a dangerous product",
        "goes bankrupt after a terrible fraud",
    )
]


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("llama"), free_ports(1)
    write_gguf(CHAT_MODEL, folder / "model.gguf")
    options = ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--threads", "1", "--ctx-size", "2048"]
    command = [TOOLS / "llama/bin/llama-server", "--model", folder / "model.gguf", "--parallel", "2", *options]
    with serving(command, folder / "log") as server:

        def is_ready():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                return True

        wait_for(is_ready, pause=0.2)
        yield f"http://127.0.0.1:{port}/v1"
    (folder / "model.gguf").unlink()


@pytest.fixture(scope="module")
def study_path(tmp_path_factory):
    return write_synthetic(tmp_path_factory.mktemp("small"), 1200, 0.6, seed=1, months=8, companies=12)


def scores_of(model):
    return model.pin().raw_scores(Corpus.of(HEADLINES))


def test_llama_cpp_gives_the_scores_that_the_same_model_gives_here(llama_server, monkeypatch):
    on_server = Llm(server=llama_server, model="small", concurrency=2, request={"top_logprobs": 200})
    with pytest.raises(InputError, match="HTTP 401.*NEWSALPHA_LLM_KEY"):
        scores_of(on_server)
    monkeypatch.setenv("NEWSALPHA_LLM_KEY", KEY)
    here = scores_of(Llm(model=CHAT_MODEL, precision="float32"))
    assert here.std() > 0.05
    np.testing.assert_allclose(scores_of(on_server), here, atol=0.02)


def test_a_killed_run_goes_on_where_it_was_and_writes_the_key_nowhere(llama_server, study_path, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWSALPHA_LLM_KEY", KEY)
    entry = f"{{name: llm, server: '{llama_server}', model: small, max_characters: 20, twin: false, concurrency: 1, request: {{max_tokens: 1}}, max_failed_share: 0.9}}"
    arguments = [study_path, "--out", tmp_path, "--set", f"models=[{entry}]"]

    def newsalpha(command):
        done = subprocess.run([BIN / "newsalpha", command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    run = subprocess.Popen([BIN / "newsalpha", "run", *arguments], stderr=subprocess.DEVNULL, start_new_session=True)
    wait_for(lambda: list(tmp_path.glob("answers/*/[0-9]*.parquet")) or run.poll() is not None)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert not (tmp_path / "manifests" / "train.json").exists()
    kept = len(pd.read_parquet(tmp_path / "answers"))

    said = newsalpha("check") + newsalpha("train")
    answers = pd.read_parquet(tmp_path / "answers")
    left = len(answers) - kept
    assert min(kept, left) > 0
    assert f"small: {left} to make" in said
    assert f"Asked small about {left} texts" in said
    assert answers.text_digest.is_unique
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in written + said.encode()


def test_the_report_and_the_audit_ask_a_server_nothing_more(study_path, tmp_path):
    with MockServer() as server:
        study = Study.load(study_path, tmp_path, {"models": [{"name": "stack", "inputs": server.entry}]})
        study.run(until="train")
        calls = len(server.prompts)
        study.audit(cuts=1, shuffles=2)
        assert len(server.prompts) == calls > 0


def test_a_real_classifier_tells_good_news_from_bad():
    scores = scores_of(Pretrained(encoder=CLASSIFIER)).reshape(2, -1)
    assert scores[:, :2].min() > 0.9 > -0.9 > scores[:, -2:].max()


def test_sparks_tasks_give_the_scores_of_one_process(spark, study_path, tmp_path, monkeypatch):
    overrides = {"models": [{"name": "pretrained", "encoder": CLASSIFIER, "max_tokens": 24}]}
    monkeypatch.setattr("newsalpha.models.language.question.Question.texts_per_job", 64)
    here = Study.load(study_path, tmp_path / "here", overrides).run(until="train")
    # This process can ask nothing, so the answers must come from Spark's.
    monkeypatch.setattr("newsalpha.models.language.encoders._loaded", None)
    Study.load(study_path, tmp_path / "spark", overrides).run(until="features")
    on_spark = Study.load(study_path, tmp_path / "spark", overrides | {"spark": {"master": "local[2]"}})
    scores = [study.table("predictions").query("headline").score for study in (here, on_spark.run(until="train"))]
    assert stats.spearmanr(*scores).statistic > 0.999
    assert len(list(tmp_path.glob("spark/answers/*/*.parquet"))) > 1
