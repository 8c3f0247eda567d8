"""The time of one slice at the full archive's size, beside a plain Polars script on the same table.

    python -m tests.benchmarks.slices [DOCUMENTS]
    python -m tests.benchmarks.slices STUDY.yaml OUT [SLICE ...]

The first writes a synthetic table of scored documents into a small study, with three other columns. The second takes a
finished study. The script gives only the IC and the spread, without intervals or the daily IC, and must agree on the IC.
The report's slices, such as `year`, are read from a table that the run wrote, so only `wire` compares like with like.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from newsalpha import Study
from newsalpha.analysis.slices.stage import write_slices
from newsalpha.inputs.reading.others import packed
from newsalpha.storage.schemas import padded
from tests.helpers import new_york, sessions_between, signal_study

SESSIONS, COMPANIES, TOPICS_A_DOCUMENT = 5040, 3000, 4


def other_column(title):
    entries = pl.col("other_columns").list.eval(pl.element().filter(pl.element().str.starts_with(f"{title}=")))
    return entries.list.first().str.strip_prefix(f"{title}=")


IN_POLARS = {"year": pl.col("session").dt.year(), "sector": pl.col("sector"), "wire": other_column("wire")}


def synthetic_scored(count):
    rng = np.random.default_rng(0)

    def words(stem, distinct, size=count):
        return pa.array([f"{stem}{number}" for number in range(distinct)]).take(rng.integers(distinct, size=size))

    numbers = 8000 + np.sort(rng.integers(SESSIONS, size=count))
    scores = rng.normal(size=count)
    others = {
        "wire": words("wire ", 8),
        "desk": words("desk ", 40),
        "relevance": pa.array(rng.random(count).round(4)).cast(pa.string()),
    }
    offsets = pa.array(np.arange(count + 1) * TOPICS_A_DOCUMENT, pa.int32())
    columns = {
        "id": pa.array(np.arange(count)).cast(pa.string()),
        "company": words("C", COMPANIES),
        "session": new_york().days[numbers],
        "number": numbers,
        "fold": (numbers - numbers[0]) // 252,
        "score": scores,
        "forward_return": 0.02 * (0.02 * scores + rng.standard_t(4, count)),
        "is_doubtful": np.zeros(count, bool),
        **{name: rng.random(count) for name in ("size", "liquidity", "novelty")},
        "sector": words("sector ", 11),
        "in_hours": rng.random(count) < 0.4,
        "topics": pa.ListArray.from_arrays(offsets, words("T", 60, count * TOPICS_A_DOCUMENT)),
        "other_columns": packed(others, count),
    }
    return padded(pa.table(columns), "scored")


def synthetic_study(folder, count):
    signals = [f"{day} 10:00,ACME.O,{number}" for number, day in enumerate(sessions_between("2019-02", "2019-04"))]
    study = signal_study(folder, signals).run("slices")
    context = study.context(study.stage("slices"))
    write_slices(context, synthetic_scored(count))
    context.publish()
    return study


def by_polars(study, group):
    rows = pl.scan_parquet([file.path for file in study.source("scored").whole("scored").files])

    def ranks(column):
        return ((pl.col(column).rank() - 0.5) / pl.len() - 0.5).over("group", "fold")

    returns = pl.col("forward_return")
    spread = returns.filter(pl.col("x") >= 0.3).mean() - returns.filter(pl.col("x") <= -0.3).mean()
    ranked = rows.with_columns(group=group).with_columns(x=ranks("score"), y=ranks("forward_return"))
    return ranked.group_by("group").agg(documents=pl.len(), ic=pl.corr("x", "y"), spread=spread).collect()


def timed(function, *arguments):
    """Return the result, and the wall and CPU seconds of the faster of two calls."""
    times = []
    for _ in range(2):
        wall, cpu = time.perf_counter(), time.process_time()
        result = function(*arguments)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return result, "{:.2f} | {:.2f}".format(*min(times))


def report(study, path, names):
    print("| slice | groups | seconds | CPU | Polars | CPU | the whole command |\n|---|---|---|---|---|---|---|")
    for name in names:
        ours, our_times = timed(study.by, name)
        their_times = " | "
        if name in IN_POLARS:
            theirs, their_times = timed(by_polars, study, IN_POLARS[name])
            known = ours.ic.dropna()
            np.testing.assert_allclose(known, theirs.to_pandas().set_index("group").ic[known.index], atol=1e-9)
        start = time.perf_counter()
        command = [sys.executable, "-m", "newsalpha", "by", path, name, "--out", study.out]
        subprocess.run(command, check=True, capture_output=True)
        print(f"| {name} | {len(ours)} | {our_times} | {their_times} | {time.perf_counter() - start:.2f} |", flush=True)


def main(first="3000000", out=None, *names):
    if out:
        report(Study.load(first, out), first, names or ["year", "liquidity", "hours", "novelty", "wire", "company"])
        return
    with tempfile.TemporaryDirectory() as folder:
        study = synthetic_study(Path(folder), int(first))
        report(study, f"{folder}/study.yaml", ["year", "size", "sector", "topic", "company", "wire", "relevance"])


if __name__ == "__main__":
    main(*sys.argv[1:])
