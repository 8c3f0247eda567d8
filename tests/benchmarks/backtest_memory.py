"""The backtest stage's CPU time and peak memory on a synthetic market of 10,000 companies over 24 years.

    python -m tests.benchmarks.backtest_memory [COMPANIES]

Each company lives for half of the time, has opens, highs, lows and volumes, and a signal in one session of twenty. All
24 years are the test period. The stage runs in a process of its own.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.helpers import put, sessions_between

DAYS = np.array(sessions_between("1996-01-02", "2019-12-31"), "datetime64[D]")
STUDY = """exchange: XNYS
companies: companies.csv
prices: prices-*.parquet
index: index.csv
signals: {path: signals-*.parquet, timezone: America/New_York}
"""
BATCH = 500  # companies to a file


def write_batch(folder, names, rng):
    life = len(DAYS) // 2
    days = DAYS[(rng.integers(0, life + 1, (len(names), 1)) + np.arange(life)).ravel()]
    closes = 40 * np.exp(rng.normal(0, 0.02, (len(names), life)).cumsum(axis=1)).ravel()
    opens = closes * rng.uniform(0.99, 1.01, len(closes))
    volumes = np.repeat(rng.lognormal(16, 2, len(names)), life) / closes
    keys = {"date": days, "symbol": pa.array(names).take(np.repeat(np.arange(len(names)), life))}
    bars = {"open": opens, "high": closes * 1.02, "low": closes * 0.98, "close": closes, "volume": volumes}
    pq.write_table(pa.table(keys | bars), folder / f"prices-{names[0]}.parquet")
    signals = pa.table(keys | {"score": rng.normal(size=len(days))}).filter(rng.random(len(days)) < 0.05)
    pq.write_table(signals, folder / f"signals-{names[0]}.parquet")


def write_study(folder, company_count):
    rng = np.random.default_rng(0)
    names = [f"S{number:05}" for number in range(company_count)]
    for start in range(0, company_count, BATCH):
        write_batch(folder, names[start : start + BATCH], rng)
    put(folder / "companies.csv", "symbol,name\n" + "".join(f"{name},{name} Corp\n" for name in names))
    levels = 1000 * np.exp(rng.normal(0, 0.01, len(DAYS)).cumsum())
    pd.DataFrame({"date": DAYS, "close": levels}).to_csv(folder / "index.csv", index=False)
    return put(folder / "study.yaml", STUDY)


def run_backtest(path):
    from newsalpha import Study

    Study.load(path).run("backtest")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"backtest: {usage.ru_utime + usage.ru_stime:.0f} s of CPU, peak {peak / 1e9:.1f} GB")


def main(company_count=10_000):
    with tempfile.TemporaryDirectory() as folder:
        path = write_study(Path(folder), int(company_count))
        subprocess.run([sys.executable, "-m", "newsalpha", "run", path, "--until", "signals"], check=True)
        program = f"from {__spec__.name} import run_backtest; run_backtest({path!r})"
        subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
