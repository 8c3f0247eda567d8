"""A table's other columns, from the file to the slice."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from newsalpha import InputError, Study
from newsalpha.inputs.news import news_table
from newsalpha.inputs.reading.others import MOST_COLUMNS
from tests.helpers import facts, sessions_between, small_study, study_file

ROW = {"time": "2019-02-01T15:00Z", "symbol": "ACME.O", "headline": "Acme wins order"}


def as_parquet(rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content)
    return content.getvalue()


WRITERS = {
    "csv": lambda rows: pd.DataFrame(rows).to_csv(index=False),
    "jsonl": lambda rows: pd.DataFrame(rows).to_json(orient="records", lines=True),
    "parquet": as_parquet,
}


def ingested(folder, rows, kind="csv", **keys):
    files = {f"news.{kind}": WRITERS[kind](rows)}
    return small_study(folder, files, news={"path": f"news.{kind}", **keys}).run("ingest")


def kept(study):
    return [list(entries) for entries in study.table("stories").other_columns]


@pytest.mark.parametrize("kind", WRITERS)
def test_short_values_are_kept_under_their_titles(tmp_path, kind):
    others = {"wire": "RTRS", "rank": 3, "a=b": "c=å", "blank": "", "url": "x" * 61, "title": "again", "Unnamed: 0": 0}
    study = ingested(tmp_path, [ROW | others | {"symbol": "OTHER", "wire": "BW"}, ROW | others], kind)
    assert kept(study) == [["wire=RTRS", "rank=3", "a b=c=å", "url=(long text)"]]


def test_vectors_and_raw_bytes_are_passed_over(tmp_path):
    others = {"vector": [0.5, 1.5], "meta": {"a": 1}, "raw": b"\xff", "flag": True}
    assert kept(ingested(tmp_path, [ROW | others], "parquet")) == [["flag=true"]]


def test_a_row_with_nothing_but_another_column_is_blank(tmp_path):
    study = ingested(tmp_path, [ROW | {"note": ""}, {"note": "Exported on Friday"}])
    assert study.table("files")[["read", "broken"]].to_numpy().tolist() == [[1, 0]]


def test_a_wide_table_keeps_its_first_columns_or_those_that_are_named(tmp_path):
    rows = [ROW | {f"x{number}": number for number in range(100)}]
    assert len(kept(ingested(tmp_path / "all", rows))[0]) == MOST_COLUMNS
    assert kept(ingested(tmp_path / "one", rows, keep_columns="X99")) == [["x99=99"]]
    assert kept(ingested(tmp_path / "none", rows, keep_columns=[])) == [[]]


def test_a_document_has_its_last_storys_value_and_older_stories_say_what_to_do(tmp_path, monkeypatch):
    stories = [("13:00", "RTRS", "first"), ("14:00", "BW", "second"), ("15:00", "RTRS", "last")]
    rows = [
        {"time": f"{day}T{time}Z", "symbol": symbol, "headline": f"{desk} word", "wire": wire, "desk": desk}
        for day in sessions_between("2019-01-03", "2019-04-25")
        for symbol in ("ACME.O", "WIDG.N")
        for time, wire, desk in reversed(stories)
    ]
    keys = {"models": ["zero_r"], "documents": {"relevance": "tags"}, "split": {"test_from": "2019-04-01"}}
    study = small_study(tmp_path, {"news.csv": WRITERS["csv"](rows)}, news={"path": "news.csv"}, **keys)
    with monkeypatch.context() as as_it_was_stored:
        as_it_was_stored.setattr(news_table, "packed", lambda others, count: pa.nulls(count, pa.list_(pa.string())))
        study.run("slices")
    assert list(study.by("wire").index) == list(study.by("source").index) == ["RTRS"]
    with pytest.raises(InputError, match=r"0\.3\.0 or earlier.*`keep_columns: \[desk\]`"):
        study.by("desk")

    advised = Study.load(study_file(study), overrides={"news.0.keep_columns": ["desk"]}).run("slices")
    assert facts(advised, "ingest")["files_read"] == 1
    assert advised.by("desk").documents.to_dict() == {"last": 36}
    assert list(advised.by("wire").index) == ["RTRS"]
