"""A file that is read in spans gives what it gives when it is read whole. Spans and batches are made tiny for that."""

import csv
import gzip
import io
import json
import random
import tracemalloc
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.csv import CSVWriter

from newsalpha import Study
from newsalpha.errors import InputError
from newsalpha.inputs.news import large_files
from newsalpha.inputs.news.news_table import COLUMNS
from newsalpha.inputs.reading import delimited, records
from newsalpha.inputs.reading.spans import NO_END, Span, SpanReader
from newsalpha.settings import Source
from tests.helpers import facts, small_study, study_file

SPAN_BYTES = 3000
BODIES = (
    "Plain text.",
    'It said "no", twice.\n\nShares fell, bonds rose.\n',
    "Försäljningen ökade\r\nmed 5 %\rigen",
    '\n"Quoted at the start of a line"\n',
)
# Lines that look just like rows, so that a guess at where a row starts is wrong.
TABLE_IN_A_TEXT = "2019-01-02T10:00:00Z,ACME.O,Not a story,at all,0\n" * 100


def stories(count=300, seed=0, bodies=BODIES):
    choose = random.Random(seed).choice
    start = datetime(2019, 1, 14, 15)
    return [
        {
            "time": choose([f"{start + timedelta(hours=7 * number):%FT%T}Z"] * 40 + ["soon", "1970-01-01T09:00:00Z"]),
            "symbol": choose(["ACME.O", "WIDG.N", "GONE.N", "ACME.O,OLD.N"]),
            "headline": f"Story {number}",
            "body": choose(bodies),
            "id": str(number // 2),
        }
        for number in range(count)
    ]


def as_csv(rows, ending="\n"):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator=ending)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def damaged(text, seed):
    """Put in stray quotes, separators and line breaks, anywhere below the first lines."""
    generator = random.Random(seed)
    for place in generator.sample(range(400, len(text)), 25):
        text = text[:place] + generator.choice(['"', '"', ",", "\n", "\r", '\n"', "\n\n"]) + text[place:]
    return text


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    """Ingests a file whole and in spans, checks that all is the same, and returns the second study."""
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 2000)
    monkeypatch.setattr(records, "BLOCK_CHARS", 2000)

    def ingest(content, **keys):
        news = {"path": "news", **keys}
        whole = small_study(tmp_path, {"news": content}, news=news, ingest={"max_broken_share": 1}).run("ingest")
        monkeypatch.setattr(large_files, "SPAN_BYTES", SPAN_BYTES)
        cut = Study.load(study_file(whole), tmp_path / "cut").run("ingest")
        for table in ("stories", "rejects", "files"):
            pd.testing.assert_frame_equal(cut.table(table), whole.table(table), obj=table)
        assert facts(cut, "ingest") | {"home": ""} == facts(whole, "ingest") | {"home": ""}
        assert cut.clean(dry_run=True) == {}
        return cut

    return ingest


def files_of(study):
    return list(Path(study.out, "tables/stories").glob("*.parquet"))


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8"), ("\r\n", "cp1252")])
def test_a_csv_with_line_breaks_in_its_texts(both_ways, ending, encoding):
    rows = stories(bodies=[body for body in BODIES if "\r" not in body or ending == "\r\n"])
    text = f"A note above the header{ending}{as_csv(rows, ending)}".rstrip()
    study = both_ways(text.encode(encoding), encoding=encoding, where={"symbol": ["ACME.O", "WIDG.N", "GONE.N"]})
    kept = [row for row in rows if row["symbol"] in ("ACME.O", "WIDG.N") and row["time"].startswith("2019")]
    assert study.table("stories").headline.tolist() == [row["headline"] for row in kept]
    assert len(files_of(study)) >= len(text) // SPAN_BYTES


def test_a_text_that_looks_like_rows_and_is_longer_than_a_span_is_not_cut(both_ways):
    study = both_ways(as_csv(stories(60, bodies=[*BODIES, TABLE_IN_A_TEXT])))
    assert "Not a story" not in study.table("stories").headline.tolist()
    assert len(files_of(study)) > 5


@pytest.mark.parametrize("seed", range(6))
def test_a_csv_with_stray_quotes(both_ways, seed):
    study = both_ways(damaged(as_csv(stories(seed=seed)), seed), timezone="UTC")
    assert len(files_of(study)) > 5


def test_json_lines_with_broken_ones(both_ways):
    lines = as_lines(stories()).splitlines(keepends=True)
    lines[100:100] = ["\n", '{"time": "cut sh\n']
    study = both_ways("\ufeff" + "".join(lines))
    assert (len(files_of(study)) > 5, "line 102" in study.table("rejects").place.tolist()) == (True, True)


def test_parquet_by_row_group(both_ways):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(stories()), sink, row_group_size=40)
    assert len(files_of(both_ways(sink.getvalue()))) > 3


def test_the_order_of_day_and_month_is_learnt_from_the_top_of_the_file(both_ways):
    rows = [
        row | {"time": "02/03/2019 15:00" if number else "14/01/2019 15:00"} for number, row in enumerate(stories())
    ]
    study = both_ways(as_csv(rows), timezone="UTC")
    assert (len(files_of(study)) > 5, study.table("stories").known_at.max().month) == (True, 3)


READ_WHOLE = {
    "gzip": lambda: gzip.compress(as_csv(stories(900)).encode()),
    "one document": lambda: json.dumps(stories(), indent=1),
    "a late key": lambda: as_lines([*stories(), stories()[0] | {"updated": "2019-04-01T10:00:00Z"}, *stories()]),
    "a line of several records": lambda: as_lines([*stories(), stories(2), *stories()]),
}


@pytest.mark.parametrize("content", READ_WHOLE.values(), ids=READ_WHOLE)
def test_what_cannot_be_cut_is_read_whole(both_ways, content):
    assert len(files_of(both_ways(content()))) == 1


def test_an_order_of_dates_that_is_learnt_late_holds_for_all_below(both_ways):
    rows = [*stories(150), *(row | {"time": "14/01/2019 15:00"} for row in stories(50))]
    rows += [row | {"time": "02/13/2019 15:00"} for row in stories(200)]
    assert len(both_ways(as_csv(rows), timezone="UTC").table("rejects")) >= 200


def test_a_fault_far_down_is_named_by_its_line_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 2000)
    monkeypatch.setattr(large_files, "SPAN_BYTES", SPAN_BYTES)
    rows = stories(bodies=["Plain"])
    rows[250]["time"] = "2019-03-01 10:00"
    study = small_study(tmp_path, {"news.csv": as_csv(rows)}, news="news.csv")
    with pytest.raises(InputError, match=r"news.csv, line 252: .* has no time zone"):
        study.run("ingest")
    assert files_of(study) == []


def test_a_file_read_in_spans_is_known_again_after_a_move_and_beside_a_new_one(both_ways, tmp_path):
    study = both_ways(as_csv(stories()))
    before = study.table("stories")
    (tmp_path / "moved").mkdir()
    (tmp_path / "news").rename(tmp_path / "moved/news")
    (tmp_path / "moved/other").write_text(as_csv(stories(10)))
    moved = Study.load(tmp_path / "study.yaml", study.out, {"news": "moved/*"}).run("ingest")
    assert facts(moved, "ingest")["files_read"] == 1
    pd.testing.assert_frame_equal(moved.table("stories")[: len(before)], before)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_memory_does_not_grow_with_a_span(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1 << 18)
    block = pa.Table.from_pylist(stories(8192, bodies=[BODIES[1] * 4]))
    path = str(tmp_path / "news")

    def peak(blocks):
        options = {"compression": "none", "use_dictionary": False} if kind == "parquet" else {}
        with {"csv": CSVWriter, "parquet": pq.ParquetWriter}[kind](path, block.schema, **options) as writer:
            for _ in range(blocks):
                writer.write_table(block)
        span = Span(0, blocks) if kind == "parquet" else Span(1, NO_END)
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        in_arrow = max(pa.total_allocated_bytes() for _ in SpanReader(span)(Source(path=path), path, COLUMNS))
        _, in_python = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return in_arrow - before + in_python

    small = peak(2)
    assert peak(20) < 1.5 * small
