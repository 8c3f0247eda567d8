"""Time and memory of each stage as the synthetic archive grows.

    python -m tests.benchmarks.scale [ITEMS]... [--folder DIR]

The archive is written, ingested and deleted a batch of months at a time, keeping its rows, so that 74 million items need
about 20 GB of disk. Each batch is a new process. Memory is the peak of all processes together, with any JVM.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from newsalpha import Study
from newsalpha.tools.synth.world import Plan, World
from newsalpha.tools.synth.write import write_months, write_world

BATCH_ITEMS = 16_000_000


def measured(study, until):
    """Seconds in all, seconds by stage, and peak bytes."""
    command = [sys.executable, "-m", "newsalpha", "run", study, "--until", until, "--set", "ingest.missing_files=keep"]
    started, peak = time.perf_counter(), 0
    run = psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    while run.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(process.memory_info().rss for process in (run, *run.children(recursive=True))))
        time.sleep(0.1)
    lines = run.stderr.read()
    assert run.returncode == 0, lines
    stages = Counter({words[0]: float(words[1]) for words in map(str.split, lines.splitlines()) if words[2:3] == ["s"]})
    return time.perf_counter() - started, stages, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", type=int, nargs="*", default=[700_000, 7_000_000])
    parser.add_argument("--folder", type=Path, help="keeps the outputs")
    options = parser.parse_args()
    for items in options.items:
        with tempfile.TemporaryDirectory() as scratch:
            folder, world = Path(options.folder or scratch, str(items)), World(Plan.sized(items, signal=0.5, seed=12))
            study, runs = write_world(folder, world, months=[]), []
            step = max(1, world.plan.months * BATCH_ITEMS // items)
            for first in range(0, world.plan.months, step):
                for old in folder.glob("archive/*"):
                    old.unlink()
                write_months(folder, world, range(first, min(first + step, world.plan.months)))
                runs.append(measured(study, "ingest" if first + step < world.plan.months else "features"))
            runs.append(measured(study, "report"))
            stages, summary = sum((run[1] for run in runs), Counter()), Study.load(study).summary()
            to_hand_off = sum(run[0] for run in runs[:-1])
            print(
                f"{items:,} items, {summary['funnel']['kept']:,} kept, {summary['documents']['built']:,} documents, "
                f"{len(runs) - 1} batches\n  to labels {to_hand_off - stages['features']:.1f} s; to the hand-off "
                f"{to_hand_off:.1f} s in {max(run[2] for run in runs[:-1]) / 1e9:.2f} GB; then to the report "
                f"{runs[-1][0]:.1f} s in {runs[-1][2] / 1e9:.2f} GB\n  "
                + ", ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
