"""Time and memory from the price files to labels and covariates, on a large synthetic market.

    python -m tests.benchmarks.prices [--companies 10000] [--years 24] [--layout parquet] [--folder DIR]

Every company has a price on every session, and the file is in order of date, so no company's rows lie together. Each
stage is a new process, and its memory is that process's peak. 3,312 companies over 24 years are 20 million rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import yaml

from newsalpha.storage.sessions import Sessions

LAYOUTS = ("parquet", "csv", "wide", "crsp")
STAGES = ("market", "ingest", "documents", "labels", "covariates")
LAST_YEAR = 2023
STORIES_A_YEAR = 4  # for each company
BLOCK_ROWS = 1 << 20


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def price_blocks(days, symbols, rng):
    """Random walks, a block of days at a time, with the ratio of each close to the last."""
    levels = np.full(len(symbols), 50.0)
    for some_days in np.array_split(days, 1 + len(days) * len(symbols) // BLOCK_ROWS):
        growth = 1 + 0.02 * (rng.random((len(some_days), len(symbols))) - 0.5)
        closes = levels * np.cumprod(growth, axis=0)
        levels = closes[-1]
        yield some_days, closes.round(2), growth


def price_tables(layout, days, symbols, rng):
    for some_days, closes, growth in price_blocks(days, symbols, rng):
        if layout == "wide":
            yield pa.table({"date": some_days, **dict(zip(symbols.to_pylist(), closes.T.copy(), strict=True))})
            continue
        companies = np.tile(np.arange(len(symbols)), len(some_days))
        rows = {
            "date": np.repeat(some_days, len(symbols)),
            "ticker": symbols.take(companies),
            "open": (closes / np.sqrt(growth)).round(2).ravel(),
            "close": closes.ravel(),
            "vol": rng.integers(1, 100_000, closes.size),
        }
        if layout == "crsp":
            rows |= {"permno": 10_000 + companies, "prc": rows.pop("close"), "openprc": rows.pop("open")}
            rows["ret"] = (growth - 1).round(6).ravel()
        yield pa.table(rows)


def write_study(folder, companies, years, layout="parquet"):
    """Write a study with its files, and return its path."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    days = Sessions.of_exchange("XNYS").days
    days = days[(days >= np.datetime64(f"{LAST_YEAR - years + 1}")) & (days < np.datetime64(f"{LAST_YEAR + 1}"))]
    symbols = pa.array("".join(chr(ord("A") + n // 26**place % 26) for place in range(4)) for n in range(companies))
    names = [f"{symbol.title()}ex Corp" for symbol in symbols.to_pylist()]
    pyarrow.csv.write_csv(pa.table({"symbol": symbols, "name": names}), folder / "companies.csv")
    levels = 1000 * np.cumprod(1 + rng.normal(0, 0.01, len(days)))
    pyarrow.csv.write_csv(pa.table({"date": days, "close": levels}), folder / "index.csv")

    is_text = layout in ("csv", "crsp")
    prices = folder / ("prices.csv" if is_text else "prices.parquet")
    tables = price_tables(layout, days, symbols, rng)
    first = next(tables)
    with (pyarrow.csv.CSVWriter if is_text else pq.ParquetWriter)(prices, first.schema) as writer:
        writer.write_table(first)
        for rows in tables:
            writer.write_table(rows)

    count = companies * years * STORIES_A_YEAR
    times = np.sort(rng.choice(days, count)) + np.timedelta64(15 * 3600, "s")
    news = {
        "time": pa.array(times, pa.timestamp("s", "UTC")),
        "symbol": symbols.take(rng.integers(companies, size=count)),
        "headline": pa.array(["wins large order", "cuts its forecast"]).take(rng.integers(2, size=count)),
    }
    pq.write_table(pa.table(news), folder / "news.parquet")
    study = {
        "exchange": "XNYS",
        "news": [{"path": "news.parquet"}],
        "companies": {"path": "companies.csv"},
        "prices": {"path": prices.name},
        "index": {"path": "index.csv"},
        "documents": {"relevance": "tags"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"


def cost_of(*arguments):
    """Run Python in a new process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--companies", type=int, default=10_000)
    parser.add_argument("--years", type=int, default=24)
    parser.add_argument("--layout", choices=LAYOUTS, default="parquet")
    parser.add_argument("--until", choices=STAGES, default=STAGES[-1])
    parser.add_argument("--folder", type=Path, help="keeps the inputs for later runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "study")
        if not (folder / "study.yaml").exists():
            write_study(folder, options.companies, options.years, options.layout)
        [prices] = folder.glob("prices.*")
        print(f"{prices.name}: {prices.stat().st_size / 1e6:,.0f} MB", flush=True)
        for stage in STAGES[: STAGES.index(options.until) + 1]:
            run = "import sys, newsalpha; newsalpha.Study.load(*sys.argv[1:3]).run_stage(sys.argv[3])"
            cost = cost_of("-c", run, folder / "study.yaml", Path(scratch, "out"), stage)
            print(
                f"{stage:<11}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} CPU s{cost.peak_bytes / 1e9:6.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
