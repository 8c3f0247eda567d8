"""`pretrained` beside transformers' pipeline at its best batch size, on real headlines and on long articles.

    python -m tests.benchmarks.pretrained [--encoder NAME] [--headlines N] [--articles N] [--threads N]

Neither side's time includes loading the model. Ours includes writing an empty answers table and reading it back.
The pipeline is timed as it comes, and also when it is told to use bfloat16, as ours does where the hardware has it.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
import transformers
from scipy import stats

from newsalpha.models import Pretrained
from newsalpha.models.corpus import Corpus
from newsalpha.models.language.answers import Answers
from tests.benchmarks import real_text
from tests.helpers import DATA

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
VALUES = {"positive": 1, "negative": -1}
LONG_WORDS = 300


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    scores: np.ndarray


def timed(score, texts):
    score(texts[:2])
    started, cpu_started = time.perf_counter(), time.process_time()
    scores = score(texts)
    return Timed(time.perf_counter() - started, time.process_time() - cpu_started, scores)


def ours(model, texts):
    with tempfile.TemporaryDirectory() as folder:
        return model.raw_scores(replace(Corpus.of(texts), answers=Answers(folder)))


def theirs(pipeline, batch_size, texts):
    results = pipeline(texts, batch_size=batch_size, top_k=None, truncation=True, max_length=512)
    return [sum(VALUES.get(one["label"].lower(), 0) * one["score"] for one in result) for result in results]


def compare(name, texts, batch_sizes, encoder):
    print(f"{len(texts):,} {name}")
    peers = {}
    for dtype in ("float32", "bfloat16"):
        pipeline = transformers.pipeline("text-classification", encoder, dtype=dtype)
        runs = {size: timed(partial(theirs, pipeline, size), texts) for size in batch_sizes}
        best = min(runs, key=lambda size: runs[size].cpu_seconds)
        peers[f"pipeline in {dtype}, batches of {best}"] = runs[best]
    own = {
        f"ours, precision: {precision}": timed(
            partial(ours, Pretrained(encoder=encoder, precision=precision).pin()), texts
        )
        for precision in ("float32", "auto")
    }
    standard = next(iter(peers.values()))
    for side, run in (peers | own).items():
        print(
            f"  {side:<36} {run.seconds:6.1f} s, {standard.seconds / run.seconds:4.1f}x;"
            f" {run.cpu_seconds:6.1f} CPU s, {standard.cpu_seconds / run.cpu_seconds:4.1f}x;"
            f" rank correlation {stats.spearmanr(run.scores, standard.scores).statistic:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--encoder", default=CLASSIFIER)
    parser.add_argument("--headlines", type=int, default=1024)
    parser.add_argument("--articles", type=int, default=48)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    transformers.logging.disable_progress_bar()
    # Distinct texts, so that ours gains nothing by asking about each only once.
    headlines = pd.read_parquet(DATA / "reuters-headlines/news.parquet").headline.drop_duplicates()
    articles = pd.Series(
        [text for text in real_text.wire_stories() if len(text.split()) > LONG_WORDS]
    ).drop_duplicates()
    compare("headlines", headlines.sample(given.headlines, random_state=0).tolist(), (8, 32, 128), given.encoder)
    compare("long articles", articles.sample(given.articles, random_state=0).tolist(), (1, 4, 16), given.encoder)
