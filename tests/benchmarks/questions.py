"""A researcher's next questions, answered on the Reuters headlines, with the time that each call takes.

    python -m tests.benchmarks.questions OUT

Give an OUT that does not exist yet, or the times are those of stages that are skipped. In place of a vendor's score it
takes the tone of each headline by the AFINN-111 word list, which `pip install afinn` provides.
"""

import os
import sys
import time
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import pandas as pd
import polars as pl

import newsalpha
from tests.helpers import DATA, ROOT

STUDY = ROOT / "conf" / "reuters-headlines.yaml"
SLICES = ("year", "liquidity", "hours", "novelty", "wire")
DAYS = [-1, 0, 1, 2, 5, 10, 20, 60]
VARIANTS = [
    {"entry": ["close", "open"], "backtest.min_traded_value": [0, 50_000_000]},
    {"entry": ["close", "open"], "backtest.hold": [5]},
    {"entry": ["close", "open"], "backtest.rebalance": ["auto"]},
]
AT_THE_OPEN = {"entry": "open", "backtest.min_traded_value": 0}

times = []


def cpu_seconds():
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


@contextmanager
def timed(call):
    cpu, wall = cpu_seconds(), time.perf_counter()
    yield
    times.append({"call": call, "cpu_s": cpu_seconds() - cpu, "wall_s": time.perf_counter() - wall})


def show(title, answer):
    text = answer.round(4).to_string() if isinstance(answer, pd.DataFrame) else answer
    print(f"\n## {title}\n\n{text}", flush=True)


def word_list_tone():
    """Add up the valences of each headline's words. Phrases in the list are passed over."""
    entries = (files("afinn") / "data" / "AFINN-111.txt").read_text(encoding="utf-8").splitlines()
    valences = {word: int(valence) for word, valence in (entry.split("\t") for entry in entries)}
    words = pl.col("headline").str.to_lowercase().str.extract_all(r"[a-z'-]+")
    tone = words.list.eval(pl.element().replace_strict(valences, default=0)).list.sum()
    news = pl.read_parquet(DATA / "reuters-headlines" / "news.parquet")
    return news.select("symbol", time="published", score=tone)


def what_it_costs(study):
    summary = study.summary()
    backtest = summary["backtest"]
    show(f"The verdict at the {study.settings.entry}", summary["verdict"]["text"])
    show("Trading", {key: backtest[key] for key in ("cost_bps", "break_even_bps", "turnover", "rebalance")})
    show("Alpha", study.table("performance").set_index("portfolio").filter(regex="alpha|sharpe"))
    show("Capacity", {key: backtest["capacity"][key] for key in ("capital", "break_even_capital")})
    show("By capital", study.table("capacity"))


def where_it_works(study):
    for name in SLICES:
        with timed(f'by("{name}")'):
            groups = study.by(name)
        show(f"By {name}", groups)


def how_long_it_lasts(study):
    with timed("decay()"):
        effect = study.decay()
    show("Decay", effect.loc[DAYS])


def which_variant_is_best(study):
    with timed("variants()"):
        table = study.variants(VARIANTS, progress=True)
    show(table.attrs["conclusion"], table.drop(columns="out"))
    with timed(f"compare() of {len(table)} runs"):
        newsalpha.compare(*table.out)


def what_a_word_list_adds(shared, out):
    signals = {"path": word_list_tone(), "timezone": "America/New_York"}
    with timed("run() with a signal beside the news, on the same store"):
        study = newsalpha.Study.load(STUDY, out, shared | {"signals": signals}).run()
    show("The model beside the word list", study.summary()["rival"])


def from_a_notebook(study):
    with timed("displaying the study"):
        study._repr_html_()
    with timed("plot.equity()"):
        study.plot.equity()
    with timed('table("leaderboard")'):
        leaderboard = study.table("leaderboard")
    with timed("to_alphalens()"):
        study.to_alphalens()
    show("The leaderboard", leaderboard)
    show("Classes by confidence", study.table("confusion"))
    show("Words in a document", study.table("lengths"))


def answer_all(out):
    shared = {"store": str(out / "store")}
    with timed("run()"):
        study = newsalpha.Study.load(STUDY, out / "study", shared).run()
    what_it_costs(study)
    where_it_works(study)
    how_long_it_lasts(study)
    from_a_notebook(study)
    what_a_word_list_adds(shared, out / "rival")
    which_variant_is_best(study)
    what_it_costs(study.variant(AT_THE_OPEN))


if __name__ == "__main__":
    answer_all(Path(sys.argv[1]).absolute())
    show("Seconds", pd.DataFrame(times).set_index("call").round(2))
