"""Whether `variants` and `compare` keep their level, and what they cost.

python -m tests.benchmarks.variants level [SEEDS]       # synthetic contests of 20 variants
python -m tests.benchmarks.variants studies [SEEDS]     # the same on noise, with each run from files to report
python -m tests.benchmarks.variants reuters             # 20 variants of the rule and of the model, against runs
python -m tests.benchmarks.variants archive [VARIANTS]  # 3 million synthetic scores
"""

import resource
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from newsalpha import Study, compare
from newsalpha.analysis.comparison.contest import CHANCE
from tests.analysis.comparison.contests import Contest
from tests.helpers import ROOT

NOISE = {
    "independent": Contest(),
    "correlated 0.9": Contest(likeness=0.9),
    "60 sessions": Contest(days=60),
    "held 5, horizon 5, lasting scores": Contest(days=500, holds=(5,), horizon=5, persistence=0.98),
    "held 20, horizon 20, lasting scores, correlated": Contest(holds=(20,), horizon=20, persistence=0.98, likeness=0.9),
    "one score held 1 to 20, at 10 bps": Contest(likeness=1, holds=(1, 2, 3, 5, 10, 20), cost_bps=10),
}
SKILLED = {
    "one of IC 0.08, independent": Contest(skill=0.08),
    "one of IC 0.05, correlated 0.9": Contest(skill=0.05, likeness=0.9),
}
REUTERS = {
    "rule": {"backtest.hold": [2, 3, 5, 10], "backtest.share": [0.05, 0.1, 0.2, 0.3, 0.5]},
    "model": {
        "models": ["stack", "logistic", "naive_bayes", "sestm"],
        "models.0.threshold": [0, 0.005, 0.015, 0.02, 0.03],
    },
}


def level(seeds=1000):
    print(
        "| contest | seeds | a variant without skill leads or trails | one wins | the skilled one wins |\n|---|---|---|---|---|"
    )
    for name, contest in (NOISE | SKILLED).items():
        count = int(seeds) // 4 if contest.skill else int(seeds)
        with threadpool_limits(1):
            results = [contest.standings(seed) for seed in range(1000, 1000 + count)]
        worthless = [found[:-1] if contest.skill else found for found in results]
        leads = sum(any(p <= CHANCE for one in found for p in one.lead_chances.values()) for found in worthless)
        wins = sum(any(one.wins_on for one in found) for found in worthless)
        skilled = f"{sum(bool(found[-1].wins_on) for found in results) / count:.0%}" if contest.skill else ""
        print(f"| {name} | {count} | {leads / count:.1%} | {wins / count:.1%} | {skilled} |", flush=True)


def studies(seeds=100):
    wins = edges = 0
    for seed in range(1000, 1000 + int(seeds)):
        with tempfile.TemporaryDirectory() as folder:
            study, others = Contest(variants=10, likeness=0.9 * (seed % 2)).study(seed, folder)
            table = study.variants({"signals": others, "backtest.hold": [1, 5]})
        wins += table.wins.any()
        edges += (table.verdict == "edge").any()
        print(f"{seed - 999} families of 20 on noise: a winner in {wins}, a verdict of an edge in {edges}", flush=True)


def reuters():
    path = ROOT / "conf" / "reuters-headlines.yaml"
    with tempfile.TemporaryDirectory() as folder:
        with timed("the study, with imports and kernels"):
            Study.load(path, Path(folder, "study")).run()
        for kind, grid in REUTERS.items():
            with timed(f"one variant of the {kind}, run by itself"):
                Study.load(path, Path(folder, kind), {key: values[0] for key, values in grid.items()}).run()
            study = Study.load(path, Path(folder, "study"))
            with timed(f"20 variants of the {kind}"):
                table = study.variants(grid)
            with timed("the same again, with nothing to do"):
                study.variants(grid)
            with timed("compare, of these 21 runs"):
                compare(*table.out)


def archive(count=20):
    contest = replace(Contest(), days=5000, stocks=600, variants=1)
    with tempfile.TemporaryDirectory() as folder:
        study, other_scores = contest.study(0, folder)
        with timed("the study"):
            study.run()
        with timed(f"{count} variants of the rule"):
            table = study.variants({"backtest.max_positions": range(21, 21 + int(count))})
        with timed(f"compare, of these {len(table)} runs"):
            compare(*table.out)
        with timed("one variant with other scores"):
            table = study.variants({"signals": other_scores})
        with timed("compare, of two runs with different scores"):
            compare(*table.out)


@contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    times = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU"
    print(f"{what}: {times}, {peak:.1f} GB so far", flush=True)


if __name__ == "__main__":
    {"level": level, "studies": studies, "reuters": reuters, "archive": archive}[sys.argv[1]](*sys.argv[2:])
