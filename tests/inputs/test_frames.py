"""Studies whose inputs are DataFrames. The markets are synthetic."""

from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from newsalpha import InputError, Study
from tests.analysis.verdict.markets import Market, same_words
from tests.helpers import assert_same_tables


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    market = Market(0, stocks=8, stories_a_day=3, test_sessions=80)
    same_words(market)
    folder = tmp_path_factory.mktemp("frames")
    market.study(folder).run()
    return folder


@pytest.fixture(scope="module")
def from_files(folder):
    return Study.load(folder / "study.yaml")


@pytest.fixture
def keys(folder, from_files):
    news = pd.read_csv(folder / "news.csv", parse_dates=["time"])
    return {
        "exchange": "XNYS",
        "news": news.assign(time=news.time.dt.tz_localize("America/New_York")),
        "companies": pd.read_csv(folder / "companies.csv"),
        "prices": pd.read_parquet(folder / "prices.parquet"),
        "index": pd.read_csv(folder / "index.csv", parse_dates=["date"]),
        "split": {"test_from": from_files.settings.split.test_from},
    }


def converted(keys, convert):
    return {key: convert(value) if isinstance(value, pd.DataFrame) else value for key, value in keys.items()}


def skipped(capsys):
    return {line.split()[0] for line in capsys.readouterr().err.splitlines() if line.endswith("up to date")}


def test_frames_give_what_files_give_and_are_skipped_by_their_content(keys, from_files, tmp_path, capsys):
    study = Study(**keys, out=tmp_path).run()
    assert_same_tables(study, from_files, ["prices", "index", "documents", "labels", "returns"])
    everything = {stage.name for stage in study.stages}

    def in_chunks(frame):
        return pa.Table.from_batches(pa.Table.from_pandas(frame).to_batches(100))

    for convert in (pd.DataFrame.copy, pl.from_pandas, in_chunks, lambda frame: pl.from_pandas(frame).lazy()):
        Study(**converted(keys, convert), out=tmp_path).run(progress=True)
        assert skipped(capsys) == everything

    fewer = Study(**keys | {"news": keys["news"][:-50]}, out=tmp_path)
    assert "No verdict yet" in repr(fewer)
    assert fewer.clean(dry_run=True) == {}  # ingest still names the first frame
    fewer.run(progress=True)
    assert skipped(capsys) == {"market"}
    assert len(fewer.table("stories")) == len(study.table("stories")) == len(keys["news"]) - 50

    (tmp_path / "inputs" / "mine.parquet").write_text("mine")
    assert [path for path in fewer.clean() if "/inputs/" in path] == [study.settings.news[0].path]
    assert (tmp_path / "inputs" / "mine.parquet").exists()


def wide(prices, fields):
    return prices.pivot(index="date", columns="symbol", values=fields)


SHAPES = {
    "indexed by date and symbol": ("prices", lambda rows: rows.set_index(["date", "symbol"])),
    "a series with an unnamed index": ("prices", lambda rows: rows.set_index(["date", "symbol"]).close.rename_axis([None, None])),
    "wide": ("prices", lambda rows: wide(rows, "close").rename_axis(None)),
    "by field and ticker": ("prices", lambda rows: wide(rows, ["open", "close"])),
    "by ticker and field": ("prices", lambda rows: wide(rows, ["open", "close"]).swaplevel(axis=1)),
    "shuffled, with categories": ("prices", lambda rows: rows.sample(frac=1, random_state=0).astype({"symbol": "category"})),
    "an index that copies a column": ("prices", lambda rows: rows.set_index("date", drop=False)),
    "a series named after its ticker": ("index", lambda rows: rows.set_index("date").close.rename("SPY")),
    "periods": ("index", lambda rows: rows.set_index("date").to_period("D")),
    "midnight in New York": ("index", lambda rows: rows.set_index("date").tz_localize("America/New_York")),
    "by symbol": ("companies", lambda rows: rows.set_index("symbol").rename_axis(None)),
    "mixed objects": ("companies", lambda rows: rows.assign(remark=[1, "a", None, 2.5] * 2)),
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_a_frame_as_people_hold_it_gives_the_same_market(shape, keys, from_files, tmp_path):
    key, reshape = SHAPES[shape]
    study = Study(**keys | {key: reshape(keys[key])}, out=tmp_path).run("market")
    columns = {
        "prices": ["company", "session", "close"],
        "index": ["session", "close"],
        "companies": ["symbol", "name"],
    }
    pd.testing.assert_frame_equal(study.table(key, columns[key]), from_files.table(key, columns[key]))


def test_frames_mix_with_paths_and_with_an_inputs_other_keys(keys, folder, from_files, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    naive = pd.read_csv("news.csv").set_index("time")
    news = [{"path": naive[:100], "timezone": "America/New_York"}, keys["news"][100:]]
    study = Study(**keys | {"news": news, "companies": "companies.csv", "index": Path("index.csv")}, out=tmp_path)
    assert study.run("documents").table("documents").text.equals(from_files.table("documents").text)
    loaded = Study.load("study.yaml", tmp_path / "loaded", {"companies": keys["companies"][:3]}).run("market")
    assert len(loaded.table("companies")) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"splt": {}}, "unknown key 'splt'. Did you mean 'split'"),
        ({"models": ["logistc"]}, "logistic"),
        ({"companies": pd.DataFrame([["A", "B"]], columns=["symbol", "symbol"])}, "two columns named 'symbol'"),
        ({"index": pa.chunked_array([[1.0]])}, "one column"),
    ],
)
def test_faulty_keys_are_named_and_nothing_is_written(change, message, keys, tmp_path):
    with pytest.raises(InputError, match=message):
        Study(**keys | change, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_study_displays_its_verdict_as_text(keys, from_files, tmp_path):
    assert from_files.summary()["verdict"]["headline"] in repr(from_files)
    assert from_files.summary()["verdict"]["headline"].replace("'", "&#x27;") in from_files._repr_html_()
    assert "<b>" not in Study(**keys, name="<b>", out=tmp_path)._repr_html_()


def test_alphalens_finds_our_forward_returns_in_the_factor_and_prices(from_files):
    from alphalens.utils import get_clean_factor_and_forward_returns

    factor, prices = from_files.to_alphalens()
    theirs = get_clean_factor_and_forward_returns(factor, prices, quantiles=None, bins=1, periods=[1], filter_zscore=None, max_loss=1)  # fmt: skip
    ours = from_files.table("predictions").query("headline and part == 'test'").sort_values(["session", "company"])
    index = from_files.table("index").set_index("session").close
    plain = ours.forward_return + ours.session.map(index.pct_change().shift(-1))
    assert theirs.factor.tolist() == ours.score.tolist()
    assert theirs["1D"].to_numpy() == pytest.approx(plain.to_numpy(), abs=1e-9)
