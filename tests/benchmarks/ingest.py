"""Ingest beside Polars, Spark's own JSON reader and DuckDB: the same archive, filter and cores, in one run.

    python -m tests.benchmarks.ingest [--items 7000000] [--folder DIR] [--peers Polars DuckDB ...] [--rounds 1]

Each reads a synthetic archive and writes the items that name a wanted RIC, or withdraw a story, as Snappy Parquet.
Spark is started, and each engine warmed on one file, before any clock runs.
Imports wait until they are needed, since `pipeline` times a process that takes its reader from here.
"""

import argparse
import glob
import json
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from newsalpha.core.threads import CORES

GONE = ("stat:canceled", "stat:withdrawn", "stat:withheld")
TEXTS = ("altId", "firstCreated", "versionCreated", "pubStatus", "language", "headline", "body")
NUMBERS = ("takeSequence", "urgency", "messageType")
DELETION = 7  # a messageType
PEERS = ("Polars", "Spark", "DuckDB", "DuckDB-regex")


class Race(NamedTuple):
    seconds: dict[str, float]  # by engine
    cpu_seconds: dict[str, float]  # of this process, so without Spark's
    kept: int


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    written: str  # the folder


class Stopwatch:
    def __init__(self):
        self._started = time.perf_counter()
        self._cpu_started = time.process_time()

    def stop(self, written):
        return Timed(time.perf_counter() - self._started, time.process_time() - self._cpu_started, written)


def ours(study, pattern, out):
    from newsalpha import Study

    timed = Study.load(study, out, {"news.0.path": pattern}).run("market")
    watch = Stopwatch()
    timed.run_stage("ingest")
    return watch.stop(f"{out}/tables/stories")


def spark_json(session, wanted, pattern, out):
    from pyspark.sql import functions as F

    fields = ", ".join([*(f"{name}: string" for name in TEXTS), *(f"{name}: int" for name in NUMBERS)])
    schema = (
        f"guid string, timestamps array<struct<name: string, timestamp: string>>, data struct<{fields}, subjects: "
        "array<string>>"
    )
    watch = Stopwatch()
    items = session.read.schema(schema).json(pattern).select(F.col("guid").alias("version_id"), "timestamps", "data.*")
    is_wanted = F.exists("subjects", lambda code: code.isin([f"R:{symbol}" for symbol in wanted]))
    items.where(is_wanted | F.col("pubStatus").isin(*GONE) | (F.col("messageType") == DELETION)).write.parquet(out)
    return watch.stop(out)


def likely_pattern(wanted):
    codes = "|".join(symbol.replace(".", r"\.") for symbol in wanted)
    return f'"R:({codes})"|stat:[cw]|"messageType": {DELETION}'


def duck(wanted, pattern, out, prefilter):
    """DuckDB's JSON reader refuses the comma that ends each line, so it reads lines and then parses them."""
    import duckdb

    data = {**dict.fromkeys(TEXTS, "VARCHAR"), **dict.fromkeys(NUMBERS, "INTEGER"), "subjects": ["VARCHAR"]}
    shape = json.dumps({"guid": "VARCHAR", "timestamps": [{"name": "VARCHAR", "timestamp": "VARCHAR"}], "data": data})
    likely = f"WHERE regexp_matches(line, '{likely_pattern(wanted)}')" if prefilter else ""
    connection = duckdb.connect(config={"threads": CORES, "preserve_insertion_order": False})
    connection.execute("SET enable_progress_bar = false")
    watch = Stopwatch()
    connection.execute(
        f"""
        COPY (
            WITH items AS (
                SELECT from_json(CASE WHEN starts_with(line, '{{"guid"') THEN rtrim(line, ',') END, '{shape}') AS item
                FROM read_csv($pattern, columns = {{line: 'VARCHAR'}}, delim = chr(1), quote = '', escape = '',
                              header = false, auto_detect = false)
                {likely}
            )
            SELECT item.guid AS version_id, item.timestamps, unnest(item.data) FROM items
            WHERE {"true" if prefilter else "list_has_any(item.data.subjects, $wanted)"}
                OR item.data.pubStatus IN {GONE} OR item.data.messageType = {DELETION}
        ) TO '{out}' (FORMAT parquet, PER_THREAD_OUTPUT)
        """,
        {"pattern": pattern} | ({} if prefilter else {"wanted": [f"R:{symbol}" for symbol in wanted]}),
    )
    return watch.stop(out)


def polars_by_line(wanted, pattern, out):
    """Polars reads lines, keeps those that a regex finds and decodes them. A file a thread beats one scan of all."""
    import polars as pl

    data = {**dict.fromkeys(TEXTS, pl.String), **dict.fromkeys(NUMBERS, pl.Int32), "subjects": pl.List(pl.String)}
    stamps = pl.List(pl.Struct({"name": pl.String, "timestamp": pl.String}))
    shape = pl.Struct({"guid": pl.String, "timestamps": stamps, "data": pl.Struct(data)})

    def convert(path):
        lines = pl.scan_csv(path, has_header=False, separator="\x01", quote_char=None, schema={"line": pl.String})
        likely = lines.filter(pl.col("line").str.contains(likely_pattern(wanted)))
        items = likely.select(pl.col("line").str.strip_chars_end(",").str.json_decode(shape)).unnest("line")
        rows = items.unnest("data").rename({"guid": "version_id"})
        rows.sink_parquet(f"{out}/{Path(path).name}.parquet", compression="snappy", mkdir=True)

    watch = Stopwatch()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(convert, glob.glob(pattern)))
    return watch.stop(out)


def inflate_only(pattern):
    """Time the unpacking alone, which no engine can beat. Returns the seconds and the unpacked bytes."""
    from newsalpha.storage import filesystem

    def drain(file):
        buffer = bytearray(512 << 10)
        with filesystem.open_unpacked(file.path) as stream:
            return sum(iter(lambda: stream.readinto(buffer), 0))

    started = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        size = sum(pool.map(drain, filesystem.find(pattern)))
    return time.perf_counter() - started, size


def engines_for(study, peers, scratch):
    """Each engine as a function that is given a glob and a folder to write to."""
    from newsalpha import Study
    from newsalpha.engine import spark_start

    wanted = Study.load(study, f"{scratch}/market").run("market").table("symbols").symbol.tolist()
    engines = {
        "Polars": partial(polars_by_line, wanted),
        "DuckDB": partial(duck, wanted, prefilter=False),
        "DuckDB-regex": partial(duck, wanted, prefilter=True),
    }
    if "Spark" in peers:
        options = {"spark.master": f"local[{CORES}]", "spark.driver.memory": "4g"}
        engines["Spark"] = partial(spark_json, spark_start.start(options, f"{scratch}/spark.log"), wanted)
    return {"newsalpha": partial(ours, study)} | {name: engines[name] for name in peers}


def race(engines, pattern, out):
    """Run each engine once, and make sure that all keep the same items."""
    import pyarrow.dataset

    seconds = {}
    cpu_seconds = {}
    kept = {}
    for name, engine in engines.items():
        seconds[name], cpu_seconds[name], written = engine(pattern, out)
        version_ids = pyarrow.dataset.dataset(written).to_table(["version_id"])["version_id"]
        kept[name] = version_ids.sort().to_pylist()
        shutil.rmtree(out)
    assert all(ids == kept["newsalpha"] for ids in kept.values()), "the engines kept different items"
    return Race(seconds, cpu_seconds, len(kept["newsalpha"]))


def main():
    from newsalpha.tools.synth.write import write_synthetic

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=7_000_000)
    parser.add_argument("--folder", type=Path, help="of `newsalpha synth`; it is written if it is missing, and kept")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "study")
        study = folder / "study.yaml"
        if not study.exists():
            write_synthetic(folder, options.items, signal=0.5, seed=11)
        engines = engines_for(study, options.peers, scratch)
        pattern = f"{folder.resolve()}/archive/*.gz"
        race(engines, min(glob.glob(pattern)), f"{scratch}/out")  # to warm up
        races = [race(engines, pattern, f"{scratch}/out") for _ in range(options.rounds)]
        inflating_seconds, unpacked_bytes = inflate_only(pattern)

    best = {name: min(one.seconds[name] for one in races) for name in engines}
    print(f"{unpacked_bytes / 1e9:.1f} GB unpacked, {races[0].kept:,} items kept, {CORES} cores, best of {len(races)}")
    for name, seconds in best.items():
        cpu = "" if name == "Spark" else f"{min(one.cpu_seconds[name] for one in races):7.1f} CPU s"
        print(f"{name:<20} {seconds:7.1f} s {seconds / best['newsalpha']:6.2f}x {cpu}")
    print(f"{'inflating alone':<20} {inflating_seconds:7.1f} s")


if __name__ == "__main__":
    main()
