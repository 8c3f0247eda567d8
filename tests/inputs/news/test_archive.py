import gzip
import json
import random
import tracemalloc
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest

from newsalpha import InputError
from newsalpha.inputs.news import archive, archive_lines
from newsalpha.inputs.news.archive import read_archive
from newsalpha.storage import filesystem
from tests.helpers import archive_text, item, put

WANTED = frozenset({"ACME.O", "A&B.N"})
TRICKY = 'He said "R:ACME.O", then ]} and {"subjects": [ \\ \u2028 \u0085 på'
ITEMS = [
    item("2019-03-12T20:05", "ACME Q4", messageType=1, urgency=1),
    item("2019-03-12T20:06", "Not ours", TRICKY, rics=["ACME.OX", "BA.L"]),
    item("2019-03-12T20:07", "Ours", TRICKY, rics=["X.N", "ACME.O"], language="EN"),
    item("2019-03-12T20:08", "Gone", rics=[], pubStatus="stat:canceled"),
    item("2019-03-12T20:09", "Deleted", rics=[], messageType=7),
    item("2019-03-12T20:10", "Nothing", rics=[]),
    item("2019-03-12T20:11", "Ampersand", rics=["A&B.N"], messageType=3, takeSequence=2),
]
ENVELOPE = {"RIC": "MRN_STORY", "Items": ITEMS * 40}
LINES = archive_text(ENVELOPE["Items"])
LAYOUTS = {
    "closing attached": LINES.replace("\n]}\n", "]}"),
    "windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "leading commas": LINES.replace(",\n", "\n,"),
    "first item on the header's line": LINES.replace("[\n", "[", 1),
    "two items on a line": LINES.replace(",\n", ",", 1),
    "escaped": LINES.replace("&", "\\u0026"),
    "json lines": "\n".join(map(json.dumps, ENVELOPE["Items"])),
    "one line": json.dumps(ENVELOPE),
    "compact and sorted": json.dumps(ENVELOPE, separators=(",", ":"), sort_keys=True),
    "pretty": json.dumps(ENVELOPE, indent=2),
    "pretty, with keys after the list": json.dumps(ENVELOPE | {"Count": 280, "Source": "x"}, indent=2),
    "bare list": json.dumps(ENVELOPE["Items"], indent=1),
}


def read(path):
    batches = list(read_archive(path, WANTED))
    stories = pa.concat_tables(batch.stories for batch in batches).to_pylist()
    return stories, [reject for batch in batches for reject in batch.rejects], sum(batch.read for batch in batches)


def test_wanted_items_and_withdrawals_are_kept_and_all_are_counted(tmp_path):
    stories, rejects, count = read(put(tmp_path / "a.gz", archive_text(ITEMS)))
    assert [(s["position"], s["kind"], s["headline"], s["language"]) for s in stories] == [
        (1, "alert", "ACME Q4", "en"),
        (3, "story", "Ours", "en"),
        (4, "withdrawal", "Gone", "en"),
        (5, "withdrawal", "Deleted", "en"),
        (7, "take", "Ampersand", "en"),
    ]
    assert (stories[1]["body"], stories[1]["symbols"], stories[1]["topics"]) == (TRICKY, ["X.N", "ACME.O"], ["US"])
    assert (rejects, count) == ([], 7)


@pytest.mark.parametrize("chunk", [2 << 20, 7001])
@pytest.mark.parametrize("text", LAYOUTS.values(), ids=list(LAYOUTS))
def test_any_layout_gives_the_same_rows(tmp_path, monkeypatch, text, chunk):
    expected = read(put(tmp_path / "lines.gz", LINES))
    monkeypatch.setattr(archive_lines, "CHUNK_BYTES", chunk)
    assert read(put(tmp_path / "other.txt", text)) == expected
    assert (len(expected[0]), expected[2]) == (200, 280)


def test_skipping_loses_nothing_that_a_full_parse_finds(planted):
    path = planted.table("files").source[3]
    wanted = frozenset(planted.table("symbols").symbol)
    with gzip.open(path) as file:
        everything = json.load(file)["Items"]
    expected = [
        message["guid"]
        for message in everything
        if message["data"]["messageType"] == 7
        or any(code[2:] in wanted for code in message["data"]["subjects"] if code[:2] == "R:")
    ]
    assert [
        guid for batch in read_archive(path, wanted) for guid in batch.stories["version_id"].to_pylist()
    ] == expected
    assert 0 < len(expected) < len(everything)


def test_a_version_is_known_at_the_latest_of_its_times(tmp_path):
    late_capture = item("2019-03-12T20:05", recorded="2019-03-12T21:00:00.250Z")
    late_capture["timestamps"].insert(0, {"name": "archived", "timestamp": "2021-01-01T00:00:00.000Z"})
    early_years = item("2019-03-12T20:05") | {"timestamps": []}
    stories = read(put(tmp_path / "a", archive_text([late_capture, early_years])))[0]
    assert [s["known_at"] for s in stories] == [
        datetime(2019, 3, 12, 21, 0, 0, 250_000, UTC),
        datetime(2019, 3, 12, 20, 5, tzinfo=UTC),
    ]


def test_subjects_give_symbols_without_a_delisting_date_and_topics(tmp_path):
    lists = [["N2:US", "R:ACME.O^A19", "G:4", "N2:MRG", "R:Å.ST"], ["R:ACME.O"], ["N2:ACME.O", "R:ACME.OX^A19"]]
    items = [item("2019-03-12T20:05", subjects=subjects) for subjects in lists]
    stories = read(
        put(tmp_path / "a", archive_text([*items, ITEMS[4] | {"data": ITEMS[4]["data"] | {"subjects": None}}]))
    )[0]
    assert [(story["symbols"], story["topics"]) for story in stories] == [
        (["ACME.O", "Å.ST"], ["US", "MRG"]),
        (["ACME.O"], []),
        ([], []),
    ]


def test_a_recycled_story_number_is_another_story(tmp_path):
    pair = [item(time, altId="nSAME") for time in ("2019-03-12T10:00", "2019-03-12T11:00")]
    assert len({story["story_id"] for story in read(put(tmp_path / "a", archive_text(pair)))[0]}) == 2


BROKEN = {
    "cut, ours": json.dumps(ITEMS[0])[:-40],
    "cut, not ours": json.dumps(ITEMS[5])[:-40],
    "cut at a brace": json.dumps(ITEMS[5]).partition("],")[0],
    "garbage": "x",
    "bad time": json.dumps(item("yesterday")),
    "no time": json.dumps(item("2019-03-12T20:05", versionCreated=None) | {"timestamps": []}),
    "nested deeply": '{"data": {"subjects": ["R:ACME.O"], "x": ' + "[" * 100_000 + "}}",
}


@pytest.mark.parametrize("line", BROKEN.values(), ids=list(BROKEN))
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_broken_line_is_rejected_with_its_place(tmp_path, line, place):
    good = [ITEMS[0], ITEMS[2]]
    stories, [reject], count = read(put(tmp_path / "a", archive_text([*good[:place], line, *good[place:]])))
    assert (len(stories), count, reject.place, reject.text) == (2, 3, f"line {place + 2}", line.rstrip(", "))


def test_a_stray_byte_costs_no_item(tmp_path):
    content = (
        archive_text([item("2019-03-12T20:05", body="caf?")]).encode().replace(b'"body": "caf?', b'"body": "caf\xe9')
    )
    assert read(put(tmp_path / "a", content))[0][0]["body"] == "caf\ufffd"


PACKED = gzip.compress(LINES.encode())
UNREADABLE = {
    "truncated gzip": (PACKED[: len(PACKED) // 2], "gzip file is truncated"),
    "damaged gzip": (PACKED[:-8] + bytes(8), "gzip file is damaged"),
    "cut between items": (LINES.removesuffix("\n]}\n"), "closing ]} is missing"),
    "cut inside an item": (LINES[:-200], "closing ]} is missing"),
    "cut after an inner list": (LINES[: LINES.rindex("]", 0, -4) + 1], "closing ]} is missing"),
    "pretty and cut": (LAYOUTS["pretty"][:-300], "closing ]} is missing"),
    "empty": ("", "is empty"),
    "a table": ("time,symbol\n", "not a Reuters archive"),
}


@pytest.mark.parametrize(("content", "message"), UNREADABLE.values(), ids=list(UNREADABLE))
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"month.txt: .*{message}"):
        read(put(tmp_path / "month.txt", content))


def test_a_month_without_items(tmp_path):
    assert read(put(tmp_path / "a", archive_text([]))) == ([], [], 0)


@pytest.mark.parametrize("separator", [",\n", ","], ids=["by line", "one line"])
def test_memory_does_not_grow_with_the_file(tmp_path, separator):
    def peak(items):
        line = json.dumps(item("2019-03-12T20:05", body="word " * 800))
        path = put(tmp_path / "a.gz", '{"Items":[\n' + separator.join([line] * items) + "]}")
        tracemalloc.start()
        assert sum(batch.read for batch in read_archive(path, WANTED)) == items
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(30_000) < 1.3 * peak(3000)


@pytest.mark.parametrize("name", ["a.json", "a.gz"])
def test_an_endless_line_is_refused_before_it_is_read_to_its_end(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archive_lines, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(archive_lines, "MAX_ITEM_BYTES", 1 << 20)
    path = put(
        tmp_path / name, archive_text([item("2019-03-12T15:00"), item("2019-03-12T16:00", body="x" * (8 << 20))])
    )
    with filesystem.open_unpacked(path) as stream:
        with pytest.raises(InputError, match="an item is longer than 1 MB"):
            list(archive_lines.ArchiveLines(path, stream))
        assert stream.tell() < 2 << 20


ODD_FIELDS = {
    "urgency": [1, 3, "1", None, 1.0],
    "messageType": [0, 1, 2, 3, 4, 7, "7", None],
    "takeSequence": [0, 1, 2, -4, 1 << 40, None],
    "pubStatus": ["stat:usable", "stat:withheld", "stat:new", None],
    "altId": ["n1", "", None],
    "id": ["own", "", None],
    "firstCreated": ["2019-03-12T09:00:00Z", "2019-03-12T23:00:00+01:00", "20190312T0900", "", None, "soon"],
    "versionCreated": ["2019-03-12T10:00:00.123456Z", "2019-03-12 10:00", "", None],
    "subjects": [None, [], ["R:ACME.O^A1"], ["R:" + "X" * 70, "R:A&B.N"], ["R:ACME.O" + "X" * 9], ["R:BA.L", "N2:US"]],
}


def plainly(message):
    """The kind, take and times of a message, 'broken', or None if it is not wanted."""
    data = message["data"]
    urgency, message_type, take = (int(data[key] or 0) for key in ("urgency", "messageType", "takeSequence"))
    if message_type == 7 or data["pubStatus"] == "stat:withheld":
        kind = "withdrawal"
    elif not any(code[2:].partition("^")[0] in WANTED for code in data["subjects"] or []):
        return None
    elif 1 in (urgency, message_type):
        kind = "alert"
    else:
        kind = "take" if message_type in (3, 4) or (not message_type and take > 1) else "story"
    texts = [text for text in [data["versionCreated"], *(s["timestamp"] for s in message["timestamps"])] if text]
    if not texts or data["firstCreated"] == "soon":
        return "broken"
    times = [pd.to_datetime(text, utc=True) for text in (*texts, data["firstCreated"]) if text]
    return kind, min(max(take or 1, 0), 1 << 30), times[0], max(times)


@pytest.mark.parametrize("batch_bytes", [1, 4 << 20], ids=["a few at a time", "all at once"])
def test_odd_messages_are_read_as_a_plain_loop_reads_them(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(archive, "_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(archive_lines, "CHUNK_BYTES", 1500)
    chance = random.Random(19)
    messages = [item("2019-03-12T20:05", body="x" * chance.randrange(70)) for _ in range(400)]
    for message in messages:
        message["data"] |= {key: chance.choice(values) for key, values in ODD_FIELDS.items()}
        hours = chance.sample(range(10, 24), chance.randrange(3))
        message["timestamps"] = [{"name": "recorded", "timestamp": f"2019-03-12T{hour}:00:00Z"} for hour in hours]
    expected = dict(enumerate(map(plainly, messages), start=1))
    stories, rejects, count = read(put(tmp_path / "a", archive_text(messages)))
    found = {s["position"]: (s["kind"], s["take"], s["issued_at"], s["known_at"]) for s in stories}
    found |= {reject.position: "broken" for reject in rejects}
    assert found == {position: outcome for position, outcome in expected.items() if outcome}
    assert count == 400
    assert min(len(stories), len(rejects)) > 30


def test_a_bad_time_costs_no_other_item_of_its_line(tmp_path):
    line = ", ".join(map(json.dumps, [ITEMS[0], item("yesterday"), ITEMS[2]]))
    stories, [reject], count = read(put(tmp_path / "a", archive_text([ITEMS[0], line, ITEMS[2]])))
    assert ([story["position"] for story in stories], reject.position, count) == ([1, 2, 4, 5], 3, 5)
