"""Prices are read and mended in pieces. The result must not show it, and memory must not grow with the rows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from newsalpha.errors import InputError
from newsalpha.inputs.market.layouts import _sheets, _stretches
from newsalpha.inputs.market.prices import batches
from newsalpha.inputs.reading import delimited
from newsalpha.storage import shelves
from tests.benchmarks.prices import write_study
from tests.helpers import ROOT, sessions_between
from tests.inputs.market.helpers import column, load

COMPANIES = "symbol,name,company\nAAA,Aaa,a\nAAB,Aaa,a\nCCC,Ccc,c\nDDD,Ddd,d\nEEE,Eee,e\nFFF.ST,Fff,f\nZZZ,Zzz,z\n"
SYMBOLS = ["AAA", "AAB", "CCC", "DDD", "EEE", "FFF.ST", "NONE"]


def in_small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1000)
    monkeypatch.setattr(_stretches, "STRETCH_ROWS", 80)
    monkeypatch.setattr(_sheets, "STRETCH_ROWS", 80)
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    monkeypatch.setattr(shelves, "_SHELF_ROWS", 1)
    monkeypatch.setattr(shelves, "MEMORY_BYTES", 0)


def messy_prices():
    """Two share classes, a slip, a dividend, a gap, a foreign listing, an unknown symbol, and opens that are copied."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"date": sessions_between("2019-01-02", "2019-03-29")}).merge(
        pd.DataFrame({"ticker": SYMBOLS}), how="cross"
    )
    rows["close"] = (50 + rng.normal(size=len(rows))).round(2)
    last_closes = rows.groupby("ticker").close.shift()
    # EEE copies so few opens that only the habit of the others gives it away.
    is_copied = rows.ticker.isin(["CCC", "DDD"]) | ((rows.ticker == "EEE") & (rows.date == "2019-03-20"))
    rows["open"] = last_closes.where(is_copied, rows.close - 0.123)
    rows["volume"] = rng.integers(0, 20, len(rows)) * (rows.ticker != "DDD") + (rows.ticker == "EEE")
    rows.loc[(rows.ticker == "CCC") & (rows.date == "2019-02-12"), "close"] = 5000
    rows["dividend"] = 1.0 * (rows.date == "2019-03-05")
    return rows.drop(index=[100, 102])


def as_crsp(rows):
    returns = rows.groupby("ticker").close.pct_change()
    crsp = rows.assign(permno=rows.ticker.map(SYMBOLS.index), ret=returns).drop(columns="dividend")
    return crsp.rename(columns={"close": "prc", "open": "openprc", "volume": "vol"}).to_csv(index=False)


LAYOUTS = {
    "tidy": lambda rows: rows.to_csv(index=False),
    "wide": lambda rows: rows.pivot(index="date", columns="ticker", values="close").to_csv(),
    "CRSP": as_crsp,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_small_pieces_give_the_same_market(tmp_path, monkeypatch, layout):
    files = {
        "companies.csv": COMPANIES,
        "prices.csv": LAYOUTS[layout](messy_prices()),
        "actions.csv": "date,symbol,dividend\n2019-02-05,ZZZ,1\n2019-02-05,EEE,1\n",
    }
    whole = load(tmp_path, files, actions={"path": "actions.csv"})
    in_small_pieces(monkeypatch)
    pieced = load(tmp_path, files, actions={"path": "actions.csv"})

    assert pieced.tables["prices"]["close"].num_chunks > 2
    assert {"unknown_symbol", "less_liquid_class", "before_cutoff"} <= whole.facts.price_rows.keys()
    assert pieced.facts == whole.facts
    assert pieced.tables == whole.tables
    assert column(pieced, "open")["e", "03-20"] is None


def test_a_clash_in_a_later_stretch_names_its_line(tmp_path, monkeypatch):
    in_small_pieces(monkeypatch)
    rows = messy_prices()
    text = LAYOUTS["tidy"](pd.concat([rows, rows[2:3].assign(close=7)]))
    with pytest.raises(InputError, match=f"line {len(rows) + 2}: a second, different close for CCC on 2019-01-02"):
        load(tmp_path, {"companies.csv": COMPANIES, "prices.csv": text})


def test_a_wide_parquet_file_gives_what_its_text_does(tmp_path):
    wide = messy_prices().pivot(index="date", columns="ticker", values="close")
    wide.set_axis(pd.to_datetime(wide.index).rename(None)).to_parquet(tmp_path / "wide.parquet")
    files = {"companies.csv": COMPANIES, "prices.csv": wide.to_csv()}
    assert load(tmp_path, files, prices={"path": "wide.parquet"}) == load(tmp_path, files)


# NumPy's arrays are traced, and Arrow counts its own. The pieces are a sixteenth of their usual size.
PEAKS = """
import sys, tracemalloc, pyarrow
from newsalpha import Study
from newsalpha.core import threads
from newsalpha.inputs.market.layouts import _stretches
from newsalpha.inputs.market.prices import batches
from newsalpha.inputs.reading import parquet
from newsalpha.storage import shelves

threads._THREADS = 1
parquet._MOST_BATCH_ROWS = _stretches.STRETCH_ROWS = shelves._SHELF_ROWS = 1 << 14
batches.BATCH_ROWS = 1 << 15
shelves.MEMORY_BYTES = 0
Study.load(sys.argv[1], sys.argv[1] + "-warm").run("market")
parquet._BUFFER_BYTES = 1 << 16
tracemalloc.start()
for study in sys.argv[1:]:
    Study.load(study).run("market")
    print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())
"""


def test_the_markets_memory_hardly_grows_with_the_rows(tmp_path):
    studies = [write_study(tmp_path / str(companies), companies, years=10) for companies in (30, 210)]
    run = subprocess.run([sys.executable, "-c", PEAKS, *studies], capture_output=True, text=True, check=True, cwd=ROOT)
    small, large = map(int, run.stdout.split())
    added_rows = 180 * 2516
    assert (large - small) / added_rows < 25  # a row of the table itself takes over twice as many bytes
