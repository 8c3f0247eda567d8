import json
import random
from datetime import datetime
from functools import partial
from pathlib import Path

import pyarrow as pa
import pytest

from newsalpha.corpus.documents import build
from newsalpha.corpus.documents.build import DocumentBuilder
from newsalpha.inputs.news.archive import read_archive
from newsalpha.settings import Documents, Text
from newsalpha.storage.schemas import SCHEMAS, conform
from tests.helpers import (
    COMPANIES,
    always_members,
    archive_text,
    arrow_table,
    companies_table,
    day,
    item,
    new_york,
    put,
    small_study,
)
from tests.inputs.news.helpers import read_input


def stories_of(folder, items, listings):
    wanted = frozenset(listings["spellings"].combine_chunks().flatten().to_pylist())
    table = pa.concat_tables(batch.stories for batch in read_archive(put(folder / "a", archive_text(items)), wanted))
    return conform(table.append_column("source", pa.repeat("a", len(table))), "stories")


def run(folder, items, companies=COMPANIES, members=None, as_of=None, **settings):
    """Each document's text, and each item's fate in the order given."""
    listings = companies_table(folder, companies)
    membership = pa.Table.from_pylist(members, always_members(listings).schema) if members else always_members(listings)
    builder = DocumentBuilder(new_york(), listings, membership, Documents(**settings), Text(), as_of=as_of)
    mentions, documents = builder.build(stories_of(folder, items, listings))
    fates = sorted((row["position"], row["reason"]) for row in mentions.to_pylist() if row["decides_item"])
    return {row["document_id"]: row["text"] for row in documents.to_pylist()}, [reason for _, reason in fates]


def run_untagged(folder, stories, **settings):
    """The same for (headline, body) pairs of a feed without symbols, an hour apart."""
    rows = [f"2019-03-12T1{hour}:00Z,{headline},{body}" for hour, (headline, body) in enumerate(stories)]
    read = read_input(
        frozenset(), "America/New_York", path=put(folder / "a.csv", "\n".join(["time,title,body", *rows]))
    )
    table = pa.Table.from_pylist([story | {"source": "a"} for story in read[0]], SCHEMAS["stories"])
    return build_of(folder, table, COMPANIES + "PG.N,Procter & Gamble Co\n", **settings)


def build_of(folder, stories, companies, **settings):
    listings = companies_table(folder, companies)
    builder = DocumentBuilder(new_york(), listings, always_members(listings), Documents(**settings), Text())
    mentions, documents = builder.build(stories)
    fates = sorted((row["position"], row["reason"]) for row in mentions.to_pylist() if row["decides_item"])
    return documents["company"].to_pylist(), [reason for _, reason in fates]


def test_stories_without_symbols_are_tagged_by_their_text_and_then_filtered_as_any_other(tmp_path):
    stories = [
        ("Rain is due", ""),
        ("Acme Corp wins", ""),
        ("P&amp;G recalls a spray", ""),
        ("Markets", "Widget Motor fell. " + "Others did well. " * 40),
        ("Acme Corp sues Widget Motor", ""),
    ]
    fates = ["no_company_named", None, None, "not_relevant", "too_many_companies"]
    assert run_untagged(tmp_path, stories, max_companies=1) == (["ACME.O", "PG.N"], fates)


def test_a_disclosures_symbols_decide_over_its_issuers_name(tmp_path):
    stories = stories_of(tmp_path, [item("2019-03-12T14:00", "Results", "good")], companies_table(tmp_path))
    stories = stories.set_column(stories.column_names.index("issuer"), "issuer", pa.array(["Widget Motor Co"]))
    assert build_of(tmp_path, stories, COMPANIES) == (["ACME.O"], [None])


def version(time, body, kind=2, **more):
    return item(f"2019-03-{time}", "Acme", body, story="n1", messageType=kind, **more)


ALERT = item("2019-03-12T14:00", "ACME ALERTED", story="n1", messageType=1, urgency=1)
VERSIONS = {
    "a take adds": (
        [ALERT, version("12T14:10", "first"), version("12T14:20", "further", 3, takeSequence=2)],
        {"ACME.O:2019-03-12": "alerted first further"},
        [None, None, None],
    ),
    "a reissue replaces, in order of issue and not of arrival": (
        [version("12T15:00", "rewritten", 5), version("12T14:10", "first"), version("12T14:20", "further", 3), ALERT],
        {"ACME.O:2019-03-12": "alerted rewritten"},
        [None, "replaced", "replaced", None],
    ),
    "a reissue after the cut-off leaves the past alone": (
        [version("12T14:10", "first"), version("12T19:45", "rewritten", 5)],
        {"ACME.O:2019-03-12": "first", "ACME.O:2019-03-13": "rewritten"},
        [None, None],
    ),
    "a withdrawal removes, with no falling back": (
        [ALERT, version("12T14:10", "first"), version("12T15:00", "second", 5), version("12T16:00", "", 7, rics=[])],
        {},
        ["withdrawn", "withdrawn", "withdrawn", "withdrawal"],
    ),
    "a withdrawal after the cut-off comes too late": (
        [version("12T14:10", "first"), version("12T19:50", "", pubStatus="stat:canceled")],
        {"ACME.O:2019-03-12": "first"},
        [None, "withdrawal"],
    ),
    "a corrected alert": (
        [ALERT, item("2019-03-12T14:05", "CORRECTED-ACME AMENDED", story="n1", messageType=1, urgency=1)],
        {"ACME.O:2019-03-12": "amended"},
        ["replaced", None],
    ),
    "delivered twice": ([version("12T14:10", "first")] * 2, {"ACME.O:2019-03-12": "first"}, [None, "duplicate"]),
    "a take without the name belongs to its story": (
        [version("12T14:10", "first"), item("2019-03-12T14:20", "", "further", story="n1", messageType=3)],
        {"ACME.O:2019-03-12": "first further"},
        [None, None],
    ),
}


@pytest.mark.parametrize(("items", "documents", "fates"), VERSIONS.values(), ids=list(VERSIONS))
def test_versions(tmp_path, items, documents, fates):
    assert run(tmp_path, items) == (documents, fates)


def test_as_of_hides_a_later_withdrawal(tmp_path):
    items = [version("12T14:10", "first"), version("12T16:00", "", 7)]
    outcome = run(tmp_path, items, as_of=datetime.fromisoformat("2019-03-12T15:00Z"))
    assert outcome == ({"ACME.O:2019-03-12": "first"}, [None, "after_as_of"])


NOON = "2019-03-12T16:00"
FILTERS = {
    "density just over two": (item(NOON, "Markets", "Acme " + "well-known " * 48), None),
    "density of exactly two": (item(NOON, "Markets", "Acme " + "well-known " * 49), "not_relevant"),
    "the full name counts once": (item(NOON, "Markets", "Widget Motor " + "word " * 60, ["WIDG.N"]), "not_relevant"),
    "name in the headline": (item(NOON, "Acme rises", "word " * 500), None),
    "German": (item(NOON, language="de"), "other_language"),
    "eleven companies": (item(NOON, rics=["ACME.O", *(f"X{n}.N" for n in range(10))]), "too_many_companies"),
    "ten, some twice, and an index": (
        item(NOON, rics=["ACME.O", "ACME.OQ", ".SPX", *(f"X{n}.N" for n in range(9))]),
        None,
    ),
    "kept for one company of two": (item(NOON, rics=["WIDG.N", "ACME.O"]), None),
    "order imbalance": (item(NOON, "NYSE ORDER IMBALANCE <ACME.O> 91200 SHARES ON BUY SIDE"), "no_text"),
    "before the calendar": (item("1960-01-01T10:00"), "outside_calendar"),
}


@pytest.mark.parametrize(("message", "fate"), FILTERS.values(), ids=list(FILTERS))
def test_filters(tmp_path, message, fate):
    assert run(tmp_path, [message])[1] == [fate]


def test_tags_can_be_trusted(tmp_path):
    assert run(tmp_path, [item(NOON, "Markets rise")], relevance="tags") == (
        {"ACME.O:2019-03-12": "markets rise"},
        [None],
    )


def test_membership_is_judged_on_the_session(tmp_path):
    members = [{"company": "ACME.O", "joined_on": day("2019-03-11"), "left_on": day("2019-03-13")}]
    times = ["08T16:00", "08T22:00", "12T16:00", "12T22:00"]
    assert run(tmp_path, [item(f"2019-03-{t}") for t in times], members=members)[1] == [
        "not_in_index",
        None,
        None,
        "not_in_index",
    ]


def test_an_item_has_its_furthest_reason(tmp_path):
    message = item(NOON, "Markets", rics=["ACME.O", "WIDG.N"])
    assert run(tmp_path, [message], members=[{"company": "WIDG.N"}])[1] == ["not_relevant"]


def test_a_recycled_ric_goes_to_its_owner_of_the_day(tmp_path):
    companies = (
        "symbol,name,company,from,to\nC.N,Chrysler Corp,chrysler,,2019-02-01\nC.N,Citigroup Inc,citi,2019-03-01,\n"
    )
    items = [item(f"2019-{time}T16:00", "Chrysler Citigroup", rics=["C.N"]) for time in ("02-01", "02-15", "03-01")]
    documents = {"chrysler:2019-02-01": "citigroup", "citi:2019-03-01": "chrysler"}
    assert run(tmp_path, items, companies) == (documents, [None, "unlisted_symbol", None])


def test_neither_order_nor_batching_changes_a_document(planted, monkeypatch):
    published = partial(arrow_table, planted)
    builder = DocumentBuilder(new_york(), published("companies"), published("membership"), Documents(), Text())
    stories, columns = published("stories"), published("documents").column_names
    shuffled = stories.take(random.Random(0).sample(range(len(stories)), len(stories)))
    assert builder.build(shuffled).documents.select(columns) == published("documents")

    monkeypatch.setattr(build, "BATCH_BYTES", 200_000)
    batches = (pa.Table.from_batches([batch]) for batch in stories.sort_by("known_at").to_batches(37))
    pieces = [builder.build(some).documents.select(columns) for some in builder.whole_sessions(batches)]
    assert len(pieces) > 10
    assert pa.concat_tables(pieces) == published("documents")


def test_a_document_for_each_story(tmp_path):
    items = [
        ALERT,
        item("2019-03-12T14:05", "Acme other"),
        version("12T14:10", "first"),
        item("2019-03-12T14:20", "Acme third"),
    ]
    assert list(run(tmp_path, items, unit="story")[0].values()) == ["alerted first", "", "third"]


@pytest.mark.usefixtures("spark")
def test_a_company_with_a_third_of_all_news_weighs_on_every_task_alike(tmp_path):
    """Tasks get whole months, so the largest one is a month's news whoever it is about."""
    items = [
        item(f"2019-0{1 + n % 4}-15T15:00", f"Acme Widget {n}", rics=["WIDG.N" if n % 3 else "ACME.O"])
        for n in range(600)
    ]
    study = small_study(tmp_path, {"archive/1": archive_text(items)}).run("documents")
    parts = json.loads(Path(study.out, "manifests/documents.json").read_text())["written"]["mentions"]["parts"]
    assert [part["rows"] for part in parts] == [150] * 4
