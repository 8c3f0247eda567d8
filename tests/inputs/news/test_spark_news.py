from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from pyspark.sql import functions as F

from newsalpha import Study
from newsalpha.errors import InputError
from tests.helpers import facts, put, small_study, study_file

COLUMNS = "`Published at` timestamp, tickers array<string>, `news.title` string, id int, vector map<string, int>"
NEWS = [
    (datetime(2019, 1, 31, 23, 30, tzinfo=UTC), ["ACME.O"], "Acme wins", 1, {"a": 1}),
    (datetime(2019, 2, 1, 15, tzinfo=UTC), ["ACME.O"], "Acme wins, corrected", 1, None),
    (datetime(2019, 2, 4, 15, tzinfo=UTC), ["WIDG.N", "GONE.N"], "Widget loses", 2, None),
    (datetime(2019, 3, 4, 15, tzinfo=UTC), ["WIDG.N"], "Widget recovers", None, None),
    (None, ["WIDG.N"], "No time", 4, None),
]
KEYS = {"columns": {"headline": "news.title"}}
SETTINGS = {"ingest": {"max_broken_share": 0.5}}


def copies(study):
    return {path.parent.name: path.stat().st_mtime_ns for path in Path(study.out).glob("inputs/*/*/*.parquet")}


def test_a_frame_gives_its_stories_and_is_not_copied_again_however_it_is_partitioned(spark, tmp_path):
    frame = spark.createDataFrame(NEWS, COLUMNS)
    path = study_file(small_study(tmp_path, **SETTINGS))
    study = Study.load(path, overrides={"news": {"path": frame, **KEYS}}).run("ingest")
    stories = study.table("stories")
    assert list(zip(stories.known_at, stories.symbols.map(list), stories.headline, strict=True)) == [
        row[:3] for row in NEWS[:4]
    ]
    assert (stories.story_id.nunique(), len(study.table("rejects"))) == (3, 1)

    before = copies(study), study.published(study.stage("ingest")).manifest
    shuffled = frame.orderBy(F.desc("id")).repartition(3)
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Auckland")
    try:
        again = Study.load(path, overrides={"news": {"path": shuffled, **KEYS}}).run("ingest")
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert (copies(again), again.published(again.stage("ingest")).manifest) == before


def test_a_table_is_followed_month_by_month(spark, tmp_path):
    spark.createDataFrame(NEWS[:4], COLUMNS).createOrReplaceTempView("wire")
    study = small_study(tmp_path, news={"table": "wire", **KEYS}).run("ingest")
    before = copies(study)
    later = (datetime(2019, 4, 1, 15, tzinfo=UTC), ["ACME.O"], "Acme grows", 5, None)
    spark.createDataFrame([*NEWS[:3], later], COLUMNS).createOrReplaceTempView("wire")
    study.run("ingest")
    assert study.table("stories").headline.tolist() == [row[2] for row in (*NEWS[:3], later)]
    assert [month for month, time in sorted(copies(study).items()) if before.get(month) != time] == [
        "2019-03",
        "2019-04",
    ]
    assert facts(study, "ingest")["files_read"] == 2

    [mine] = Path(study.out).glob("inputs/*/2019-01/*.parquet")
    pd.DataFrame({"mine": [1]}).to_parquet(mine)
    with pytest.raises(InputError, match="newsalpha did not write it"):
        study.run("ingest")


def test_a_table_that_cannot_be_read_is_named(spark, tmp_path):
    with pytest.raises(InputError, match=r"cannot open the table no_such: \[TABLE_OR_VIEW_NOT_FOUND\]"):
        small_study(tmp_path, news={"table": "no_such"}).run("ingest")
    spark.range(3).createOrReplaceTempView("numbers")
    with pytest.raises(InputError, match=r"the table numbers: the column 'time' is missing\. The file has: id"):
        small_study(tmp_path, news={"table": "numbers"}).run("ingest")
    with pytest.raises(InputError, match="has a `path` too"):
        small_study(tmp_path, news={"table": "numbers", "path": str(put(tmp_path / "news.csv", ""))})
