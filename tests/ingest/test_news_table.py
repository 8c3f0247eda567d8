from datetime import datetime

import pyarrow as pa
import pytest

from newsalpha import InputError
from newsalpha.ingest.files import read_items
from newsalpha.settings import NewsSource
from tests.helpers import put

WANTED = frozenset({"ACME", "ERIC B"})


def read(folder, text, name="news.csv", **options):
    path = put(folder / name, text)
    batches = list(read_items(NewsSource(path=path, **options), path, WANTED, "America/New_York"))
    stories = pa.concat_tables(batch.stories for batch in batches).to_pylist()
    return stories, [reject for batch in batches for reject in batch.rejects], sum(batch.read for batch in batches)


TIMES = {
    "its own zone": (
        "time,ticker,title\n2019-03-12T16:05-04:00,ACME,x",
        {"timezone": "Asia/Tokyo"},
        "2019-03-12T20:05Z",
    ),
    "the study's zone": (
        "time,ticker,title\n2019-03-12 16:05,ACME,x",
        {"timezone": "Europe/Stockholm"},
        "2019-03-12T15:05Z",
    ),
    "date and time apart": (
        "date,time,ticker,title\n2019-03-12,16:05,ACME,x",
        {"timezone": "UTC"},
        "2019-03-12T16:05Z",
    ),
    "a date alone": ("date,ticker,title\n2019-03-12,ACME,x", {}, "2019-03-13T03:59:59.999999Z"),
    "dates saved as midnights": (
        "date,ticker,title\n" + "".join(f"2019-03-1{d} 00:00:00+00:00,ACME,x\n" for d in (2, 3, 4)),
        {},
        "2019-03-13T03:59:59.999999Z",
    ),
    "a later update": (
        "created_at,updated_at,ticker,title\n2019-03-12T10:00Z,2019-03-14T09:00Z,ACME,x",
        {},
        "2019-03-14T09:00Z",
    ),
}


@pytest.mark.parametrize(("text", "options", "known_at"), TIMES.values(), ids=list(TIMES))
def test_when_a_row_became_known(tmp_path, text, options, known_at):
    assert read(tmp_path, text, **options)[0][0]["known_at"] == datetime.fromisoformat(known_at)


def test_a_time_without_a_zone_needs_one(tmp_path):
    with pytest.raises(InputError, match="news.csv, line 2: '2019-03-12 16:05'.*timezone:"):
        read(tmp_path, "time,ticker,title\n2019-03-12 16:05,ACME,x")


@pytest.mark.parametrize(
    ("cell", "symbols"),
    [
        ("acme", ["ACME"]),
        ("$ACME $X", ["ACME", "X"]),
        ("\"['X', 'ACME']\"", ["X", "ACME"]),
        ("ERIC B;X", ["ERIC B", "X"]),
    ],
)
def test_symbols_however_they_are_listed(tmp_path, cell, symbols):
    assert read(tmp_path, f"date,symbols,title\n2019-03-12,{cell},x")[0][0]["symbols"] == symbols


def test_every_row_is_stored_rejected_or_skipped(tmp_path):
    lines = [
        '{"time": "2019-03-12T10:00Z", "ticker": "ACME", "title": "kept"}',
        '{"time": "2019-03-12T10:00Z", "ticker": "OTHER", "title": "skipped"}',
        '{"time": "2019-03-12T10:00Z", "tick',
        "",
        '{"time": "soon", "ticker": "ACME", "title": "no time"}',
        '{"time": "2019-03-12T10:00Z", "ticker": "ACME", "body": "a key that the first rows lack"}',
    ]
    stories, rejects, count = read(tmp_path, "\n".join(lines), "news.jsonl")
    assert [(story["headline"], story["body"]) for story in stories] == [
        ("kept", ""),
        ("", "a key that the first rows lack"),
    ]
    assert ([reject.place for reject in rejects], count) == (["line 3", "line 5"], 5)


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(
        InputError, match="news.csv: the column 'published' .for time. is missing. The file has: when, ticker"
    ):
        read(tmp_path, "when,ticker,title\n2019-03-12,ACME,x", columns={"time": "published"})
