"""Ingest of one large synthetic table, in spans and whole: time, and the peak memory of the largest Python process.

    python -m tests.benchmarks.large_file [--gigabytes 0.5 4] [--kind csv]

Each story has several lines and quotes, and a tenth are about the study's companies.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from newsalpha import Study
from tests.helpers import small_study, study_file

ROWS_A_BLOCK = 20_000
WRITERS = {"csv": pyarrow.csv.CSVWriter, "parquet": pyarrow.parquet.ParquetWriter}
INGEST = """
import sys
from newsalpha import Study
from newsalpha.engine import tasks
from newsalpha.inputs.news import large_files

if sys.argv[3] == "whole":
    large_files.SPAN_BYTES = tasks.READING_WORTH_MORE_CORES = sys.maxsize
Study.load(sys.argv[1], sys.argv[2]).run("ingest")
"""


def block_of_news():
    generator = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(5000)] + ['"said",', "end.\n"] * 100)
    seconds = np.datetime64("2019-01-02", "s") + np.sort(generator.integers(100 * 86400, size=ROWS_A_BLOCK))
    return pa.table(
        {
            "time": pa.array(seconds, pa.timestamp("s", "UTC")),
            "symbol": generator.choice(["ACME.O", "WIDG.N", *(f"X{number}.N" for number in range(18))], ROWS_A_BLOCK),
            "headline": [" ".join(row) for row in generator.choice(words[:5000], (ROWS_A_BLOCK, 10))],
            "body": [" ".join(row) for row in generator.choice(words, (ROWS_A_BLOCK, 300))],
        }
    )


def write_news(path, kind, size):
    block = block_of_news()
    with open(path, "wb") as file, WRITERS[kind](file, block.schema) as writer:
        while file.tell() < size:
            writer.write_table(block)


def measured(command):
    """Return the seconds that a command takes, and the most memory that any of its Python processes has held."""
    started = time.perf_counter()
    peak = 0
    with psutil.Popen(command) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(one.memory_info().rss for one in family if one.name() != "java"))
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[0.5, 4])
    parser.add_argument("--kind", choices=WRITERS, default="csv")
    options = parser.parse_args()
    for gigabytes in options.gigabytes:
        with tempfile.TemporaryDirectory() as scratch:
            study = small_study(Path(scratch), news=f"news.{options.kind}")
            write_news(Path(scratch, f"news.{options.kind}"), options.kind, gigabytes * 1e9)
            ledgers = []
            for way in ("whole", "spans"):
                out = f"{scratch}/{way}"
                seconds, peak = measured([sys.executable, "-c", INGEST, study_file(study), out, way])
                print(f"{gigabytes:g} GB of {options.kind}, {way}: {seconds:6.1f} s, {peak / 1e6:5.0f} MB", flush=True)
                ledgers.append(Study.load(study_file(study), out).table("files"))
            assert ledgers[0].equals(ledgers[1]), "the two ways counted differently"


if __name__ == "__main__":
    main()
